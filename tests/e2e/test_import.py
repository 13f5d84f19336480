"""`paddock policy import`: each format's traps, as tables of what `paddock why` then says.

A probe starts with the verdict: + and - are the original's too; ~ is allowed there, but denied here."""

import json
import shlex

import pytest

FILES = ["src/a.c", "docs/a.md", "deep/docs/a.md", "deep/key.pem", "deep/.env.prod", "~/data/a",
         "~/data/keys/k", "~/data/keys/open/a", "~/out/a", "~/out/fixed/a", "~/.claude/notes/a",
         "~/[x]/a", "~/x/a"]


def openshell(*endpoints, binary="/**", **more):
    policies = {"p": {"endpoints": list(endpoints), "binaries": [{"path": binary}]}}
    return json.dumps({"version": 1, "network_policies": policies, **more})


def rest(host, **keys):
    return {"host": host, "port": 443, "protocol": "rest", "enforcement": "enforce", **keys}


def call(name, tool=None):
    return shlex.quote(json.dumps({"jsonrpc": "2.0", "id": 1, "method": name, "params": {"name": tool}}))


# name: (file, text, probes, what the losses mention; none means that --strict passes)
CASES = {
    "srt": ("s.json", """{
        "network": {"allowedDomains": ["a.test", "*.b.test", "c.test:8443", "localhost:5432"],
                    "deniedDomains": ["no.b.test", "*:22"]},
        "filesystem": {"allowWrite": ["src", "~/out"], "denyWrite": ["~/out/fixed"],
                       "allowRead": ["~/data", "~/data/keys/open"], "denyRead": ["~/data/keys",
            "**.pem"]}}""", """
        + connect a.test:9000 | - connect a.test:22 | + connect x.y.b.test:443 | - connect b.test:443
        - connect no.b.test:443 | - connect c.test:443 | + connect localhost:5432 | - connect pypi.org:443
        + write src/a.c | - write docs/a.md | + read docs/a.md | - read deep/key.pem | + write ~/out/a
        - write ~/out/fixed/a | + read ~/data/a | - read ~/data/keys/k | + read ~/data/keys/open/a""", []),
    "srt, the home denied but for the workspace": ("s.json", """{"filesystem": {
        "denyRead": ["~"], "allowRead": ["."], "allowWrite": [".", "~/out"]}}""", """
        + write src/a.c | - read ~/out/a | - write .gitmodules
        - write .git/config""", ["both granted and denied"]),
    "srt, what has no equivalent": ("s.json", """{
        "network": {"allowedDomains": ["*", "*.b.test"], "deniedDomains": ["db-*.x.b.test"], "alowed": 1},
        "filesystem": {"allowWrite": ["~/o*"], "denyRead": ["**/*.{pem,key}"]},
            "command": {"deny": ["rm"]}}""", """
        - connect a.test:443 | - connect db-1.x.b.test:443 | ~ connect www.x.b.test:443
        + connect y.b.test:443
        ~ write ~/out/a | - read deep/key.pem | + read src/a.c
        """, ["line 2: unknown key: alowed", "NOT ENFORCED: command", "dropped: ~/o*", "of *.x.b.test"]),
    "fence, ports that are switched off": ("s.json", """{"network": {"allowedDomains": [],
        "allowLocalOutboundPorts": [5432]}}""", "- connect localhost:5432", ["allowLocalOutbound is off"]),
    "claude, a package's": ("deep/.claude/settings.json", """{
        "sandbox": {"enabled": true, "filesystem": {"denyRead": ["./key.pem"]}}}""",
                            "- read deep/key.pem | + read src/a.c", []),
    "codex, a package's": ("deep/.codex/config.toml", """default_permissions = "p"
        permissions.p.filesystem.":workspace_roots" = {"." = "write", docs = "read"}""",
                           "+ write deep/new | - write deep/docs/a.md | ~ write docs/a.md", []),
    "codex, read-only within what is written": ("config.toml", """default_permissions = "p"
        [permissions.p.filesystem]
        ":workspace_roots" = {"." = "write", docs = "read", "docs/made" = "write", "**/*.c" = "read"}""",
                                                "+ write new | - write docs/a.md | - write src/a.c",
                                                ["guarded as a whole", "takes no wildcard"]),
    "srt, a proxy that may filter": ("s.json", """{"network": {
        "allowedDomains": ["a.test"], "socksProxyPort": 1080}}""", "~ connect a.test:443", ["no host is"]),
    "claude": (".claude/settings.json", """{
        "sandbox": {"enabled": true, "filesystem": {"allowWrite": ["~/out/**"], "denyWrite": ["./docs/"]}},
        "permissions": {"allow": ["WebFetch(domain:a.test)", "Edit(/out)"],
                        "deny": ["Read(.env.*)", "Edit(/src/**)", "Read(//**/fixed)"]}}""", """
        + write new | - write docs/a.md | - write src/a.c | - read deep/.env.prod | + write ~/out/a
        - read ~/out/fixed/a | + connect a.test:443
        - connect pypi.org:443""", ["NOT ENFORCED: Read(//**/fixed)"]),
    "claude, the user's": ("~/.claude/settings.json", """{"model": "m",
        "sandbox": {"enabled": true, "filesystem": {"allowWrite": ["./notes"]},
            "excludedCommands": ["docker"]},
        "permissions": {"deny": ["Bash(curl:*)"]}}""", "+ read ~/.claude/notes/a",
                           ["dropped: model", "dropped: excludedCommands", "NOT ENFORCED: deny: 1 of"]),
    "codex, read-only": ("config.toml", 'sandbox_mode = "read-only"',
                         "+ read src/a.c | - write src/a.c | - connect pypi.org:443", []),
    "codex, workspace-write": ("config.toml", """sandbox_mode = "workspace-write"
        [sandbox_workspace_write]
        writable_roots = ["~/out"]
        network_access = true""", """
        + write src/a.c | - write .git/HEAD | + write ~/out/a | + connect a.test:9000""", []),
    "codex, the chosen profile wins": ("config.toml", """sandbox_mode = "danger-full-access"
        profile = "safe"
        profiles.safe.sandbox_mode = "read-only"
        default_permissions = ":workspace" """, """
        - write src/a.c | - connect a.test:443""", ["default_permissions"]),
    "codex, permissions": ("config.toml", """default_permissions = "mine"
        features.network_proxy = true
        [permissions.base]
        filesystem = {":minimal" = "read", "~/data" = "read", "~/out" = "write"}
        network = {enabled = true, mode = "limited", domains = {"**.a.test"="allow", "*.b.test"="allow"}}
        [permissions.mine]
        extends = "base"
        network.domains."no.a.test:8080" = "deny"
        [permissions.mine.filesystem]
        ":workspace_roots" = {"." = "write", docs = "read", "**/*.pem" = "deny"}
        "~/out" = "read"
        "~/data/keys" = "deny"
        "~/data/keys/open" = "write" """, """
        + write src/a.c | - write docs/a.md | + read docs/a.md | - read deep/key.pem | - write ~/out/a
        - read ~/data/keys/k | + write ~/data/keys/open/a | + request GET https://a.test/
        - connect b.test:443
        - request POST https://x.a.test/ | - connect no.a.test:443""", []),
    "cursor": ("sandbox.json", """{"type": "workspace_readonly", "additionalReadonlyPaths": ["~/data"],
        "networkPolicy": {"allow": ["*.a.test", "https://b.test/x", "192.0.2.0/24"],
            "deny": ["*.no.a.test"]}}""", """
        - write src/a.c | + read ~/data/a | + connect a.test:443 | + connect x.a.test:22
        - connect no.a.test:443
        + connect b.test:443 | + connect 192.0.2.9:25 | - connect pypi.org:443""", []),
    "cursor, open": ("sandbox.json", '{"networkPolicy": {"default": "allow", "deny": ["*.a.test"]}}',
                     "+ write src/a.c | + connect b.test:443 | - connect a.test:443", []),
    "mxc": ("c.json", """{"version": "1.0.0", "process": {"commandLine": "x"},
        "filesystem": {"readwritePaths": ["HOME/out", "HOME/data/keys/open"],
            "deniedPaths": ["HOME/data", "HOME/[x]"],
                       "readonlyPaths": ["HOME/out/fixed", "HOME/x"]},
        "network": {"egress": {
            "allow": [{"to": [{"cidr": "192.0.2.0/24", "except": ["192.0.2.64/27"]}],
                       "ports": [{"protocol": "tcp", "port": 8000, "endPort": 8010}]}],
            "deny": [{"ports": [{"port": 8005}]}]}}}""", """
        - read src/a.c | + write ~/out/a | - write ~/out/fixed/a | - read ~/data/a
        + write ~/data/keys/open/a
        + read ~/x/a | + connect 192.0.2.63:8010 | - connect 192.0.2.64:8010 | + connect 192.0.2.96:8000
        - connect 192.0.2.1:8005 | - connect 192.0.2.1:443""", []),
    "mxc, what is not understood": ("c.json", """{"process": {}, "network": {"egress": {"allow": [
        {"ports": [{"protocol": "udp", "port": 53}]}, {"too": [{"cidr": "192.0.2.1/32"}]}, {"to": []}]}}}
        """, "- connect 192.0.2.2:53", ["only TCP", "unknown key: too"]),
    "mxc, older": ("c.json", """{"process": {}, "filesystem": {"readwritePaths": ["C:\\\\x"]},
        "network": {"defaultPolicy": "allow", "allowedHosts": ["a.test"]}}""",
                   "+ connect a.test:443 | ~ connect b.test:443", ["Windows path", "only allowedHosts"]),
    "openshell": ("p.yaml", """version: 1
filesystem_policy: {read_only: [/usr, /proc, HOME/data, HOME/out/fixed],
                    read_write: [HOME/out, /tmp, /dev/null]}
network_policies:
  web:
    binaries: [{path: /opt/tool}]
    endpoints:
      - {host: "**.a.test", ports: [443, 8443]}
      - {host: b.test, port: 443, protocol: rest, enforcement: enforce, access: read-write}
      - {host: c.test, port: 443, protocol: rest, access: read-only}
""", """
        - read src/a.c | + read ~/data/a | + write ~/out/fixed/a
        + --program /opt/tool connect x.y.a.test:8443
        - --program /opt/tool connect a.test:443 | - --program /opt/other connect x.a.test:443
        + --program /opt/tool request PUT https://b.test/
        - --program /opt/tool request DELETE https://b.test/
        + --program /opt/tool request DELETE https://c.test/""", []),
    "openshell, rules": ("p.yaml", openshell(
        rest("a.test", rules=[{"allow": {"method": "get", "path": "/a/**"}},
                              {"allow": {"method": "POST", "path": "/q", "query": {"k": {"any": ["y"]}}}}],
             deny_rules=[{"method": "*", "path": "/a/*/key"}]),
        rest("g.test", protocol="graphql", path="/graphql", access="read-only"),
        rest("g.test", access="full"),
        rest("m.test", protocol="mcp", rules=[{"allow": {"method": "tools/call", "tool": "get_*"}}],
             deny_rules=[{"tool": "get_key"}])), f"""
        + write src/a.c | + request GET https://a.test/a/b/c | - request GET https://a.test/a
        - request GET https://a.test/a/b/c/key | + request POST https://a.test/q?k=y&z=1
        - request POST https://a.test/q
        + request PUT https://g.test/x | - request POST https://g.test/graphql '{{"query": "mutation {{a}}"}}'
        + request POST https://m.test/mcp {call("tools/call", "get_a")}
        - request POST https://m.test/mcp {call("tools/call", "get_key")}
        - request POST https://m.test/mcp {call("tools/list")}""", ["on this path", "only the listed calls"]),
    "openshell, what has no equivalent": ("p.yaml", openshell(
        {"host": "*.a.test", "port": 443}, {"host": "b.test", "port": 443},
        {"host": "c.test", "port": 443, "new": 1},
        rest("d.test", protocol="websocket", access="read-only"),
        {"host": "e.test", "port": 443, "allowed_ips": ["192.0.2.0/24"]},
        network_middlewares={"m": {"middleware": "redact", "endpoints": {"include": ["b.test"]}}}), """
        - connect x.y.a.test:443 | ~ connect b.test:443 | ~ connect c.test:443 | ~ connect d.test:443
        ~ connect e.test:443
        """, ["one label", "no middleware", "unknown key: new", "websocket", "allowed_ips"]),
}


