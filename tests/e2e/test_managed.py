"""The managed policy: a ceiling that nothing of the user's can raise. Each control is the same without it."""

import json
import os
import socket

import jsonschema
import pytest

import oauth_provider
import testnet
from managing import FILE, manager
from schemas import EVERY_KEY
from testnet import DECOY, PRIVATE_ADDRESS


@pytest.fixture
def manage(box):
    return manager(box)


def curl(url, *more):
    return ["curl", "-sSf", *more, url]


def assert_explained(result, line, path=FILE):
    """A denial names the line, and offers nothing that would be refused."""
    text = result.out + result.err
    assert f"{path}:{line}" in text and "managed" in text, text
    assert "to allow" not in text and "paddock allow" not in text, text


def test_no_layer_reaches_a_host_beyond_the_ceiling(box, net, manage):
    inside, beyond = net.serve_https("inside.example"), net.serve_https("beyond.example")
    wide = "version: 1\nnetwork: {preset: open, allow: ['*.example', beyond.example]}\n"
    for path in ("/etc/paddock/policy.yaml", box.config / "policy.yaml", box.config / "profiles/p.yaml",
                 "paddock.yaml", "~/named.yaml"):
        box.write(path, wide)
    box.paddock("policy", "trust").ok()
    flags = ("--profile", "p", "--policy", box.path("~/named.yaml"), "--allow", "*")
    with manage("network:\n  allow: [inside.example]"):
        box.run(curl(inside.url), *flags).ok()
        denied = box.run(curl(beyond.url), *flags)
        denied.failed()
        assert_explained(denied, 3)
        assert "overrules this entry of network.allow" in denied.err
        assert "managed" in box.log("--denied")[0]["rule"]
        assert_explained(box.paddock("why", "connect", "beyond.example:443"), 3)
        assert_explained(box.run("paddock why connect beyond.example:443"), 3)
        box.run("true", "--allow", "beyond.example").refused("beyond.example", f"{FILE}:3")
        shown = box.paddock("policy", "show").ok()
        assert f"managed: {FILE}:3" in shown and "beyond.example" not in shown.split("overrules")[0]
    assert not beyond.connections and "beyond.example" not in [name for name, _ in net.queries]
    box.run(curl(beyond.url), *flags).ok()


def test_it_grants_nothing(box, net, manage):
    site = net.serve_https("inside.example")
    with manage("network: {allow: [inside.example]}\nfiles: {read: [~/other-project]}"):
        assert "--allow inside.example" in box.run(curl(site.url)).failed()
        box.assert_stopped("cat ~/other-project/notes.txt")


def test_what_the_user_may_allow_is_still_offered(box, manage):
    with manage("network: {preset: locked}"):
        told = box.run("paddock why connect a.example:443").out
        assert "--allow a.example" in told and "administrator" not in told


def test_requests_and_private_addresses_are_capped(box, net, manage):
    site = net.serve_https("inside.example")
    net.host("db.example", PRIVATE_ADDRESS)
    private = net.serve_http("db.example")
    box.policy(network={"allow": ["inside.example", {"host": "db.example", "private": True}]})
    with manage("network:\n  allow: [{host: inside.example, requests: GET /**}, db.example]"):
        box.run(curl(site.url), "--network", "locked").ok()
        assert_explained(box.run(curl(site.url, "-d", "x")), 3)
        assert_explained(box.paddock("why", "request", "POST", site.url), 3)
        assert_explained(box.run(curl(private.url)), 3)
    assert [r.method for r in site.requests] == ["GET"] and not private.connections
    box.run(curl(site.url, "-d", "x")).ok()
    box.run(curl(private.url)).ok()


