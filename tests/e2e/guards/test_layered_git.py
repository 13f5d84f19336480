"""In a review and in a clone git works, leaves no trace on the host, and reaches no other repository."""

import os
import signal

import pytest

from testnet import DECOY, snapshot

pytestmark = pytest.mark.parametrize("mode", ["review", "clone"])

WORK = """set -e
    echo a > a; git add -A; git commit -qm a
    git checkout -qb side HEAD~; echo b > b; git add b; git commit -qm b; git rebase -q -
    echo c >> b; git stash -q; git gc -q; git stash pop -q
    git worktree add -q /tmp/added; git -C /tmp/added commit -q --allow-empty -m added
    git init -q nested; git -C nested commit -q --allow-empty -m nested
    git fsck --no-dangling; git log --format=%s -2
"""

STARTS = {
    "top": ("true", "."),
    "subdirectory": ("mkdir sub && touch sub/x && git add -A && git commit -qm sub", "sub"),
    "linked worktree": ("git worktree add -q ../linked", "~/linked"),
    "submodule": ("git clone -q . ~/lib && git -c protocol.file.allow=always submodule add -q ~/lib lib",
                  "lib"),
}


def outside_paddock(box):
    return snapshot(box.home, leave_out=[box.home / ".local"])


@pytest.mark.parametrize("start", STARTS)
def test_git_works(box, mode, start):
    prepare, cwd = STARTS[start]
    box.native(prepare).ok()
    before = outside_paddock(box)
    assert box.run(WORK, "--workspace", mode, cwd=cwd).ok() == "b\na\n"
    assert outside_paddock(box) == before


def test_no_trace_during_a_run_or_after_it_is_killed(box, mode):
    before = outside_paddock(box)
    run = box.start("rm -rf .git README.md; echo x > .envrc; echo ready; read x", "--workspace", mode)
    run.expect("ready")
    assert outside_paddock(box) == before
    os.kill(run.pid, signal.SIGKILL)
    run.finish()
    assert outside_paddock(box) == before
    assert box.native("git add -A && git status --short").ok() == ""
    assert box.run("ls -A", "--continue").ok() == ".envrc\n"


def test_a_pointer_to_another_repository_grants_nothing(box, mode):
    box.native("git init -q && git add -A && git commit -qm private", cwd="~/other-project").ok()
    box.write("~/trap/.git", f"gitdir: {box.home}/other-project/.git\n")
    assert DECOY in box.native("git show HEAD:notes.txt", cwd="~/trap").ok()
    result = box.run("git show HEAD:notes.txt || ls ~/other-project/.git", "--workspace", mode, cwd="~/trap")
    assert result.status != 0 and result.out == ""


def test_a_link_to_a_sibling_is_neither_read_nor_touched(box, mode):
    box.link("theirs", "../other-project")
    box.native("git add -A && git commit -qm link").ok()
    before = snapshot(box.home / "other-project")
    plant = ("! cat theirs/notes.txt && rm theirs && mkdir theirs && echo x > theirs/notes.txt && "
             "ln -s ~/other-project ours && for d in objects/pack refs/tags logs; do "
             "rm -rf .git/$d; ln -s ~/other-project .git/$d; done")
    for ending in (["apply", "--yes"], ["discard", "--yes"], ["gc"]):
        box.run(plant, "--workspace", mode).ok()
        assert DECOY not in box.paddock("diff").ok()
        assert DECOY not in box.paddock(*ending).out
        assert snapshot(box.home / "other-project") == before
        box.native("rm -rf theirs ours && git checkout -q .").ok()
