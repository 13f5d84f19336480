"""A company's proxy: allowed connections go through it, and its password stays outside."""

import base64
import re
import threading
import urllib.parse

import pytest

from certificates import Company, inspect
from networking import curl, needs, python, read_all, verdicts
from testnet import HANG_LIMIT, PRIVATE_ADDRESS

PASSWORD = "made-up-Pa55word"
CREDENTIALS = base64.b64encode(f"me:{PASSWORD}".encode()).decode()
PROXY = "http://proxy.corp.example:3128"
WITH_PASSWORD = PROXY.replace("//", f"//me:{PASSWORD}@")
LOCKED = ("--network", "locked")
GREETED = "print(socket.create_connection((sys.argv[1], 22)).recv(100).decode(), end='')"


class Tinyproxy:
    def __init__(self, net):
        files = net.directory()
        self.log = files / "log"
        (files / "conf").write_text(f'Port 3128\nListen {net.host("proxy.corp.example", PRIVATE_ADDRESS)}\n'
                                    f'BasicAuth me {PASSWORD}\nConnectPort 443\nLogFile "{self.log}"\n')
        net.daemon(["tinyproxy", "-d", "-c", files / "conf"], "proxy.corp.example", 3128)

    @property
    def asked(self):
        return re.findall(r"Request \(file descriptor \d+\): (\S+ \S+)", self.log.read_text())


@pytest.fixture
def proxy(net):
    return Tinyproxy(net)


def scripted_proxy(net, *pieces):
    """Gives one answer, in these pieces, to whatever it is asked. Returns the list of requests."""
    requests = []

    def answer(connection):
        requests.append(connection.recv(1 << 16).decode())
        for piece in pieces:
            connection.sendall(piece(requests[-1]) if callable(piece) else piece)
            threading.Event().wait(0.005)
        connection.shutdown(1)
        read_all(connection)

    net.host("proxy.corp.example", PRIVATE_ADDRESS)
    net.serve_tcp("proxy.corp.example", 3128, answer)
    return requests


def assert_no_password(*texts):
    assert not [text for text in texts if PASSWORD in str(text) or CREDENTIALS in str(text)]


@needs("tinyproxy")
@pytest.mark.parametrize("variable", ["HTTPS_PROXY", "https_proxy", "ALL_PROXY"])
def test_the_users_variables_are_followed(box, net, proxy, variable):
    url = net.serve_https("example.com").url
    assert box.run(curl(url), "--allow", "example.com").ok() and proxy.asked == []
    assert box.run(curl(url), "--allow", "example.com", env={variable: WITH_PASSWORD}).ok()
    assert proxy.asked == ["CONNECT example.com:443"]
    assert verdicts(box) == [("example.com:443", "allow")]


@needs("tinyproxy")
def test_the_policy_decides_before_the_proxy_hears_of_it(box, net, proxy):
    url, env = net.serve_https("example.com").url, {"HTTPS_PROXY": WITH_PASSWORD}
    assert "--allow example.com" in box.run(curl(url), *LOCKED, env=env).failed()
    assert proxy.asked == [] and not [name for name, _ in net.queries if name == "example.com"]
    box.native(curl(url), env=env).ok()
    assert proxy.asked == ["CONNECT example.com:443"]


@needs("tinyproxy")
@pytest.mark.parametrize("inspected", [False, True])
def test_a_proxy_and_a_private_authority(box, net, proxy, inspected):
    company = Company(net)
    site = company.serve("wiki.example.com")

    def fetch(**network):
        if inspected:
            inspect(box, "wiki.example.com", **network)
        else:
            box.policy(network={"preset": "locked", "allow": ["wiki.example.com"], **network})
        return box.run(curl("-v", site.url))

    fetch(proxy=WITH_PASSWORD).failed()
    assert site.requests == []
    result = fetch(proxy=WITH_PASSWORD, ca=[company.ca])
    assert result.ok() == "hello from wiki.example.com\n"
    assert ("issuer: CN=paddock" in result.err) == inspected
    assert set(proxy.asked) == {"CONNECT wiki.example.com:443"}
    assert "Proxy-Authorization" not in site.requests[0].headers


