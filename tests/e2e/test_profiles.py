"""Choosing a profile, and what it adds to the command line and the network. A script is the agent."""

import json
import pathlib

import pytest

from secrecy import OTHER_KEY as KEY, assert_no_trace, echo
from stand_in_agent import ASK, agent, install

SHIPPED = sorted(path.stem for path in (pathlib.Path(__file__).parents[2] / "profiles").glob("*.yaml"))
SANDBOX_OFF = ["--settings", '{"sandbox":{"enabled":false}}']
SKIP = "--dangerously-skip-permissions"


def arguments(box, *words):
    return box.paddock(*words).ok().splitlines()


def test_every_shipped_profile_is_valid_and_built_in(box):
    assert len(SHIPPED) >= 9
    for name in SHIPPED:
        box.paddock("policy", "check", pathlib.Path(__file__).parents[2] / f"profiles/{name}.yaml").ok()
        assert f"profile: built-in/{name}.yaml:" in box.paddock("policy", "show", "--profile", name).ok()


def test_the_command_selects_the_profile_however_it_is_spelt(box):
    path = install(box, 'printf "%s\\n" "$@"')
    box.write(box.config / "profiles/more.yaml", "version: 1")
    for words in (["claude"], [path], ["run", "--", "claude"], ["--profile", "more", "claude"]):
        assert arguments(box, *words, "hello") == [*SANDBOX_OFF, "hello"]
    assert arguments(box, "run", "--profile", "more", "--", "claude", "hello") == ["hello"]
    assert arguments(box, "run", "--profile", "claude", "--", "echo", "hello") == ["hello"]


def test_yolo_works_before_and_after_the_name(box):
    install(box, 'printf "%s\\n" "$@" "IS_SANDBOX=$IS_SANDBOX"')
    before = arguments(box, "--yolo", "claude", "hello")
    assert before[-3:] == [SKIP, "hello", "IS_SANDBOX=1"]
    assert arguments(box, "claude", "--yolo", "hello") == before
    assert arguments(box, "claude", "--", "--yolo") == [*SANDBOX_OFF, "--", "--yolo", "IS_SANDBOX="]
    box.paddock("run", "--yolo", "--", "true").refused("--yolo", "true")


def test_a_profile_may_be_named_differently_from_its_command(box):
    install(box, 'echo "$@"', "kiro-cli")
    assert box.paddock("--yolo", "kiro", "hi").ok() == "chat --trust-all-tools hi\n"
    assert box.paddock("--yolo", "kiro-cli", "chat", "hi").ok() == "chat --trust-all-tools hi\n"


def test_a_missing_agent_is_named_with_the_cure(box):
    result = box.paddock("codex")
    assert result.status == 127 and "npm install -g @openai/codex" in result.err


def test_the_users_profile_wins_and_can_extend_the_shipped_one(box):
    install(box, 'printf "%s\\n" "$@" "$MINE"')
    mine = {"version": 1, "env": {"set": {"MINE": "mine"}}}
    box.write(box.config / "profiles/claude.yaml", json.dumps(mine))
    assert arguments(box, "claude") == ["mine"]
    box.write(box.config / "profiles/claude.yaml", json.dumps({**mine, "extends": ["claude"]}))
    assert arguments(box, "claude") == [*SANDBOX_OFF, "mine"]


@pytest.mark.parametrize("keys", [
    {"extends": ["claude"]}, {"agent": {"show": ["~/.ssh"]}}, {"agent": {"settings": ["~/.netrc"]}},
    {"agent": {"instructions": ["~/.netrc"]}}, {"agent": {"always": {"arguments": ["-x"]}}},
    {"agent": {"endpoints": [{"url": "$URL", "allow": True}]}}, {"agent": {"moved": {"~/.claude": "$HOME"}}},
    {"network": {"quiet": ["*"]}},
], ids=json.dumps)
def test_an_untrusted_workspace_may_use_none_of_it(box, keys):
    box.write("paddock.yaml", json.dumps({"version": 1, **keys}))
    box.run("true").refused("paddock policy trust")


