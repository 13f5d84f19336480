"""The mutants run outside CI. This keeps their table, and the threat model's list of tests, from rotting."""

import re

import pytest

from checkout import CHECKOUT
from mutants import names
from mutants.edits import never, returns
from mutants.table import MUTANTS


def test_every_edit_applies_and_every_test_exists():
    for mutant in MUTANTS:
        assert mutant.edits and list(map(names.find, mutant.tests)), mutant.name
        for edit in mutant.edits:
            source = (CHECKOUT / "src" / edit.file).read_text()
            assert edit.apply(source) != source
    assert len({mutant.name for mutant in MUTANTS}) == len(MUTANTS)


def test_every_promise_names_tests_that_exist():
    page = (CHECKOUT / "docs/threat-model.md").read_text()
    promises = [line for line in page.splitlines() if line.startswith("| ") and "| Tests |" not in line]
    assert promises
    for promise in promises:
        assert list(map(names.find, re.findall(r"`([\w/]+::[^`]+)`", promise))), promise


def test_what_has_moved_is_an_error():
    source = "static int f(void);\n\nstatic int f(void)\n{\n    return g(a < b) + g(a < b);\n}\n"
    assert "{ if (1) return 0;\n" in returns("x.c", "f", "0").apply(source)
    for edit in (returns("x.c", "g"), never("x.c", "a < b"), never("x.c", "a > b")):
        with pytest.raises(LookupError):
            edit.apply(source)
    with pytest.raises(LookupError):
        names.find("tools_mutants::what_has_moved")
