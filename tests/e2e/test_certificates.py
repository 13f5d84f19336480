"""The run's certificate authority: who trusts it inside, and whom the gateway trusts outside."""

import os
import shutil
import ssl
from pathlib import Path

import pytest

from certificates import Company, inspect
from networking import curl, needs, python
from test_network_clients import FETCH_JAVA, FETCH_JS
from testnet import CA_FILE

HELLO = "hello from example.com\n"
URL = "https://example.com/"
ADDED = "/.paddock/trust/added.pem"

FETCH_STRICTLY = """
import urllib.request
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT
print(urllib.request.urlopen(sys.argv[1], context=context).read().decode(), end='')
"""


def was_inspected(box):
    return any(entry.get("kind") == "request" for entry in box.log())


@pytest.mark.parametrize("command", [
    pytest.param(curl(URL), id="curl"),
    pytest.param(["env", "-i", *curl(URL)], id="curl-without-variables"),
    pytest.param(python(FETCH_STRICTLY, URL), id="python"),
    pytest.param(["wget", "-qO-", URL], id="wget", marks=needs("wget")),
    pytest.param(["node", "-e", FETCH_JS, URL], id="node", marks=needs("node")),
])
def test_a_client_needs_no_settings(box, net, command):
    net.serve_https("example.com")
    inspect(box, "example.com")
    assert box.run(command).ok() == HELLO and was_inspected(box)


@needs("go")
def test_go(box, net):
    def module(request):
        return "v1.2.3\n" if request.path.endswith("/list") else '{"Version": "v1.2.3"}'

    net.serve_https("example.com", module)
    inspect(box, "example.com")
    listed = box.run(f"GOPROXY={URL} GOSUMDB=off go list -m -versions example.com/m")
    assert "v1.2.3" in listed.ok() and was_inspected(box)


def test_a_client_that_keeps_to_the_hosts_own_roots_fails(box, net):
    command = curl("--cacert", box.write("roots.pem", CA_FILE.read_text()), "--capath", box.work, URL)
    net.serve_https("example.com")
    inspect(box, "example.com")
    box.assert_stopped(command)


def test_git(box, net):
    commit = "1" * 40
    refs = f"{commit}\trefs/heads/main\n"
    net.serve_https("example.com", lambda request: refs if "refs" in request.path else "")
    inspect(box, "example.com")
    result = box.run(["git", "ls-remote", f"{URL}app.git"])
    assert commit in result.ok() and was_inspected(box)


@needs("cargo")
def test_cargo(box, net):
    found = '{"crates": [{"name": "found", "max_version": "1.0.0"}], "meta": {"total": 1}}'
    net.serve_https("example.com", lambda request: found)
    inspect(box, "example.com")
    box.write("index/config.json", f'{{"dl": "{URL}", "api": "{URL[:-1]}"}}')
    box.native("git init -q && git add -A && git commit -qm Index", cwd="index").ok()
    assert "found" in box.run(["cargo", "search", "--index", box.path("index").as_uri(), "anything"]).ok()
    assert was_inspected(box)


def keytool(box, store, *options):
    box.native(["keytool", "-importcert", "-noprompt", "-keystore", box.claim(store), *options]).ok()


@needs("java", "keytool")
def test_java(box, net):
    # The test network has no store for Java; this one holds a root that the user put there.
    own = Company(net, "Own")
    own.serve("own.example.com")
    java_store = Path(shutil.which("java")).resolve().parents[1] / "lib/security/cacerts"
    if not java_store.resolve().is_relative_to("/etc/ssl/certs"):
        pytest.skip("this Java's store is not in /etc/ssl/certs")
    keytool(box, java_store.resolve(), "-storetype", "JKS", "-storepass", "changeit", "-file", own.ca)
    box.write("Fetch.java", FETCH_JAVA.replace("var request", "for (var url : arguments) { var request")
              .replace("arguments[0]", "url").replace("body());", "body()); }"))

    net.serve_https("example.com")
    inspect(box, "example.com")
    result = box.run(["java", "-Djavax.net.ssl.trustStorePassword=changeit", "Fetch.java", URL,
                      "https://own.example.com/"], "--allow", "own.example.com")
    assert result.ok() == f"{HELLO}hello from own.example.com\n" and result.err == ""


@needs("keytool")
def test_a_java_of_the_users_own_with_a_store_without_a_password(box):
    store = box.path("~/jdk/lib/security/cacerts")
    keytool(box, store, "-storetype", "PKCS12", "-storepass", "unused", "-file", CA_FILE,
            "-J-Dkeystore.pkcs12.certProtectionAlgorithm=NONE", "-J-Dkeystore.pkcs12.macAlgorithm=NONE")
    before = store.read_bytes()
    box.write("~/jdk/bin/java", "#!/bin/sh\n", mode=0o755)
    inspect(box, "example.com")
    listed = box.run(["keytool", "-list", "-v", "-storepass", "changeit", "-keystore", store],
                     env={"PATH": f"{box.home}/jdk/bin:{box.env['PATH']}"}).ok()
    assert "Owner: CN=Test network CA" in listed and "Owner: CN=paddock" in listed
    assert store.read_bytes() == before


