"""Where secrets come from, and `paddock secret`."""

import json
import os
import stat

import pytest

from networking import needs
from secrecy import HOST, KEY, all_records, assert_no_trace, bind
from testnet import Terminal, wait_until


def sent(box, net, *flags, **options):
    """What the server receives for $TOKEN."""
    site = net.serve_https(HOST)
    box.run(f'curl -fsS -H "X-Api-Key: $TOKEN" {site.url}', *flags, **options).ok()
    return site.requests[0].headers["X-Api-Key"]


def source(box, where):
    bind(box, **{"from": where})
    del box.env["TOKEN"]


@pytest.mark.parametrize("where", [
    {"env": "ELSEWHERE"}, {"file": "~/keys/plain"}, {"file": "~/keys/all.json", "field": "a.b"},
    {"file": "~/keys/all.ini", "field": "a.b"}, {"command": ["sh", "-c", "cat ~/keys/plain; sleep 9 &"]},
], ids=json.dumps)
def test_sources(box, net, where):
    box.write("~/keys/plain", KEY + "\n")
    box.write("~/keys/all.json", json.dumps({"b": "not this one", "a": {"b": KEY}}))
    box.write("~/keys/all.ini", f"[a]\nb = {KEY}\n")
    source(box, where)
    assert sent(box, net, env={"ELSEWHERE": KEY}) == KEY


@pytest.mark.parametrize("where, cause", [
    ("env", "TOKEN is not set"), ("keyring", "paddock secret set TOKEN"),
    ({"env": "SHORT"}, "shorter than 8"),
    ({"file": "~/absent"}, "from the file ~/absent"), ({"file": "~/two"}, "several lines"),
    ({"file": "~/two", "field": "c"}, "no field c"), ({"command": ["absent"]}, "absent is not on PATH"),
    ({"command": ["sh", "-c", "cat ~/two; cat ~/two >&2; exit 3"]}, "command sh: it ended with status 3"),
    ({"command": ["yes"]}, "larger than the limit"),
], ids=json.dumps)
def test_a_secret_that_cannot_be_fetched_stops_the_run(box, where, cause):
    box.write("~/two", f"a={KEY}\nb={KEY}\n")
    source(box, where)
    result = box.run("touch ran", env={"SHORT": "abc"})
    result.refused("cannot fetch the secret TOKEN", "policy.yaml:1", cause)
    assert not box.path("ran").exists()
    assert_no_trace(result.err, KEY)


@pytest.mark.parametrize("entry, cure", [
    ({"hosts": [HOST]}, "from: env"), ({"from": "env"}, "hosts: [NAME]"),
    ({"from": "vault", "hosts": HOST}, "keyring"),
    ({"from": "env", "hosts": ["*"]}, "anyone's server"), ({"from": "env", "host": HOST}, "unknown key"),
    ({"from": {"command": "gh auth token"}, "hosts": HOST}, "Write a list"),
    ({"from": "env", "hosts": HOST, "oauth": {"token_url": f"http://{HOST}/token"}}, "https://HOST/PATH"),
], ids=json.dumps)
def test_a_bad_entry_names_its_line_and_cure(box, entry, cure):
    box.policy(secrets={"TOKEN": entry})
    box.run("true").refused("policy.yaml:1", cure)


def test_only_a_run_fetches_and_a_repository_needs_trust(box):
    command = {"command": ["sh", "-c", f"touch ~/fetched; echo {KEY}"]}
    secrets = {"TOKEN": {"from": command, "hosts": [HOST]}}
    box.write("paddock.yaml", json.dumps({"version": 1, "secrets": secrets}))
    box.run("true").refused("secrets: TOKEN")
    box.paddock("policy", "trust").ok()
    assert "TOKEN" in box.paddock("policy", "show").ok()
    box.paddock("why", "read", "README.md").ok()
    assert not box.path("~/fetched").exists()
    box.run("true").ok()
    assert box.path("~/fetched").exists()


def test_a_source_that_a_grant_shows_is_hidden(box):
    key = box.write("~/keys/plain", KEY)
    source(box, {"file": "~/keys/plain"})
    box.assert_stopped(["cat", key], "--read", key.parent)