def imported(box, path, *flags):
    result = box.paddock("policy", "import", path, *flags)
    policy = box.write("~/imported.yaml", result.ok())
    box.paddock("policy", "check", policy).ok()
    return policy, result


def write_case(box, name, change=lambda text: text):
    path, text = CASES[name][:2]
    return box.write(path, change(text.replace("HOME", str(box.home))))


@pytest.mark.parametrize("name", CASES)
def test_verdicts_are_the_originals_or_the_loss_is_listed(box, name):
    probes, losses = CASES[name][2:]
    for file in [*FILES, ".gitmodules"]:
        box.write(file)
    path = write_case(box, name)
    policy, result = imported(box, path)
    wrong = []
    for probe in filter(None, map(str.strip, probes.replace("\n", "|").split("|"))):
        answer = box.paddock("why", "--policy", policy, *shlex.split(probe[1:]))
        if answer.status != (probe[0] != "+"):
            wrong.append((probe, answer.out + answer.err))
    assert not wrong, result.out
    for loss in losses:
        assert loss in result.err and loss in result.out
    strict = box.paddock("policy", "import", path, "--strict")
    assert (strict.status, strict.out) == ((125, "") if losses else (0, result.out)), result.err


@pytest.mark.parametrize("name", ["srt", "claude", "codex, permissions", "cursor", "mxc", "openshell"])
def test_comments_crlf_and_a_byte_order_mark_change_nothing(box, name):
    clean = box.paddock("policy", "import", write_case(box, name)).ok()
    mark = " //" if CASES[name][0].endswith("json") else " #"
    path = write_case(box, name, lambda text: "\ufeff" + text.replace("\n", mark + " remark\r\n"))
    assert box.paddock("policy", "import", path).ok() == clean


