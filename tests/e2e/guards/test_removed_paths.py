"""A guarded path that the user removes during a run is new from then on."""

import os
import signal

import pytest

from copying import Shell
from holding import held
from testnet import DECOY, wait_until


def after_removal(box, removal):
    """A run that has seen the user remove something."""
    shell = Shell(box)
    shell.ok("true")
    record = next(box.state.glob("unsettled/*"))
    size = record.stat().st_size
    box.native(removal).ok()
    wait_until(lambda: record.stat().st_size > size, "the removal is on record")
    # That was its first part. Until the supervisor has dealt with the rest, the workload may have to wait for
    # it, so it must not be stopped yet. It answers the second question only after a full turn of its loop.
    shell.ok("paddock why read README.md && paddock why read README.md")
    return shell


def test_whatever_the_command_puts_there_is_held(box):
    box.write(".mcp.json", "first\n")
    box.write(".envrc", f"export API_KEY=sk-{DECOY}-4f9a8b7c6d5e4f3a\n")  # masked as well
    box.write(".vscode/tasks.json", "first\n")
    box.write("locked/.nvimrc", "first\n")
    box.write(".exrc", "first\n")
    box.write("checks/pre-commit", "first\n")
    box.write("real", "first\n")
    box.link(".vimrc", "real")
    box.native("git config core.hooksPath checks; mkdir .idea; truncate -s 40M .idea/read-only").ok()
    shell = after_removal(box, "rm -r .mcp.json .envrc .vscode locked .exrc checks .vimrc .idea")

    os.kill(shell.process.pid, signal.SIGSTOP)
    shell.ok("mkdir .vscode .idea locked checks; echo first > .exrc; exec 5>> .exrc; ln -s README.md .vimrc")
    shell.ok("echo x | tee .mcp.json .envrc .idea/new checks/pre-commit locked/.nvimrc; chmod 0 locked")
    shell.ok("cd .vscode")
    os.kill(shell.process.pid, signal.SIGCONT)
    wait_until(lambda: not box.path(".mcp.json").exists(), "the sweep")
    shell.ok("echo x > tasks.json; echo x >&5")
    shell.finish()

    box.path("locked").chmod(0o700)
    planted = {".mcp.json", ".envrc", ".vscode/tasks.json", "locked/.nvimrc", ".exrc", "checks/pre-commit",
               ".vimrc", ".idea/new"}
    assert set(held(box)) == planted and not [name for name in planted if os.path.lexists(box.path(name))]


def test_also_after_a_kill(box):
    path = box.write(".envrc", "first\n")
    shell = after_removal(box, "rm .envrc")
    shell.ok("true")
    os.kill(shell.process.pid, signal.SIGSTOP)
    shell.ok("echo inside > .envrc")
    os.kill(shell.process.pid, signal.SIGKILL)
    shell.process.finish()
    box.paddock("diff").ok()
    assert not path.exists() and set(held(box)) == {".envrc"}


def test_what_was_there_may_come_back(box):
    box.native("mkdir .vscode; echo mine | tee .envrc .vscode/tasks.json; git add -A;"
               "git commit -qm Guarded").ok()
    shell = after_removal(box, "mv .vscode ~/aside; rm .envrc")
    shell.ok("true")
    box.native("mv ~/aside .vscode; echo mine > ~/whole; mv ~/whole .envrc").ok()
    shell.await_cover(".envrc")
    assert shell.finish().err == "" and held(box) == {}
    assert box.native("git status --porcelain").ok() == ""


def test_the_user_can_get_their_new_version_back_while_the_run_lives(box):
    path = box.write(".envrc", "first\n")
    shell = after_removal(box, "rm .envrc")
    path.write_text("second\n")
    wait_until(lambda: held(box), "the sweep")
    box.paddock("apply", "--guarded", "--", ".envrc").ok()
    shell.await_cover(".envrc")
    assert "If you made it: paddock apply --guarded" in shell.finish().err
    assert path.read_text() == "second\n"


@pytest.mark.parametrize("save", ["rm .envrc", "mv .envrc .envrc~"])
def test_an_editor_may_remove_a_file_and_write_it_anew(box, save):
    path = box.write(".envrc", "first\n")
    shell = Shell(box)
    shell.ok("true")
    os.kill(shell.process.pid, signal.SIGSTOP)  # or a busy machine would stretch the moment
    box.native(f"{save}; echo second > .envrc; rm -f .envrc~").ok()
    os.kill(shell.process.pid, signal.SIGCONT)
    shell.await_cover(".envrc")
    shell.finish()
    assert path.read_text() == "second\n" and held(box) == {}
