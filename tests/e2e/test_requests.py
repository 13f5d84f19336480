"""Request rules by method, path and query; audit; limits; and `paddock why request`."""

import gzip
import json
import shlex

import pytest

HOST = "api.example"
URL = f"https://{HOST}"
MIB = 1 << 20
JSON = ("-H", "Content-Type: application/json")


@pytest.fixture
def site(net):
    return net.serve_https(HOST)


def entry(**keys):
    return {"host": HOST, **keys}


def curls(*requests):
    """One command that sends each request, a path and then curl's options, and prints each status."""
    common = ["curl", "-sS", "--path-as-is", "--globoff", "-o", "/dev/null", "-w", "%{http_code} "]
    return "; ".join(shlex.join([*common, URL + path, *options]) for path, *options in requests)


def statuses(result):
    return [int(word) for word in result.ok().split()]


def seen(site):
    return [f"{request.method} {request.path}" for request in site.requests]


@pytest.mark.parametrize("version", ["--http1.1", "--http2"])
def test_the_checked_path_is_the_sent_path(box, site, version):
    box.policy(network={"allow": [entry(requests=["GET /allowed/**", "GET /@scope/*"])]})
    plain = ["/@scope%2Fname", "/allowed/%61?x=%2e%2e&y"]
    ambiguous = ["/allowed/../other", "/allowed//x", "//allowed/x", "/allowed/%2e%2e/other", "/allowed/x;y",
                 "/allowed/..%2Fother", "/allowed/..\\other", "/allowed/%252e%252e/other"]
    command = curls(*((path, version) for path in plain + ambiguous))
    assert statuses(box.run(command)) == [200] * len(plain) + [403] * len(ambiguous)
    assert seen(site) == [f"GET {path}" for path in plain]
    assert set(statuses(box.native(command))) == {200}


@pytest.mark.parametrize("version", ["--http1.1", "--http2"])
def test_a_rule_for_get_allows_only_reading(box, site, version):
    box.policy(network={"allow": [HOST, entry(requests=["GET /**"])]})
    upgrade = ("--http1.1", "-H", "Connection: Upgrade", "-H", "Upgrade: websocket", "-H",
               "Sec-WebSocket-Version: 13", "-H", "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==")
    command = curls(("/a", version), ("/a", version, "-I"), ("/a", version, "-d", "x"),
                    ("/a", version, "-X", "GET", "-d", "x"), ("/a?_method=DELETE", version),
                    ("/a", version, "-X", "GET", "-T", "-"), ("/a", *upgrade))
    assert statuses(box.run(command, input=b"x")) == [200, 200, 403, 403, 403, 403, 403]
    assert seen(site) == ["GET /a", "HEAD /a"]
    assert set(statuses(box.native(command, input=b"x"))) == {200}


def test_a_denial_gives_the_line_that_allows_it_and_logs_no_value(box, site):
    box.policy(network={"allow": [entry(requests=["GET /search?q=*"])]})
    command = ["curl", "-sS", f"{URL}/pulls?key=canary", "-H", "X-Key: canary", "-d", "canary"]
    result = box.run(command)
    line = '{host: "api.example", requests: ["POST /pulls"]}'
    assert line in result.out and line in result.err
    [denial] = box.log("--denied")
    assert (denial["kind"], denial["target"]) == ("request", f"POST {URL}/pulls")
    assert "canary" not in json.dumps(box.log()) + result.out + result.err
    assert not site.requests

    box.write(box.config / "policy.yaml", f"version: 1\nnetwork:\n  allow:\n    - {line}\n")
    assert box.run(command).ok() == f"hello from {HOST}\n"


