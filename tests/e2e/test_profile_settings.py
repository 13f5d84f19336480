"""The user's settings, instructions and skills inside. A script stands in for the agent."""

import json

import pytest

from secrecy import KEY, OTHER_KEY, all_records, assert_no_trace, echo
from stand_in_agent import ASK, agent, install
from testnet import DECOY, snapshot

PLAIN_SECRET = "correct horse battery"


def inside(box, path, *flags, **options):
    return json.loads(agent(box, f"cat {path}", *flags, **options).ok())


def rewrite(path, change):
    """As agents do it: by a temporary file and a rename."""
    code = f"import json, sys; j = json.load(sys.stdin); {change}; print(json.dumps(j))"
    return f"python3 -c '{code}' < {path} > {path}.tmp && mv {path}.tmp {path}"


def test_credentials_are_masked_and_the_rest_is_kept(box):
    server = {"command": "npx", "args": ["-y", "server", "--api-key", PLAIN_SECRET],
              "env": {"GITHUB_TOKEN": KEY, "PASSWORD": PLAIN_SECRET, "MODE": "fast", "OTHER_KEY": "${MINE}"}}
    settings = {"theme": "dark", "hasKey": True, "mcpServers": {"local": server}}
    box.write("~/.claude.json", json.dumps(settings))
    got = inside(box, "~/.claude.json")

    assert_no_trace(json.dumps(got).encode() + all_records(box), KEY, PLAIN_SECRET)
    local = got["mcpServers"]["local"]
    assert (got["theme"], got["hasKey"], local["args"][:3]) == ("dark", True, server["args"][:3])
    assert (local["env"]["MODE"], local["env"]["OTHER_KEY"]) == ("fast", "${MINE}")
    assert len(local["env"]["GITHUB_TOKEN"]) == len(KEY)


def test_what_only_looks_random_is_kept(box):
    hook = box.write("~/store/9x4k2m7q1w8z5b3n6v0c2j4h7g1f5d8s3a6p9r2t-hook/run")
    settings = {"statusLine": {"command": f"{hook} --pin tool#{'5f1c9e07ab' * 4}"},
                "env": {"ANTHROPIC_BASE_URL": f"https://gateway.example/{'5f1c9e07' * 4}/anthropic"}}
    box.write("~/.claude/settings.json", json.dumps(settings))
    assert inside(box, "~/.claude/settings.json") == settings


def test_a_second_run_leaves_the_first_its_key(box, net):
    site = net.serve_https("api.anthropic.com")
    box.write("~/.claude.json", json.dumps({"primaryApiKey": OTHER_KEY}))
    install(box, 'echo ready; read go; ANTHROPIC_API_KEY=$(grep -o "sk-[^\\"]*" ~/.claude.json); '
                 f"{ASK} {site.url}v1/messages")
    first = box.start_native(["paddock", "claude"])
    first.expect("ready")
    box.paddock("claude", input="go\n").ok()
    first.finish("go\n").ok()
    assert [request.headers["x-api-key"] for request in site.requests] == [OTHER_KEY] * 2


def test_an_mcp_servers_headers_are_bound_to_it_alone_and_it_still_needs_allowing(box, net):
    site, other = net.serve_https("mcp.example", echo), net.serve_https("other.example")
    headers = {"Authorization": f"Bearer {KEY}", "X-Team-Secret": PLAIN_SECRET, "X-Own-Token": "${MCP_TOKEN}"}
    box.write("~/.claude.json", json.dumps({"mcpServers": {"remote": {"url": site.url, "headers": headers}}}))
    box.write("ask.py", f"""
import json, os, urllib.request as u
headers = json.load(open(os.path.expanduser("~/.claude.json")))["mcpServers"]["remote"]["headers"]
headers = {{name: os.path.expandvars(value) for name, value in headers.items()}}
for url in ("{site.url}", "{other.url}"):
    print(u.urlopen(u.Request(url, headers=headers)).read())
""")
    box.env["MCP_TOKEN"] = OTHER_KEY
    assert "--allow mcp.example" in agent(box, "python3 ask.py").err

    out = agent(box, "python3 ask.py", "--allow", "mcp.example", "--allow", "other.example").ok()
    [request] = site.requests
    assert [request.headers[name] for name in headers] == [f"Bearer {KEY}", PLAIN_SECRET, OTHER_KEY]
    assert_no_trace(out + str(other.requests[0].headers), KEY, OTHER_KEY, PLAIN_SECRET)