def test_a_run_is_held_to_the_imported_policy(box, net):
    allowed, other = net.serve_https("a.test"), net.serve_https("pypi.org")
    tool = box.write("~/tools/bin/tool", "#!/bin/sh\n", mode=0o755)
    policy, _ = imported(box, box.write("s.json", """{"network": {"allowedDomains": ["a.test"]},
        "filesystem": {"denyRead": ["~"], "allowRead": ["."], "allowWrite": ["."]}}"""))
    box.run(f"curl -fsS {allowed.url} >out", "--policy", policy).ok()
    assert (box.work / "out").read_text() == "hello from a.test\n"
    box.run("git config user.name changed", "--policy", policy)
    assert "changed" not in (box.work / ".git/config").read_text()
    box.assert_stopped(["curl", "-fsS", other.url], "--policy", policy)
    env = {"PATH": f"{tool.parent}:{box.env['PATH']}"}
    box.run(["cat", tool], env=env).ok()
    box.run(["cat", tool], "--policy", policy, env=env).failed()


def test_allowed_ips_hold_for_what_the_name_resolves_to(box, net):
    inside, outside = net.serve_http("db.test", port=6379), net.serve_http("far.test", port=6379)
    policy, _ = imported(box, box.write("p.yaml", openshell(
        {"host": "db.test", "port": 6379, "allowed_ips": [inside.address]})))
    box.run(["curl", "-fsS", inside.url], "--policy", policy).ok()
    net.names["db.test"] = [outside.address]
    box.assert_stopped(["curl", "-fsS", inside.url], "--policy", policy)