def test_an_untrusted_workspace_may_deny_requests_but_not_allow_them(box, site):
    command = curls(("/admin/x", "-X", "DELETE"), ("/ADMIN/x/", "-X", "DELETE"), ("/x", "-X", "DELETE"))
    narrowing = {"deny": [entry(requests="* /admin/**")]}
    box.write("paddock.yaml", json.dumps({"version": 1, "network": narrowing}))
    assert statuses(box.run(command, "--allow", HOST)) == [403, 403, 200]
    assert seen(site) == ["DELETE /x"]
    for keys in ({}, {"audit": True}):
        widening = {"allow": [entry(requests="GET /x", **keys)]}
        box.write("paddock.yaml", json.dumps({"version": 1, "network": widening}))
        box.run(command, "--allow", HOST).refused("paddock policy trust")


def test_audit_reports_and_does_not_enforce(box, site):
    command = curls(("/a",), ("/b", "-d", "x"))
    box.policy(network={"allow": [entry(requests=["GET /**"], audit=True)]})
    result = box.run(command)
    assert statuses(result) == [200, 200]
    assert f"audit: would deny POST {URL}/b" in result.err
    lines = [line for line in box.log() if line["kind"] == "request"]
    assert [(line["verdict"], line.get("audit")) for line in lines] == [("allow", None), ("allow", True)]
    assert "POST /b" in lines[1]["cure"]
    assert "would be denied" in box.paddock("log").ok()

    box.policy(network={"allow": [entry(requests=["* /**"], audit=True), entry(requests=["GET /**"])]})
    assert statuses(box.run(command)) == [200, 403]


def test_an_inspected_body_is_limited_and_no_other_is(box, site):
    def query(size):
        return json.dumps({"query": "{a}", "variables": {"v": "x" * size}}).encode()

    bodies = {"fits": query(3 * MIB), "large": query(5 * MIB), "fits.gz": gzip.compress(query(3 * MIB)),
              "large.gz": gzip.compress(query(5 * MIB)), "corrupt.gz": gzip.compress(query(1))[:-1],
              "deep": b'{"query": "{a}", "variables": ' + b"[" * 100_000}
    for name, body in bodies.items():
        box.write(name, body)

    def post(path, name):
        coding = ("-H", "Content-Encoding: gzip") if name.endswith(".gz") else ()
        return (path, *JSON, "-H", "Accept: application/graphql-response+json", *coding, "--data-binary",
                f"@{name}")

    box.policy(network={"allow": [entry(requests=["POST /upload"], graphql={"operations": ["query"]})]})
    result = box.run(curls(*(post("/graphql", name) for name in bodies), post("/upload", "large")))
    assert statuses(result) == [200, 403, 200, 403, 403, 403, 200]
    assert [request.body for request in site.requests] == [bodies["fits"], bodies["fits.gz"], bodies["large"]]
    for reason in ("more than 4 MiB", "cut short", "nested more than 64"):
        assert reason in result.err


def test_why_agrees_inside_and_outside(box, net):
    box.policy(network={"allow": [entry(requests=["GET /**"], graphql={"operations": ["query"]},
                                        git={"repos": ["acme/app"]})]})
    questions = [
        (0, "GET /**", "GET", f"{URL}/a#b"),
        (1, '"DELETE /a"', "DELETE", f"{URL}/a?b"),
        (1, "WEBSOCKET /a", "GET", f"wss://{HOST}/a"),
        (0, "its body will be checked", "POST", f"{URL}/graphql"),
        (1, "mutation of a", "POST", f"{URL}/graphql", '{"query": "mutation {a}"}'),
        (1, "pushing to acme/app", "POST", f"{URL}/acme/app.git/git-receive-pack"),
        (1, "--allow other.example", "GET", "https://other.example/"),
    ]
    for status, text, *question in questions:
        outside = box.paddock("why", "request", *question)
        inside = box.run(["paddock", "why", "request", *question])
        assert (outside.status, inside.status) == (status, status)
        assert text in outside.out and inside.out.startswith(outside.out)
    box.paddock("why", "request", "GET", HOST).refused("http://")
    assert not net.queries