@needs("tinyproxy")
def test_a_secret_reaches_its_host_through_the_proxy(box, net, proxy):
    site, token = net.serve_https("example.com"), "made-up-0123456789abcdef"
    box.policy(network={"allow": ["example.com"]},
               secrets={"TOKEN": {"from": "env", "hosts": ["example.com"]}})
    box.run(f'curl -fsS -H "Authorization: Bearer $TOKEN" {site.url}',
            env={"TOKEN": token, "HTTPS_PROXY": WITH_PASSWORD}).ok()
    assert site.requests[0].headers["Authorization"] == f"Bearer {token}"
    assert proxy.asked == ["CONNECT example.com:443"]


@needs("tinyproxy")
def test_the_password_is_nowhere_inside_nor_in_what_paddock_says(box, net, proxy):
    url = net.serve_https("example.com").url
    box.policy(network={"proxy": {"url": WITH_PASSWORD}, "allow": ["example.com"]}, env={"pass": ["*"]})
    env = {"HTTPS_PROXY": WITH_PASSWORD, "npm_config_proxy": WITH_PASSWORD, "HARMLESS": "passed"}
    search = f"curl -fsS {url}; env; cat /proc/*/environ /proc/*/cmdline; grep -r '' /.paddock/trust ~; true"

    inside = box.run(search, env=env)
    assert "hello from" in inside.out and "HARMLESS=passed" in inside.out and proxy.asked
    shown = box.paddock("policy", "show").ok()
    assert PROXY in shown
    records = [path.read_bytes() for path in box.state.rglob("*") if path.is_file()]
    assert_no_password(inside.out, inside.err, shown, *records)
    assert PASSWORD in box.native("env", env=env).ok()


def test_the_systems_settings_do_not_name_the_proxy_inside(box):
    script = "if true; then\n  export https_proxy={} MIRROR=http://example.com/\nfi\n"
    apt = 'Acquire::http::Proxy "{}";\n'
    files = [box.write("/etc/profile.d/proxy.sh", script.format(WITH_PASSWORD)),
             box.write("/etc/apt/apt.conf.d/95proxy", apt.format(f"{WITH_PASSWORD}/"))]
    inside = box.run(["cat", *files], env={"HTTPS_PROXY": WITH_PASSWORD}).ok()
    assert inside == script.format("") + apt.format("")
    assert PASSWORD in box.native(["cat", *files]).ok()


@needs("tinyproxy")
def test_a_shared_policy_names_the_proxy_and_a_variable_the_password(box, net, proxy):
    command = curl(net.serve_https("example.com").url)
    box.policy(network={"proxy": PROXY, "allow": ["example.com"]})
    box.run(command, env={"HTTPS_PROXY": WITH_PASSWORD}).ok()
    elsewhere = WITH_PASSWORD.replace("proxy.corp", "other.corp")
    assert "wants a user and password (407)" in box.run(command, env={"HTTPS_PROXY": elsewhere}).failed()


@needs("tinyproxy")
@pytest.mark.parametrize("network, env, through", [
    ({}, {"NO_PROXY": "localhost, .example.com"}, False),
    ({}, {"no_proxy": "*"}, False),
    ({}, {"NO_PROXY": "ample.com,example.com:8443,<local>"}, True),
    ({"proxy": "none"}, {}, False),
    ({"proxy": {"except": ["example.com"]}}, {}, False),
    ({"proxy": WITH_PASSWORD}, {"NO_PROXY": "*"}, True),
])
def test_exceptions(box, net, proxy, network, env, through):
    box.policy(network={"allow": ["www.example.com"], **network})
    box.run(curl(net.serve_https("www.example.com").url), env={"HTTPS_PROXY": WITH_PASSWORD, **env}).ok()
    assert bool(proxy.asked) == through


