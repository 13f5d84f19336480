"""How long a new guarded file stays in the host's sight, against the same move by a bare watcher."""

import ctypes
import os
import subprocess
import time
from pathlib import Path

from compare import Comparison
from testnet import Box, wait_until

IN_MOVED_FROM, IN_CREATE = 0x40, 0x100
LIBC = ctypes.CDLL(None, use_errno=True)

# The least that any watcher could do: wake up, and rename.
BARE_WATCHER = f"""
import ctypes, os, sys
libc = ctypes.CDLL(None)
events = libc.inotify_init()
libc.inotify_add_watch(events, b".", {IN_CREATE})
print("ready", flush=True)
while os.read(events, 4096):
    os.rename(".envrc", "../taken")
"""


def _milliseconds(directory: Path) -> float:
    """The sentry cannot tell who made a file, so we make it ourselves, and have both ends on one clock."""
    events = LIBC.inotify_init()
    try:
        LIBC.inotify_add_watch(events, bytes(directory), IN_MOVED_FROM)
        time.sleep(0.12)  # any faster, and the run would be stopped for persisting
        start = time.perf_counter()
        os.mknod(directory / ".envrc", 0o600)
        os.read(events, 4096)
        return (time.perf_counter() - start) * 1000
    finally:
        os.close(events)


def measure(box: Box, rounds: int) -> list[Comparison]:
    guarded, bare = (Path(box.write(f"~/windows/{name}/file")).parent for name in ("guarded", "bare"))
    run = box.start("echo ready; read line", cwd=guarded, stderr=subprocess.DEVNULL)
    watcher = box.start_native(["python3", "-c", BARE_WATCHER], cwd=bare)
    run.expect("ready")
    watcher.expect("ready")
    box.write(guarded / ".envrc")
    wait_until(lambda: not (guarded / ".envrc").exists(), "the sentry is watching")
    samples = [(_milliseconds(guarded), _milliseconds(bare)) for _ in range(rounds)]
    run.finish(b"\n")
    watcher.close()
    return [Comparison("a new guarded file in the host's sight, against a bare watcher", "ms",
                       [pair[0] for pair in samples], [pair[1] for pair in samples])]
