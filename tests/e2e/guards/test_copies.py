"""A guarded or masked path that exists is covered by a private copy, whose edits are held."""

import os
import signal
from pathlib import Path

import pytest

from copying import Shell, assert_held, held, patch
from running import execed, start_run
from testnet import DECOY, snapshot, wait_until

SECRET = f"sk-{DECOY}-4f9a8b7c6d5e4f3a2b1c"


@pytest.mark.parametrize("command", [
    "echo new >> .envrc", "sed -i s/old/new/ .envrc", "echo new > saved && mv saved .envrc",
    "mv .envrc .envrc~ && echo new > .envrc && rm .envrc~",
    "rm .envrc && install -m644 /dev/null .envrc",
    "rm .envrc", "mv .envrc elsewhere && grep -q old elsewhere", "chmod +x .envrc",
    "echo new > /tmp/saved && mv /tmp/saved .envrc",
])
def test_each_way_to_change_a_file(box, command):
    assert_held(box, command, box.write(".envrc", "# old\n"))


@pytest.mark.parametrize("command", [
    "rm -r .vscode && mkdir .vscode", "git mv .vscode/tasks.json tasks.json && grep -q old tasks.json",
    "git mv .vscode moved && grep -q old moved/tasks.json", "git mv -f README.md .vscode/tasks.json",
    "rm -r .vscode && mkdir new && echo new > new/tasks.json && mv -T new .vscode &&"
    "grep -q new .vscode/tasks.json",
])
def test_each_way_to_change_a_directory(box, command):
    path = box.write(".vscode/tasks.json", "old\n")
    box.native("git add -A && git commit -qm Tasks && cp -a . ~/pristine").ok()
    box.run(command).ok()
    assert path.read_text() == "old\n" and list(held(box)) == [".vscode/tasks.json"]
    box.native(command, cwd="~/pristine").ok()


def test_changes_are_held_file_by_file(box):
    for name in ("kept", "rewritten", "edited", "gone", "deep/gone"):
        box.write(f".claude/{name}", "old\n")
    before = snapshot(box.path(".claude"))
    result = box.run("cd .claude; echo old > rewritten; echo new > edited; rm -r gone deep;"
                     "mkdir -p a/b empty;"
                     "echo new > a/b/added; ln -s /etc link; mkfifo fifo; chmod 0 a/b/added a")
    result.ok()
    assert snapshot(box.path(".claude")) == before and "paddock diff" in result.err
    assert held(box) == {".claude/edited": "modified", ".claude/gone": "deleted",
                         ".claude/deep/gone": "deleted", ".claude/a/b/added": "added",
                         ".claude/link": "added"}


def test_an_identical_rewrite_is_no_change(box):
    box.write(".envrc", "same\n")
    result = box.run("cp .envrc saved && mv saved .envrc && rm .envrc && echo same > .envrc")
    assert (result.ok(), result.err, held(box)) == ("", "", {})


def test_a_run_sees_the_hosts_files_and_not_the_last_runs(box):
    hook = box.write(".git/hooks/pre-commit", "one\n")
    look = "cat .git/hooks/pre-commit; ls .git/hooks"
    for change in ("true", "true", "cd .git/hooks; touch -r pre-commit /tmp/then; echo bad > pre-commit;"
                   "touch -r /tmp/then pre-commit", "mkdir .git/hooks/empty"):
        box.run(change).ok()
        assert box.run(look).ok() == box.native(look).ok()
    then = hook.stat()
    hook.write_text("two\n")
    os.utime(hook, ns=(then.st_atime_ns, then.st_mtime_ns))
    box.native("rm .git/hooks/*.sample; touch .git/hooks/added").ok()
    assert box.run(look).ok() == "two\nadded\npre-commit\n"


def test_a_killed_run_loses_nothing_and_leaves_no_trace(box):
    box.write(".envrc", "old\n")
    box.write(".env", f"API_KEY={SECRET}\nPORT=1\n")
    before = snapshot(box.work)
    shell = Shell(box)
    shell.ok("echo new >> .envrc; echo new > .git/hooks/pre-push; echo DEBUG=1 >> .env")
    assert snapshot(box.work) == before
    os.kill(shell.process.pid, signal.SIGKILL)
    shell.process.finish()
    assert held(box) == {".envrc": "modified", ".git/hooks/pre-push": "added", ".env": "modified"}
    assert snapshot(box.work) == before


def test_what_is_hidden_or_masked_in_a_guarded_directory_is_not_copied(box):
    box.write(".devcontainer/keys/private", DECOY)
    box.write(".devcontainer/.env", f"API_KEY={SECRET}\n")
    box.write(".devcontainer/setup", "old\n")
    search = "grep -rs '' .devcontainer; echo new > .devcontainer/setup"
    assert DECOY in box.run("grep -r '' .devcontainer").ok()
    shown = box.run(search, "--hide", "private").ok()
    assert "API_KEY=" in shown and DECOY not in shown
    assert held(box) == {".devcontainer/setup": "modified"}
    assert box.native(["grep", "-rl", DECOY, box.path("~/.local/state/paddock")]).out == ""


