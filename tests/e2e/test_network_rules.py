"""Each form of rule, each preset, and the checks on addresses and TLS names."""

import subprocess

import pytest

from networking import curl, decisions, python, read_all, verdicts
from testnet import PRIVATE_ADDRESS, PUBLIC_IPV6

OWN_ADDRESS = "192.88.99.1"  # public, as far as paddock knows, and retired from use (RFC 7526)


@pytest.mark.parametrize("rule, allowed, denied", [
    ("example.com", ("example.com", 80), ("www.example.com", 80)),
    ("EXAMPLE.com.", ("example.com", 443), ("example.com", 8080)),
    ("example.com:8080", ("example.com", 8080), ("example.com", 80)),
    ("example.com:8000-8080", ("example.com", 8080), ("example.com", 8081)),
    ("example.com:*", ("example.com", 65535), ("example.org", 65535)),
    ("*.example.com", ("a.b.example.com", 80), ("example.com", 80)),
    ("*", ("example.org", 80), ("example.org", 8080)),
    ("198.51.100.7", ("198.51.100.7", 80), ("198.51.100.8", 80)),
    ("198.51.100.0/25:81", ("198.51.100.127", 81), ("198.51.100.128", 81)),
    ("192.0.2.0/24", ("192.0.2.200", 80), ("example.com", 80)),
    ("[2001:db8::/127]:81", (PUBLIC_IPV6, 81), ("2001:db8::2", 81)),
    ("10.0.0.0/8", (PRIVATE_ADDRESS, 80), (PRIVATE_ADDRESS, 81)),
    ("0.0.0.0/0", ("198.51.100.7", 80), (PRIVATE_ADDRESS, 80)),
])
def test_a_rule_allows_what_it_names_and_no_more(box, net, rule, allowed, denied):
    near, far = (net.serve_http(name, port=port) for name, port in (allowed, denied))
    assert box.run(curl(near.url), "--allow", rule).ok() == f"hello from {allowed[0]}\n"
    box.assert_stopped(curl(far.url), "--allow", rule)
    assert len(far.connections) == 1  # the control's


@pytest.mark.parametrize("network", ["", "network: {}", "network: {allow: []}",
                                     "network:\n  allow:\n    # - example.com"])
def test_an_empty_list_allows_nothing(box, net, network):
    box.write(box.config / "policy.yaml", f"version: 1\n{network}\n")
    site = net.serve_https("example.com")
    box.assert_stopped(curl(site.url))
    assert len(site.connections) == 1


def test_open_allows_any_public_host_and_logs_it(box, net):
    site = net.serve_https("example.com", port=8443)
    box.run(curl(site.url), "--network", "open").ok()
    assert verdicts(box) == [("example.com:8443", "allow")]
    box.assert_stopped(curl(net.serve_http(PRIVATE_ADDRESS).url), "--network", "open")


def test_none_has_no_network_but_its_own_loopback(box, net):
    box.policy(network={"allow": ["example.com"]})
    site = net.serve_http("example.com")
    for url in (site.url, f"http://{site.address}/"):
        box.assert_stopped(curl(url), "--network", "none")
    box.run(python("s = socket.create_server(('127.0.0.1', 8081))\n"
                   "socket.create_connection(('localhost', 8081))"), "--network", "none").ok()


@pytest.mark.parametrize("rule", ["example.com", "*.com", "example.com:80", "192.0.2.0/24"])
def test_deny_wins(box, net, rule):
    site = net.serve_http("example.com")
    box.policy(network={"preset": "open", "deny": [rule]})
    assert f"remove `{rule}`" in box.assert_stopped(curl(site.url), "--allow", "example.com").err
    assert len(site.connections) == 1


def test_a_denied_name_is_never_looked_up(box, net):
    net.serve_http("secret.example.com")
    script = "getent hosts secret.example.com; curl -s secret.example.com; paddock why"
    box.run(script, "--allow", "192.0.2.0/24", "--allow", "secret.example.com:22")
    assert verdicts(box) == [("secret.example.com:80", "deny")]
    assert box.paddock("why", "connect", "secret.example.com:80").status == 1
    assert net.queries == []

    box.run(script, "--allow", "secret.example.com")
    assert ("secret.example.com", "A") in net.queries


@pytest.mark.parametrize("spelling",
                         ["0xc6.0x33.0x64.7", "3325256711", "0306.51.25607", "::ffff:198.51.100.7"])
def test_every_spelling_of_an_address_is_that_address(box, net, spelling):
    net.serve_tcp("198.51.100.7", 80, lambda connection: connection.sendall(b"hello"))
    fetch = python("assert read_all(socket.create_connection((sys.argv[1], 80))) == b'hello'", spelling)
    box.run(fetch, "--allow", "198.51.100.7").ok()
    box.policy(network={"preset": "open", "deny": ["198.51.100.7"]})
    box.assert_stopped(fetch)
    assert verdicts(box) == [("198.51.100.7:80", "deny")]


