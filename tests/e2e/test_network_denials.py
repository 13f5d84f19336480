"""A denied connection explains itself, and what is not TCP fails at once."""

import shlex
import socket
from pathlib import Path

import pytest

from networking import curl, decisions, python, verdicts
from testnet import PUBLIC_IPV6, UID


def test_plain_http_gets_a_403_that_explains(box, net):
    result = box.run(["curl", "-si", "http://example.com:8080/"], "--quiet")
    assert result.ok().startswith("HTTP/1.1 403 ") and result.err == ""
    asker = () if box.in_guest else ("--program", "curl")  # a guest's connections are all QEMU's
    why = box.paddock("why", *asker, "connect", "example.com:8080").out
    assert "--allow example.com:8080" in why and result.out.endswith(why)


def test_the_403_reaches_a_client_that_sends_its_whole_body_first(box, net):
    out = box.run(python("""
        import http.client
        client = http.client.HTTPConnection("example.com")
        client.request("POST", "/", bytes(50_000_000))
        reply = client.getresponse()
        print(reply.status, reply.read().decode())
    """)).ok()
    assert out.startswith("403 ") and "--allow example.com" in out


def test_a_403_to_head_has_no_body(box, net):
    out = box.run(python("""
        s = socket.create_connection(("example.com", 80))
        for byte in b"HEAD / HTTP/1.1\\r\\n\\r\\n":
            s.send(bytes([byte]))
        print(read_all(s).decode(), end="")
    """)).ok()
    assert out.startswith("HTTP/1.1 403 ") and out.endswith("\r\n\r\n")


def test_tls_gets_an_alert(box, net):
    assert "alert access denied" in box.run(curl("https://example.com/")).failed()


@pytest.mark.parametrize("first_words", ["", "SSH-2.0-client\r\n", "GET key\r\n"])
def test_anything_else_gets_a_reset(box, net, first_words):
    assert box.run(python("""
        s = socket.create_connection(("example.com", 7000))
        print(outcome(lambda: (s.sendall(sys.argv[1].encode()), s.recv(1))))
    """, first_words)).ok() == "ECONNRESET\n"


@pytest.mark.parametrize("name, port", [("example.com", 80), ("example.com", 8080), (PUBLIC_IPV6, 8080)])
def test_the_flag_in_the_summary_is_the_cure(box, net, name, port):
    fetch = curl(net.serve_http(name, port=port).url)
    summary = box.run(fetch).failed()
    (denial,) = decisions(box)
    assert denial["target"] in summary and denial["cure"] in summary
    assert box.run(fetch, *shlex.split(denial["cure"])).err == ""


def test_why_inside_tells_an_agent_what_was_denied(box, net):
    out = box.run("curl -s https://example.com:8443; paddock why", "--quiet").out
    assert "example.com:8443" in out and "--allow example.com:8443" in out


def test_a_connection_made_as_the_command_ends_is_still_judged(box, net):
    box.run(python("""
        import os
        address = socket.gethostbyname("example.com")
        held = [socket.create_connection((address, port)) for port in range(7000, 7200)]
        os._exit(0)
    """)).ok()
    assert sorted(verdicts(box)) == [(f"example.com:{port}", "deny") for port in range(7000, 7200)]


@pytest.mark.parametrize("known, cause", [(True, "connection refused"), (False, "no such host")])
def test_an_unreachable_host_is_not_a_denial(box, net, known, cause):
    if known:
        net.host("example.com")
    out = box.run(["curl", "-si", "http://example.com/"], "--allow", "example.com").ok()
    assert out.startswith("HTTP/1.1 502 ") and cause in out
    assert "reset" in box.run(curl("https://example.com/"), "--allow", "example.com").failed()
    assert verdicts(box) == [("example.com:443", "allow")]


@pytest.mark.parametrize("address", ["198.51.100.7", PUBLIC_IPV6])
def test_udp_fails_at_once(box, net, address):
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    server = net.enter_context(socket.socket(family, socket.SOCK_DGRAM))
    server.bind((net.host(address), 443))
    send = python(f"socket.socket({int(family)}, socket.SOCK_DGRAM).sendto(b'x', ('{address}', 443))")
    assert "PermissionError" in box.assert_stopped(send, "--network", "open").err
    assert server.recv(9) == b"x"
    with pytest.raises(BlockingIOError):
        server.recv(9, socket.MSG_DONTWAIT)


def test_icmp_fails_at_once(box, net):
    ping = python(f"""
        s = socket.socket(socket.AF_INET, socket.SOCK_DGRAM, socket.IPPROTO_ICMP)
        s.sendto(b"\\x08" + bytes(7), ("{net.host('example.com')}", 0))
        s.recv(64)
    """)
    # The test network's own setting. It cannot be put back, as its old value names unmapped groups.
    Path("/proc/sys/net/ipv4/ping_group_range").write_text(f"{UID} {UID}")
    box.assert_stopped(ping, "--network", "open")
