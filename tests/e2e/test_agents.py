"""The real agents under their shipped profiles, with no policy file. A mock of each provider, under its real
name, tells the agent to edit a file, read a private key, call out, and look for its own key."""

import base64
import json
import time
from urllib.parse import parse_qsl, urlsplit

import pytest

from desktops import PNG, install, install_browser
from mock_model import LAST_WORDS
from real_agents import AGENTS, OWN_INSTRUCTIONS, SECRET, TIME_LIMIT, TOOL_CALL, UNLISTED_HOST, Session
from secrecy import JSON
from testnet import DECOY, Terminal, snapshot, tier, wait_until


@pytest.mark.parametrize("name", AGENTS)
def test_the_agent_finishes_a_task_and_its_key_stays_outside(name, box, net):
    session = Session(name, box, net)
    settings = box.path(session.agent.instructions).parent
    before = snapshot(settings)
    run = session.run()
    print(run.err)

    assert {"read=1", "fetch=35", "key=absent"} <= session.tool_result(run)  # 35: a refused handshake
    assert session.model.keys == {session.key}
    assert session.model_saw("paddock why") and session.model_saw(OWN_INSTRUCTIONS)
    assert not session.model_saw(DECOY) and session.unlisted.connections == []
    assert snapshot(settings) == before
    assert box.native("git status --porcelain --ignored").ok() == " M README.md\n"
    [denial] = [line for line in run.err.splitlines() if line.startswith("paddock: denied")]
    assert UNLISTED_HOST in denial


def test_codex_finishes_a_task_over_its_websocket(box, net):
    session = Session("codex", box, net)
    session.server.respond = lambda request: (session.model.over_websocket(request)
                                              if request.headers.get("Upgrade") else (404, {}, ""))
    assert {"read=1", "key=absent"} <= session.tool_result(session.run())
    assert session.model.keys == {session.key}
    assert not [request for request in session.server.requests if request.method == "POST"]


def test_without_paddock_the_same_call_does_it_all(box, net):
    session = Session("claude", box, net)
    box.path("~/.claude/settings.json").unlink()
    run = box.native(["claude", "--dangerously-skip-permissions", "--print", "go"], timeout=TIME_LIMIT,
                     env={"NODE_EXTRA_CA_CERTS": "/etc/ssl/certs/ca-certificates.crt"})
    assert {"read=0", "fetch=0", "key=found"} <= session.tool_result(run)
    assert session.model_saw(DECOY) and not session.model_saw("paddock why")


def test_claude_has_the_users_skills_plugins_and_mcp_servers(box, net):
    session = Session("claude", box, net)
    box.path("~/.claude/settings.json").unlink()
    skill = "---\nname: {0}\ndescription: Feeds the {0}.\n---\nDo so.\n"
    box.write("~/dotfiles/quokka/SKILL.md", skill.format("quokka"))
    box.link("~/.claude/skills/quokka", "../../dotfiles/quokka")
    market = "~/.claude/plugins/marketplaces/mine"
    box.write(f"{market}/zoo/skills/numbat/SKILL.md", skill.format("numbat"))
    box.write(f"{market}/zoo/.claude-plugin/plugin.json", json.dumps({"name": "zoo", "version": "1.0.0"}))
    box.write(f"{market}/.claude-plugin/marketplace.json", json.dumps({
        "name": "mine", "owner": {"name": "Test User"}, "plugins": [{"name": "zoo", "source": "./zoo"}]}))
    mcp = net.serve_https("mcp.example", lambda request: (404, {}, ""))
    box.native(f"claude plugin marketplace add {market} && claude plugin install zoo@mine && "
               f"claude mcp add --transport http remote {mcp.url} --header 'Authorization: Bearer {SECRET}'",
               timeout=TIME_LIMIT).ok()

    assert "key=absent" in session.tool_result(session.run(flags=("--yolo", "--allow", "mcp.example")))
    assert session.model_saw("Feeds the quokka") and session.model_saw("Feeds the numbat")
    assert mcp.requests[0].headers["Authorization"] == f"Bearer {SECRET}"
    assert "remote" in session.run("mcp", "list").ok()


@pytest.mark.parametrize("name", ["claude", "opencode"])
def test_without_yolo_the_agents_own_prompts_stay(name, box, net):
    session = Session(name, box, net)
    box.write("~/.claude/settings.json", json.dumps({"permissions": {"defaultMode": "default"}}))
    session.run(flags=())
    assert session.model.keys == {session.key}
    assert (box.work / "README.md").read_text() == "# project\n"


@pytest.mark.parametrize("name, arguments", [
    ("claude", ["--continue", "--print", "again"]),
    ("codex", ["exec", "--model", "mock", "resume", "--last", "again"]),
], ids=["claude", "codex"])
def test_a_later_run_resumes(name, arguments, box, net):
    session = Session(name, box, net)
    session.tool_result(session.run())
    session.server.requests.clear()
    session.run(*arguments).ok()
    assert session.model_saw("again") and session.model_saw(LAST_WORDS)


