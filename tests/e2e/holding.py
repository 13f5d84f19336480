"""Reads what runs have held."""

import os
from pathlib import Path


def held(box):
    """{path, relative to the workspace if it is in it: the held version}, for every run."""
    found = {}
    for about in box.state.glob("runs/*/held/*/about"):
        path = Path(os.fsdecode(about.read_bytes().split(b"\n", 3)[3]))
        name = path.relative_to(box.work) if path.is_relative_to(box.work) else path
        found[str(name)] = about.with_name("after")
    return found


def gone(path):
    """A shell command that waits until the sentry has taken a file, where no private copy hides that."""
    return f"while [ -e {path} -o -L {path} ]; do sleep 0.01; done"
