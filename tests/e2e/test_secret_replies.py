"""A bound host echoes the secret, in every way that it can be asked to."""

import base64
import gzip
import json
import re
import ssl
import threading
from urllib.parse import quote, unquote

import pytest

from inspecting import needs_module
from networking import python
from secrecy import HOST, JSON, KEY, all_records, assert_no_trace, bind, echo
from testnet import HANG_LIMIT

URL = f"https://{HOST}/"


def fetch(box, *arguments):
    """The placeholder, and what curl printed."""
    return box.run(f'echo $TOKEN; curl -sS {" ".join(arguments)}').ok().split("\n", 1)


def serve_tls(net, handler):
    """handler(head, stream) speaks for itself."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*net.certificate(HOST))

    def serve(connection):
        with tls.wrap_socket(connection, server_side=True) as stream:
            handler(stream.recv(1 << 16).decode(), stream)
            stream.recv(1)

    net.serve_tcp(HOST, 443, serve)


@pytest.mark.parametrize("user", ["", "a", "ab", "abc"])
def test_an_echo_shows_what_the_workload_sent(box, net, user):
    site = net.serve_https(HOST, echo)
    bind(box)
    placeholder, reply = fetch(box, "-i", f"-u {user}:$TOKEN" if user else "--oauth2-bearer $TOKEN", URL)

    def header(token):
        return "Basic " + base64.b64encode(f"{user}:{token}".encode()).decode() if user else f"Bearer {token}"

    assert site.requests[0].headers["Authorization"] == header(KEY)
    assert reply.count(header(placeholder)) == 2
    assert_no_trace(reply.encode() + all_records(box), KEY)


def test_a_token_of_the_workloads_choosing_does_not_cut_a_secret_in_two(box, net):
    stored = json.dumps({"access_token": "Bearer ghp_"})
    site = net.serve_https(HOST, lambda r: (200, JSON, stored) if r.path == "/stored" else echo(r))
    bind(box)
    reply = fetch(box, "-i --oauth2-bearer $TOKEN", URL + "stored", URL)[1]
    assert "access_token" in reply and stored not in reply and KEY in str(site.requests[1].headers)
    assert_no_trace(reply, KEY)


def test_escaped_forms_are_scrubbed(box, net):
    box.env["TOKEN"] = key = "wJalrXUtnFEMI/K7MDENG+bPxRfiCYMadeUpKey="
    net.serve_https(HOST, lambda _: " ".join([quote(key, safe=""), json.dumps(key).replace("/", "\\/")]))
    bind(box)
    placeholder, reply = fetch(box, URL)
    assert unquote(reply.split()[0]) == placeholder and reply.split()[1].startswith(f'"{placeholder}')


@pytest.mark.parametrize("escapes", [{"&": "0026"}, {"&": "0026", "=": "003d"}, {"&": "0026", "+": "002B"}],
                         ids=["Go", "Gson", ".NET"])
def test_json_that_escapes_by_number_is_scrubbed(box, net, escapes):
    box.env["TOKEN"] = key = "wJalrXUtnFEMI&K7MDENG+bPxRfiCYMadeUpKey="
    escaped = "".join("\\u" + escapes[c] if c in escapes else c for c in key)
    net.serve_https(HOST, lambda _: f'"{escaped}"')
    bind(box)
    placeholder, reply = fetch(box, URL)
    assert json.loads(reply).rstrip("_") == placeholder


def test_a_secret_is_found_across_chunks_and_in_trailers(box, net):
    def reply(head, stream):
        stream.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        for character in f"<{KEY}>":
            stream.sendall(f"1\r\n{character}\r\n".encode())
        stream.sendall(f"0\r\nX-Echo: {KEY}\r\n\r\n".encode())

    serve_tls(net, reply)
    bind(box)
    placeholder, text = fetch(box, "--http1.1 -D -", URL)
    assert f"<{placeholder}>" in text and f"x-echo: {placeholder}".lower() in text.lower()


def test_no_event_waits(box, net):
    confirmed = threading.Semaphore(0)

    def events():
        for text in (KEY, KEY[:20], "ghp_", "plain"):
            yield f"data: {text}\n\n"
            assert confirmed.acquire(timeout=HANG_LIMIT)

    def respond(request):
        if request.path == "/seen":
            confirmed.release()
            return ""
        return 200, {"Content-Type": "text/event-stream"}, events()

    net.serve_https(HOST, respond)
    bind(box)
    placeholder, text = fetch(box, "-N", URL,
                              f'| while read -r l; do echo "$l"; [ "$l" ] || curl -s {URL}seen; done')
    assert re.findall("data: (.*)", text) == [placeholder, KEY[:20], "ghp_", "plain"]


def test_compression_is_not_asked_for_and_is_undone_or_refused(box, net):
    site = net.serve_https(HOST,
                           lambda r: (200, {"Content-Encoding": r.path[1:]}, gzip.compress(KEY.encode())))
    bind(box)
    placeholder, text = fetch(box, "--compressed", URL + "gzip", URL + "br")
    assert text.startswith(placeholder) and "cannot be searched for secrets" in text
    assert [request.headers["Accept-Encoding"] for request in site.requests] == ["identity"] * 2


def test_a_secret_cannot_be_asked_for_in_another_character_set(box, net):
    def respond(request):
        charset = request.headers["Accept"].partition("charset=")[2]
        return 200, {"Content-Type": f"text/plain; Charset={charset}"}, f"{KEY}\n".encode(charset.strip('"'))

    site = net.serve_https(HOST, respond)
    bind(box)
    placeholder, text = fetch(box, " --next ".join(
        f"-s -H 'Accept-Charset: utf-16' -H 'Accept: text/plain; charset={charset}' {URL}"
        for charset in ('"UTF-8"', "ISO-8859-1", "utf-16le", '"utf-32be"', "037")))
    assert text.split()[:2] == [placeholder] * 2 and text.count("not known to extend ASCII") == 3
    assert not any("Accept-Charset" in request.headers for request in site.requests)


@pytest.mark.parametrize("header", ["Range", "x-ms-range"])
def test_ranges_cannot_take_a_secret_apart(box, net, header):
    stored = "." * 300 + KEY + "," * 300

    def respond(request):
        if header not in request.headers:
            return stored
        first, last = request.headers[header].removeprefix("bytes=").split("-")
        start, end = (int(first), int(last or len(stored)) + 1) if first else (-int(last), len(stored))
        start, end, _ = slice(start, end).indices(len(stored))
        return 206, {"Content-Range": f"bytes {start}-{end - 1}/{len(stored)}"}, stored[start:end]

    net.serve_https(HOST, respond)
    bind(box)
    ranges = ["0-304", "305-309", "310-310", "311-329", "330-", "-320", "310-311,312-313", "640-"]
    placeholder, text = fetch(box, " --next ".join(
        f"-s -H '{header}: bytes={r}' -w ' %{{http_code}} %header{{content-range}}\\n' {URL}"
        for r in ranges))
    masked = stored.replace(KEY, placeholder)
    bodies, codes, spans = zip(*(line.split(" ", 2) for line in text.splitlines()))
    assert ("".join(bodies[:5]), *bodies[5:]) == (masked, masked[-320:], masked, "")
    assert codes == ("206",) * 6 + ("200", "416")
    assert (spans[1], spans[5], spans[7]) == ("bytes 305-309/640", "bytes 320-639/640", "bytes */640")


@pytest.mark.parametrize("label", ["text/plain", "application/grpc"])
def test_a_download_is_scrubbed_whatever_its_label(box, net, label):
    net.serve_https(HOST, lambda _: (200, {"Content-Type": label}, f"xx={KEY}"))
    bind(box)
    placeholder, text = fetch(box, URL)
    assert text == f"xx={placeholder}"


@pytest.mark.parametrize("total", ["1000", "*"])
def test_a_range_that_the_server_cuts_short_keeps_its_margin(box, net, total):
    part = "." * 300 + KEY[:-1]
    net.serve_https(HOST, lambda _: (206, {"Content-Range": f"bytes 0-{len(part) - 1}/{total}"}, part))
    bind(box)
    assert set(fetch(box, "-r 0-", URL)[1]) == {"."}


@pytest.mark.parametrize("asked", ["-r 0-", "-r 301-", ""])
def test_a_part_that_the_server_chose_passes_only_if_it_is_the_whole(box, net, asked):
    stored = "." * 300 + KEY + "," * 300

    def respond(request):
        start = int(request.path[1:])
        return 206, {"Content-Range": f"bytes {start}-{len(stored) - 1}/{len(stored)}"}, stored[start:]

    net.serve_https(HOST, respond)
    bind(box)
    placeholder, text = fetch(box, asked, URL + "301", "--next -s", URL + "0")
    assert "cannot be searched for secrets" in text and text.endswith(stored.replace(KEY, placeholder))
    assert KEY[1:] not in text


@pytest.mark.parametrize("label", ["application/grpc", "Application/GRPC", "application/grpc-web-text"])
def test_a_compressed_message_of_grpc_does_not_pass(box, net, label):
    packed = gzip.compress(KEY.encode())
    message = b"\1" + len(packed).to_bytes(4, "big") + packed
    body = base64.b64encode(message) if label.endswith("text") else message
    site = net.serve_https(HOST, lambda _: (200, {"Content-Type": label, "grpc-encoding": "gzip"}, body))
    assert body in box.native(["curl", "-s", "-dx", URL]).stdout
    bind(box)
    assert body[8:] not in box.run(["curl", "-s", "-dx", URL]).stdout and len(site.requests) == 2


def test_trace_is_refused(box, net):
    site = net.serve_https(HOST)
    bind(box)
    assert "TRACE" in fetch(box, "-X TRACE --oauth2-bearer $TOKEN", URL)[1]
    assert not site.requests and not site.connections


WEBSOCKET_CLIENT = """
    import os
    s = ssl.create_default_context().wrap_socket(socket.create_connection((sys.argv[1], 443)),
                                                 server_hostname=sys.argv[1])
    s.sendall(f"GET / HTTP/1.1\\r\\nHost: {sys.argv[1]}\\r\\nConnection: Upgrade\\r\\n"
              "Upgrade: websocket\\r\\nSec-WebSocket-Version: 13\\r\\n"
              "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\\r\\n"
              "Sec-WebSocket-Extensions: permessage-deflate\\r\\n"
              f"Authorization: Bearer {os.environ['TOKEN']}\\r\\n\\r\\n".encode())
    f = s.makefile("rb")
    while f.readline().strip():
        pass
    print(os.environ["TOKEN"])
    for _ in range(3):
        flags, length = f.read(2)
        print(flags, f.read(length).decode())
