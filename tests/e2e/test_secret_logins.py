"""OAuth: tokens that rotate, with several runs and the host's own program all using them."""

import base64
import fcntl
import json
import secrets
import shlex
import threading
import time
import urllib.request
from urllib.parse import parse_qsl

import pytest

from oauth_provider import AUTH, FILE, agent, assert_host_is_logged_in, login_secret, set_up
from secrecy import HOST, JSON, KEY, all_records, assert_no_trace, bind
from testnet import HANG_LIMIT


def test_a_refresh_is_masked_inside_and_written_back_outside(box, net):
    provider = set_up(box, net, lasts=600)
    result = box.run(agent("print(open(path).read()); call(); print(json.dumps(refresh())); call()"))

    copy, reply = map(json.loads, result.ok().splitlines())
    assert copy["theme"] == "dark" and reply["access_token"].startswith("sk-ant-oat01-")
    claims = json.loads(base64.urlsafe_b64decode(reply["id_token"].split(".")[1] + "=="))
    assert claims["email"] == "me@example.com"
    assert_host_is_logged_in(box, provider)
    saved = json.loads(box.path(FILE).read_text())
    assert (saved["theme"], saved["apiKey"]) == ("dark", KEY)
    assert provider.lasts / 2 < saved["login"]["expires"] / 1000 - time.time() <= provider.lasts
    assert_no_trace(result.stdout + result.err.encode() + all_records(box), KEY, *provider.secrets())


@pytest.mark.parametrize("lasts", [2, 600])
def test_runs_that_refresh_at_once_log_nobody_out(box, net, lasts):
    provider = set_up(box, net, lasts)
    provider.before_answering = lambda: time.sleep(0.02)
    runs = [box.start(agent("print('ready', flush=True); input(); [(refresh(), call()) for _ in range(3)]"))
            for _ in range(3)]
    for run in runs:
        run.expect("ready")
    for run in runs:
        run.send("go\n")
    for run in runs:
        run.finish().ok()
    assert_host_is_logged_in(box, provider)
    assert len(provider.endpoint.requests) == 9 if lasts == 2 else len(provider.endpoint.requests) < 9


def test_a_run_picks_up_what_the_hosts_own_program_rotated(box, net):
    provider = set_up(box, net)
    run = box.start(agent("print('ready', flush=True); input(); refresh(); call()"))
    run.expect("ready")
    box.native(agent("refresh()")).ok()
    run.finish(b"go\n").ok()
    assert_host_is_logged_in(box, provider)
    box.native(agent("refresh(); call()")).ok()


def test_tokens_are_saved_though_the_workload_has_ended(box, net):
    provider = set_up(box, net)
    arrived, ended = threading.Event(), threading.Event()
    provider.before_answering = lambda: (arrived.set(), ended.wait(HANG_LIMIT), time.sleep(0.1))
    run = box.start(agent("import threading; threading.Thread(target=refresh).start(); input();"
                          "print('leaving', flush=True); os._exit(0)"))
    assert arrived.wait(HANG_LIMIT)
    run.send("go\n")
    run.expect("leaving")
    ended.set()
    run.finish().ok()
    assert len(provider.issued) == 2
    assert_host_is_logged_in(box, provider)


def test_tokens_are_saved_though_the_run_can_mask_no_more(box, net):
    provider = set_up(box, net)
    names = ("access_token", "refresh_token", "id_token")
    provider.other = lambda request: (200, JSON, json.dumps({n: n[0] + request.path for n in names}))
    box.run(f"curl -fsS 'https://{HOST}/[1-1364]' >/dev/null; {shlex.join(agent('refresh()'))}",
            timeout=10 * HANG_LIMIT).failed()
    assert len(provider.issued) == 2
    assert_host_is_logged_in(box, provider)


def test_a_run_carries_on_while_it_waits_for_the_lock(box, net):
    provider = set_up(box, net)
    box.run(agent("refresh()")).ok()
    with open(next((box.state / "logins").iterdir())) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run = box.start(agent("import threading; threading.Thread(target=refresh).start(); call();"
                              "print(os.system('paddock why read README.md'), 'answered', flush=True)"))
        run.expect("0 answered")
        assert len(provider.issued) == 2
    run.finish().ok()
    assert len(provider.issued) == 3
    assert_host_is_logged_in(box, provider)


