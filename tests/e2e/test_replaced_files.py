"""The user edits covered files while a run lasts. The kernel drops a cover when another file is renamed over
it, so paddock puts it back."""

import os
import signal

import pytest

from copying import Shell, changes, held
from testnet import DECOY, wait_until

EDITS = {
    "in place": lambda box, path, text: path.write_text(text),
    "by rename": lambda box, path, text: box.write("~/saved", text).rename(path),
}


@pytest.mark.parametrize("name", ["secret", "deep/er/secret"])
def test_a_hidden_file_that_an_editor_saves_is_hidden_again(box, name):
    path = box.write(name, "first\n")
    shell = Shell(box, "--hide", "secret")
    assert shell.ask(f"cat {name}")[1] != 0
    for text in ("second\n", "third\n"):
        EDITS["by rename"](box, path, text)
        wait_until(lambda: shell.ask(f"cat {name}")[1] != 0, f"{name} is covered again")
        assert box.native(["cat", name]).ok() == text


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("name, cover", [(".envrc", ".envrc"), (".vscode/deep/settings.json", ".vscode")])
def test_an_edit_shows_inside_and_is_guarded(box, name, cover, edit):
    path = box.write(name, "first\n")
    shell = Shell(box)
    shell.ok("true")
    for text in ("second\n", "third\n"):
        EDITS[edit](box, path, text)
        shell.await_cover(cover)
        shell.await_output(f"cat {name}", text)
    shell.ok(f"echo inside >> {name}")
    assert ("was replaced on the host" in shell.finish().err) == ((name, edit) == (".envrc", "by rename"))
    assert path.read_text() == "third\n"
    assert [(each["path"], each["host_changed"]) for each in changes(box)] == [(name, False)]


def test_files_that_come_and_go_in_a_guarded_directory(box):
    box.write(".claude/old/file")
    shell = Shell(box)
    shell.ok("true")
    box.native("rm -r .claude/old; mkdir .claude/new; echo text > .claude/new/file").ok()
    shell.await_output("grep -r '' .claude; ls .claude", ".claude/new/file:text\nnew\n")
    assert shell.finish().err == "" and held(box) == {}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_of_a_masked_file_shows_inside_masked(box, edit):
    path = box.write(".env", f"API_KEY=sk-{DECOY}-4f9a8b7c6d5e4f3a\nPORT=1\n")
    shell = Shell(box)
    first = shell.ok("grep API_KEY .env")
    EDITS[edit](box, path, path.read_text().replace("=1", "=2") + f"NEW_TOKEN=tk-{DECOY}-9a8b7c6d5e4f\n")
    shell.await_cover(".env")
    shell.await_output("grep PORT .env", "PORT=2\n")
    shown = shell.ok("cat .env")
    assert first in shown and "NEW_TOKEN" in shown and DECOY not in shown


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("name", [".envrc", ".env"])
def test_an_edit_on_both_sides_is_a_conflict(box, name, edit):
    text = f"API_KEY=sk-{DECOY}-4f9a8b7c6d5e4f3a\n" if name == ".env" else ""
    path = box.write(name, text)
    shell = Shell(box)
    shell.ok(f"echo INSIDE=1 >> {name}")
    EDITS[edit](box, path, text + "OUTSIDE=1\n")
    shell.await_cover(name)
    assert "INSIDE" in shell.ok(f"cat {name}")
    shell.finish()
    assert path.read_text() == text + "OUTSIDE=1\n" and changes(box)[0]["host_changed"]


@pytest.mark.parametrize("write", ["echo inside >> .envrc", "exec 5>> .envrc",
                                   "ln .envrc twin; echo inside >> twin; touch -d 2020-01-01 twin"],
                         ids=["closed", "kept open", "linked"])
def test_a_write_before_the_cover_is_back_is_held(box, write):
    path = box.write(".envrc", "first\n")
    shell = Shell(box)
    shell.ok("true")
    path.write_text("watched\n")
    shell.await_output("cat .envrc", "watched\n")

    os.kill(shell.process.pid, signal.SIGSTOP)  # holds the window open
    EDITS["by rename"](box, path, "outside\n")
    shell.ok(write)
    os.kill(shell.process.pid, signal.SIGCONT)
    shell.await_cover(".envrc")
    shell.ask("(echo inside >&5)")
    assert "If it was you" in shell.finish().err and path.read_text() == "watched\n"
    assert "+outside\n+inside\n" in box.paddock("diff").ok()


@pytest.mark.parametrize("name, write", [
    (".envrc", "echo inside >> .envrc; touch -d 2020-01-01 .envrc"),
    (".git/config", "printf '[core]\\npager = inside\\n' >> .git/config; touch -d 2020-01-01 .git/config"),
])
def test_a_write_that_cannot_be_told_from_the_users_is_named(box, name, write):
    box.write(".envrc", "first\n")
    shell = Shell(box)
    shell.ok("true")
    os.kill(shell.process.pid, signal.SIGSTOP)
    EDITS["by rename"](box, box.path(name), box.path(name).read_text())
    shell.ok(write)
    os.kill(shell.process.pid, signal.SIGCONT)
    shell.await_cover(name)
    said = shell.finish().err
    assert f"{box.path(name)}, which is guarded, was replaced" in said or name in held(box)


def test_the_users_ordinary_git_settings_raise_no_doubt(box):
    shell = Shell(box)
    shell.ok("true")
    box.native("git config branch.main.rebase true").ok()
    shell.await_cover(".git/config")
    assert shell.finish().err == ""
