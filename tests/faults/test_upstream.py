"""A server drops, stalls and resets its connections, at each stage of an exchange."""

import contextlib
import json
import os
import signal
import socket
import struct
import threading
import time

import pytest

from inspecting import HOST, inspect, read_head, server_context
from leftovers import left_behind
from networking import gateway_of, python, reset
from oauth_provider import AUTH, agent, assert_host_is_logged_in, set_up
from testnet import HANG_LIMIT

PART = b"the first half, "
HEADS = {"length": b"Content-Length: 32\r\n\r\n", "chunked": b"Transfer-Encoding: chunked\r\n\r\n10\r\n",
         "until close": b"Connection: close\r\n\r\n"}
SILENCE_S, HANDSHAKE_S = 1, 30  # the gateway's patience


def drop(connection):
    """The socket closes, with no word from TLS."""
    socket.socket.shutdown(connection, socket.SHUT_WR)
    stall(connection)


def stall(connection):
    while socket.socket.recv(connection, 1 << 16):
        pass


def frame(kind, flags, stream, payload=b""):
    return len(payload).to_bytes(3, "big") + struct.pack("!BBI", kind, flags, stream) + payload


def await_http2_request(stream):
    stream.sendall(frame(4, 0, 0) + frame(4, 1, 0))
    with stream.makefile("rb") as heard:
        heard.read(24)
        while (head := heard.read(9)) and (heard.read(int.from_bytes(head[:3], "big")), head[3])[1] != 1:
            pass


def reply_up_to(stage, speech):
    """The bytes of a reply that is cut at that stage."""
    if speech == "h2":
        head = frame(1, 4, 1, b"\x88")  # status 200, and no length
        return {"request": b"", "head": head[:-1], "body": head + frame(0, 0, 1, PART)}[stage]
    head = b"HTTP/1.1 200 OK\r\n" + HEADS[speech]
    # curl takes a head that is cut after its first line for whole, so a relay is judged by a shorter one.
    return {"request": b"", "head": head[:7], "body": head + PART}[stage]


