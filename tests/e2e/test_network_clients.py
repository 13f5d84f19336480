"""Real programs reach an allowed host with no settings, and no other."""

import shutil

import pytest

from networking import curl, needs, python, verdicts
from testnet import CA_FILE, USER

FETCH_JS = "fetch(process.argv[1]).then(reply => reply.text()).then(text => process.stdout.write(text))"
FETCH_PY = "import urllib.request; print(urllib.request.urlopen(sys.argv[1]).read().decode(), end='')"
FETCH_JAVA = """
import java.net.URI;
import java.net.http.*;

class Fetch {
    public static void main(String[] arguments) throws Exception {
        var request = HttpRequest.newBuilder(URI.create(arguments[0])).build();
        var reply = HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString());
        System.out.print(reply.body());
    }
}
"""


def check_client(box, command):
    assert box.run(command, "--allow", "example.com").ok() == "hello from example.com\n"
    assert "--allow example.com" in box.assert_stopped(command).err


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("client", [
    pytest.param(curl(), id="curl"),
    pytest.param(python(FETCH_PY), id="python"),
])
def test_fetching(box, net, client, scheme):
    check_client(box, [*client, getattr(net, f"serve_{scheme}")("example.com").url])


@needs("node")
def test_node(box, net):
    url = net.serve_https("example.com").url
    check_client(box, ["env", f"NODE_EXTRA_CA_CERTS={CA_FILE}", "node", "-e", FETCH_JS, url])


@needs("java", "javac", "keytool")
def test_java(box, net):
    box.write("Fetch.java", FETCH_JAVA)
    box.native("javac Fetch.java && keytool -importcert -noprompt -keystore trust -storepass changeit "
               f"-file {CA_FILE}").ok()
    check_client(box, ["java", "-Djavax.net.ssl.trustStore=trust",
                       "-Djavax.net.ssl.trustStorePassword=changeit", "Fetch",
                       net.serve_https("example.com").url])


@needs("busybox")
def test_a_static_binary(box, net):
    if box.native(["ldd", shutil.which("busybox")]).status == 0:
        pytest.skip("this busybox is not static")
    check_client(box, ["busybox", "wget", "-qO-", net.serve_http("example.com").url])


@pytest.mark.parametrize("database", ["hosts", "ahosts", "ahostsv4"])
def test_getent(box, net, database):
    assert box.run(["getent", database, "example.com"], "--allow", "example.com").ok().startswith("198.18.")


@needs("ssh", "sshd")
def test_ssh(box, net):
    files, address = net.directory(), net.host("git.example.com")
    for key in (files / "host", box.path("key")):
        box.native(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key]).ok()
    net.daemon([shutil.which("sshd"), "-De", "-f", "/dev/null", "-h", files / "host", "-oPidFile=none",
                f"-oListenAddress={address}", f"-oAuthorizedKeysFile={box.path('key.pub')}",
                "-oStrictModes=no"], "git.example.com", 22)
    box.write("known", "git.example.com " + (files / "host.pub").read_text())
    ssh = ["ssh", "-i", "key", "-oBatchMode=yes", "-oUserKnownHostsFile=known", "git.example.com"]

    assert box.run([*ssh, "id -un; cat"], "--allow", "git.example.com:22", input="in").ok() == f"{USER}\nin"
    denied = box.run([*ssh, "true"], "--allow", "git.example.com")
    assert denied.status == 255 and "--allow git.example.com:22" in denied.err


@needs("mariadbd", "mariadb")
def test_a_database_whose_server_speaks_first(box, net):
    files = net.directory()
    net.daemon(["mariadbd", "--no-defaults", f"--datadir={files}", f"--socket={files}/socket",
                f"--bind-address={net.host('db.example.com')}", "--skip-grant-tables", "--skip-name-resolve",
                "--skip-innodb", "--default-storage-engine=Aria"], "db.example.com", 3306)
    query = ["mariadb", "--no-defaults", "-h", "db.example.com", "-Ne", "SELECT 6 * 7"]

    assert box.run(query, "--allow", "db.example.com:3306").ok() == "42\n"
    assert verdicts(box) == [("db.example.com:3306", "allow")]
    assert "--allow db.example.com:3306" in box.assert_stopped(query).err
