"""Random changes arrive as they were made, and an apply that is cut short loses nothing.

tests/slow has the same with many seeds, and with a fault at every system call."""

import pytest

from applying import Interruptions, check_review, check_snapshot, kill_apply, other_mount, pending, tree


@pytest.mark.parametrize("seed", [1, 2])
def test_random_changes_in_a_review(box, seed):
    check_review(box, seed)


def test_random_changes_after_a_snapshot(box):
    check_snapshot(box, 3)


@pytest.mark.parametrize("verb, elsewhere", [("apply", False), ("apply", True), ("undo", False)])
def test_killed_it_is_finished_or_rolled_back(box, verb, elsewhere):
    faults = Interruptions(box, verb, other_mount(box) if elsewhere else box.home)
    assert "rolled back an interrupted" in faults.check(("syncfs", 1), "signal=KILL")
    assert f"finished an interrupted {verb}" in faults.check(("renameat2", 4), "signal=KILL")
    assert f"finished an interrupted {verb}" in faults.check(("renameat2", 7), "error=ENOSPC")


def test_out_of_disk_nothing_changes(box):
    work = other_mount(box) / "work"
    box.write(work / "a", "old")
    box.run("echo new > a; head -c 3M /dev/urandom > big", "--review", cwd=work).ok()
    ballast = box.write(work.parent / "ballast", bytes(2 << 20))
    original = tree(work)

    result = box.paddock("apply", "--yes", cwd=work)
    assert result.status == 125 and "No space left" in result.err and "rolled back" in result.err
    assert tree(work) == original
    ballast.unlink()
    box.paddock("apply", "--yes", cwd=work).ok()
    assert sorted(path.name for path in work.iterdir()) == ["a", "big"]


def test_a_command_for_another_run_finishes_it(box):
    box.run("echo 1 > a; echo 2 > b", "--review", "--name", "first").ok()
    box.run("echo 3 > c", "--review").ok()
    kill_apply(box, 2, "first")
    assert (box.work / "a").exists() and not (box.work / "b").exists()
    assert "finished an interrupted apply" in box.paddock("apply", "--yes").err
    assert (box.work / "b").read_text() == "2\n" and pending(box, "first") == {}


def test_an_unfinished_journal_is_neither_freed_nor_resumed(box):
    box.run("echo 1 > a; echo 2 > b", "--review").ok()
    kill_apply(box, 2)
    box.paddock("gc", "--older-than", "0", "--unapplied").ok()
    box.run("true", "--continue").refused("unfinished")
    assert "finished" in box.paddock("apply", "--yes").err
    assert "Freed 1 run" in box.paddock("gc", "--older-than", "0").ok()
