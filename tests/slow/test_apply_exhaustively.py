"""tests/e2e/test_apply_journal.py with many seeds, and with a fault at every call that changes a file."""

import pytest

from applying import Interruptions, check_review, check_snapshot, other_mount
from testnet import PADDOCK


@pytest.mark.parametrize("seed", range(100, 160))
def test_random_changes_in_a_review(box, seed):
    check_review(box, seed)


@pytest.mark.parametrize("seed", range(200, 220))
def test_random_changes_after_a_snapshot(box, seed):
    check_snapshot(box, seed)


@pytest.mark.parametrize("fault", ["signal=KILL", "error=ENOSPC"])
@pytest.mark.parametrize("elsewhere", [False, True])
@pytest.mark.parametrize("verb", ["apply", "undo"])
def test_a_fault_at_each_step(box, verb, elsewhere, fault):
    faults = Interruptions(box, verb, other_mount(box) if elsewhere else box.home)
    said = [faults.check(point, fault) for point in faults.points()]
    assert len(said) > 50 and "finished an interrupted" in "".join(said)


def test_killed_at_each_step_of_bringing_commits(box):
    state = "git status -sb; git for-each-ref; git stash list; git fsck --no-dangling 2>&1"
    work = """set -e; git branch -qD old; git checkout -qb new; touch a; git add a; git commit -qm A
              git tag v1; echo x > a; git stash -q; touch b; git add b"""
    box.native("git branch old && git pack-refs --all").ok()
    before = box.native(state).ok()
    inside = box.run(f"({work}) >&2; {state}", "--review").ok()
    kills = 0
    for call in ("renameat", "renameat2", "symlinkat", "fsync"):
        for count in range(1, 200):
            cut = box.native(["strace", "-o", "/dev/null", "-e", f"inject={call}:signal=KILL:when={count}",
                              PADDOCK, "apply", "--yes"], env={"LSAN_OPTIONS": "detect_leaks=0"})
            box.paddock("apply", "--yes").ok()
            assert box.native(state).ok() == inside, (call, count)
            assert not list(box.work.glob(".git/**/*.lock")), (call, count)
            box.paddock("undo", "--yes").ok()
            assert box.native(state).ok() == before, (call, count)
            if cut.status == 0:
                break
            kills += 1
    assert kills > 20