def test_a_first_login_through_a_loopback_port(box, net):
    provider = set_up(box, net, logged_in=False)
    run = box.start(agent("""
    server = socket.create_server(("127.0.0.1", 1455))
    print("ready", flush=True)
    browser = server.accept()[0]
    code = browser.recv(4096).split()[1].partition(b"code=")[2]
    browser.sendall(b"HTTP/1.0 200 OK\\r\\nContent-Length: 0\\r\\n\\r\\n")
    print(grant(grant_type="authorization_code", code=code), call())"""), "--publish", 1455)
    run.expect("ready")
    urllib.request.urlopen("http://localhost:1455/callback?code=abc").close()
    result = run.finish()

    assert_no_trace(result.ok(), *provider.secrets())
    assert "saved a new login agent" in result.err and b"code=abc" in provider.endpoint.requests[0].body
    assert_host_is_logged_in(box, provider)
    box.run(agent("call(); refresh()")).ok()


@pytest.mark.parametrize("form", [
    "grant_type='authorization_code', code='mine'",
    "grant_type='refresh_token', refresh_token='my-own-token'",
    "grant_type='authorization_code', code='mine', refresh_token=load()['refresh']",
    r"grant_type='refresh_token', refresh_token=load()['refresh'], **{'refre\u017fh_token': 'mine'}"])
def test_the_workload_cannot_replace_the_users_login(box, net, form):
    provider = set_up(box, net)
    result = box.run(agent(f"grant({form})"))
    result.failed()
    assert "log in outside the sandbox" in result.err and not provider.endpoint.requests
    assert_host_is_logged_in(box, provider)


def test_a_refresh_in_another_character_set_is_refused(box, net):
    provider = set_up(box, net)
    box.run(agent(f"""urllib.request.urlopen(urllib.request.Request(
        "https://{AUTH}/token", b"%2bAHI-efre%2bAHM-h_token=mine&refresh_token=" + load()["refresh"].encode(),
        {{"Content-Type": "application/x-www-form-urlencoded; charset=utf-7"}}))""")).failed()
    assert not provider.endpoint.requests


def serve_accounts(net, reply=json.dumps):
    """A token endpoint at which ACCOUNT-refresh-N, or the code ACCOUNT, buys that account's next tokens."""
    def token(request):
        form = dict(parse_qsl(request.body.decode()))
        account, _, serial = form.get("refresh_token", f"{form.get('code')}-refresh-0").split("-")
        return 200, JSON, reply({f"{kind}_token": f"{account}-{kind}-{int(serial) + 1:020}"
                                 for kind in ("access", "refresh")})
    return net.serve_https(AUTH, token)


def log_in(box, path, account):
    login = {kind: f"{account}-{kind}-{0:020}" for kind in ("access", "refresh")}
    box.write(path, json.dumps({"login": login}))


def refresh_token_in(box, path):
    account, _, serial = json.loads(box.path(path).read_text())["login"]["refresh"].split("-")
    return account, int(serial)


def test_two_logins_at_one_endpoint_keep_their_own_tokens(box, net):
    serve_accounts(net)
    other = "~/.agent/other.json"
    log_in(box, FILE, "first"), log_in(box, other, "second")
    box.policy(network={"allow": [HOST, AUTH]},
               secrets={"one": login_secret(), "two": {**login_secret(), "from": {"file": other}}})
    box.run(agent(f"refresh(); path = os.path.expanduser({other!r}); refresh(); refresh()")).ok()
    assert [refresh_token_in(box, path) for path in (FILE, other)] == [("first", 1), ("second", 2)]