def test_a_directory_too_large_to_copy_is_read_only(box):
    box.native("mkdir .idea && cd .idea && seq 1001 | xargs touch").ok()
    assert "read-only" in box.paddock("why", "write", ".idea/1").out
    box.assert_stopped("echo new > .idea/1")


def test_why_says_that_a_write_is_held(box):
    box.write(".envrc")
    box.write(".env", f"API_KEY={SECRET}\n")
    for name in (".envrc", ".env", ".git/config", ".git/hooks/new"):
        for result in (box.paddock("why", "write", name), box.run(["paddock", "why", "write", name])):
            assert result.status == 1 and "held for review" in result.out and "paddock apply" in result.out


def test_an_edit_of_a_masked_file_keeps_its_secrets_and_does_not_show_them(box):
    env = box.write(".env", f"# keys\nAPI_KEY='{SECRET}'\nPORT=1\n", mode=0o600)
    shown = box.run("sed -i s/PORT=1/PORT=2/ .env && echo DEBUG=1 >> .env && cat .env").ok()
    assert "PORT=2" in shown and DECOY not in shown and "PORT=1" in env.read_text()
    assert "+PORT=2" in patch(box) and DECOY not in patch(box)
    box.paddock("apply", "--yes", "--guarded").ok()
    assert env.read_text() == f"# keys\nAPI_KEY='{SECRET}'\nPORT=2\nDEBUG=1\n"
    assert env.stat().st_mode & 0o777 == 0o600


def test_a_secret_does_not_follow_its_placeholder_to_another_field(box):
    env = box.write(".env", f"API_KEY={SECRET}\n")
    result = box.run("sed -i s/API_KEY/GREETING/ .env")
    assert "changes or removes API_KEY" in result.err
    box.paddock("apply", "--yes", "--guarded").ok()
    assert env.read_text().startswith("GREETING=") and DECOY not in env.read_text()


def test_a_guarded_directory_that_appears_gets_a_copy(box):
    shell = Shell(box)
    shell.ok("mkdir .husky")
    shell.await_cover(".husky")
    assert shell.ok("echo text > .husky/pre-commit; cat .husky/pre-commit") == "text\n"
    assert not box.path(".husky/pre-commit").exists()
    shell.finish()
    assert not box.path(".husky").exists() and held(box) == {".husky/pre-commit": "added"}


def test_a_command_that_joins_the_run_shares_its_copies(box):
    path = box.write(".envrc", "old\n")
    run = start_run(box, command="echo up; read line; cat .envrc")
    box.native(execed("sed -i s/old/new/ .envrc && git config user.name Joined")).ok()
    assert run.finish(b"\n").ok().endswith("new\n")
    assert path.read_text() == "old\n" and held(box) == {".envrc": "modified"}
    assert box.native("git config user.name").ok() == "Joined\n"


def test_where_the_kernel_refuses_a_listener_the_guards_hold(box):
    path = box.write(".envrc", "old\n")
    box.native(["cc", "-o", box.home / "without", Path(__file__).parents[1] / "without.c"]).ok()
    command = box.sandboxed("! sed -i s/old/new/ .envrc && echo more >> .envrc")
    result = box.native([box.home / "without", "listener", *command])
    result.ok()
    assert "busy" in result.err and path.read_text() == "old\n" and held(box) == {".envrc": "modified"}


@pytest.mark.parametrize("killed", [False, True], ids=["ended", "killed"])
def test_an_edit_of_a_masked_file_in_a_review(box, killed):
    env = box.write(".env", f"API_KEY={SECRET}\nPORT=1\n")
    shell = Shell(box, "--review")
    assert DECOY not in shell.ok("sed -i s/PORT=1/PORT=2/ .env && cat .env")
    if killed:
        os.kill(shell.process.pid, signal.SIGKILL)
    shell.process.finish(b"")
    assert held(box) == {".env": "modified"} and DECOY not in patch(box) and "PORT=1" in env.read_text()
    box.paddock("apply", "--yes", "--guarded").ok()
    assert env.read_text() == f"API_KEY={SECRET}\nPORT=2\n"


def test_a_file_that_is_still_being_written_in_a_new_directory_is_held_whole(box):
    shell = Shell(box)
    shell.ok("true")
    os.kill(shell.process.pid, signal.SIGSTOP)
    shell.ok("mkdir .husky; exec 5> .husky/pre-commit; echo one >&5")
    os.kill(shell.process.pid, signal.SIGCONT)
    wait_until(lambda: not box.path(".husky/pre-commit").exists(), "the sweep")
    shell.ok("echo two >&5")
    shell.finish()
    assert "+one\n+two\n" in patch(box)