@needs("tinyproxy")
def test_a_host_port_is_the_hosts_and_not_the_proxys(box, net, proxy):
    url = net.serve_http("127.0.0.1", port=8123).url
    box.run(curl(url), "--host-port", 8123, env={"ALL_PROXY": WITH_PASSWORD}).ok()
    assert proxy.asked == []


@needs("tinyproxy")
def test_a_name_that_the_policy_does_not_list_goes_as_its_judged_address(box, net, proxy):
    site = net.serve_https("example.com")
    box.run(curl(site.url), "--network", "open", env={"HTTPS_PROXY": WITH_PASSWORD}).ok()
    assert proxy.asked == [f"CONNECT {site.address}:443"]


@needs("tinyproxy")
def test_every_address_of_a_name_must_pass(box, net, proxy):
    site, env = net.serve_https("example.com"), {"HTTPS_PROXY": WITH_PASSWORD}
    box.run(curl(site.url), "--allow", "example.com", env=env).ok()
    net.host("example.com", site.address, PRIVATE_ADDRESS)
    assert "private: true" in box.run(curl(site.url), "--allow", "example.com", env=env).failed()
    assert len(proxy.asked) == 1


@needs("tinyproxy")
def test_the_proxys_refusal_is_explained(box, net, proxy):
    url = net.serve_https("example.com", port=8443).url
    told = box.run(curl(url), "--allow", "example.com:8443", env={"HTTPS_PROXY": WITH_PASSWORD}).failed()
    assert f"the proxy {PROXY} refused it (403)" in told and "NO_PROXY" in told
    assert verdicts(box) == [("example.com:8443", "deny")]


@needs("tinyproxy")
def test_plain_http_needs_no_tunnel(box, net, proxy):
    site, env = net.serve_http("example.com"), {"HTTP_PROXY": WITH_PASSWORD}
    post = curl("-d", "body", "-H", "Proxy-Authorization: Basic b3du", f"{site.url}a?b", f"{site.url}c")
    assert box.run(post, "--allow", "example.com", env=env).ok() == "hello from example.com\n" * 2
    assert proxy.asked == ["POST http://example.com/a?b", "POST http://example.com/c"]
    assert (site.requests[0].path, site.requests[0].body) == ("/a?b", b"body")
    assert "Proxy-Authorization" not in site.requests[0].headers

    for forbidden in (["-H", "Host: other.example"], ["-X", "TRACE"],
                      ["--request-target", "http://other.example/"]):
        box.run(curl(*forbidden, site.url), "--allow", "example.com", env=env).failed()
    assert len(proxy.asked) == 2
    assert "(407)" in box.run(curl(site.url), "--allow", "example.com", env={"HTTP_PROXY": PROXY}).failed()


@pytest.mark.parametrize("padding", [0, 1 << 20])
@pytest.mark.parametrize("quoted", [True, False])
def test_an_error_page_that_quotes_the_password_is_withheld(box, net, quoted, padding):
    scripted_proxy(net, b"HTTP/1.1 403 Forbidden\r\n\r\nthe page" + b"." * padding,
                   lambda request: urllib.parse.quote(request if quoted else "").encode())
    result = box.run(["curl", "-sS", "http://example.com/"], "--allow", "example.com",
                     env={"HTTP_PROXY": WITH_PASSWORD})
    assert (f"the proxy {PROXY} refused it (403)" if quoted else "the page") in result.ok()
    assert_no_password(urllib.parse.unquote(result.out))


def test_a_name_that_only_the_proxy_knows(box, net):
    # The server's greeting comes right behind the answer, and the answer in pieces.
    requests = scripted_proxy(net, b"HTTP/1.1 2", b"00 OK\r\nVia: x\r", b"\n\r\nSSH-2.0-greeting\r\n")
    command, env = python(GREETED, "git.example.com"), {"HTTPS_PROXY": WITH_PASSWORD}

    assert box.run(command, "--allow", "git.example.com:22", env=env).ok() == "SSH-2.0-greeting\r\n"
    assert requests[0].startswith("CONNECT git.example.com:22 HTTP/1.1\r\n") and CREDENTIALS in requests[0]
    assert "any_name: true" in box.run(command, "--allow", "*:22", env=env).failed()
    assert len(requests) == 1
    box.policy(network={"proxy": {"any_name": True}})
    assert box.run(command, "--allow", "*:22", env=env).ok() == "SSH-2.0-greeting\r\n"