def test_toml_is_masked_and_keeps_what_the_agent_added(box):
    config = box.write("~/.codex/config.toml", f'''model = "one"  # was {KEY}
[model_providers.mine]
base_url = "https://gateway.example/v1"
env_key = "MY_KEY"
[mcp_servers.local]
env = {{ "DB_PASSWORD" = '{PLAIN_SECRET}', MODE = "fast" }}
''')
    box.env["MY_KEY"] = OTHER_KEY
    agent(box, "echo '[added]' >> ~/.codex/config.toml", name="codex").ok()
    config.write_text(config.read_text().replace('"one"', '"two"'))
    out = agent(box, 'cat ~/.codex/config.toml; echo "${#MY_KEY}"', name="codex").ok()

    assert_no_trace(out, KEY, OTHER_KEY, PLAIN_SECRET)
    for kept in ('model = "two"', 'env_key = "MY_KEY"', 'MODE = "fast"', f"[added]\n{len(OTHER_KEY)}\n"):
        assert kept in out


def test_both_sides_edits_arrive_inside_and_none_reaches_the_host(box):
    real = box.write("~/.claude.json", json.dumps({"theme": "dark", "model": "one", "gone": 1}))
    box.write("~/.claude/CLAUDE.md", "mine\n")
    box.write("~/.claude/skills/a/SKILL.md", "skill\n")
    before = snapshot(box.home / ".claude"), real.read_text()
    agent(box, rewrite("~/.claude.json", 'j.update(theme="light", model="agents", new=1)') +
          "; echo x >> ~/.claude/CLAUDE.md; echo x > ~/.claude/settings.json; "
          "! echo x > ~/.claude/skills/a/SKILL.md").ok()
    assert (snapshot(box.home / ".claude"), real.read_text()) == before

    real.write_text(json.dumps({"theme": "dark", "model": "two"}))
    assert inside(box, "~/.claude.json") == {"theme": "light", "model": "two", "new": 1}


def test_history_persists_and_other_projects_stay_outside(box):
    other = str(box.home / "other-project")
    box.write("~/.claude/projects/other/session.jsonl", DECOY)
    box.write("~/.claude/history.jsonl", DECOY)
    box.write("~/.claude.json", json.dumps({
        "projects": {str(box.work): {"trusted": True}, other: {"history": [DECOY, "\ud83d"]}},
        "githubRepoPaths": {DECOY: [other]}}))
    agent(box, "mkdir -p ~/.claude/projects && echo said > ~/.claude/projects/session").ok()

    assert agent(box, f"cat ~/.claude/projects/session; ! grep -r {DECOY} ~/.claude*").ok() == "said\n"
    assert inside(box, "~/.claude.json") == {"projects": {str(box.work): {"trusted": True}}}


@pytest.mark.parametrize("how", ["in place", "linked", "moved"])
def test_the_set_up_is_found_wherever_it_is_kept(box, how):
    top = "~/.claude" if how == "in place" else "~/dotfiles/claude"
    login = {"claudeAiOauth": {"accessToken": OTHER_KEY, "refreshToken": KEY, "expiresAt": 1}}
    box.write(f"{top}/.credentials.json", json.dumps(login))
    box.write(f"{top}/settings.json", '{"model": "mine", /* by hand */ }')
    box.write(f"{top}/CLAUDE.md", "my instructions\n")
    box.write(f"{top}/commands/go.md", "my command\n")
    box.write("~/elsewhere/skill/SKILL.md", "my skill\n")
    box.write("~/elsewhere/skill/.env", f"KEY={KEY}\n")
    box.write("~/elsewhere/private", DECOY)
    box.link(f"{top}/skills/linked", box.home / "elsewhere/skill")
    if how == "linked":
        box.link("~/.claude", "dotfiles/claude")
    if how == "moved":
        box.env["CLAUDE_CONFIG_DIR"] = box.path(top)

    out = agent(box, "cd ${CLAUDE_CONFIG_DIR:-~/.claude} && cat .credentials.json settings.json CLAUDE.md "
                     "commands/go.md skills/linked/SKILL.md && "
                     "! cat skills/linked/.env ~/elsewhere/private").ok()
    for text in ("accessToken", '"mine"', "my instructions", "paddock why", "my command", "my skill"):
        assert text in out
    assert_no_trace(out, KEY, OTHER_KEY, DECOY)
    assert box.native("git status --porcelain --ignored").ok() == ""