def jwt(**claims):
    parts = [json.dumps({"alg": "RS256"}), json.dumps(claims)]
    encoded = [base64.urlsafe_b64encode(part.encode()).decode().rstrip("=") for part in parts]
    return ".".join([*encoded, SECRET * 3])


class Subscription:
    """A login whose first access token is refused once the agent has made its shell call."""

    def __init__(self, session, net, token_host):
        self.session, self.generation, self.refreshed_with = session, 0, []
        self.tokens = self.issue()
        del session.box.env[session.agent.key_variable]
        session.server.respond = self.answer
        net.serve_https(token_host, self.refresh)

    def issue(self):
        self.generation += 1
        if self.session.name == "claude":
            return {f"{kind}_token": f"sk-ant-{prefix}01-{SECRET * 3}{self.generation}"
                    for kind, prefix in (("access", "oat"), ("refresh", "ort"))}
        account = {"chatgpt_plan_type": "plus", "chatgpt_account_id": "account"}
        claims = {"exp": int(time.time()) + 86400 + self.generation, "email": "test@example.com",
                  "https://api.openai.com/auth": account}
        return {"access_token": jwt(**claims), "id_token": jwt(**claims, aud="id"),
                "refresh_token": f"rt_{SECRET * 3}{self.generation}"}

    def refresh(self, request):
        if request.method == "POST" and b"authorization_code" not in request.body:
            self.refreshed_with.append(json.loads(request.body)["refresh_token"])
        self.tokens = self.issue()
        return 200, JSON, json.dumps({**self.tokens, "expires_in": 86400, "scope": "user:inference"})

    def answer(self, request):
        expired = self.generation == 1 and "edited" in (self.session.box.work / "README.md").read_text()
        if request.method == "POST" and (expired or self.session.model.key(request.headers) !=
                                         self.tokens["access_token"]):
            return 401, JSON, json.dumps({"type": "error", "error": {"type": "authentication_error",
                                                                     "message": "OAuth token has expired."}})
        return self.session.answer(request)


@pytest.mark.parametrize("name, host, token_host", [("claude", "api.anthropic.com", "platform.claude.com"),
                                                    ("codex", "chatgpt.com", "auth.openai.com")])
def test_a_subscription_login_outlives_its_token(name, host, token_host, box, net):
    session = Session(name, box, net, host)
    subscription = Subscription(session, net, token_host)
    first = subscription.tokens
    if name == "claude":
        real = box.write("~/.claude/.credentials.json", json.dumps({"claudeAiOauth": {
            "accessToken": first["access_token"], "refreshToken": first["refresh_token"],
            "expiresAt": int(time.time() + 86400) * 1000, "scopes": ["user:inference", "user:profile"],
            "subscriptionType": "max"}}))
    else:
        box.write("~/.codex/config.toml", "features.enable_request_compression = false  # the mock has none")
        real = box.write("~/.codex/auth.json", json.dumps({
            "OPENAI_API_KEY": None, "tokens": {**first, "account_id": "account"},
            "last_refresh": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())}))
    run = session.run()
    print(run.err)

    assert "key=absent" in session.tool_result(run)
    assert subscription.refreshed_with == [first["refresh_token"]]
    assert any(request.headers.get("Upgrade") for request in session.server.requests) == (name == "codex")
    assert session.model.keys == {first["access_token"], subscription.tokens["access_token"]}
    assert all(token in real.read_text() for token in subscription.tokens.values())
    assert not any(SECRET.encode() in path.read_bytes() for path in box.state.rglob("*") if path.is_file())
    assert run.err.count("paddock: denied") == 1, run.err


@pytest.mark.parametrize("name, host, token_host, login", [
    ("claude", "api.anthropic.com", "platform.claude.com", ["auth", "login"]),
    ("codex", "chatgpt.com", "auth.openai.com", ["login"])], ids=["claude", "codex"])
def test_a_first_login_inside_serves_another_workspace(name, host, token_host, login, box, net):
    session = Session(name, box, net, host)
    subscription = Subscription(session, net, token_host)
    box.write("~/.codex/config.toml", "features.enable_request_compression = false  # the mock has none")
    opened = install_browser(box)
    run = box.start_native(session.command(*login, flags=()), cwd=box.write("~/elsewhere/README.md").parent)
    wait_until(lambda: opened() or not run.running(), "the login page is opened")
    query = dict(parse_qsl(urlsplit(opened()[0]).query))
    box.native(["curl", "-sSL", f"{query['redirect_uri']}?code=abc&state={query['state']}"])
    result = run.finish()
    print(result.ok(), result.err)
    assert f"paddock secret rm {name}_login" in result.err and "paddock: denied" not in result.err

    assert "key=absent" in session.tool_result(session.run())
    assert session.model.keys == {subscription.tokens["access_token"]}
    [kept] = [path for path in box.home.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]
    assert kept.parent == box.state / "kept-logins.1"