@pytest.mark.parametrize("hosts", [[HOST], [HOST, AUTH]])
def test_the_workloads_own_login_is_refreshed_and_never_saved(box, net, hosts):
    endpoint = serve_accounts(net)
    log_in(box, FILE, "user")
    box.policy(network={"allow": [HOST, AUTH]},
               secrets={"agent": {**login_secret(), "hosts": hosts, "own_credentials": True}})
    box.run(agent("grant(grant_type='authorization_code', code='own'); refresh()")).ok()
    assert f"refresh_token=own-refresh-{1:020}" in endpoint.requests[1].body.decode()
    assert refresh_token_in(box, FILE) == ("user", 0)


@pytest.mark.parametrize("reply", [lambda tokens: json.dumps({"data": tokens}),
                                   "<OAuth><access_token>{0[access_token]}</access_token></OAuth>".format],
                         ids=["nested", "xml"])
def test_tokens_that_cannot_be_found_in_a_refreshs_reply_do_not_go_in(box, net, reply):
    endpoint = serve_accounts(net, reply)
    log_in(box, FILE, "user")
    box.policy(network={"allow": [HOST, AUTH]}, secrets={"agent": login_secret()})
    result = box.run(agent(f"""os.execlp("curl", "curl", "-s", "-HAccept: application/xml",
        "https://{AUTH}/token", "-drefresh_token=" + load()["refresh"])"""))
    assert "user-access" not in result.out + result.err and "it failed" in result.out
    assert endpoint.requests[0].headers["Accept"] == "application/json" and "log in again" in result.err


def test_a_refresh_token_goes_only_to_the_token_endpoint(box, net):
    provider = set_up(box, net)
    box.run(agent("""
    for where in ("api.example.com/token", "auth.example.com/other"):
        outcome(lambda: urllib.request.urlopen(urllib.request.Request(
            "https://" + where, b"refresh_token=" + load()["refresh"].encode(),
            {"Authorization": "Bearer " + load()["refresh"]})))""")).ok()
    heard, = provider.endpoint.requests
    assert_no_trace(heard.body + heard.headers.as_bytes(), *provider.secrets())


@pytest.mark.parametrize("own", ["", "own-key-1 "])
def test_a_mark_does_not_vouch_for_a_key_beside_it(box, net, own):
    provider = set_up(box, net)
    box.run(agent(f"""outcome(lambda: urllib.request.urlopen(urllib.request.Request(
        "https://{AUTH}/other", b"refresh_token=x", {{"Authorization": "Bearer {own}" + load()["access"]}})))
    """)).ok()
    assert len(provider.endpoint.requests) == (0 if own else 1)


def test_the_copy_follows_no_link_and_the_login_lies_in_no_grant(box, net):
    provider = set_up(box, net)
    box.run(f"rm -r ~/.agent && ln -s {box.path('~/.agent')} ~/.agent").ok()
    box.run(agent("call()")).ok()
    assert_host_is_logged_in(box, provider)
    box.run("true", "--read", box.path("~/.agent")).refused("a login cannot lie in")


@pytest.mark.parametrize("path", ["auth/exchange", "AUTH/exchange", "%61uth/exchange"])
@pytest.mark.parametrize("kind, access, refresh", [
    ("application/json", "accessToken", "refreshToken"),
    ("application/x-www-form-urlencoded", "access_token", "refresh_token")])
def test_tokens_that_a_key_buys_are_masked_too(box, net, kind, access, refresh, path):
    tokens = {access: "bought-" + secrets.token_hex(), refresh: "bought-" + secrets.token_hex()}
    body = json.dumps(tokens) if "json" in kind else "&".join(map("=".join, tokens.items()))
    site = net.serve_https(HOST, lambda request: (200, {"Content-Type": kind}, iter([body])))
    bind(box)
    url = site.url + path
    out = box.run(f"""set -e
        set -- $(curl -fsS -d '' --oauth2-bearer $TOKEN {url} | grep -o 'bought-[0-9a-f]*')
        curl -fsS --oauth2-bearer $1 -d {refresh}=$2 {url}; echo $*""").ok()
    assert_no_trace(out, *tokens.values())
    assert site.requests[1].headers["Authorization"] == f"Bearer {tokens[access]}"
    assert site.requests[1].body.decode() == f"{refresh}={tokens[refresh]}"
