"""What a test can see from outside a sandbox: files and processes."""

import contextlib
import os
from pathlib import Path


def snapshot(*directories, leave_out=()):
    """Maps every path below the directories to its mode and its content or link target."""
    found = {}
    for directory in directories:
        for path in Path(directory).iterdir():
            if path in leave_out:
                continue
            content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
            found[path] = (path.lstat().st_mode, content)
            if path.is_dir() and not path.is_symlink():
                found.update(snapshot(path, leave_out=leave_out))
    return found


def process_states(text):
    """The state letter (R, S, T...) of each live process whose command line contains `text`."""
    states = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if text.encode() in (process / "cmdline").read_bytes().replace(b"\0", b" "):
                states.append((process / "stat").read_text().rpartition(")")[2].split()[0])
    return states


def supervisors():
    """The live processes of paddock itself, by name, as a forked one keeps its parent's command line."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            name, _, rest = (process / "stat").read_text().partition("(")[2].rpartition(") ")
            if name in ("paddock", "paddock-sentry") and not rest.startswith("Z"):
                found.append(int(process.name))
    return found
