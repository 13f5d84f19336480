"""HTTP/2, gRPC and WebSocket through inspection, between real clients and servers."""

import json
import os
import textwrap

import pytest

from inspecting import FRAMES, HOST, Nginx, inspect, needs_module, raw, requests_logged
from networking import curl, gateway_of, needs, python, status_of

URL = f"https://{HOST}/"

# It speaks only HTTP/2.
NODE_SERVER = """
const fs = require("fs"), http2 = require("http2"), [address, certificate, key] = process.argv.slice(1);
let refusals = 2;
http2.createSecureServer({cert: fs.readFileSync(certificate), key: fs.readFileSync(key)})
  .on("stream", (stream, headers) => {
    stream.on("error", () => {});
    if (headers[":path"] == "/busy" && refusals-- > 0)
      return stream.close(http2.constants.NGHTTP2_REFUSED_STREAM);
    stream.respond({"x-cookie": headers.cookie || ""}, {waitForTrailers: true});
    stream.on("wantTrailers", () => stream.sendTrailers({"x-end": "yes"}));
    if (headers[":path"] == "/endless") {
      const block = Buffer.alloc(1 << 16), fill = () => { while (stream.write(block)); };
      return stream.on("drain", fill), fill();
    }
    stream.pipe(stream);
  }).listen(443, address);
"""

GRPC_SERVER = """
import concurrent.futures, grpc
address, certificate, key = sys.argv[1:]

def chat(messages, call):
    call.set_trailing_metadata([("x-end", "yes")])
    for message in messages:
        yield message.upper()

def fail(message, call):
    call.abort(grpc.StatusCode.NOT_FOUND, "no such thing")

server = grpc.server(concurrent.futures.ThreadPoolExecutor(4), [grpc.method_handlers_generic_handler("t.T", {
    "Chat": grpc.stream_stream_rpc_method_handler(chat), "Fail": grpc.unary_unary_rpc_method_handler(fail),
    "Echo": grpc.unary_unary_rpc_method_handler(lambda message, call: message)})])
pair = open(key, "rb").read(), open(certificate, "rb").read()
server.add_secure_port(f"{address}:443", grpc.ssl_server_credentials([pair]))
server.start()
server.wait_for_termination()
"""

WEBSOCKET_SERVER = """
import asyncio, websockets
address, certificate, key = sys.argv[1:]

async def echo(socket, *path):
    await socket.send("welcome")
    async for message in socket:
        await socket.send(message)

async def main():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    async with websockets.serve(echo, address, 443, ssl=context, max_size=None):
        await asyncio.Future()

asyncio.run(main())
"""


@pytest.fixture(autouse=True)
def inspected(box):
    inspect(box)


def start(net, *command):
    net.daemon([*command, net.host(HOST), *net.certificate(HOST)], HOST, 443)


def frames(script):
    return raw(FRAMES + textwrap.dedent(script))


@needs("nginx")
@pytest.mark.parametrize("protocol, spoken", [("", "HTTP/1.1"), ("http2", "HTTP/2.0")])
def test_either_protocol_reaches_either_over_one_shared_connection(box, net, protocol, spoken):
    nginx = Nginx(net, protocol)
    box.path("sent").write_bytes(os.urandom(12 << 20))
    versions = box.run(f"""set -e; for v in http1.1 http2; do
        curl -fsS --$v -T sent {URL}$v -w '%{{http_version}} '
        curl -fsS --$v -T - {URL}$v <sent
        curl -fsS --$v {URL}$v | cmp - sent
        curl -fsS --$v -I {URL}$v | grep -qi 'content-length: {12 << 20}'
    done""").ok()
    assert versions == "1.1 2 "
    served = nginx.served()
    assert [line[:2] for line in served] == [[served[0][0], spoken]] * 8


@needs("nginx")
@pytest.mark.parametrize("protocol", ["", "http2"])
def test_no_request_is_lost_while_the_server_retires_its_connections(box, net, protocol):
    nginx = Nginx(net, protocol, "keepalive_requests 150; return 200 x;")
    posts = f"curl -fsS --parallel -d body -o /dev/null -w '%{{size_download}}' '{URL}[1-600]'"
    assert box.run(posts).ok() == "1" * 600
    assert sorted(line[3] for line in nginx.served()) == sorted(f"/{n}" for n in range(1, 601))
    assert len(requests_logged(box)) == 600


@needs("nginx", "h2load")
def test_a_burst_of_streams_does_not_become_as_many_connections(box, net):
    nginx = Nginx(net, settings="return 200 x;")
    assert "800 2xx" in box.run(["h2load", "-n800", "-c8", "-m100", URL]).ok()
    assert len({line[0] for line in nginx.served()}) < 400


@needs("nginx")
def test_an_http2_server_may_pad_a_value_with_spaces(box, net):
    Nginx(net, "http2", "add_header X-Padded 'value '; return 200 x;")
    assert "x-padded: value\r\n" in box.run(curl("--http2", "-i", URL)).ok()


@needs("nginx")
def test_http2_without_tls(box, net):
    nginx = Nginx(net, settings=f"listen {net.host(HOST)}:80 http2; return 200 x;")
    assert box.run(curl("--http2-prior-knowledge", f"http://{HOST}/")).ok() == "x"
    assert [line[1] for line in nginx.served()] == ["HTTP/2.0"]


@needs("node")
def test_a_server_that_speaks_only_http2_serves_an_http1_client(box, net):
    start(net, "node", "-e", NODE_SERVER)
    answer = box.run(curl("--http1.1", "--raw", "-d", "refused twice", f"{URL}busy")).ok()
    assert answer == "d\r\nrefused twice\r\n0\r\nx-end: yes\r\n\r\n"