@needs("chromium")
def test_chromium(box, net):
    command = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-quic", "--no-first-run",
               "--disable-background-networking", "--disable-component-update", "--disable-sync",
               "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE example.com", "--dump-dom", URL]
    net.serve_https("example.com")
    inspect(box, "example.com")
    assert HELLO in box.run(command, timeout=120).ok() and was_inspected(box)


@pytest.mark.parametrize("host, check", [
    ("example.com", "-verify_hostname"),
    (".".join(["a" * 60] * 3 + ["example.com"]), "-verify_hostname"),
    ("192.0.2.7", "-verify_ip"),
    ("2001:db8::7", "-verify_ip"),
], ids=["name", "long-name", "ipv4", "ipv6"])
def test_the_chain_is_strictly_valid_by_the_hashed_directory_alone(box, net, host, check):
    net.serve_https(host)
    target = f"[{host}]:443" if ":" in host else f"{host}:443"
    inspect(box, target)
    day = 24 * 3600
    script = f"""
        openssl s_client -connect {target} </dev/null | openssl x509 >/tmp/leaf || exit
        openssl x509 -noout -issuer </tmp/leaf
        for shift in 0 {-20 * day} {60 * day}; do
            openssl verify -x509_strict -purpose sslserver {check} {host} -attime $(($(date +%s) + shift)) \\
                -no-CAfile -no-CAstore -CApath /etc/ssl/certs /tmp/leaf || exit
        done"""
    assert "paddock" in box.run(script).ok()


def test_each_run_has_its_own_authority_and_no_key_inside(box):
    inspect(box, "example.com")
    before = CA_FILE.read_text(), sorted(os.listdir(CA_FILE.parent))
    first, second = (box.run(["cat", ADDED]).ok() for _ in range(2))
    assert first != second and first.count("BEGIN") == 1
    assert box.run(["cat", CA_FILE]).ok().startswith(before[0])
    assert (CA_FILE.read_text(), sorted(os.listdir(CA_FILE.parent))) == before

    search = "grep -rlas 'PRIVATE KEY' /.paddock/trust /etc/ssl /tmp ~ /proc/*/environ; true"
    assert box.run(search).ok() == ""
    box.write("control", "-----BEGIN PRIVATE KEY-----")
    assert box.run(search).ok() == f"{box.path('control')}\n"


def test_the_trust_files_cannot_be_changed(box):
    inspect(box, "example.com")
    script = f"for f in {ADDED} {CA_FILE} /etc/ssl/certs/new /.paddock/storeroom/trust/new " \
             "/tmp/control; do (echo >>$f) 2>/dev/null && echo $f; done"
    assert box.run(script).ok() == "/tmp/control\n"


def test_with_nothing_to_inspect_nothing_is_installed(box):
    look = "ls /.paddock; env"
    assert "trust" not in box.run(look, "--network", "locked", "--allow", "example.com").ok()
    inspect(box, "example.com")
    assert "SSL_CERT_FILE=/.paddock/trust/bundle.pem" in box.run(look).ok()
    assert "SSL_CERT_FILE=mine" in box.run(look, "--env", "SSL_CERT_FILE=mine").ok()


@pytest.mark.parametrize("bundle, real", [
    ("/etc/pki/tls/certs/ca-bundle.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"),
    ("/etc/ssl/ca-bundle.pem", "/var/lib/ca-certificates/ca-bundle.pem"),
    ("/etc/ssl/cert.pem", "/etc/ca-certificates/extracted/tls-ca-bundle.pem"),
    ("/etc/ssl/certs/ca-bundle.crt", "/nix/store/0-cacert/etc/ssl/certs/ca-bundle.crt"),
], ids=["fedora", "suse", "arch", "nixos"])
def test_other_distributions_bundles(box, bundle, real):
    if os.path.lexists(bundle):
        pytest.skip("this machine has that layout itself, and so every other test covers it")
    box.write(real, "# the system's\n" + CA_FILE.read_text())
    box.link(bundle, real)
    box.write("/etc/pki/ca-trust/source/anchors/company.pem", "kept\n")
    inspect(box, "example.com")
    script = f"cat {ADDED}; echo @; cat {bundle}; echo @; cat /etc/pki/ca-trust/source/anchors/*"
    added, inside, anchors = box.run(script).ok().split("@\n")
    assert inside == f"{Path(real).read_text()}\n{added}" and anchors == f"kept\n{added}"


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR"])
def test_the_users_variable_takes_the_systems_place_for_the_gateway(box, net, variable):
    company, public = Company(net), net.serve_https("example.com")
    private = company.serve("wiki.example.com")
    box.native(["openssl", "rehash", company.directory]).ok()
    env = {variable: company.ca if variable == "SSL_CERT_FILE" else company.directory}
    inspect(box, "example.com", "wiki.example.com")

    box.run(curl(private.url)).failed()
    box.run(curl(public.url), env=env).failed()
    assert private.requests == public.requests == []
    box.run(curl(private.url), env=env).ok()
    box.run(curl(public.url)).ok()


