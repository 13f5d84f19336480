"""The folders of src/ include only what docs/architecture.md lets them. The linker misses a header alone."""

import re

from checkout import CHECKOUT


def permitted():
    """Maps each folder to those that it may use: the ones that its row names, or else the rows above."""
    layout = (CHECKOUT / "docs/architecture.md").read_text().split("\n## Layout\n")[1].split("\n## ")[0]
    may_use = {}
    for folders, holds in re.findall(r"(?m)^\| (`.*?`) \| (.*)", layout):
        only = re.search(r"It (?:uses|links) only (.*)", holds)
        others = set(re.findall(r"`(\w+)`", only[1]) if only else may_use)
        may_use.update({folder: others | {folder} for folder in re.findall(r"`(\w+)`", folders)})
    return may_use


def test_a_folder_includes_only_those_beneath_it():
    may_use, src = permitted(), CHECKOUT / "src"
    assert set(may_use) == {path.name for path in src.iterdir() if path.is_dir()}
    assert may_use["gateway"] == {"base", "proto", "policy", "gateway"}
    assert [f"{path.relative_to(src)} includes from {used}" for path in src.rglob("*.[ch]")
            for used in re.findall(r'(?m)^#include "([^/"]+)/', path.read_text())
            if used not in may_use[path.relative_to(src).parts[0]]] == []
