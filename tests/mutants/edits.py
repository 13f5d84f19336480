"""The ways to switch something off. An edit must fit in exactly one place, or it is an error."""

import re
from typing import NamedTuple


class Edit(NamedTuple):
    file: str  # beneath src/
    pattern: str
    template: str  # "{}" stands for what the pattern has matched

    def apply(self, source):
        changed, places = re.subn(self.pattern, lambda found: self.template.replace("{}", found[0]), source)
        if places != 1:
            raise LookupError(f"src/{self.file} has {places} matches, and not one, for {self.pattern}")
        return changed


def _however_wrapped(code):
    return r"\s+".join(map(re.escape, code.split()))


def returns(file, function, value=""):
    """The function returns at once."""
    return Edit(file, rf"(?m)^\w[\w *]*\b{function}\([^;{{]*\)\n{{", f"{{}} if (1) return {value};")


def never(file, condition):
    """The condition is false, and is not evaluated."""
    return Edit(file, _however_wrapped(condition), "(0 && ({}))")


def replaced(file, old, new):
    return Edit(file, _however_wrapped(old), new)
