"""Where a placeholder is swapped, and which credentials a bound host is sent."""

import base64
import json
from pathlib import Path
from urllib.parse import parse_qs

import pytest

from networking import gateway_of, python
from secrecy import HOST, JSON, KEY, OTHER_HOST, OTHER_KEY
from secrecy import all_records, assert_no_trace, bind, echo, requests_logged

URL = f"https://{HOST}/"


def status(arguments, url=URL):
    return f"curl -sS -o /dev/null -w '%{{http_code}} ' {arguments} '{url}'"


def test_each_secret_goes_only_to_its_own_host_over_tls(box, net):
    sites = [net.serve_https(HOST), net.serve_https(OTHER_HOST), net.serve_http(HOST)]
    box.policy(network={"allow": [HOST, OTHER_HOST]},
               secrets={"A": {"from": "env", "hosts": [HOST]}, "B": {"from": "env", "hosts": [OTHER_HOST]}})
    script = "; ".join(f'curl -fsS -o /dev/null -H "Authorization: Bearer ${name}" {site.url}'
                       for site in sites for name in "AB")

    a, b = box.run(f"set -e; {script}; echo $A $B", env={"A": KEY, "B": OTHER_KEY}).ok().split()

    heard = [[request.headers["Authorization"].removeprefix("Bearer ") for request in site.requests]
             for site in sites]
    assert heard == [[KEY, b], [a, OTHER_KEY], [a, b]]
    assert (a[:4], len(a), b[:13], len(b)) == ("ghp_", len(KEY), "sk-ant-api03-", len(OTHER_KEY))
    assert [entry.get("secret") for entry in requests_logged(box)] == ["A", None, None, "B", None, None]


def test_a_host_with_a_bad_certificate_hears_nothing(box, net):
    site = net.serve_https(HOST, names=["elsewhere.example.com"])
    bind(box)
    box.run(f'curl -fsSk -H "Authorization: Bearer $TOKEN" {URL}').failed()
    assert site.connections and not site.requests


def test_a_secrets_host_is_not_thereby_allowed(box, net):
    site = net.serve_https(HOST)
    bind(box, allow=[])
    result = box.run(["curl", "-fsS", URL])
    result.failed()
    assert "binding a secret to a host does not allow it" in result.err and f"--allow {HOST}" in result.err
    assert not site.connections


def test_two_secrets_can_share_a_header(box, net):
    site = net.serve_https(HOST)
    entry = {"from": "env", "hosts": [HOST], "headers": ["Cookie"]}
    box.policy(network={"allow": [HOST]}, secrets={"ONE": entry, "TWO": entry})
    box.run(f'curl -fsS -H "Cookie: a=$ONE; b=$TWO" {URL}', env={"ONE": KEY, "TWO": OTHER_KEY}).ok()
    assert site.requests[0].headers["Cookie"] == f"a={KEY}; b={OTHER_KEY}"


