"""Reads what runs have held."""

import contextlib
import os
from pathlib import Path

from testnet import wait_until


def each_held(box):
    """(path, relative to the workspace if it is in it; the held version), for every run."""
    for about in box.state.glob("runs/*/held/*/about"):
        path = Path(os.fsdecode(about.read_bytes().split(b"\n", 3)[3]))
        name = path.relative_to(box.work) if path.is_relative_to(box.work) else path
        yield str(name), about.with_name("after")


def held(box):
    return dict(each_held(box))


def sentry_of(process):
    def find():
        for pid in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split():
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # other children come and go
                if Path(f"/proc/{pid}/comm").read_text() == "paddock-sentry\n":
                    return int(pid)
    return wait_until(find, "the sentry's child")


def gone(path):
    """A shell command that waits until the sentry has taken a file, where no private copy hides that."""
    return f"while [ -e {path} -o -L {path} ]; do sleep 0.01; done"