@needs("node")
def test_streams_are_full_duplex_and_one_that_is_not_read_holds_up_no_other(box, net):
    start(net, "node", "-e", NODE_SERVER)
    client = box.start(["node", "-e", """
        const {once} = require("events"), session = require("http2").connect(process.argv[1]);
        async function chat() {
          const stream = session.request({":method": "POST", ":path": "/", cookie: ["a=1", "b=2"]});
          const [headers] = await once(stream, "response"), trailers = once(stream, "trailers");
          for (let i = 0; i < 200; i++)
            stream.write("" + i), require("assert").equal((await once(stream, "data"))[0], "" + i);
          stream.end();
          console.log(headers["x-cookie"], (await trailers)[0]["x-end"]);
        }
        chat().then(() => once(process.stdin, "data"))
          .then(() => once(session.request({":path": "/endless"}), "response")).then(chat);
        process.stdin.on("end", process.exit);
    """, URL])

    def resident_mib():
        return int(status_of(gateway_of(client))["VmRSS"].split()[0]) / 1024

    client.expect("a=1; b=2 yes\n")
    before = resident_mib()
    client.send("go on\n")
    client.expect("a=1; b=2 yes\n")
    assert resident_mib() - before < 40
    client.finish().ok()


def test_bad_http2_requests_are_refused_and_the_connection_lives_on(box, net):
    site = net.serve_https(HOST)
    answers = json.loads(box.run(frames("""
        import json
        s, f = start()
        answers = []
        for bytes_ in [request(1, authority="other.example"), request(3, ("host", "other.example")),
                       request(5, ("x-http-method-override", "DELETE")), request(7, ("x-a", "1\\r\\nx-b: 2")),
                       request(9, ("transfer-encoding", "chunked")), request(11, ("content-length", "5")),
                       request(13)]:
            s.sendall(bytes_)
            answers.append(until_end(f))
        print(json.dumps(answers))
    """)).ok())
    wanted = ["not the host and port", "more than one Host", "method-override", *["reset"] * 3, "hello"]
    assert [part for part, answer in zip(wanted, answers, strict=True) if part in answer] == wanted
    assert len(site.requests) == 1
    assert [verdict for _, verdict in requests_logged(box)] == ["deny"] * 6 + ["allow"]


@pytest.mark.parametrize("resets, answer", [(50, f"hello from {HOST}\n"), (600, "goaway")])
def test_a_flood_of_resets_ends_the_connection(box, net, resets, answer):
    net.serve_https(HOST)
    result = box.run(frames(f"""
        s, f = start()
        ids = range(1, 2 * {resets}, 2)
        s.sendall(b"".join(request(i) + frame(3, 0, i, struct.pack(">I", 8)) for i in ids) + request(9999))
        print(until_end(f), end="")
    """))
    assert result.ok() == answer
    assert ("reset over 500 streams" in result.err) == (answer == "goaway")


@needs_module("grpc")
def test_grpc(box, net):
    start(net, *python(GRPC_SERVER))
    inspect(box, requests=["POST /t.T/Chat", "POST /t.T/Echo", "POST /t.T/Fail"])
    lines = box.run(python("""
        import grpc, os, queue
        channel = grpc.secure_channel(sys.argv[1], grpc.ssl_channel_credentials())
        large = os.urandom(3 << 20)
        print(channel.unary_unary("/t.T/Echo")(large) == large)

        outbox = queue.Queue()
        replies = channel.stream_stream("/t.T/Chat")(iter(outbox.get, None))
        for word in b"one", b"two", None:
            outbox.put(word)
            print(next(replies, b"").decode(), end=" ")
        print(dict(replies.trailing_metadata())["x-end"])

        for method in "Fail", "Forbidden":
            error = channel.unary_unary(f"/t.T/{method}").future(b"").exception()
            print(error.code().name, error.details().splitlines()[0])
    """, HOST)).ok().splitlines()
    assert lines == ["True", "ONE TWO  yes", "NOT_FOUND no such thing",
                     f"PERMISSION_DENIED paddock: denied: request POST {URL}t.T/Forbidden"]


@needs_module("websockets")
def test_websocket(box, net):
    start(net, *python(WEBSOCKET_SERVER))
    client = python("""
        import asyncio, os, websockets

        async def main():
            async with websockets.connect(sys.argv[1], max_size=None) as socket:
                print(await socket.recv())
                for message in "short", os.urandom(3 << 20):
                    await socket.send(message)
                    print(await socket.recv() == message)
                await (await socket.ping())
            print(socket.close_code)

        asyncio.run(main())
    """, f"wss://{HOST}/chat")
    assert box.run(client).ok().split() == ["welcome", "True", "True", "1000"]
    assert len(requests_logged(box)) == 1


def test_bytes_behind_a_websocket_handshake_that_fails_are_judged_as_requests(box, net):
    inspect(box, requests=["WEBSOCKET /"])
    site = net.serve_https(HOST)
    answer = box.run(raw("print(ask(sys.stdin.buffer.read()))"), input=(
        f"GET / HTTP/1.1\r\nHost: {HOST}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
        f"DELETE / HTTP/1.1\r\nHost: {HOST}\r\nConnection: close\r\n\r\n")).ok()
    assert "hello from" in answer and "denied: request DELETE" in answer
    assert [request.method for request in site.requests] == ["GET"]