def test_a_name_for_the_loopback_is_no_way_round_the_host_ports(box, net, manage):
    net.host("alias.example", "127.0.0.1")
    listed, other = (net.serve_http("alias.example", port=port) for port in (5432, 6379))
    entry = "{host: 'alias.example:%d', private: true}"
    box.write(box.config / "policy.yaml", f"version: 1\nnetwork: {{allow: [{entry % 5432}, {entry % 6379}]}}")
    with manage("network:\n  host_ports: [5432]"):
        box.run(curl(listed.url)).ok()
        assert_explained(box.run(curl(other.url)), 3)
    assert not other.connections
    with manage(f"network:\n  allow: [{entry % 6379}]"):
        box.run(curl(other.url)).ok()
        with manage("network:\n  host_ports: []", "/etc/paddock/managed.d/ports.yaml") as further:
            assert_explained(box.run(curl(other.url)), 3, further)


def test_a_registry_from_the_users_settings_is_capped(box, net, manage):
    registry = net.serve_https("registry.example")
    box.env["npm_config_registry"] = registry.url
    with manage("network: {preset: balanced, allow: []}"):
        assert_explained(box.run(curl(registry.url)), 2)
        box.paddock("why", "request", "GET", "https://github.com/a/b").ok()
    box.run(curl(registry.url)).ok()


def test_live_changes_and_exec_stay_beneath_it(box, net, manage):
    inside, beyond = net.serve_https("inside.example"), net.serve_https("beyond.example")
    with manage("network:\n  allow: [inside.example]\n  publish: []\n  deny: [bad.example]"):
        run = box.start("echo up; read line")
        run.expect("up")
        box.paddock("allow", "beyond.example").refused(f"{FILE}:3")
        box.paddock("allow", "--host-port", "5432").refused(f"{FILE}:3")
        box.paddock("allow", "--publish", "3000").refused(f"{FILE}:4")
        box.paddock("allow", "*.example").ok()
        box.paddock("exec", "--", *curl(inside.url)).ok()
        box.paddock("exec", "--", *curl(beyond.url)).failed()
        run.finish("\n").ok()
    run = box.start("echo up; read line")
    run.expect("up")
    box.paddock("allow", "*.example").ok()
    box.paddock("exec", "--", *curl(beyond.url)).ok()
    run.finish("\n").ok()


def test_the_user_is_not_asked_about_what_it_denies(box, manage):
    box.policy(network={"unlisted": "ask"})
    question = ("why", "connect", "beyond.example:443")
    with manage("network: {allow: [inside.example]}"):
        assert box.paddock(*question).out.startswith("denied")
        assert box.paddock("why", "connect", "inside.example:443").out.startswith("would be asked")
    with manage("network: {unlisted: deny}"):
        assert box.paddock(*question).out.startswith("denied")
    assert box.paddock(*question).out.startswith("would be asked")


def test_a_forced_deny_comes_before_the_users_own(box, manage):
    box.policy(network={"preset": "open", "deny": ["bad.example"]})
    with manage("network:\n  deny: [bad.example, {host: api.example, requests: DELETE /**}]"):
        assert_explained(box.paddock("why", "connect", "bad.example:443"), 3)
        assert_explained(box.paddock("why", "request", "DELETE", "https://api.example/x"), 3)
        unlisted = box.paddock("why", "--network=locked", "request", "DELETE", "https://api.example/x")
        assert_explained(unlisted, 3)
    box.paddock("why", "request", "DELETE", "https://api.example/x").ok()


