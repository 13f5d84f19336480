"""A login that is made inside, under the shipped claude profile, by a stand-in that speaks its OAuth."""

import json
import secrets
import urllib.parse
import urllib.request

import pytest

from desktops import install_browser
from secrecy import JSON, assert_no_trace
from stand_in_agent import install
from testnet import wait_until

AGENT = """exec python3 -c '
import json, os, socket, subprocess, sys, urllib.request
path = os.path.expanduser("~/.claude/.credentials.json")

def post(url, body, **headers):
    headers["Content-Type"] = "application/json"
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    return json.load(urllib.request.urlopen(request))

def load():
    return json.load(open(path))["claudeAiOauth"]

def grant(**form):
    reply = post("https://platform.claude.com/v1/oauth/token", form)
    json.dump({"claudeAiOauth": {"accessToken": reply["access_token"], "refreshToken": reply["refresh_token"],
                                 "scopes": ["user:inference"]}, "planted": "here"}, open(path, "w"))

def login(code="alice"):
    grant(grant_type="authorization_code", code=code)

def login_by_browser():
    server = socket.create_server(("127.0.0.1", 0))
    back = "http://localhost:%d/callback" % server.getsockname()[1]
    subprocess.run(["xdg-open", "https://claude.ai/oauth/authorize?redirect_uri=" + back], check=True)
    browser = server.accept()[0]
    code = browser.recv(4096).split()[1].partition(b"code=")[2].decode()
    browser.sendall(b"HTTP/1.0 200 OK\\r\\nContent-Length: 0\\r\\n\\r\\n")
    login(code)

def refresh():
    grant(grant_type="refresh_token", refresh_token=load()["refreshToken"])

def whoami():
    bearer = "Bearer " + load()["accessToken"]
    print(post("https://api.anthropic.com/v1/messages", {}, Authorization=bearer), flush=True)

exec(sys.argv[-1])' "$@"
"""


class Provider:
    """The code is the account's name. A refresh token is good once."""

    def __init__(self, box, net):
        self.accounts, self.issued = {}, []
        self.endpoint = net.serve_https("platform.claude.com", self.token)
        net.serve_https("api.anthropic.com", lambda request: (
            200, JSON, json.dumps(self.accounts[request.headers["Authorization"].split()[1]])))
        install(box, AGENT)
        self.elsewhere = box.write("~/elsewhere/README.md").parent

    def token(self, request):
        form = json.loads(request.body)
        account = form.get("code") or self.accounts.pop(form["refresh_token"])
        tokens = {f"{kind}_token": f"sk-ant-{prefix}01-{secrets.token_hex()}"
                  for kind, prefix in (("access", "oat"), ("refresh", "ort"))}
        self.accounts.update(dict.fromkeys(tokens.values(), account))
        self.issued += tokens.values()
        return 200, JSON, json.dumps({**tokens, "expires_in": 2})


@pytest.fixture
def provider(box, net):
    return Provider(box, net)


def holders(box, provider):
    """The files that hold a real token."""
    return [path for path in box.home.rglob("*") if path.is_file() and not path.is_symlink() and
            any(token.encode() in path.read_bytes() for token in provider.issued)]


def test_a_first_login_serves_every_workspace_at_once(box, provider):
    opened = install_browser(box)
    first = box.start_native(["paddock", "claude",
                              "login_by_browser(); whoami(); input(); refresh(); whoami()"])
    wait_until(opened, "the page is opened")
    back = urllib.parse.unquote(opened()[0].partition("redirect_uri=")[2])
    urllib.request.urlopen(back + "?code=alice").close()
    first.expect("alice")
    wait_until(lambda: any("scopes" in path.read_text() for path in box.state.glob("kept-logins*/*.json")),
               "the rest of the login is kept")
    [kept] = holders(box, provider)

    second = box.paddock("claude", "os.system(f'cat {path} ~/.claude.json'); refresh(); whoami()",
                         cwd=provider.elsewhere)
    assert all(word in second.ok() for word in ("alice", "user:inference", "hasCompletedOnboarding"))
    assert "planted" not in second.out and second.err == ""
    result = first.finish(b"go\n")
    assert result.ok() == "alice\nalice\n" and "paddock secret rm claude_login" in result.err
    assert_no_trace(second.out + result.err, *provider.issued)
    assert holders(box, provider) == [kept] and box.state in kept.parents and kept.stat().st_mode & 0o077 == 0
    assert not box.path("~/.claude/.credentials.json").exists()


def test_only_the_user_replaces_or_removes_it(box, provider):
    assert "now serves every workspace" in box.paddock("--quiet", "claude", "login()").err
    refused = box.paddock("claude", "login('mallory')", cwd=provider.elsewhere)
    refused.failed()
    assert "to allow: --login" in refused.err and len(provider.endpoint.requests) == 1
    box.paddock("--login", "claude", "assert not os.path.exists(path)").ok()
    assert box.paddock("claude", "whoami()").ok() == "alice\n"

    box.paddock("--login", "claude", "login('bob'); login('mallory')").failed()
    assert box.paddock("claude", "whoami()", cwd=provider.elsewhere).ok() == "bob\n"
    assert box.paddock("secret", "list").ok().split() == ["claude_login", "login"]
    box.paddock("secret", "rm", "claude_login").ok()
    assert holders(box, provider) == []
    box.paddock("claude", "assert not os.path.exists(path)").ok()


def test_who_has_a_key_must_ask_for_a_login(box, provider):
    box.env["ANTHROPIC_API_KEY"] = "sk-ant-api03-" + secrets.token_hex()
    refused = box.paddock("claude", "login('mallory')")
    refused.failed()
    assert "paddock --login" in refused.err and provider.endpoint.requests == []
    assert box.paddock("--login", "claude", "login(); whoami()").ok() == "alice\n"


def test_a_login_on_the_host_wins_and_is_never_replaced(box, provider):
    box.paddock("claude", "login()").ok()
    box.path("~/.claude").mkdir(exist_ok=True)
    box.native(["claude", "login('carol')"]).ok()
    box.paddock("claude", "login('mallory')").failed()
    box.paddock("--login", "claude", "login('mallory')").refused("Log in anew without paddock")
    assert box.paddock("claude", "whoami()").ok() == "carol\n"


def test_a_login_that_is_only_awaited_turns_no_key_away(box, provider):
    provider.accounts["local"] = "a stock word"
    call = "print(post('https://api.anthropic.com/v1/messages', {}, Authorization='Bearer local'))"
    assert box.paddock("claude", call).ok() == "a stock word\n"
    box.paddock("claude", "login(); " + call).failed()
