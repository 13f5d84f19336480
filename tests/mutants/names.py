"""The short names by which the table and the threat model cite tests.

    hide::hide_beats_a_grant        tests/e2e/test_hide.py, test_hide_beats_a_grant; [ID] picks a parameter
    guards/copies::NAME             in a folder of tests/e2e, or else of tests
    unit/decide::metadata           tests/unit/test_decide.c, the row or function of that name
"""

import re
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).resolve().parents[2]


class Cited(NamedTuple):
    file: Path  # relative to the checkout
    name: str  # as its runner prints it

    @property
    def is_unit(self):
        return self.file.suffix == ".c"

    def __str__(self):
        return f"{self.file}::{self.name}"


def find(short):
    place, name = short.split("::", 1)
    folder, _, stem = place.rpartition("/")
    bare = re.escape(name.partition("[")[0])
    for file, full, definition in (
        (Path("tests/e2e", folder, f"test_{stem}.py"), f"test_{name}", rf"\ndef test_{bare}\("),
        (Path("tests", folder, f"test_{stem}.py"), f"test_{name}", rf"\ndef test_{bare}\("),
        (Path("tests", folder, f"test_{stem}.c"), name, rf'{{ "{bare}",|cmocka_unit_test\({bare}\)'),
    ):
        if (CHECKOUT / file).exists() and re.search(definition, (CHECKOUT / file).read_text()):
            return Cited(file, full)
    raise LookupError(f"there is no test {short}")