def test_it_is_swapped_where_credentials_go_and_nowhere_else(box, net):
    site = net.serve_https(HOST)
    box.env["TOKEN"] = key = 'pa/ss+w"ord&=0123456789'
    bind(box, headers=["X-Custom", "Cookie"], query=["key"], body=["auth.key", "client_secret"])
    placeholder = box.run(f"""set -e; c() {{ curl -fsS -o /dev/null "$@"; }}
        c -H "x-api-key: $TOKEN" -H "X-Custom: v=1, k=$TOKEN;" -H "Cookie: s=$TOKEN" {URL}
        c -u "git:$TOKEN" {URL}
        c -u "$TOKEN:" {URL}
        c "{URL}$TOKEN?q=$TOKEN&key=$TOKEN" -A "$TOKEN" -H "X-Note: $TOKEN"
        c --json '{{"auth": {{"key": "'$TOKEN'"}},  "key": "'$TOKEN'"}}' {URL}
        c -d "note=$TOKEN&client_secret=$TOKEN" {URL}
        c -H "Content-Type: text/plain" -d "client_secret=$TOKEN" {URL}
        printf %s $TOKEN""").ok()

    headers, password, user, query, document, form, text = site.requests
    assert [headers.headers[name] for name in ("x-api-key", "X-Custom", "Cookie")] == \
        [key, f"v=1, k={key};", f"s={key}"]
    assert [base64.b64decode(r.headers["Authorization"].split()[1]).decode() for r in (password, user)] == \
        [f"git:{key}", f"{key}:"]
    path, _, parameters = query.path.partition("?")
    assert (path, parse_qs(parameters)) == (f"/{placeholder}", {"q": [placeholder], "key": [key]})
    assert query.headers["User-Agent"] == query.headers["X-Note"] == placeholder
    assert json.loads(document.body) == {"auth": {"key": key}, "key": placeholder}
    assert parse_qs(form.body.decode()) == {"note": [placeholder], "client_secret": [key]}
    assert text.body.decode() == f"client_secret={placeholder}"
    assert_no_trace(all_records(box), key)


def test_it_is_not_swapped_in_a_body_that_a_server_may_read_another_way(box, net):
    site = net.serve_https(HOST)
    bind(box, body=["key"])
    two_types = "-H 'Content-Type: application/json' -H 'Content-Type: application/x-www-form-urlencoded'"
    bodies = ["""-d '{"comment": "&key='$TOKEN'&"}'""",
              two_types + """ -d '{"a": "&comment=", "key": "'$TOKEN'"}'""",
              """-d 'comment={}&key='$TOKEN"""]
    assert box.run("; ".join(map(status, bodies))).ok().split() == ["400", "400", "200"]
    assert [request.body.decode() for request in site.requests] == [f"comment={{}}&key={KEY}"]


OWN = ['-H "Authorization: Bearer own-key-1"', '-H "Authorization: Bearer own-key-1 $TOKEN"',
       '-H "Authorization: Bearer $TOKEN" -H "X-Api-Key: own-key-1"', '-u me:own-key-1',
       '-u "$TOKEN:own-key-1"',
       '-b session=own-key-1', '-G -d access%5Ftoken=own-key-1', '-d client_secret=own-key-1']


@pytest.mark.parametrize("allowed", [False, True])
def test_the_workloads_own_credentials_are_refused_unless_the_entry_allows_them(box, net, allowed):
    site, unbound = net.serve_https(HOST), net.serve_https(OTHER_HOST)
    bind(box, body=["client_secret"], own_credentials=allowed)

    result = box.run("; ".join([*map(status, OWN), status(""), status(OWN[0], unbound.url)]))

    assert result.ok().split() == ["200" if allowed else "403"] * len(OWN) + ["200", "200"]
    assert len(site.requests) == 1 + allowed * len(OWN)
    assert allowed or "add `own_credentials: true` to secrets.TOKEN" in result.err
    assert b"own-key-1" not in all_records(box) + result.err.encode()


def test_what_the_host_itself_issued_is_taken_back_in_that_run(box, net):
    lfs = {"objects": [{"actions": {"download": {"header": {"Authorization": "RemoteAuth lfs-1"}}}}]}
    replies = {"/cookie": (200, {"Set-Cookie": "session=cookie-1; Secure"}, ""),
               "/token": (200, JSON, json.dumps({"token": "registry-1"})),
               "/batch": (200, {"Content-Type": "application/vnd.git-lfs+json"}, json.dumps(lfs)),
               "/issue": (200, JSON, json.dumps({"comment": {"token": "planted-1"}})),
               "/mirror?echoed-1": (200, JSON, json.dumps({"token": "echoed-1"}))}
    net.serve_https(HOST, lambda request: replies.get(request.path, "ok"))
    bind(box)
    uses = "; ".join(map(status, ["-b session=cookie-1", "--oauth2-bearer registry-1",
                                  "-H 'Authorization: RemoteAuth lfs-1'", "--oauth2-bearer planted-1",
                                  "--oauth2-bearer echoed-1"]))
    fetches = "curl -fsS " + " ".join(f"'https://{HOST}{path}'" for path in replies) + " >/dev/null"

    assert box.run(f"{fetches}; {uses}").ok().split() == ["200", "200", "200", "403", "403"]
    assert box.run(uses).ok().split() == ["403"] * 5


