"""HTTP/1.1 on an inspected host: what is sent on, what is refused, and what happens when an end goes away."""

import json
import queue
import threading

import pytest

from inspecting import HOST, inspect, raw, read_head, requests_logged, serve_tls
from networking import curl, read_all
from testnet import HANG_LIMIT, wait_until

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
POST = f"POST / HTTP/1.1\r\nHost: {HOST}\r\n"
GET = f"GET / HTTP/1.1\r\nHost: {HOST}\r\n"

# The request, the status, and what the explanation says.
REFUSED = [
    (POST + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", 400, "more than one Content-Length"),
    (POST + "Content-Length: 1\r\nContent-Length: 1\r\n\r\na", 400, "more than one Content-Length"),
    (POST + "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 400, "both Content-Length"),
    (POST + "Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n", 400, "Transfer-Encoding"),
    (POST + "Transfer-Encoding: chunked\r\n\r\nzz\r\n", 400, "chunk's size"),
    (GET + "X-A: 1\r\n folded\r\n\r\n", 400, "folded"),
    (GET + f"Host: {HOST}\r\n\r\n", 400, "more than one Host"),
    (GET + "X-A: 1\nX-B: 2\r\n\r\n", 400, "bare CR or LF"),
    (GET + "X-HTTP-Method-Override: DELETE\r\n\r\n", 400, "X-HTTP-Method-Override"),
    (GET + "Connection: Upgrade\r\nUpgrade: SPDY/3.1\r\n\r\n", 400, "upgrade other than"),
    (GET + "X-A: " + "a" * 70000 + "\r\n\r\n", 431, "limit of 65536 bytes"),
    (f"CONNECT {HOST}:443 HTTP/1.1\r\nHost: {HOST}\r\n\r\n", 400, "CONNECT"),
    (f"GET https://other.example/ HTTP/1.1\r\nHost: {HOST}\r\n\r\n", 400, "another host"),
    ("GET / HTTP/1.1\r\nHost: other.example\r\nConnection: close\r\n\r\n", 403, "not the host and port"),
    (f"GET / HTTP/1.1\r\nHost: {HOST}:8443\r\nConnection: close\r\n\r\n", 403, "not the host and port"),
    ("SSH-2.0-OpenSSH_9.2\r\n", 400, "first line"),
]


@pytest.fixture(autouse=True)
def inspected(box):
    inspect(box, HOST, "other.example")


@pytest.mark.parametrize("port", [443, 80])
def test_what_could_be_read_in_two_ways_is_refused_and_causes_no_traffic(box, net, port):
    site = net.serve_https(HOST) if port == 443 else net.serve_http(HOST)
    client = raw("""
        import json
        print(json.dumps([ask(text.encode(), int(sys.argv[1])) for text in json.load(sys.stdin)]))
    """, port)

    answers = json.loads(box.run(client, input=json.dumps([row[0] for row in REFUSED])).ok())
    for answer, (_, status, why) in zip(answers, REFUSED, strict=True):
        assert answer.startswith(f"HTTP/1.1 {status} ") and why in answer
    assert [verdict for _, verdict in requests_logged(box)] == ["deny"] * len(REFUSED)
    assert (site.connections, net.queries) == ([], [])

    assert "hello from" in box.run(client, input=json.dumps([GET + "Connection: close\r\n\r\n"])).ok()


def test_the_target_arrives_unchanged_and_the_log_has_no_query(box, net):
    site = net.serve_https(HOST)
    target = "/@scope%2Fname?a=%2f+b&private=value"
    box.run(f"set -e; for v in --http1.1 --http2; do curl -fsS $v 'https://{HOST}{target}'; done").ok()
    assert [request.path for request in site.requests] == [target] * 2
    assert requests_logged(box) == [(f"GET https://{HOST}/@scope%2Fname", "allow")] * 2


def test_pipelined_requests_are_judged_and_answered_in_order(box, net):
    inspect(box, requests=["GET /ok/*", "HEAD /ok/*"])
    statuses = {"/ok/204": 204, "/ok/304": 304}
    site = net.serve_https(HOST, lambda r: (statuses[r.path], {}, b"") if r.path in statuses else "body")
    lines = ["GET /ok/1", "HEAD /ok/2", "GET /no", "GET /ok/204", "GET /ok/304", "GET /ok/3"]
    text = "\r\n".join(f"{line} HTTP/1.1\r\nHost: {HOST}\r\n" for line in lines) + "Connection: close\r\n\r\n"

    heard = box.run(raw("print(ask(sys.stdin.buffer.read()), end='')"), input=text).ok()
    answers = heard.split("HTTP/1.1 ")[1:]
    assert [answer[:3] for answer in answers] == ["200", "200", "403", "204", "304", "200"]
    assert [answer.endswith("body") for answer in answers] == [True, False, False, False, False, True]
    assert "Content-Length: 4" in answers[1]
    assert (len(site.requests), len(site.connections)) == (5, 1)


def test_framing_is_written_anew_with_trailers_both_ways(box, net):
    heard = []

    def serve(connection):
        heard.extend([read_head(connection), read_head(connection)])
        connection.sendall(b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 Fine\r\nKeep-Alive: timeout=5\r\n"
                           b"Transfer-Encoding: Chunked\r\n\r\n002;x=y\r\nok\r\n0\r\nX-Sum: 2\r\n\r\n")

    net.serve_tcp(HOST, 80, serve)
    request = POST + "transfer-encoding:chunked\r\nX-A:\t1 \r\n\r\n03;a=b\r\nabc\r\n0\r\nX-Sum: 1\r\n\r\n"
    answer = box.run(raw("""
        s = dial(80)
        s.sendall(sys.stdin.buffer.read())
        sys.stdout.buffer.write(read_until(s, b"X-Sum: 2\\r\\n\\r\\n"))
    """), input=request).ok()
    assert heard == [f"{POST}X-A: 1\r\nTransfer-Encoding: chunked\r\n\r\n".encode(),
                     b"3\r\nabc\r\n0\r\nX-Sum: 1\r\n\r\n"]
    assert answer == "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\nX-Sum: 2\r\n\r\n"


def test_an_offer_of_h2c_is_dropped_and_cannot_be_taken_up(box, net):
    heard = []

    def serve(connection):
        heard.append(read_head(connection).lower())
        connection.sendall(OK)
        read_head(connection)
        connection.sendall(b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: h2c\r\n\r\n")

    net.serve_tcp(HOST, 80, serve)
    result = box.run(["curl", "-sSv", "--http2", f"http://{HOST}/", f"http://{HOST}/"])
    assert result.ok().startswith("ok") and "other than WebSocket" in result.out
    assert "> Upgrade: h2c" in result.err
    assert b"upgrade" not in heard[0] and b"http2-settings" not in heard[0]


def test_a_body_on_a_get_cannot_become_a_second_request(box, net):
    site = net.serve_http(HOST)
    box.run(f"curl -fsS -X GET -d x {site.url} && curl -fsS {site.url}").ok()
    assert [request.headers["Connection"] for request in site.requests] == ["close", None]


@pytest.mark.parametrize("version", ["--http1.0", "--http1.1", "--http2"])
def test_a_response_may_end_at_a_close_but_one_that_is_cut_short_does_not_look_whole(box, net, version):
    def serve(connection):
        framing = b"Transfer-Encoding: chunked\r\n" if b"/cut" in read_head(connection) else b""
        connection.sendall(b"HTTP/1.1 200 OK\r\n" + framing + b"\r\n")
        connection.sendall(b"1\r\na\r\n" * 100000)

    serve_tls(net, serve)
    assert box.run(curl(version, f"https://{HOST}/")).ok() == "1\r\na\r\n" * 100000
    box.run(curl(version, f"https://{HOST}/cut")).failed()
    assert "middle of its response" in box.log()[-1]["reason"]


def test_a_server_that_is_absent_or_ambiguous_gives_a_502_with_the_cause(box, net):
    def serve(connection):
        read_head(connection)
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab")

    net.serve_tcp(HOST, 80, serve)
    causes = {f"http://{HOST}/": "more than one Content-Length", f"https://{HOST}/": "connection refused",
              "https://other.example/": "no such host"}
    answers = box.run(["curl", "-sS", "-w", "%{http_code}|", *causes]).ok().split("|")[:-1]
    for answer, cause in zip(answers, causes.values(), strict=True):
        assert answer.endswith("502") and cause in answer
        assert any(cause in entry.get("reason", "") for entry in box.log())


def test_expect_continue_is_the_servers_to_grant(box, net):
    def serve(connection):
        if b"/yes" not in read_head(connection):
            connection.sendall(b"HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n\r\n")
            return
        connection.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
        assert connection.recv(4) == b"data"
        connection.sendall(OK)

    net.serve_tcp(HOST, 80, serve)
    box.write("data", "data")
    upload = "curl -sS -H Expect:100-continue --expect100-timeout 600 -T data"
    upload += " -w ' %{http_code} %{size_upload}\n'"
    assert box.run(f"{upload} http://{HOST}/yes; {upload} http://{HOST}/no").ok() == "ok 200 4\n 401 0\n"


@pytest.mark.parametrize("version", ["--http1.1", "--http2"])
def test_an_answer_in_the_middle_of_an_upload_arrives(box, net, version):
    def serve(connection):
        read_head(connection)
        connection.sendall(b"HTTP/1.1 413 Too Large\r\nContent-Length: 4\r\n\r\nfull")
        read_all(connection)

    inspect(box, requests=["PUT /allowed"])
    serve_tls(net, serve)
    upload = f"head -c 200M /dev/zero | curl -sS {version} -H Expect: -T -"
    assert "denied: request PUT" in box.run(f"{upload} https://{HOST}/denied").ok()
    assert box.run(f"{upload} https://{HOST}/allowed").ok() == "full"


@pytest.mark.parametrize("version", ["--http1.1", "--http2"])
@pytest.mark.parametrize("secret", [False, True], ids=["rules", "secret"])
def test_no_event_waits_for_the_next(box, net, version, secret):
    confirmed = threading.Semaphore(0)

    def events():
        for number in range(5):
            yield f"data: {number}\n\n"
            assert confirmed.acquire(timeout=HANG_LIMIT)

    site = net.serve_https(HOST, lambda request: (200, {"Content-Type": "text/event-stream"}, events()))
    if secret:
        box.policy(network={"allow": [HOST]}, secrets={"TOKEN": {"from": "env", "hosts": [HOST]}})
    client = box.start(curl("-N", version, site.url), env={"TOKEN": "made-up-0123456789abcdef"})
    for number in range(5):
        client.expect(f"data: {number}\n\n")
        confirmed.release()
    client.finish().ok()
    assert requests_logged(box) == [(f"GET {site.url}", "allow")]


@pytest.mark.parametrize("version", ["--http1.1", "--http2"])
def test_a_body_that_must_be_held_has_a_limit(box, net, version):
    site = net.serve_https(HOST)
    box.policy(network={"allow": [HOST]}, secrets={"TOKEN": {"from": "env", "hosts": [HOST], "body": "key"}})
    post = f"curl -sS {version} -o answer -w '%{{http_code}} ' --data-binary @- {site.url}"
    script = f"echo a=b | {post}; head -c 9M /dev/zero | {post}; cat answer"
    told = box.run(script, env={"TOKEN": "made-up-0123456789abcdef"}).ok()
    assert told.startswith("200 413 ") and "over the limit of 8 MiB" in told
    assert len(site.requests) == 1


def test_only_an_idempotent_request_is_sent_again_when_a_kept_connection_dies(box, net):
    heard = []

    def serve(connection):
        heard.append(read_head(connection).split()[:2])
        connection.sendall(OK)
        heard.append(read_head(connection).split()[:2])

    net.serve_tcp(HOST, 80, serve)
    ask = f"curl -sS -o /dev/null -w '%{{http_code}} ' http://{HOST}"
    assert box.run(f"{ask}/1; {ask}/2; {ask}/3 -X POST").ok() == "200 200 502 "
    assert heard == [[b"GET", b"/1"], [b"GET", b"/2"], [b"GET", b"/2"], [b"POST", b"/3"]]


def test_the_server_learns_that_the_client_has_left(box, net):
    ended = queue.Queue()

    def serve(connection):
        read_head(connection)
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\nstart")
        ended.put(read_all(connection))

    net.serve_tcp(HOST, 80, serve)
    client = box.start(raw(f"""
        s = dial(80)
        s.sendall({GET!r}.encode() + b"\\r\\n")
        read_until(s, b"start")
        s.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        s.close()
        sys.stdin.read()
    """))
    assert ended.get(timeout=HANG_LIMIT) == b""
    client.finish().ok()


@pytest.mark.parametrize("port", [443, 80])
def test_a_request_is_delivered_though_its_sender_exits_at_once(box, net, port):
    site = net.serve_https(HOST) if port == 443 else net.serve_http(HOST)
    request = POST + "Content-Length: 4\r\n\r\nlast"
    box.run(raw(f"import os; dial({port}).sendall({request!r}.encode()); os._exit(0)")).ok()
    assert wait_until(lambda: site.requests, "the request arrives")[0].body == b"last"
    assert requests_logged(box) == [(f"POST {site.url}", "allow")]