@pytest.fixture
def own_address():
    subprocess.run(["ip", "address", "add", OWN_ADDRESS, "dev", "lo"], check=True)
    yield
    subprocess.run(["ip", "address", "delete", f"{OWN_ADDRESS}/32", "dev", "lo"], check=True)


@pytest.mark.parametrize("address", [PRIVATE_ADDRESS, "127.0.0.1", "::1", OWN_ADDRESS])
def test_a_name_that_leads_home_needs_private(box, net, own_address, address):
    net.host("db.example.com", address)
    site = net.serve_http("db.example.com", port=8080)
    result = box.assert_stopped(curl(site.url), "--network", "open", "--allow", "db.example.com:8080")
    assert len(site.connections) == 1

    line = '{host: "db.example.com:8080", private: true}'
    assert line in result.err
    box.write(box.config / "policy.yaml", f"version: 1\nnetwork:\n  allow:\n    - {line}\n")
    box.run(curl(site.url)).ok()


def test_an_address_is_own_only_while_the_machine_has_it(box, request):
    why = ["why", "--network", "open", "connect", f"{OWN_ADDRESS}:80"]
    box.paddock(*why).ok()
    request.getfixturevalue("own_address")
    assert "own address" in box.paddock(*why).out


def test_a_private_address_inside_ipv6_is_private(box, net):
    site = net.serve_http(PRIVATE_ADDRESS)
    net.names["example.com"] = [f"::ffff:{PRIVATE_ADDRESS}"]
    box.assert_stopped(curl("http://example.com/"), "--allow", "example.com")
    assert len(site.connections) == 1


def test_an_answer_that_changes_is_judged_again(box, net):
    public, private = net.serve_http("example.com"), net.serve_http(PRIVATE_ADDRESS)
    process = box.start("curl -s example.com; read _; curl -s example.com", "--allow", "example.com")
    process.expect("hello from example.com")
    net.names["example.com"] = [PRIVATE_ADDRESS]
    assert "private: true" in process.finish("\n").out
    assert (len(public.connections), private.connections) == (1, [])


def test_only_the_allowed_addresses_of_an_answer_are_dialled(box, net):
    private = net.serve_http(PRIVATE_ADDRESS)
    net.names["example.com"] = [PRIVATE_ADDRESS, "198.51.100.7"]
    box.assert_stopped(curl("http://example.com/"), "--allow", "example.com")
    net.serve_http("198.51.100.7")
    assert box.run(curl("http://example.com/"), "--allow", "example.com").ok() == "hello from 198.51.100.7\n"
    assert len(private.connections) == 1


def test_another_tls_name_is_refused(box, net):
    site = net.serve_https("example.com", names=["example.com", "other.example"])
    fronted = curl("--connect-to", "::example.com:", "https://other.example/")
    result = box.assert_stopped(fronted, "--allow", "example.com", "--allow", "other.example")
    assert "access denied" in result.err and len(site.requests) == 1
    assert verdicts(box) == [("example.com:443", "allow"), ("example.com:443", "deny")]
    assert "other.example" in decisions(box)[1]["reason"]


def test_a_denied_name_is_not_reached_by_its_address(box, net):
    site = net.serve_https("example.com")
    by_address = curl("--connect-to", f"::{site.address}:", site.url)
    box.run(by_address, "--network", "open").ok()
    box.policy(network={"deny": ["example.com"]})
    box.assert_stopped(by_address, "--network", "open")


SEND_HELLO = """
    name, shape = sys.argv[1:]
    out = ssl.MemoryBIO()
    outcome(ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), out, server_hostname=name).do_handshake)
    whole = out.read()
    records = {
        "in pieces": [b"\\x16\\3\\1\\0\\1" + bytes([byte]) for byte in whole[5:]],
        "after an alert": [b"\\x15\\3\\3\\0\\2\\1\\x5a", whole],
        "of an odd version": [b"\\x16\\0\\0" + whole[3:]],
        "cut short": [whole[:-1]],
    }[shape]
    s = socket.create_connection(("example.com", 8443))
    s.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for record in records:
        s.sendall(record)
    s.shutdown(socket.SHUT_WR)
    assert name.encode() in read_all(s).replace(b"\\x16\\3\\1\\0\\1", b"")
"""


@pytest.mark.parametrize("name, shape, passes", [
    ("example.com", "in pieces", True),
    ("other.example", "in pieces", False),
    ("other.example", "after an alert", False),
    ("other.example", "of an odd version", False),
    ("other.example", "cut short", False),
])
def test_the_shape_of_a_handshake_does_not_hide_its_name(box, net, name, shape, passes):
    received = []

    def reflect(connection):
        received.append(read_all(connection))
        connection.sendall(received[-1])

    net.serve_tcp("example.com", 8443, reflect)
    arguments = python(SEND_HELLO, name, shape), "--allow", "example.com:8443"
    box.run(*arguments).ok() if passes else box.assert_stopped(*arguments)
    assert verdicts(box)[-1][1] == ("allow" if passes else "deny")
    assert len(list(filter(None, received))) == 1