@pytest.mark.parametrize("middle", ["-", "\x7f", "\x0b", "\r\n"])
def test_an_issued_token_goes_into_a_header_only_if_it_is_text(box, net, middle):
    issued = json.dumps({"access_token": f"issued{middle}by-the-host"})
    site = net.serve_https(HOST, lambda request: (200, JSON, issued))
    bind(box)
    reply = box.run(f"""curl -sS --oauth2-bearer "$(curl -fsS {URL}token | cut -d'"' -f4)" {URL}""").ok()
    assert (len(site.requests), "control character" in reply) == ((2, False) if middle == "-" else (1, True))


SEARCH = """
    import os, stat, subprocess
    out = sys.stdout.buffer
    for arguments in (["--oauth2-bearer", os.environ["TOKEN"]], ["-u", "me:" + os.environ["FILED"]]):
        out.write(subprocess.run(["curl", "-isS", *arguments, sys.argv[1]], capture_output=True).stdout)
    for top, directories, names in os.walk("/"):
        directories[:] = [d for d in directories if os.path.join(top, d) not in sys.argv[2:]]
        for path in (os.path.join(top, name) for name in names):
            try:
                if stat.S_ISREG(os.lstat(path).st_mode) and not path.endswith(("pagemap", "kcore", "kmsg")):
                    with open(path, "rb") as file:
                        out.write(file.read(1 << 20))
            except OSError:
                pass
"""


def test_no_trace_of_a_bound_secret_can_be_found_inside(box, net):
    site = net.serve_https(HOST, echo)
    box.write("config/key.json", json.dumps({"key": OTHER_KEY}))
    box.write("notes.txt", "the search sees this")
    box.policy(network={"allow": [HOST]}, env={"pass": ["TOKEN", "ALIAS", "CONTROL"]},
               secrets={"TOKEN": {"from": "env", "hosts": [HOST]},
                        "FILED": {"from": {"file": "config/key.json", "field": "key"}, "hosts": [HOST]}})
    read_only = ["/usr", "/sys", "/opt", "/proc/sys", "/var/lib"]

    result = box.run(python(SEARCH, URL, *read_only),
                     env={"TOKEN": KEY, "ALIAS": f"https://{KEY}@example.com", "CONTROL": "and sees this"})

    assert result.status == 0
    assert b"the search sees this" in result.stdout and b"and sees this" in result.stdout
    assert [request.headers["Authorization"] for request in site.requests] == \
        [f"Bearer {KEY}", "Basic " + base64.b64encode(f"me:{OTHER_KEY}".encode()).decode()]
    assert result.stdout.lower().count(b"x-echo: b") >= 2
    assert_no_trace(result.stdout + result.err.encode() + all_records(box), KEY, OTHER_KEY)


@pytest.mark.parametrize("bound", [False, True])
def test_the_supervisor_cannot_be_read_once_it_holds_a_secret(box, bound):
    if bound:
        bind(box)
    run = box.start("echo ready; cat")
    run.expect("ready")
    assert (box.native(["cat", f"/proc/{run.pid}/environ"]).status != 0) == bound
    gateway = gateway_of(run)
    assert box.native(["cat", f"/proc/{gateway}/environ"]).status != 0
    assert_no_trace(b"".join(Path(f"/proc/{pid}/cmdline").read_bytes() for pid in (run.pid, gateway)), KEY)
    run.finish().ok()