"""


def test_websocket_frames_are_scrubbed_and_never_compressed(box, net):
    heads = []

    def reply(head, stream):
        heads.append(head)
        stream.sendall(b"HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
                       b"Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n\r\n")
        for flags, text in ((0x01, KEY[:20]), (0x89, KEY), (0x80, KEY[20:])):
            stream.sendall(bytes([flags, len(text)]) + text.encode())

    serve_tls(net, reply)
    bind(box)
    placeholder, *frames = box.run(python(WEBSOCKET_CLIENT, HOST)).ok().splitlines()
    assert frames == [f"1 {placeholder[:20]}", f"137 {placeholder}", f"128 {placeholder[20:]}"]
    assert KEY in heads[0] and "deflate" not in heads[0]


GRPC_SERVER = """
    import concurrent.futures, grpc
    address, certificate, key = sys.argv[1:]

    def chat(messages, call):
        secret = dict(call.invocation_metadata())["x-api-key"]
        call.set_trailing_metadata([("x-echo", secret)])
        for message in messages:
            yield secret[:int(message)].encode()

    methods = {"Chat": grpc.stream_stream_rpc_method_handler(chat)}
    handler = grpc.method_handlers_generic_handler("t.T", methods)
    server = grpc.server(concurrent.futures.ThreadPoolExecutor(1), [handler])
    pair = open(key, "rb").read(), open(certificate, "rb").read()
    server.add_secure_port(f"{address}:443", grpc.ssl_server_credentials([pair]))
    server.start()
    server.wait_for_termination()
"""
GRPC_CLIENT = """
    import grpc, os, queue
    outbox, token = queue.Queue(), os.environ["TOKEN"]
    chat = grpc.secure_channel(sys.argv[1], grpc.ssl_channel_credentials()).stream_stream("/t.T/Chat")
    replies = chat(iter(outbox.get, None), metadata=[("x-api-key", token)])
    for length in b"6", b"100", None:
        outbox.put(length)
        print(next(replies, b"").decode())
    print(dict(replies.trailing_metadata())["x-echo"], token)
"""


@needs_module("grpc")
def test_grpc_messages_are_scrubbed_and_none_waits(box, net):
    net.daemon(python(GRPC_SERVER, net.host(HOST), *net.certificate(HOST)), HOST, 443)
    bind(box)
    start, whole, trailer, placeholder = box.run(python(GRPC_CLIENT, HOST)).ok().split()
    assert (start, whole, trailer) == (KEY[:6], placeholder, placeholder)