@pytest.mark.parametrize("ceiling, flags", [
    ("network: {preset: locked}", ["--network", "open"]),
    ("network: {preset: balanced}", ["--allow", "*"]),
    ("network: {preset: none}", ["--allow", "a.example"]),
    ("network: {allow: [a.example]}", ["--host-port", "5432"]),
    ("network: {publish: [3001]}", ["--publish", "3000"]),
    ("files: {workspace: review}", ["--workspace", "write"]),
    ("files: {workspace: review}", ["--workspace", "none", "--write", "."]),
    ("files: {workspace: clone}", ["--workspace", "read"]),
    ("files: {read: [~/notes]}", ["--read", "~/other-project"]),
    ("files: {read: [~/other-project]}", ["--write", "~/other-project"]),
    ("files: {reveal: []}", ["--reveal", "README.md"]),
    ("env: {pass: [MY_*]}", ["--env", "TOKEN"]),
    ("env: {pass: [MY_*]}", ["--env", "TOKEN=copied"]),
    ("env: {set: {CI: '1'}}", ["--env", "CI=0"]),
    ("devices: {gpu: false}", ["--gpu"]),
    ("vm: {enabled: false}", ["--vm"]),
    ("git: {push_default_branch: false}", ["--push-default-branch"]),
])
def test_a_flag_that_asks_for_more_is_refused(box, manage, ceiling, flags):
    with manage(ceiling):
        box.run("true", *flags).refused(f"{FILE}:2", "administrator")
    box.paddock("policy", "show", *flags).ok()


def test_what_is_forced_wins_over_every_file(box, manage):
    box.policy(vm={"enabled": False}, limits={"time": "unlimited"}, log={"syslog": False},
               desktop={"x11": True, "clipboard": "read"}, network={"proxy": "none"},
               ssh={"keys": ["~/.ssh/id.pub"], "hosts": ["git@a.example"], "sign_commits": True})
    with manage("vm: {enabled: true}\nlimits: {time: 1h}\nlog: {syslog: true}\nssh: {keys: []}\n"
                "desktop: {x11: false, clipboard: none}\nnetwork: {proxy: 'http://proxy.example:3128'}"):
        shown = box.paddock("policy", "show").ok()
    lines = [" ".join(line.split()) for line in shown.splitlines() if not line.startswith("#")]
    for value, line in (("enabled: true", 2), ("time: 1h", 3), ("syslog: true", 4),
                        ("sign_commits: false", 5), ("x11: false", 6), ("clipboard: none", 6)):
        assert f"{value} # managed: {FILE}:{line}" in lines
    assert any("proxy.example" in line for line in lines) and not any("a.example" in line for line in lines)


def test_forced_review_and_log_export(box, manage):
    box.policy(files={"workspace": "write", "write": ["."]}, log={"syslog": False})
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as syslog:
        syslog.bind(os.fspath(box.claim("/dev/log")))
        os.chmod("/dev/log", 0o666)
        syslog.setblocking(False)
        with manage("files: {workspace: review}\nlog: {syslog: true}"):
            box.run("echo x > made; curl -s http://a.example; true").ok()
        assert not box.path("made").exists() and "made" in box.paddock("diff").ok()
        assert b"paddock[" in syslog.recv(65536)
    box.run("echo x > made").ok()
    assert box.path("made").exists()


def test_a_forced_hide_cannot_be_undone(box, manage):
    box.write("key.pem", DECOY)
    box.policy(files={"hide": ["!key.pem", "!~/other-project"], "reveal": ["key.pem"]})
    elsewhere = {"HOME": box.write("~/elsewhere/file").parent}
    notes = ["cat", box.path("~/other-project/notes.txt")]
    with manage("files:\n  hide: ['*.pem', ~/other-project]"):
        box.run("cat key.pem", "--read", "key.pem").failed()
        box.run(notes, "--read", notes[1], env=elsewhere).failed()
        assert_explained(box.paddock("why", "read", "key.pem"), 3)
    box.run("cat key.pem").ok()
    box.run(notes, "--read", notes[1], env=elsewhere).ok()


@pytest.mark.parametrize("through", ["~/kept", "~/linked"])
@pytest.mark.parametrize("section, key", [("files", "read"), ("files", "mask"), ("agent", "show"),
                                          ("agent", "settings"), ("agent", "instructions")])
def test_no_way_of_showing_a_file_passes_a_forced_hide(box, manage, section, key, through):
    box.write("~/kept/file.json", '{"word": "kept-text"}')
    box.link("~/linked", "kept")
    box.policy(**{section: {key: [f"{through}/file.json"]}})
    look = f"cat {through}/file.json /.paddock/masked.*; true"
    with manage("files:\n  hide: [~/kept]"):
        assert "kept-text" not in box.run(look).ok()
    assert "kept-text" in box.run(look).ok()