@pytest.mark.parametrize("text, cure", [
    ("agent: {show: [/etc/shadow]}", "starts with ~/"),
    ("agent: {settings: [~/../x.json]}", "starts with ~/"),
    ("agent: {yolo: --yes}", "{arguments:"),
    ("agent: {moved: {~/.a: /b}}", "$VARIABLE"),
    ("agent: {endpoints: [{url: 'https://a.example'}]}", "network.allow"),
    ("secrets: {A: {from: keyring, optional: true, hosts: [a.example]}}", "can be optional"),
    ("secrets: {A: {from: env, allow: [/x], hosts: [a.example]}}", "/x"),
])
def test_a_wrong_entry_is_refused_with_its_cure(box, text, cure):
    path = box.write("~/wrong.yaml", f"version: 1\n{text}\n")
    box.paddock("policy", "check", path).refused("wrong.yaml:2", cure)


def test_a_key_is_bound_only_if_the_user_has_it(box, net):
    site = net.serve_https("api.anthropic.com", echo)
    assert agent(box, 'echo "${ANTHROPIC_API_KEY-unset}"').ok() == "unset\n"

    run = agent(box, f"env; {ASK} {site.url}v1/messages", env={"ANTHROPIC_API_KEY": KEY})
    assert_no_trace(run.ok(), KEY)
    assert [request.headers["x-api-key"] for request in site.requests] == [KEY]


def test_a_providers_host_opens_only_with_its_key(box):
    def allowed(path, **env):
        url = f"https://api.anthropic.com{path}"
        return box.paddock("why", "--profile", "pi", "request", "POST", url, env=env).status == 0

    assert not allowed("/v1/messages")
    assert allowed("/v1/messages", ANTHROPIC_API_KEY=KEY)
    assert not allowed("/v1/files", ANTHROPIC_API_KEY=KEY)
    box.write("~/.pi/agent/auth.json", json.dumps({"anthropic": {"type": "api_key", "key": KEY}}))
    assert allowed("/v1/messages")


@pytest.mark.parametrize("kept_in", ["variable", "settings"])
@pytest.mark.parametrize("host", ["gateway.example", "localhost", "127.0.0.1"])
def test_the_users_base_url_is_reached_and_gets_the_key(box, net, host, kept_in):
    if host == "gateway.example":
        site = net.serve_https(host, echo)
        url = site.url
    else:
        site = net.serve_http("127.0.0.1", echo, port=0)
        url = f"http://{host}:{site.port}/"
    variables = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY}
    script = f'{ASK} "$ANTHROPIC_BASE_URL"'
    if kept_in == "variable":
        box.env.update(variables)
    else:
        box.write("~/.claude/settings.json", json.dumps({"env": variables}))
        as_variables = r"""sed -n 's/.*"\(ANTH.*\)": "\(.*\)".*/\1=\2/p' ~/.claude/settings.json"""
        script = f"export $({as_variables}); {script}"

    assert_no_trace(agent(box, script).ok(), KEY)
    assert [request.headers["x-api-key"] for request in site.requests] == [KEY]


def test_plain_http_to_another_machine_gets_only_the_placeholder(box, net):
    site = net.serve_http("gateway.example")
    run = agent(box, f"{ASK} {site.url}", env={"ANTHROPIC_BASE_URL": site.url, "ANTHROPIC_API_KEY": KEY})
    assert "plain HTTP" in run.err
    [request] = site.requests
    assert_no_trace(request.headers["x-api-key"], KEY)


def test_a_base_url_with_a_password_stays_outside(box):
    run = agent(box, "env", env={"ANTHROPIC_BASE_URL": f"https://me:{KEY}@gateway.example"})
    assert_no_trace(run.ok() + run.err, KEY)
    assert "ANTHROPIC_BASE_URL has a password" in run.err


def test_expected_denials_are_logged_but_not_summarised(box):
    quiet = "https://api.anthropic.com/api/event_logging/batch https://http-intake.logs.us5.datadoghq.com"
    run = agent(box, f"curl -s -d x {quiet} https://api.anthropic.com/v1/files https://unlisted.example")
    assert "/v1/files" in run.err and "unlisted.example" in run.err
    assert "event_logging" not in run.err and "datadoghq" not in run.err
    denied = " ".join(line["target"] for line in box.log("--denied"))
    assert "event_logging" in denied and "datadoghq" in denied
