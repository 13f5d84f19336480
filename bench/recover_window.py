"""How long a guarded file is uncovered after the host has replaced it."""

import time

from compare import Comparison, interleave
from testnet import Box

# For each line: waits for the file to hold that line and, if asked, to be a mount. Then prints the time.
WATCHER = """
import os, sys, time
needs_cover = sys.argv[1] == "covered"
def is_ready(line):
    try:
        with open(".envrc") as file:
            return file.read() == line and (not needs_cover or mount_of(file.fileno()) != here)
    except (PermissionError, FileNotFoundError):  # the cover was dropped during this very call
        return False
def mount_of(fd):
    with open(f"/proc/self/fdinfo/{fd}") as info:
        return next(row for row in info if row.startswith("mnt_id"))
here = mount_of(os.open(".", os.O_PATH))
for line in sys.stdin:
    print("waiting", flush=True)
    deadline = time.monotonic() + 30
    while not is_ready(line):
        assert time.monotonic() < deadline
    print(time.monotonic(), "done", flush=True)
"""


def measure(box: Box, rounds: int) -> list[Comparison]:
    """The baseline is how long a process with no sandbox takes to see the new file at all."""
    inside, outside = box.path("~/recover/inside"), box.path("~/recover/outside")
    for directory in (inside, outside):
        box.write(directory / ".envrc", "first\n")
    watchers = {inside: box.start(["python3", "-c", WATCHER, "covered"], cwd=inside),
                outside: box.start_native(["python3", "-c", WATCHER, "bare"], cwd=outside)}

    def sample(sandboxed: bool) -> float:
        directory = inside if sandboxed else outside
        watcher, line = watchers[directory], f"{time.monotonic()}\n"
        saved = box.write("~/recover/saved", line)
        watcher.send(line)
        watcher.expect("waiting\n")
        began = time.monotonic()
        saved.rename(directory / ".envrc")
        return (float(watcher.expect(" done\n")) - began) * 1000

    samples = interleave({"paddock": lambda: sample(True), "native": lambda: sample(False)}, rounds)
    for watcher in watchers.values():
        watcher.finish().ok()
    return [Comparison("a replaced guarded file is covered again, against seeing it natively", "ms",
                       samples["paddock"], samples["native"])]