def test_a_mask_on_a_link_does_not_show_a_granted_file_that_it_hides(box, manage):
    box.write("~/kept/file.json", '{"word": "kept-text"}')
    box.link("~/linked", "kept")
    box.policy(files={"read": ["~/kept"], "mask": ["~/linked/file.json"], "hide": ["!~/kept/file.json"]})
    look = "cat ~/linked/file.json ~/kept/file.json /.paddock/masked.*; true"
    with manage("files:\n  hide: [~/kept/*]"):
        assert "kept-text" not in box.run(look).ok()
    with manage("files:\n  hide: [~/kept/*, '!~/kept/file.json']"):
        assert "kept-text" in box.run(look).ok()


def test_a_mask_does_not_follow_a_link_that_is_hidden(box, manage):
    box.link("~/kept/file.json", box.write("~/dotfiles/file.json", '{"word": "kept-text"}'))
    box.policy(files={"mask": ["~/kept/file.json"]})
    with manage("files: {hide: [~/kept]}"):
        box.run("cat ~/kept/file.json").failed()
    box.run("cat ~/kept/file.json").ok()


def test_a_login_that_it_hides_is_not_shown(box, net, manage):
    oauth_provider.set_up(box, net)
    with manage(f"files: {{hide: ['{oauth_provider.FILE}']}}"):
        box.run(f"cat {oauth_provider.FILE}").refused("the login", f"{FILE}:2")
    assert "dark" in box.run(f"cat {oauth_provider.FILE}").ok()


def test_a_forced_hide_keeps_out_what_git_and_npm_would_be_given(box, net, manage):
    registry = net.serve_https("npm.corp.example")
    box.write("~/.npmrc", f"registry={registry.url}\n//npm.corp.example/:_authToken=npm_{'a1B2' * 9}\n")
    box.write("~/kept/notes", "kept-text\n")
    box.write("~/.gitconfig", "[core]\nexcludesFile = ~/kept/notes\n")
    look = "cat ~/.npmrc /.paddock/gitignore; true"
    with manage("files: {hide: [~/.npmrc, ~/kept]}"):
        assert not any(word in box.run(look).ok() for word in ("_authToken", "kept-text"))
    assert all(word in box.run(look).ok() for word in ("_authToken", "kept-text"))


@pytest.mark.parametrize("policy, look", [
    ({"files": {"mask": [{"file": ".env", "format": "netrc"}]}}, "cat .env"),
    ({"agent": {"instructions": ["~/notes.md", "~/project/.env"]}}, "cat ~/notes.md")])
@pytest.mark.parametrize("real", [".env", "dev.conf"])
def test_another_format_is_no_way_to_reveal_a_file(box, manage, policy, look, real):
    box.write(real, "DB_PASSWORD='two hunter2 words'\n")
    if real != ".env":
        box.link(".env", real)
    box.policy(**policy)
    with manage("files: {reveal: []}"):
        assert "hunter2" not in box.run(look).out
    assert ("hunter2" in box.run(look).out) == (real == ".env")  # a link in the workspace is never trusted


def test_a_secret_does_not_displace_a_forced_variable(box, manage):
    box.env["TOKEN"] = "value-0123456789"
    box.policy(secrets={"TOKEN": {"from": "env", "hosts": ["a.example"], "variable": "NO_SCRIPTS"}})
    with manage("env: {set: {NO_SCRIPTS: 'true'}}"):
        box.run("true").refused("NO_SCRIPTS", f"{FILE}:2")
    box.run("true").ok()


def test_an_engine_is_no_way_to_be_root_in_the_guest(box, manage):
    box.policy(vm={"enabled": True, "docker": True})
    with manage("vm: {root: false}"):
        assert f"docker: false # managed: {FILE}:2" in " ".join(box.paddock("policy", "show").ok().split())
    with manage("vm: {root: false, docker: true}"):
        assert "docker: false" not in box.paddock("policy", "show").ok()


