"""The forms of the command line, and wrong ones."""

import pytest


@pytest.mark.parametrize("prefix", [["--quiet"], ["run", "--"], ["--"], ["--quiet", "--"], ["run", "--quiet"],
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


@pytest.mark.parametrize("flags", [["--vm"], ["--gpu"]], ids=" ".join)
def test_a_flag_that_cannot_be_honoured_yet_is_not_ignored(box, flags):
    box.run("echo ran", *flags).refused("not supported yet")


@pytest.mark.parametrize("arguments", [["run"], ["run", "--"], ["run", "--allow"], ["policy", "polish"],
                                       ["log", "--no-such-flag"], ["doctor", "extra"]], ids=" ".join)
def test_an_incomplete_or_unknown_command(box, arguments):
    box.paddock(*arguments).refused()


def test_help_lists_the_commands(box):
    text = box.paddock("--help").ok()
    assert all(word in text for word in ("run", "doctor", "why", "policy", "log"))


def test_version(box):
    assert box.paddock("--version").ok().startswith("paddock ")
