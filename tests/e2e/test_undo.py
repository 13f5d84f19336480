"""paddock undo, and --snapshot."""

import shutil

import pytest

from applying import commit, pending, tree
from testnet import PADDOCK


def kept_in(box, result):
    return box.path(result.err.split("is kept in ")[1].strip())


def test_applies_are_taken_back_one_at_a_time(box):
    box.run("echo 1 | tee a b c", "--review").ok()
    box.paddock("apply", "--", "a").ok()
    box.paddock("apply", "--yes").ok()
    box.paddock("undo").refused("--yes")
    box.paddock("undo", "--", "c").ok()
    assert set(pending(box)) == {"c"}
    assert "remove   b" in box.paddock("undo", "--yes").ok()
    assert set(pending(box)) == {"b", "c"}
    box.paddock("undo", "--yes").ok()
    box.paddock("undo", "--yes").refused("nothing to undo")
    assert list(map(str, tree(box.work))) == ["README.md"]


def test_later_edits_are_kept_and_can_be_brought_back(box):
    box.run("echo run > README.md; mkdir d; echo run > d/a", "--review").ok()
    box.paddock("apply", "--yes").ok()
    box.native("echo mine | tee README.md d/mine").ok()
    result = box.paddock("undo", "--yes")
    assert "README.md  (changed since" in result.ok()
    assert (box.work / "README.md").read_text() == "# project\n" and (box.work / "d/mine").exists()
    assert (kept_in(box, result) / "README.md").read_text() == "mine\n"

    box.paddock("discard", "--yes").ok()
    assert "Kept run" in box.paddock("gc", "--older-than", "0").ok()
    box.paddock("undo", "--redo", "--yes").ok()
    assert (box.work / "README.md").read_text() == "mine\n" and (box.work / "d/a").exists()


def test_a_snapshot_survives_the_removal_of_everything(box):
    commit(box, **{".gitignore": "build/\n", "src/a": "a\n"})
    box.native("mkdir build; echo 1 | tee build/ignored untracked; ln -s src/a link").ok()
    original = tree(box.work, git=True)
    box.run("rm -rf ./* .git .gitignore; echo junk > junk; mkdir -m 0 locked", "--snapshot").ok()
    assert box.native("git log").status != 0
    assert pending(box).items() >= {"src/a": "deleted", "junk": "added"}.items()

    result = box.paddock("undo", "--yes")
    assert "restore  src/" in result.ok()
    assert tree(box.work, git=True) == original
    assert (kept_in(box, result) / "junk").exists()
    assert "as it was" in box.paddock("undo", "--yes").err


def test_undo_from_a_directory_that_is_gone(box):
    commit(box, **{"src/deep/a": "a\n"})
    original = tree(box.work, git=True)
    box.run("true", "--snapshot").ok()
    box.native(["sh", "-c", 'rm -rf "$1" && "$2" undo --yes', "sh", str(box.work), PADDOCK],
               cwd="src/deep").ok()
    assert tree(box.work, git=True) == original


def test_snapshots_share_with_each_other_and_never_with_the_tree(box):
    box.native("mkdir x y; echo 1 > x/f; echo 2 > y/f; touch -r x/f y/f").ok()
    box.run("mv x z; mv y x; mv z y", "--snapshot").ok()
    box.run("echo changed | tee x/f README.md", "--snapshot").ok()
    first, second = box.state.glob("runs/*/snapshot/0/README.md")
    assert first.samefile(second) and first.read_text() == "# project\n"
    box.paddock("undo", "--yes").ok()
    assert (box.work / "x/f").read_text() == "2\n" and not (box.work / "README.md").samefile(first)


def test_without_its_snapshot_a_run_does_not_start(box):
    box.write("/".join(["d"] * 300) + "/f")
    box.run("touch ran", "--snapshot").refused("cannot take the snapshot", "too deeply")
    assert not (box.work / "ran").exists() and not list(box.state.glob("runs/*/snapshot"))
    shutil.rmtree(box.work / "d")
    box.run("touch ran", "--snapshot").ok()


def test_an_older_snapshot_is_not_taken_for_the_latest_run(box):
    box.run("touch a", "--snapshot", "--name", "older").ok()
    box.run("touch b").ok()
    box.paddock("undo", "--yes").refused("took no snapshot")
    box.paddock("undo", "older", "--", "a").ok()
    assert not (box.work / "a").exists() and (box.work / "b").exists()
    box.paddock("undo", "--yes").refused("took no snapshot")
    box.paddock("undo", "--redo", "--yes").ok()
    box.paddock("undo", "--", "b").refused("took no snapshot")
    assert (box.work / "a").exists() and (box.work / "b").exists()


@pytest.mark.parametrize("discarded", [False, True])
def test_discarded_changes_are_not_said_to_be_waiting(box, discarded):
    box.run("touch a b", "--review").ok()
    box.paddock("apply", "--", "a").ok()
    if discarded:
        box.paddock("discard", "--yes").ok()
    assert ("waiting again" in box.paddock("undo", "--yes").err) != discarded
    assert not (box.work / "a").exists()