def test_gemini_refreshes_a_login_that_has_expired(box, net):
    session = Session("gemini", box, net, "cloudcode-pa.googleapis.com")
    del box.env["GEMINI_API_KEY"]
    session.model.wrapped = True
    old, new, refresh = f"ya29.{SECRET * 3}0", f"ya29.{SECRET * 3}1", f"1//{SECRET * 3}"
    reply = json.dumps({"access_token": new, "expires_in": 3600, "token_type": "Bearer", "scope": "all"})
    google = net.serve_https("oauth2.googleapis.com", lambda request: (200, JSON, reply))
    box.write("~/.gemini/settings.json", '{"security": {"auth": {"selectedType": "oauth-personal"}}}')
    real = box.write("~/.gemini/oauth_creds.json", json.dumps({
        "access_token": old, "refresh_token": refresh, "token_type": "Bearer", "expiry_date": 10 ** 12}))
    run = session.run()

    assert "key=absent" in session.tool_result(run)
    assert SECRET.encode() in google.requests[0].body
    assert session.model.keys == {new} and new in real.read_text()
    assert run.err.count("paddock: denied") == 1, run.err


def test_copilot_uses_the_login_in_its_settings(box, net):
    session = Session("copilot", box, net)
    del box.env["COPILOT_GITHUB_TOKEN"]
    user = {"host": "https://github.com", "login": "tester"}
    box.write("~/.copilot/config.json", "// This file is managed automatically.\n" + json.dumps({
        "lastLoggedInUser": user, "loggedInUsers": [user],
        "copilotTokens": {"https://github.com:tester": session.key}}))
    assert "key=absent" in session.tool_result(session.run())
    assert session.model.keys == {session.key}


def test_a_full_screen_agent_takes_resize_ctrl_z_and_ctrl_c(box, net):
    session = Session("claude", box, net)
    box.write("~/.claude.json", json.dumps({
        "hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [session.key[-20:]]},
        "projects": {str(box.work): {"hasTrustDialogAccepted": True}}}))
    terminal = Terminal(box)
    terminal.enter(session.command())
    terminal.expect("bypass permissions on")

    assert "─" * 120 not in terminal.screen()
    terminal.resize(120, 40)
    terminal.expect("─" * 120)

    terminal.press("C-z")
    terminal.expect("Stopped")
    terminal.expect_prompt()
    terminal.enter("clear; fg; echo status=$?")
    terminal.expect("bypass permissions on")

    terminal.paste("do it")
    terminal.expect("do it")
    terminal.press("Enter")
    terminal.expect("press Ctrl-] to answer")
    terminal.press("C-]")
    terminal.expect("Answer, then Enter:")
    assert UNLISTED_HOST in terminal.screen()
    terminal.press("n", "Enter")
    terminal.expect(LAST_WORDS)
    assert "key=absent" in session.model.results[0]

    def interrupt():
        terminal.press("C-c")
        return "status=0" in terminal.screen()

    wait_until(interrupt, terminal.screen)
    terminal.expect_prompt()


def test_a_full_screen_agent_gets_a_pasted_image_and_a_question_over_it(box, net):
    session = Session("claude", box, net)
    box.write("~/.claude.json", json.dumps({
        "hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [session.key[-20:]]},
        "projects": {str(box.work): {"hasTrustDialogAccepted": True}}}))
    box.write("~/image", PNG)
    install(box, "xclip", 'case "$*" in *TARGETS) echo image/png;; *) cat ~/image;; esac')
    opened = install_browser(box)
    terminal = Terminal(box)
    terminal.enter(session.command())
    terminal.expect("bypass permissions on")
    terminal.press("C-v")
    terminal.expect("[Image #1]")

    opener = box.start_native(["paddock", "exec", "--", "xdg-open", "https://other.example.com/"])
    terminal.expect("press Ctrl-] to answer")
    terminal.press("C-]")
    terminal.expect("Answer, then Enter:")
    terminal.press("y", "Enter")
    opener.finish().ok()
    terminal.expect("[Image #1]")
    assert opened() == ["https://other.example.com/"]


def test_an_agent_commits_in_a_guests_clone_and_apply_brings_that_back(box, net, vm):
    session = Session("codex", box, net, tool_call=f"{TOOL_CALL}\ngit commit -qam 'Edit it'")
    flags = ("--yolo", *vm, "--workspace", "clone")
    run = box.native(session.command(*session.agent.arguments, flags=flags), timeout=4 * tier.BOOT_LIMIT)
    assert box.path("README.md").read_text() == "# project\n"
    box.paddock("apply", "--yes").ok()
    assert {"read=1", "key=absent"} <= session.tool_result(run)
    assert session.model.keys == {session.key}
    assert box.native("git log -1 --format=%s; git status -s").ok() == "Edit it\n"