class Faulty:
    """Does `fault` at `stage` to every connection, until it is mended."""

    def __init__(self, net, scheme, speech, stage, fault):
        self.url, self.speech, self.stage, self.fault = f"{scheme}://{HOST}/", speech, stage, fault
        self.tls = server_context(*net.certificate(HOST)) if scheme == "https" else None
        if self.tls:
            self.tls.set_alpn_protocols(["h2" if speech == "h2" else "http/1.1"])
        self.is_mended, self.struck = False, threading.Event()
        net.serve_tcp(HOST, 443 if self.tls else 80, self.serve)

    def serve(self, connection):
        if self.stage == "handshake" and not self.is_mended:
            connection.recv(1 << 16)
            return self.strike(connection)
        with self.tls.wrap_socket(connection, server_side=True) if self.tls else connection as stream:
            await_http2_request(stream) if self.speech == "h2" else read_head(stream)
            if self.is_mended:
                stream.sendall(frame(1, 5, 1, b"\x88") if self.speech == "h2" else
                               b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
                return stall(stream)
            stream.sendall(reply_up_to(self.stage, self.speech))
            self.strike(stream)

    def strike(self, connection):
        self.struck.set()
        self.fault(connection)


def cases():
    for scheme, speech in [("http", each) for each in HEADS] + [("https", each) for each in (*HEADS, "h2")]:
        for stage in ("handshake", "request", "head", "body"):
            # The framing matters only in the body.
            if stage == "body" or (speech in ("length", "h2") and (scheme, stage) != ("http", "handshake")):
                for fault in (drop, reset, stall):
                    # There, a close is how a whole reply ends.
                    if (speech, fault) != ("until close", drop):
                        yield scheme, speech, stage, fault


def route(box, how):
    inspect(box) if how.startswith("inspected") else box.policy(network={"allow": [HOST]})
    return {"inspected for HTTP/1.0": "--http1.0", "inspected for HTTP/1.1": "--http1.1"}.get(how, "")


@pytest.mark.parametrize("scheme, speech, stage, fault, how", [
    (*case, how) for case in cases()
    for how in ("relayed", "inspected", "inspected for HTTP/1.1", "inspected for HTTP/1.0")
    if "for" not in how or case[2] == "body" and case[3] is not stall])
def test_a_cut_reply_never_looks_whole(box, net, scheme, speech, stage, fault, how):
    site = Faulty(net, scheme, speech, stage, fault)
    fetch = f"curl -sS --fail-with-body {route(box, how)} {site.url}"
    run = box.start(f"{fetch} & read line; {'kill $!;' * (fault is stall)} wait $!; echo status $?.;"
                    f"read line; {fetch} --retry 1")
    assert site.struck.wait(HANG_LIMIT)
    if (speech, fault) == ("h2", stall):
        time.sleep(2 * SILENCE_S)
    run.send("\n")
    run.expect("status ")
    status = int(run.expect("."))
    site.is_mended = True
    result = run.finish(b"\n", timeout=HANG_LIMIT + HANDSHAKE_S)

    assert status == 128 + signal.SIGTERM if fault is stall else status != 0, result
    assert result.status == 0, "the next request must get through"
    if how != "relayed" and fault is not stall:
        reasons = [entry.get("reason", "") for entry in box.log()]
        assert any(reason.startswith("it failed: ") for reason in reasons), reasons
        assert stage == "body" or "paddock: " in result.out and "it failed: " in result.out
    assert not left_behind(box)


READ_TO_THE_END = """
    s = socket.create_connection((sys.argv[1], 80))
    s.sendall(b"GET / HTTP/1.0\\r\\nHost: %b\\r\\n\\r\\n" % sys.argv[1].encode())
    while b"first half" not in s.recv(1 << 16):
        pass
    print("reading", flush=True)
    print(outcome(lambda: read_all(s)))"""


@pytest.mark.parametrize("how", ["relayed", "inspected"])
def test_a_reply_does_not_look_whole_when_the_gateway_dies(box, net, how):
    Faulty(net, "http", "until close", "body", stall)
    route(box, how)
    run = box.start(python(READ_TO_THE_END, HOST))
    run.expect("reading\n")
    os.kill(gateway_of(run), signal.SIGKILL)
    result = run.finish()
    assert result.out == "reading\nECONNRESET\n" and "the gateway died" in result.err


@pytest.mark.parametrize("victim", ["gateway", "supervisor"])
def test_an_upload_does_not_look_whole_when_paddock_dies(box, net, victim):
    arrived, endings, ended = threading.Event(), [], threading.Event()

    def receive(connection):
        connection.recv(1)
        arrived.set()
        with contextlib.ExitStack() as on_leaving:
            on_leaving.callback(ended.set)
            stall(connection)
            endings.append("closed")

    net.serve_tcp(HOST, 9000, receive)
    upload = f"s = socket.create_connection(('{HOST}', 9000)); s.send(b'x'); sys.stdin.read()"
    run = box.start(python(upload), "--allow", f"{HOST}:9000")
    assert arrived.wait(HANG_LIMIT)
    gateway = gateway_of(run)
    os.kill(gateway, signal.SIGSTOP)  # or it might pass on the close of the workload, which dies too
    os.kill(gateway if victim == "gateway" else run.pid, signal.SIGKILL)
    assert ended.wait(HANG_LIMIT) and not endings


class FaultyEndpoint:
    """Stands in for a provider's token endpoint, and cuts the first refresh."""

    def __init__(self, net, provider, stage, fault):
        self.provider, self.stage, self.fault = provider, stage, fault
        self.tls = server_context(*net.certificate(AUTH))
        self.real = net.names[AUTH]
        net.host(AUTH, "198.51.100.9")
        net.serve_tcp(AUTH, 443, self.serve)
        self.net = net

    def serve(self, connection):
        self.net.names[AUTH] = self.real
        if self.stage == "handshake":
            connection.recv(1 << 16)
            return self.fault(connection)
        with self.tls.wrap_socket(connection, server_side=True) as stream:
            read_head(stream)
            stream.recv(1 << 16)
            if self.stage == "body":
                body = json.dumps(self.provider.issue()).encode()
                stream.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n"
                               b"Content-Length: %d\r\n\r\n%b" % (len(body), body[:-20]))
            self.fault(stream)


ATTEMPT = """
    try:
        refresh()
    except urllib.error.HTTPError as error:
        print(error.code, error.read().decode())
    """


@pytest.mark.parametrize("stage, fault", [(stage, fault) for stage in ("handshake", "request")
                                          for fault in (drop, reset)] + [("request", stall)])
def test_a_refresh_that_the_server_never_made_can_be_repeated(box, net, stage, fault):
    provider = set_up(box, net)
    FaultyEndpoint(net, provider, stage, fault)
    said = box.run(agent(ATTEMPT + "refresh(); call()"), timeout=2 * HANG_LIMIT + 30).ok()
    assert said.startswith("502 paddock: ") and "it failed: " in said
    assert_host_is_logged_in(box, provider)


@pytest.mark.parametrize("fault", [drop, reset])
def test_half_of_a_refresh_is_neither_shown_nor_saved(box, net, fault):
    provider = set_up(box, net)
    before = box.path("~/.agent/login.json").read_bytes()
    FaultyEndpoint(net, provider, "body", fault)
    result = box.run(agent(ATTEMPT))
    assert result.ok().startswith("502 paddock: ")
    assert "log in again" in result.err
    assert not any(token[:24] in result.out for token in provider.secrets())
    assert box.path("~/.agent/login.json").read_bytes() == before