@pytest.mark.parametrize("where", ["bundle", "directory"])
def test_the_gateway_finds_a_system_root_in_either_place(box, net, where):
    company = Company(net)
    site = company.serve("example.com")
    inspect(box, "example.com")
    box.run(curl(site.url)).failed()
    if where == "bundle":
        box.write(CA_FILE, CA_FILE.read_text() + company.ca.read_text())
    else:
        name = box.native(["openssl", "x509", "-hash", "-noout", "-in", company.ca]).ok().strip()
        box.write(CA_FILE.with_name(f"{name}.0"), company.ca.read_text())
    box.run(curl(site.url)).ok()


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"])
def test_the_users_own_roots_come_inside_without_their_key(box, net, variable):
    company = Company(net)
    private, public = company.serve("wiki.example.com"), net.serve_https("example.com")
    both = box.write("~/company.pem", company.key.read_text() + company.ca.read_text())
    flags = "--network", "locked", "--allow", "*.example.com", "--allow", "example.com"

    box.run(curl(private.url), *flags).failed()
    output = box.run(f"curl -fsS {private.url} {public.url} && cat /.paddock/trust/*.pem", *flags,
                     env={variable: both}).ok()
    assert "hello from wiki" in output and HELLO in output and "PRIVATE KEY" not in output


def test_no_root_is_taken_from_where_a_command_can_write(box, net):
    company = Company(net)
    site = company.serve("example.com")
    planted = box.write("ca.pem", company.ca.read_text())
    link = box.link("link.pem", company.ca)

    for path in (planted, link):
        inspect(box, "example.com", ca=[path])
        box.run("true").refused("policy.yaml:1", "a sandboxed command can write", "Copy it")
        inspect(box, "example.com")
        assert "SSL_CERT_FILE is not used" in box.run(curl(site.url), env={"SSL_CERT_FILE": path}).failed()
    assert site.requests == []
    box.run(curl(site.url), env={"SSL_CERT_FILE": company.ca}).ok()
    box.run("true", "--write", CA_FILE.parent).refused(str(CA_FILE), "SSL_CERT_FILE")


def test_nor_from_a_file_that_an_earlier_run_could_write(box, net):
    root = box.write("~/company.pem", Company(net).ca.read_text())
    policy = box.write("~/with-root.yaml", f"version: 1\nnetwork: {{ca: {root}}}\n")
    box.run("true", "--policy", policy).ok()
    box.run("true", "--write", root).ok()
    box.run("true", "--policy", policy).refused("or once could")


def test_a_root_that_cannot_be_read(box):
    box.policy(network={"ca": "~/absent.pem"})
    box.run("true").refused("policy.yaml:1", "absent.pem", "No such file")
    box.policy(network={"ca": box.write("~/ca.der", ssl.PEM_cert_to_DER_cert(CA_FILE.read_text()))})
    box.run("true").refused("no certificate in PEM form", "openssl x509")


def test_trust_outlasts_the_hosts_replacing_its_bundle(box, net):
    net.serve_https("example.com")
    inspect(box, "example.com")
    run = box.start(f"echo ready; read go; env -i curl -fsS {URL}")
    run.expect("ready")
    box.write(CA_FILE.with_name("next"), CA_FILE.read_text()).rename(CA_FILE)
    assert run.finish("go\n").ok().endswith(HELLO)


def test_a_directory_that_cannot_be_merged_stays_as_it_is(box, net):
    if os.path.lexists("/etc/pki/trust"):
        pytest.skip("this machine has a directory of its own there")
    box.link("/etc/pki/trust/anchors", box.write("/etc/no:layer/company.pem").parent)
    net.serve_https("example.com")
    inspect(box, "example.com")
    assert box.run(f"ls /etc/pki/trust/anchors/; curl -fsS {URL}").ok() == f"company.pem\n{HELLO}"


def test_a_hidden_bundle_is_not_copied(box):
    box.write(CA_FILE, "# marked\n" + CA_FILE.read_text())
    inspect(box, "example.com")
    assert "marked" in box.run("cat /.paddock/trust/bundle.pem").ok()
    assert "marked" not in box.run("cat /.paddock/trust/bundle.pem", "--hide", CA_FILE.parent).ok()
