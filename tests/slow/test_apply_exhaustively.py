"""tests/e2e/test_apply_journal.py with many seeds, and with a fault at every call that changes a file."""

import pytest

from applying import Interruptions, check_review, check_snapshot, other_mount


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
