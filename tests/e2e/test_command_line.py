"""The forms of the command line, and wrong ones."""

import re

import pytest

from testnet import Terminal


@pytest.mark.parametrize("prefix", [["run"], ["run", "--"], ["--"], ["--quiet", "--"], ["run", "--quiet"],
                                    ["run", "--network=none"], ["--network", "none", "--"]], ids=" ".join)
def test_what_follows_the_command_is_the_commands(box, prefix):
    assert box.paddock(*prefix, "printf", "%s,", "--read", "--help", "--").ok() == "--read,--help,--,"


def test_a_bare_word_must_be_a_subcommand_or_a_profile(box):
    box.paddock("echo", "ran").refused("echo", "paddock run")


@pytest.mark.parametrize("flags, mentioned", [
    (["--no-such-flag"], "--no-such-flag"),
    (["--network", "wide"], "locked"),
    (["--allow", ""], "--allow"),
    (["--allow", "example.com:70000"], "70000"),
    (["--allow", "exa mple.com"], "exa mple.com"),
    (["--publish", "0"], "--publish"),
    (["--host-port", "http"], "http"),
    (["--env", "=value"], "--env"),
    (["--read", ""], "--read"),
    (["--profile", "absent"], "absent"),
    (["--profile", "../policy"], "../policy"),
    (["--quiet=yes"], "--quiet"),
])
def test_a_wrong_flag(box, flags, mentioned):
    box.policy()
    box.run("echo ran", *flags).refused(mentioned)


@pytest.mark.parametrize("arguments", [["--quiet"], ["run", "--"], ["run", "--allow"], ["policy", "polish"],
                                       ["log", "--no-such-flag"], ["doctor", "extra"]], ids=" ".join)
def test_an_incomplete_or_unknown_command(box, arguments):
    box.paddock(*arguments).refused()


def test_help_describes_every_command_and_each_has_its_own(box):
    text = box.paddock("--help").ok()
    commands = re.findall(r"^  paddock (\w+).*\n      \w", text, re.MULTILINE)
    assert {"run", "doctor", "why", "policy", "log", "ps", "exec", "stop", "shim"} <= set(commands)
    for command in commands:
        usage, summary = box.paddock(command, "--help").ok().splitlines()[:2]
        assert usage.startswith(f"paddock {command}") and usage in text and summary in text
    assert "--allow" in box.paddock("help", "run").ok() and "--allow" not in box.paddock("help", "ps").ok()


def test_paddock_alone_is_brief_and_names_the_agents_that_are_here(box):
    env = {"PATH": box.home / "bin"}
    assert "No agent" in box.paddock(env=env).ok()
    for name in ("codex", "aider"):
        box.write(f"~/bin/{name}", "#!/bin/sh\n", mode=0o755)
    text = box.paddock(env=env).ok()
    assert "machine: aider, codex\n" in text and "paddock --help" in text and text.count("\n") < 15


def test_a_bare_run_opens_the_users_shell(box):
    result = box.paddock("run", input="echo $0 ${PADDOCK_RUN:+inside}", env={"SHELL": "/bin/bash"})
    assert (result.ok(), result.err) == ("/bin/bash inside\n", "")
    terminal = Terminal(box)
    terminal.enter("paddock run")
    terminal.expect("this shell is inside a sandbox")
    terminal.enter("echo is-${PADDOCK_RUN:+inside}")
    terminal.expect("is-inside")


def test_version(box):
    assert box.paddock("--version").ok().startswith("paddock ")
