"""`paddock policy check` warns of risky grants. It only reads the names; nothing is connected to."""

import pathlib

# The key, a risky value, part of the warning, and a like value that draws none.
RISKS = [
    ("network: {allow: %s}", "'*.github.io'", "public suffix github.io", "'*.acme.github.io'"),
    ("network: {allow: %s}", "'*.co.uk'", "public suffix co.uk", "'*.example.co.uk'"),
    ("network: {allow: %s}", "'*.amazonaws.com'", "public suffix", "'*.example.com'"),
    ("network: {allow: %s}", "'*.x.ck'", "public suffix x.ck", "'*.www.ck'"),
    ("network: {allow: %s}", "'*'", "strangers", "{host: '*', ask: true}"),
    ("network: {allow: %s}", "0.0.0.0/0", "strangers", "10.0.0.0/8"),
    ("network: {deny: {host: a.test, audit: %s}}", "true", "only audited", "false"),
    ("network: {host_ports: %s}", "2375", "container engine", "5432"),
    ("network: {proxy: {any_name: %s}}", "true", "private addresses", "false"),
    ("files: {write: %s}", "~/tools", "on your PATH", "~/tools/share"),
    ("files: {write: %s}", "~/tools/bin/x", "on your PATH", "~/tools/binary"),
    ("files: {write: %s}", "~/.config/autostart", "obeys unasked", "~/.config/app"),
    ("files: {read: %s}", "~/", "whole home", "~/notes"),
    ("files: {read: %s}", "~/.ssh", "credentials", "~/.ssh/id.pub"),
    ("files: {read: %s}", "~/.config", "~/.config/gh", "~/.config/app"),
    ("files: {sockets: %s}", "/var/run/docker.sock", "controls the host", "/run/postgresql"),
    ("files: {sockets: %s}", "/run", "controls the host", "/run/mysqld"),
    ("files: {sockets: %s}", "~/agent", "SSH agent", "~/other"),
    ("files: {sockets: %s}", "/run/WSL", "controls the host", "/run/redis"),
    ("files: {sockets: %s}", "~/.gnupg", "credentials", "~/.app"),
    ("secrets: {K: {from: env, hosts: a.test, only: [{host: a.test, requests: GET /x, audit: %s}]}}", "true",
     "every request", "false"),
    ("files: {reveal: %s}", ".", "every secret", ".env.test"),
    ("files: {hard_links: %s}", "keep", "other projects", "copy"),
    ("files: {mask: {file: x, hosts: %s}}", "'*.github.io'", "real secret", "a.test"),
    ("env: {pass: %s}", "DEPLOY_TOKEN", "under secrets", "RUST_LOG"),
    ("env: {pass: %s}", "AWS_*", "AWS_SECRET_ACCESS_KEY", "MYAPP_*"),
    ("env: {set: {API_KEY: %s}}", "made-up-0123456789", "paddock secret set", "test"),
    ("secrets: {K: {from: env, hosts: %s}}", "'*.github.io'", "real secret", "a.test"),
    ("secrets: {K: {from: env, hosts: a.test, own_credentials: %s}}", "true", "stranger's", "false"),
    ("network: {preset: %s}\nsecrets: {K: {from: env, hosts: a.test}}", "open", "any host", "locked"),
    ("git: {push_default_branch: %s}", "true", "unreviewed", "false"),
    ("desktop: {bus: %s}", "true", "keyring", "false"),
    ("mcp: {s: {command: [s], files: {read: %s}}}", "~/.aws", "credentials", "~/notes"),
]


def check(box, text, *flags, **env):
    env = {"PATH": f"{box.env['PATH']}:{box.home}/tools/bin", "SSH_AUTH_SOCK": f"{box.home}/agent", **env}
    return box.paddock("policy", "check", *flags, box.write("p.yaml", f"version: 1\n{text}\n"), env=env)


def test_each_risk_is_named_with_its_line(box):
    for key, risky, mention, harmless in RISKS:
        result = check(box, key % risky, "--strict")
        assert result.status == 1 and "p.yaml:2: warning: " in result.err and mention in result.err, risky
        result = check(box, key % harmless, "--strict")
        assert (result.status, result.err) == (0, ""), harmless


def test_a_warning_fails_only_a_strict_check(box):
    result = check(box, "env: {set: {API_KEY: made-up-0123456789}}")
    assert result.ok().endswith("p.yaml: valid\n") and "warning" in result.err and "made-up" not in result.err


def test_it_says_when_the_suffix_list_is_absent(box):
    nowhere = {"XDG_DATA_DIRS": str(box.work)}
    assert "Install the package publicsuffix" in check(box, "network: {allow: '*.github.io'}", **nowhere).err
    assert check(box, "network: {allow: a.test}", **nowhere).err == ""


def test_the_shipped_profiles_draw_no_warning(box):
    for path in (pathlib.Path(__file__).parents[2] / "profiles").glob("*.yaml"):
        box.paddock("policy", "check", "--strict", path).ok()