def test_no_hint_suggests_what_it_would_refuse(box, manage):
    box.link(".venv/bin/python", box.write("~/pythons/3/bin/python3", mode=0o755))
    with manage("files: {read: []}"):
        told = box.run("true").err
        assert f"{FILE}:2" in told and "--read" not in told
    with manage("log: {syslog: true}"):
        told = box.run("true")
        told.refused("syslog")
        assert " off" not in told.err


def test_no_way_of_showing_a_file_passes_the_read_ceiling(box, manage):
    for name in ("granted", "linked", "on-path", "shown", "settings", "instructions", "masked"):
        box.write(f"~/{name}/file.json", f'{{"word": "{name}-text"}}')
    box.write("~/notes/file.json", '{"word": "notes-text"}')
    box.link("~/tools", "linked")
    box.policy(files={"read": ["~/notes", "~/granted", "~/tools"], "mask": ["~/masked/file.json"]},
               agent={"show": ["~/shown"], "settings": ["~/settings/file.json"],
                      "instructions": ["~/instructions/file.json"]})
    box.env["PATH"] += f":{box.home}/on-path"

    def seen():
        return set(box.run("cat ~/*/file.json | grep -o '[a-z-]*-text'").ok().split())

    with manage("files:\n  read: [~/notes, ~/tools]"):
        assert seen() == {"notes-text"}
        assert_explained(box.paddock("why", "read", box.path("~/granted/file.json")), 3)
        assert_explained(box.run("paddock why write /srv/x"), 3)
        box.run([box.write("~/on-path/tool", "#!/bin/sh\n", mode=0o755)]).refused("tool", f"{FILE}:3")
    assert len(seen()) == 8


def test_workspaces_and_sockets(box, manage):
    with socket.socket(socket.AF_UNIX) as service:
        service.bind(os.fspath(box.claim("~/service")))
        box.policy(files={"sockets": ["~/service"]})
        with manage("files: {workspaces: [~/project], sockets: []}"):
            box.run("test -S ~/service").failed()
            box.run("true", cwd="~/other-project").refused("as a workspace", f"{FILE}:2")
        box.run("test -S ~/service", cwd="~/other-project").ok()