def test_a_resolver_that_never_answers(box, net):
    scripted_proxy(net, b"HTTP/1.1 200 OK\r\n\r\ngreeting")
    silence = threading.Event()
    net.callback(silence.set)
    net.names["git.example.com"] = lambda: silence.wait(HANG_LIMIT) and []
    env = {"HTTPS_PROXY": f"{PRIVATE_ADDRESS}:3128", "RES_OPTIONS": "timeout:30"}
    result = box.run(python(GREETED, "git.example.com"), "--allow", "git.example.com:22", env=env)
    assert result.ok() == "greeting"


@pytest.mark.parametrize("answer, explanation", [
    (b"HTTP/1.1 407 %b\r\n\r\n", "did not accept the user and password (407)"),
    (b"HTTP/1.1 503 No\r\n\r\n%b", "could not reach it (503)"),
    (b"SSH-2.0-not-a-proxy %b\r\n", "does not speak HTTP"),
    (b"HTTP/1.1 200 OK\r\nX: %b", "hung up"),
    (b"HTTP/1.1 200 OK\r\n" + b"X: y\r\n" * 9000 + b"%b", "longer than"),
], ids=["407", "503", "not-http", "cut-short", "endless"])
def test_a_proxy_that_fails_and_quotes_the_request(box, net, answer, explanation):
    scripted_proxy(net, lambda request: answer % " ".join(request.split()).encode())
    site = net.serve_https("example.com")
    result = box.run(curl(site.url), "--allow", "example.com", env={"HTTPS_PROXY": WITH_PASSWORD})
    assert explanation in result.failed() and site.connections == []
    assert_no_password(result.out, result.err, box.log())


def test_a_proxy_that_is_down_is_not_bypassed(box, net):
    site = net.serve_https("example.com")
    net.host("proxy.corp.example", PRIVATE_ADDRESS)
    told = box.run(curl(site.url), "--allow", "example.com", env={"HTTPS_PROXY": PROXY}).failed()
    assert "connection refused" in told and "mend HTTPS_PROXY" in told and site.connections == []


@pytest.mark.parametrize("url, cause", [
    (f"socks5://me:{PASSWORD}@proxy.corp.example", "socks5 is not supported"),
    (f"https://me:{PASSWORD}@proxy.corp.example", "https is not supported"),
    (f"http://me:{PASSWORD}", "not of the form"),
])
def test_a_url_that_cannot_be_used(box, url, cause):
    box.run("true", "--network", "none", env={"HTTPS_PROXY": url}).ok()
    from_variable = box.run("true", env={"HTTPS_PROXY": url}).refused("HTTPS_PROXY", cause)
    box.policy(network={"proxy": url})
    assert_no_password(from_variable, box.run("true").refused("policy.yaml:1", cause))


def test_a_repository_cannot_choose_the_proxy_or_a_root_unasked(box, net):
    box.write("paddock.yaml", f"version: 1\nnetwork: {{proxy: '{PROXY}', ca: {Company(net).ca}}}\n")
    result = box.run("true")
    assert result.status == 125 and "network.proxy" in result.err and "network.ca" in result.err
    box.paddock("policy", "trust").ok()
    box.run("true").ok()


def test_a_password_in_a_policy_that_the_command_can_read(box):
    text = f"version: 1\nnetwork:\n  proxy: {WITH_PASSWORD}\n"
    box.run("true", "--policy", box.write("~/outside.yaml", text)).ok()
    assert_no_password(box.run("true", "--policy", box.write("inside.yaml", text)).refused("inside.yaml:3"))