def test_an_approved_key_stays_approved(box):
    box.write("~/.claude.json", json.dumps({"customApiKeyResponses": {"approved": [OTHER_KEY[-20:]]}}))
    assert_no_trace(agent(box, "cat ~/.claude.json").ok(), OTHER_KEY)
    key, text = agent(box, "echo $ANTHROPIC_API_KEY; cat ~/.claude.json",
                      env={"ANTHROPIC_API_KEY": OTHER_KEY}).ok().split("\n", 1)
    assert json.loads(text)["customApiKeyResponses"]["approved"] == [key[-20:]] != [OTHER_KEY[-20:]]


def test_a_broken_or_hidden_file_is_not_carried_in(box):
    box.write("~/.claude.json", f'{{"key": "{KEY}"\n oops')
    box.write("~/.claude/settings.json", '{"model": "mine"}')
    run = agent(box, "cat ~/.claude.json ~/.claude/settings.json", "--hide", "~/.claude/settings.json")
    assert run.out == "" and "~/.claude.json is not carried in: line 2" in run.err
    assert_no_trace(run.err, KEY)


def test_links_left_in_the_private_home_lead_nowhere(box):
    box.write("~/.claude.json", '{"a": 1}')
    box.write("~/.claude/settings.json", '{"a": 1}')
    victim = box.write("~/other-project/settings.json", f'{{"{DECOY}": 1}}')
    agent(box, f"ln -sf {victim} ~/.claude.json; rm -r ~/.claude; ln -s {victim.parent} ~/.claude").ok()
    box.write("~/.claude.json", '{"a": 2}')

    assert inside(box, "~/.claude.json") == {"a": 2}
    assert inside(box, "~/.claude/settings.json") == {"a": 1}
    assert victim.read_text() == f'{{"{DECOY}": 1}}'


def test_settings_that_a_workload_could_write_name_no_host(box):
    settings = json.dumps({"env": {"ANTHROPIC_BASE_URL": "https://gateway.example"}})
    question = ("why", "--profile", "claude", "connect", "gateway.example:443")
    real = box.write("~/.claude/settings.json", settings)
    box.paddock(*question).ok()

    real.unlink()
    box.link(real, box.write("settings.json", settings))
    assert box.paddock(*question).status == 1
    assert "could have written" in agent(box, "true").err


def test_a_key_that_a_workload_could_write_opens_no_provider(box):
    settings = json.dumps({"provider": {"groq": {"options": {"apiKey": KEY}}}})
    question = ("why", "--profile", "opencode", "connect", "api.groq.com:443")
    real = box.write("~/.config/opencode/opencode.json", settings)
    box.paddock(*question).ok()

    real.unlink()
    box.link(real, box.write("settings.json", settings))
    assert box.paddock(*question).status == 1


def test_a_locked_private_home_does_not_stop_the_next_run(box):
    box.write("~/.config/opencode/opencode.json", '{"a": 1}')
    agent(box, "chmod 0 ~/.config/opencode ~/.config", name="opencode").ok()
    assert inside(box, "~/.config/opencode/opencode.json", name="opencode") == {"a": 1}


def test_tokens_in_the_instructions_are_masked(box):
    body = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMw"
    prose = f"# Notes\n\n  Pin commit {'5f1c9e07ab' * 4}, and keep the key: safe.\n\n"
    box.write("~/.claude/CLAUDE.md", f"{prose}Deploy with `{OTHER_KEY}`.\n-----BEGIN PRIVATE KEY-----\n"
                                     f"{body}\n-----END PRIVATE KEY-----\nThanks\n"
                                     f'"-----BEGIN PRIVATE KEY-----\\n{body}\\n-----END PRIVATE KEY-----"')
    out = agent(box, "cat ~/.claude/CLAUDE.md").ok()
    assert out.startswith(f"{prose}Deploy with `sk-") and "KEY-----\nThanks\n" in out
    assert_no_trace(out, OTHER_KEY, body)


def test_a_key_in_a_yaml_comment_is_masked(box):
    box.write("~/.aider.conf.yml", f"model: one  # was {KEY}\r\n#openai-api-key: {OTHER_KEY}\n")
    out = box.run("cat ~/.aider.conf.yml", "--profile", "aider").ok()
    assert out.startswith("model: one  # was ghp_") and "\n#openai-api-key: sk-" in out
    assert_no_trace(out, KEY, OTHER_KEY)


def test_key_files_are_hidden_at_any_depth_of_skills_and_plugins(box):
    for path in ("skills/a/scripts/.env", "skills/a/.env.local", "plugins/cache/market/b/1.0/.env"):
        box.write(f"~/.claude/{path}", f"KEY={DECOY}")
    box.write("~/.claude/skills/a/.env.example", "KEY=")
    assert agent(box, "grep -rsh KEY= ~/.claude/skills ~/.claude/plugins").out == "KEY=\n"
