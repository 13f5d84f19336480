"""`paddock shim`: the sandbox as the default for a command."""

import pytest

AGENT = ('#!/bin/sh\necho "version 1 in ${PADDOCK_RUN:+a sandbox}:$*"\n'
         'if [ "$1" = again ]; then helper inner; fi\n')


@pytest.fixture
def shims(box):
    """The shims' directory, with one in it, first on PATH as paddock advises."""
    box.write("~/.local/bin/helper", AGENT, mode=0o755)
    box.env["PATH"] = f"{box.home}/.local/bin:{box.env['PATH']}"
    advice = box.paddock("shim", "install", "helper").ok()
    assert "NOT in a sandbox" in box.paddock("shim", "list").ok()
    [line] = [line for line in advice.splitlines() if "export PATH=" in line]
    box.env["PATH"] = box.native(f"{line}; printf %s $PATH").ok()
    return box.state / "bin"


def test_the_command_runs_in_one_sandbox_however_it_is_reached(box, shims):
    assert box.paddock("shim", "list").ok() == f"helper: in a sandbox, runs {box.home}/.local/bin/helper\n"
    assert box.native(["helper", "--help", "a b", "--"]).ok() == "version 1 in a sandbox:--help a b --\n"
    twice = "version 1 in a sandbox:again\nversion 1 in a sandbox:inner\n"
    assert box.native("helper again").ok() == box.run("helper again").ok() == twice
    assert box.native("helper again", env={"XDG_STATE_HOME": box.home / "elsewhere"}).ok() == twice
    assert box.run("helper again", env={"XDG_STATE_HOME": box.home / "elsewhere"}).ok() == twice

    box.write(box.config / "profiles/helper.yaml", "version: 1\nfiles: {workspace: read}\n")
    box.write("~/.local/bin/helper", "#!/bin/sh\ntouch file\n")
    assert "Read-only" in box.native("helper").failed()


def test_it_survives_an_update_and_says_when_the_agent_is_gone(box, shims):
    box.path("~/.local/bin/helper").unlink()
    result = box.native("helper")
    assert result.status == 127 and "paddock shim uninstall helper" in result.err
    box.link("~/.local/bin/helper", box.write("~/.local/share/helper/versions/2", AGENT.replace("n 1", "n 2"),
                                              mode=0o755))
    assert box.native("helper").ok() == "version 2 in a sandbox:\n"


def test_the_ways_round_it(box, shims):
    result = box.native("PADDOCK_SHIM=off helper again")
    assert result.ok() == "version 1 in :again\nversion 1 in :inner\n" and "no sandbox" in result.err
    box.paddock("shim", "uninstall", "helper").ok()
    assert box.native("helper").ok() == "version 1 in :\n" and box.paddock("shim", "list").ok() == ""
    box.paddock("shim", "uninstall", "helper").refused("no shim")


def test_nobody_overwrites_the_others_files(box, shims):
    assert "now runs in a sandbox" in box.paddock("shim", "install", "helper").ok()
    box.assert_stopped(f"echo mine > {shims}/helper", "--write", box.home)
    for verb in ("install", "uninstall"):
        box.paddock("shim", verb, "helper").refused("left alone")
    assert (shims / "helper").read_text() == "mine\n"


def test_wrong_names(box):
    for name in ("../sh", "paddock", "no-such-agent", "a b"):
        box.paddock("shim", "install", name).refused()
    box.paddock("shim", "install").refused("Usage")
    box.paddock("shim").refused("Usage")