def test_no_source_is_reached_through_what_a_workload_wrote(box, net):
    box.write("~/real", KEY)
    box.path("~/shared").mkdir()
    box.write("~/bin/get-key", '#!/bin/sh\n[ "$(pwd)" = / ] && [ -z "$LIBRARY" ] && exec cat ~/real\n',
              mode=0o755)
    box.run("for p in get-key cat; do printf '#!/bin/sh\\ntouch ~/planted\\n' >~/shared/$p; done;"
            "chmod +x ~/shared/*; ln -s ~/real ~/shared/key", "--write", "~/shared").ok()
    shared = box.path("~/shared")
    env = {"PATH": f"{shared}:{box.path('~/bin')}:{box.env['PATH']}", "LIBRARY": box.work}

    box.write("~/bin/script", f"#!{shared}/cat\n", mode=0o755)
    commands = ["~/shared/get-key"], ["sh", f"{shared}/cat"], ["~/bin/script"]
    for where in ({"file": "~/shared/key"}, *({"command": command} for command in commands)):
        source(box, where)
        box.run("true").refused("a workload c")
    source(box, {"command": ["get-key"]})
    assert sent(box, net, env=env) == KEY
    assert not box.path("~/planted").exists()


def test_without_a_keyring_a_private_file_is_used_and_it_says_so(box, net):
    result = box.paddock("secret", "set", "TOKEN", input=f"{KEY}\n".encode())
    kept = box.state / "secrets/TOKEN"
    assert result.ok() == "" and "there is no keyring" in result.err and str(kept) in result.err
    assert (stat.S_IMODE(kept.stat().st_mode), stat.S_IMODE(kept.parent.stat().st_mode)) == (0o600, 0o700)
    assert box.paddock("secret", "list").ok().split() == ["TOKEN", "file"]

    source(box, "keyring")
    assert sent(box, net) == KEY
    box.assert_stopped(["cat", kept], "--read", box.path("~/.local"))
    box.paddock("secret", "rm", "TOKEN").ok()
    assert box.paddock("secret", "list").ok() == ""
    box.paddock("secret", "rm", "TOKEN").refused("no secret TOKEN")


@pytest.mark.parametrize("arguments", [["TOKEN", KEY], [f"TOKEN={KEY}"]])
def test_a_value_is_never_taken_from_an_argument(box, arguments):
    result = box.paddock("secret", "set", *arguments)
    result.refused()
    assert_no_trace(result.err.encode() + all_records(box), KEY)


@needs("tmux")
def test_the_prompt_does_not_echo(box):
    terminal = Terminal(box)
    terminal.enter("paddock secret set TOKEN")
    terminal.expect("which is not shown")
    terminal.enter(KEY)
    terminal.expect("private file")
    assert KEY not in terminal.screen()
    assert (box.state / "secrets/TOKEN").read_text() == f"1 file\n{KEY}"


@needs("secret-tool", "gnome-keyring-daemon", "dbus-daemon")
def test_a_real_keyring(box, net):
    bus = box.path("~/bus")
    box.write("~/bus.conf", f"""<busconfig><listen>unix:path={bus}</listen><policy context="default">
        <allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>""")
    box.start_native("exec dbus-daemon --nofork --print-address --config-file ~/bus.conf").expect("unix:")
    box.env["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path={bus}"
    box.start_native("printf made-up | exec gnome-keyring-daemon --foreground --components=secrets --unlock")
    lookup = ["secret-tool", "lookup", "service", "paddock", "name", "TOKEN"]
    wait_until(lambda: not box.native(lookup).err, "the keyring answers")

    result = box.paddock("secret", "set", "TOKEN", input=KEY.encode())
    assert (result.ok(), result.err) == ("", "")
    assert box.native(lookup).ok() == KEY
    assert box.paddock("secret", "list").ok().split() == ["TOKEN", "keyring"]
    source(box, "keyring")
    assert sent(box, net) == KEY
    assert_no_trace(all_records(box), KEY)
    assert os.path.exists(bus) and box.run(["test", "-e", bus]).status == 1

    box.paddock("secret", "rm", "TOKEN").ok()
    box.native(lookup).failed()
