"""Clients that do one thing many times: flood.py KIND COUNT. They run in a sandbox, for tests and benchmarks.

Each prints, as JSON, how often it met each outcome, and the seconds that it took. It then holds what it has
opened until it has read a line.
"""

import collections
import json
import resource
import selectors
import socket
import ssl
import struct
import sys
import time

HOST = "api.example"
GET = f"GET /small HTTP/1.1\r\nHost: {HOST}\r\n\r\n".encode()
held = []
began = time.perf_counter()


def dial(name=HOST):
    held.append(socket.create_connection((name, 80)))
    return held[-1]


def status(connection, request=b""):
    try:
        connection.sendall(request)
        return connection.recv(1 << 16)[9:12].decode() or "closed"
    except ConnectionError:
        return "reset"


def one_more():
    try:
        return status(dial(), GET)
    except ConnectionError:
        return "reset"


def connections(count):
    """Each is used when it is opened, and again when all are."""
    yield from (one_more() for _ in range(count))
    yield from (status(each, GET) for each in held)


def after_holding(count):
    """Only the connections that come after that many are counted and timed."""
    global began
    for _ in range(count):
        one_more()
    began = time.perf_counter()
    return (one_more() for _ in range(500))


def names(count):
    resolver = socket.socket(type=socket.SOCK_DGRAM)
    resolver.connect(("127.0.0.1", 53))
    for number in range(count):
        resolver.send(struct.pack("!6H", 1, 0x100, 1, 0, 0, 0) + b"\x08n%07d\x07example\0\0\1\0\1" % number)
        yield {0: "address", 2: "SERVFAIL"}[resolver.recv(512)[3] & 0xf]


def denials(count):
    for number in range(count):
        yield status(dial(f"denied{number}.example"), GET)
        held.pop().close()


def post(length):
    return (f"POST /graphql HTTP/1.1\r\nHost: {HOST}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {length}\r\n\r\n").encode()


def first_answer(request, count):
    """Of requests that are never finished, so that only a refusal can come."""
    answers = selectors.DefaultSelector()
    for _ in range(count):
        dial().sendall(request)
        answers.register(held[-1], selectors.EVENT_READ)
    yield status(answers.select()[0][0].fileobj)


def unfinished_requests(count):
    return first_answer(post(100), count)


def unfinished_bodies(count):
    return first_answer(post(4_000_000) + b" " * 3_999_999, count)


def slow_senders(count):
    """They take turns, a byte each, and between rounds another client is served."""
    slow = [dial() for _ in range(count)]
    for at in range(len(GET) - 1):
        for each in slow:
            each.send(GET[at:at + 1])
        yield "meanwhile " + status(dial(), GET)
    yield from (status(each, GET[-1:]) for each in slow)


def silent(count):
    yield from (status(each) for each in [dial() for _ in range(count)])


def frame(kind, flags, stream, payload):
    return struct.pack("!I", len(payload))[1:] + struct.pack("!BBI", kind, flags, stream) + payload


def http2(frames):
    """Sends without reading, until the other side hangs up or takes no more."""
    context = ssl.create_default_context()
    context.set_alpn_protocols(["h2"])
    held.append(context.wrap_socket(socket.create_connection((HOST, 443)), server_hostname=HOST))
    try:
        held[-1].sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(4, 0, 0, b""))
        for each in frames:
            held[-1].sendall(each)
        while held[-1].recv(1 << 16):
            continue
    except (ConnectionError, ssl.SSLError):
        pass
    yield "closed"


HEAD = b"\x82\x87\x04\x06/small\x01" + bytes([len(HOST)]) + HOST.encode()


def resets(count):
    cancel = struct.pack("!I", 8)
    return http2(frame(1, 5, 2 * n + 1, HEAD) + frame(3, 0, 2 * n + 1, cancel) for n in range(count))


def pings(count):
    return http2(frame(6, 0, 0, bytes(8)) * 1000 for _ in range(count // 1000))


def continuations(count):
    field = b"\x00\x01x\x7e" + b"y" * 126
    return http2(frame(9, 0, 1, field) if n else frame(1, 1, 1, HEAD) for n in range(count))


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    outcomes = collections.Counter(globals()[sys.argv[1]](int(sys.argv[2])))
    print(json.dumps({"outcomes": outcomes, "seconds": time.perf_counter() - began}), flush=True)
    sys.stdin.readline()
    for each in held:
        each.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