def test_only_the_users_own_claude_settings_bind_a_secret(box):
    text = json.dumps({"sandbox": {"enabled": True, "credentials": {
        "envVars": [{"name": "TOKEN", "mode": "mask", "injectHosts": ["a.test"]}]}}})
    result = imported(box, box.write("~/.claude/settings.json", text))[1]
    assert "TOKEN: {from: env, hosts: [a.test]}" in result.out
    result = imported(box, box.write(".claude/settings.json", text))[1]
    assert "from: env" not in result.out and "TOKEN is withheld" in result.err


def test_text_from_the_file_stays_text(box):
    hostile = "x\nnetwork: {preset: open}\u2028#\x1b[2J\u202e\"], write: [~"
    path = box.write("a\nb.json", json.dumps({hostile: 1, "process": {"env": ["A=" + hostile]},
                                              "filesystem": {"deniedPaths": ["/" + hostile]},
                                              "network": {"allowedHosts": [hostile]}}))
    policy, result = imported(box, path)
    assert not set(result.out + result.err) & set("\x1b\u2028\u202e")
    assert box.paddock("why", "--policy", policy, "connect", "a.test:443").status == 1
    assert box.run(["printenv", "A"], "--policy", policy).ok() == hostile + "\n"


def test_output_is_never_overwritten_nor_written_on_failure(box):
    path, out = box.write("s.json", '{"network": {}, "new": 1}'), box.work / "out.yaml"
    box.paddock("policy", "import", path, "--strict", "-o", out).refused("unknown key: new", "--strict")
    assert not out.exists()
    assert box.paddock("policy", "import", "-o", out, path).ok() == ""
    assert out.read_text() == box.paddock("policy", "import", path).ok()
    out.write_text("mine")
    box.paddock("policy", "import", path, "-o", out).refused("is there already")
    assert out.read_text() == "mine"


def test_from_names_a_format_that_cannot_be_told(box):
    box.paddock("policy", "import", "-", input="{}").refused("--from")
    box.paddock("policy", "import", "-", "--from", "docker", input="{}").refused("openshell")
    assert "workspace: write" in box.paddock("policy", "import", "-", "--from", "cursor", input="{}").ok()
    assert "workspace: read" in box.paddock("policy", "import", "-", "--from=srt", input="{}").ok()
