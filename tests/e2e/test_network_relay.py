"""A relayed connection behaves as a direct one does."""

import fcntl
import hashlib
import queue
import random
import socket
import termios
import threading

import pytest

from networking import curl, decisions, echo, plain_listener, python, read_all, reset, verdicts
from testnet import HANG_LIMIT, PUBLIC_IPV6, wait_until

PAYLOAD = random.Random(1).randbytes(20_000_000)


@pytest.fixture(params=["native", "sandboxed"])
def talk(request, box, net):
    """Runs a script, in which `s` is connected to the handler, with a sandbox or without."""
    def run(handler, script):
        net.serve_tcp("example.com", 7000, handler)
        box.write("payload", PAYLOAD)
        command = python("""
        payload = open("payload", "rb").read()
        s = socket.create_connection(("example.com", 7000))""" + script)
        sandboxed = box.sandboxed(command, "--allow", "example.com:7000")
        return box.native(sandboxed if request.param == "sandboxed" else command).ok().strip()
    return run


def test_both_directions_carry_bulk_at_once(talk):
    talk(echo, """
        import threading
        threading.Thread(target=lambda: (s.sendall(payload), s.shutdown(socket.SHUT_WR))).start()
        assert read_all(s) == payload
    """)


def test_the_server_can_answer_after_the_client_has_finished(talk):
    assert talk(lambda c: c.sendall(hashlib.sha256(read_all(c)).hexdigest().encode()), """
        s.sendall(payload)
        s.shutdown(socket.SHUT_WR)
        print(read_all(s).decode())
    """) == hashlib.sha256(PAYLOAD).hexdigest()


def test_the_client_can_go_on_after_the_server_has_finished(talk):
    received = queue.Queue()

    def speak_first(connection):
        connection.sendall(b"banner")
        connection.shutdown(socket.SHUT_WR)
        received.put(read_all(connection))

    talk(speak_first, """
        assert read_all(s) == b"banner"
        s.sendall(b"reply")
    """)
    assert received.get(timeout=HANG_LIMIT) == b"reply"


def test_what_was_sent_just_before_the_end_arrives(talk):
    received = queue.Queue()
    talk(lambda connection: received.put(read_all(connection)), """
        import os
        s.sendall(payload[:4_000_000])
        os._exit(0)
    """)
    assert received.get(timeout=HANG_LIMIT) == PAYLOAD[:4_000_000]


def test_a_reset_from_the_server_comes_after_its_last_words(talk):
    assert talk(lambda c: (c.recv(1), c.sendall(b"last"), reset(c)), """
        s.send(b"x")
        print(s.recv(9).decode(), outcome(lambda: s.recv(9)))
    """) == "last ECONNRESET"


def test_a_reset_from_the_client_reaches_the_server(talk):
    ending = queue.Queue()

    def wait_for_the_end(connection):
        connection.sendall(b"x")
        try:
            ending.put(connection.recv(1))
        except OSError as error:
            ending.put(type(error))

    talk(wait_for_the_end, """
        s.recv(1)
        s.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        s.close()
    """)
    assert ending.get(timeout=HANG_LIMIT) is ConnectionResetError


def test_what_the_server_saw_delivered_survives_its_reset(box, net):
    size, closed = 600_000, threading.Event()

    def send_and_leave(connection):
        connection.sendall(PAYLOAD[:size])
        wait_until(lambda: fcntl.ioctl(connection, termios.TIOCOUTQ, bytes(4)) == bytes(4), "all is taken")
        reset(connection)
        connection.close()
        closed.set()

    net.serve_tcp("example.com", 7000, send_and_leave)
    process = box.start(python("""
        s = socket.create_connection(("example.com", 7000))
        input()
        outcome(lambda: sys.stdout.buffer.writelines(iter(lambda: s.recv(1 << 16), b"")))
    """), "--allow", "example.com:7000")
    assert closed.wait(HANG_LIMIT)
    assert process.finish("\n").stdout == PAYLOAD[:size]


def test_a_server_that_does_not_read_holds_the_client_up(box, net):
    plain_listener(net, "example.com", 7000, backlog=1)
    sent = box.run(python("""
        s = socket.create_connection(("example.com", 7000), timeout=0.5)
        total = 0
        while total < 1 << 30 and outcome(lambda: s.sendall(bytes(1 << 20))) == "ok":
            total += 1 << 20
        print(total)
    """), "--allow", "example.com:7000").ok()
    assert int(sent) < 200 << 20  # the kernel's buffers


def test_a_host_with_only_ipv6(box, net):
    net.host("example.com", PUBLIC_IPV6)
    box.run(curl(net.serve_https("example.com").url), "--allow", "example.com").ok()


@pytest.mark.parametrize("other", ["refuses", "is silent"])
@pytest.mark.parametrize("good, bad", [("198.51.100.7", "198.51.100.8"), ("198.51.100.8", "198.51.100.7"),
                                       (PUBLIC_IPV6, "198.51.100.7"), ("198.51.100.7", PUBLIC_IPV6)])
def test_one_good_address_is_enough(box, net, other, good, bad):
    net.host("example.com", *sorted([good, bad]))
    net.serve_http(good)
    if other == "is silent":  # a full queue drops every further attempt
        plain_listener(net, bad, 80, backlog=0)
        net.enter_context(socket.create_connection((bad, 80)))
    assert box.run(curl("http://example.com/"), "--allow", "example.com").ok() == f"hello from {good}\n"
    assert [entry["address"] for entry in decisions(box)] == [good]


def test_many_short_connections_are_each_logged_once(box, net):
    site = net.serve_http("example.com", lambda request: (200, {"Connection": "close"}, request.path))
    fetch = ["curl", "-sSZ", "--parallel-immediate", "http://example.com/[1-500]"]
    out = box.run(fetch, "--allow", "example.com").ok()
    assert sorted(map(int, out.split("/")[1:])) == list(range(1, 501))
    assert verdicts(box) == [("example.com:80", "allow")] * 500 and len(site.connections) == 500
