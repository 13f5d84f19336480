"""The closing line and the exit status of tools/test tell the truth."""

import pytest

from checkout import CHECKOUT


@pytest.mark.parametrize("runner, status, log, counts", [
    ("pytest", 0, "...\n3 passed, 1 skipped in 0.52s\n", (3, 0, 1)),
    ("pytest", 0, "=== \x1b[32m2 passed\x1b[0m, 9 deselected, 1 xfailed in 61.00s (0:01:01) ===", (2, 0, 1)),
    ("pytest", 1, "E  '7 passed in 1s'\n1 failed, 4 passed, 2 errors in 9.10s\n", (4, 3, 0)),
    ("pytest", 2, "4 passed in 1.00s\n", (4, 1, 0)),
    ("pytest", 5, "no tests ran in 0.01s\n", (0, 1, 0)),
    ("pytest", 0, "", (0, 1, 0)),
    ("tap", 0, "1..3\nok 1 - a\nok 2 - b\nnot ok 3 # SKIP c\n# ok - group\n", (2, 0, 1)),
    ("tap", 1, "1..2\nok 1 - a\nnot ok 2 - b\n", (1, 1, 0)),
    ("tap", 1, "1..2\nok 1 - a\n", (1, 1, 0)),
    ("tap", 0, "", (0, 1, 0)),
])
def test_results_are_counted(box, runner, status, log, counts):
    script = f'set -uo pipefail; . "$0"; tally_{runner} suite {status} log; tally_close'
    box.write("log", log)
    result = box.native(["bash", "-c", script, CHECKOUT / "tools/lib/tally.sh"])
    assert result.out.splitlines()[-1] == "%d passed, %d failed, %d skipped" % counts
    assert result.status == (1 if counts[1] else 0)


def test_an_unknown_suite_is_an_error(box):
    result = box.native([CHECKOUT / "tools/test", "lnit"])
    assert (result.status, result.out) == (125, "")
    assert "no suite called 'lnit'" in result.err