def test_a_variable_cannot_pass_a_socket_off_as_the_desktops(box, manage):
    with socket.socket(socket.AF_UNIX) as service:
        service.bind(os.fspath(box.claim("~/service")))
        box.env["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path={box.home}/service"
        box.policy(desktop={"bus": True})
        with manage("files: {sockets: []}"):
            box.run("test -S ~/service").failed()
        box.run("test -S ~/service").ok()


def test_variables(box, manage):
    box.policy(env={"pass": ["*"], "set": {"COPY": "x", "CI": "0"}})
    show = "echo $MY_NAME,$TOKEN,$COPY,$CI"
    box.env.update(MY_NAME="me", TOKEN="t")
    with manage("env: {pass: [MY_*, CI], set: {CI: '1'}}"):
        assert box.run(show).ok() == "me,,,1\n"
    assert box.run(show).ok() == "me,t,x,0\n"


def test_forced_rules_and_their_checks(box, net, manage):
    site = net.serve_https("inside.example")
    box.policy(network={"allow": ["inside.example"]}, checks={"tests": ["true"]})
    script = f"paddock check tests; curl -sSf {site.url}"
    rule = "rules: [{name: tested, match: {host: inside.example}, only_after: {check: tests, within: 1h}}]"
    with manage(f"{rule}\nchecks: {{tests: [test, -e, good]}}"):
        assert "tested" in box.run(script).failed()
        box.write("good")
        box.run(script).ok()
        box.paddock("rules", "reset").refused(f"{FILE}:2")
    with manage(rule):
        box.run("true").refused(f"{FILE}:2", "tests")


def test_an_mcp_servers_sandbox_is_beneath_it(box, manage):
    reply = 'read line; cat ~/other-project/notes.txt >&2'
    box.policy(mcp={"notes": {"command": ["sh", "-c", reply], "files": {"read": ["~/other-project"]}}})
    with manage("files: {read: []}"):
        assert "No such file" in box.paddock("mcp", "notes").err
    assert DECOY in box.paddock("mcp", "notes").err


def test_learning(box, net, manage):
    site = net.serve_https("beyond.example")
    for ceiling in ("learn: {permissive: false}", "network: {preset: balanced}", "files: {read: []}"):
        with manage(ceiling):
            box.paddock("learn", "--permissive", "--", "true").refused("--permissive", f"{FILE}:2")
    with manage("network: {allow: [inside.example]}"):
        learned = box.paddock("learn", "--permissive", "--", *curl(site.url)).out
        assert not site.connections
        assert all(line.lstrip().startswith("#") for line in learned.splitlines() if "beyond" in line)
    assert "beyond.example" in box.paddock("learn", "--permissive", "--", *curl(site.url)).ok()


def test_pages_in_the_browser(box, manage):
    box.write("~/bin/browser", f"#!/bin/sh\ntouch {box.home}/opened\n", mode=0o755)
    box.env["BROWSER"] = box.home / "bin/browser"
    box.policy(desktop={"open": ["https://login.example/"]})
    with manage("desktop: {open: []}"):
        assert_explained(box.run("xdg-open https://login.example/"), 2)
    with manage("network: {deny: [login.example]}"):
        assert_explained(box.run("xdg-open https://login.example/"), 2)
    box.run("xdg-open https://login.example/").ok()


def test_a_further_file_only_takes_away(box, manage):
    more = "/etc/paddock/managed.d/10-more.yaml"
    box.policy(network={"preset": "open"})
    box.write("/etc/paddock/managed.d/10-more.yaml.dpkg-old", "broken")
    with manage("network: {allow: [a.example, b.example]}\nlog: {syslog: false}"):
        with manage("network: {allow: [b.example, c.example]}", more):
            assert_explained(box.paddock("why", "connect", "a.example:443"), 2, more)
            box.paddock("why", "connect", "b.example:443").ok()
            assert_explained(box.paddock("why", "connect", "c.example:443"), 2)
        with manage("log: {syslog: true}", more):
            box.run("true").refused(f"{more}:2", f"{FILE}:3")
        with manage("", "/etc/paddock/managed.d/20-net.conf"):
            box.run("true").refused("20-net.conf would be ignored")


@pytest.mark.parametrize("text, line, words", [
    ("network:\n  alow: []", 3, 'Did you mean "allow"'),
    ("network: [", 3, ""),
    ("learn:\n  permissive: no", 3, "true or false"),
    ("learn:\n  permisive: false", 3, "permissive"),
    ("secrets: {}", 2, "cannot be managed"),
    ("extends: [other.yaml]", 2, "managed.d"),
    ("files:\n  write: [build]", 3, "would move with the workspace"),
    ("network:\n  allow: [{host: a.example, ask: true}]", 3, "neither asks"),
])
def test_a_broken_one_stops_every_run(box, manage, text, line, words):
    with manage(text) as path:
        box.run("touch ran").refused("nothing runs", f"{FILE}:{line}", words)
        box.paddock("mcp", "--", "touch", "ran").refused(f"{FILE}:{line}")
        draft = box.write("draft.yaml", path.read_text())
    box.paddock("policy", "check", "--managed", draft).refused(f"draft.yaml:{line}", words)
    assert not box.path("ran").exists()


def test_only_root_may_be_able_to_change_it(box, manage):
    with manage("network: {preset: locked}") as path:
        for place in (path, path.parent):
            mode = place.stat().st_mode
            for wider in (0o020, 0o002):
                place.chmod(mode | wider)
                box.run("true").refused(f"{place} is writable by others")
            place.chmod(mode)
            os.chown(place, testnet.UID, 0)
            box.run("true").refused(f"{place} is not owned by root")
            os.chown(place, 0, 0)
        path.chmod(0o600)
        box.run("true").refused(FILE, "Permission denied")
        path.chmod(0o644)
        box.run("true").ok()

        for target, words in (("/etc/nowhere", "No such file"), (box.write("~/mine.yaml"), "not owned")):
            path.unlink()
            path.symlink_to(target)
            os.lchown(path, 0, 0)
            box.run("true").refused(words)


def test_the_users_own_file_is_no_managed_policy(box):
    box.write(FILE, "version: 1\n")
    box.run("true").refused("is not owned by root")


def test_doctor_works_beneath_it(box, manage):
    def verdicts():
        checks = json.loads(box.paddock("doctor", "--json").out)["checks"]
        return {check["name"]: check["ok"] for check in checks}

    free = verdicts()
    with manage("network: {allow: []}\nfiles: {read: [~/notes]}"):
        assert verdicts() == {**free, "managed": True}
    with manage("files: {workspace: review}"):
        assert verdicts().items() <= {**free, "managed": True}.items()
    with manage("files: {workspaces: [~/project]}"):
        assert "nothing was tried" in box.paddock("doctor").ok()
    with manage("broken: true"):
        assert verdicts() == {"managed": False}


def test_a_workspaces_file_can_be_checked_inside(box, manage):
    box.write("paddock.yaml", "version: 1\n")
    with manage("network: {preset: locked}"):
        assert "paddock.yaml: valid" in box.run("paddock policy check").ok()
        assert f"{FILE}: valid" in box.paddock("policy", "check").ok()


def test_the_schema_has_the_keys_that_the_loader_takes(box):
    schema = json.loads(box.paddock("policy", "schema", "--managed").ok())
    jsonschema.Draft7Validator.check_schema(schema)
    check = jsonschema.Draft7Validator(schema)
    own = {"files": {"workspaces": ["~/src"]}, "learn": {"permissive": False}, "shim": {"bypass": False}}
    for section, keys in [*EVERY_KEY.items(), *own.items()]:
        by_key = isinstance(keys, dict) and section not in ("secrets", "checks", "mcp")
        for part in [{key: value} for key, value in keys.items()] if by_key else [keys]:
            policy = {"version": 1, "checks": EVERY_KEY["checks"], section: part}
            loader = box.paddock("policy", "check", "--managed", box.write("~/m.yaml", json.dumps(policy)))
            if not any(words in loader.err for words in ("would move", "neither asks")):
                assert check.is_valid(policy) == (loader.status == 0), (policy, loader.err)


def test_shims_for_every_user(box, manage):
    box.write("~/bin/helper", '#!/bin/sh\necho "in ${PADDOCK_RUN:+a sandbox}"\n', mode=0o755)
    box.paddock("shim", "install", "--system", "helper").refused("only root")
    box.claim("/etc/paddock")
    with testnet.Box(root=True) as root:
        advice = root.native("umask 077; paddock shim install --system helper").ok()
        [line] = [line for line in advice.splitlines() if "export PATH=" in line]
        box.env["PATH"] = box.native(f"PATH=~/bin:$PATH; {line}; printf %s $PATH").ok()
        assert box.native("helper").ok() == box.run("helper").ok() == "in a sandbox\n"
        assert "helper (for every user): in a sandbox" in box.paddock("shim", "list").ok()
        with manage("shim: {bypass: false}"):
            box.native("PADDOCK_SHIM=off helper").refused(f"{FILE}:2")
        assert box.native("PADDOCK_SHIM=off helper").ok() == "in \n"

        root.paddock("shim", "uninstall", "--system", "helper").ok()
        assert box.native("helper").ok() == "in \n"
        root.native("cp /opt/paddock/bin/paddock ~ && chmod o+w ~/paddock").ok()
        root.native("~/paddock shim install --system helper").refused("every user would run")
