"""The memory of a sandbox's own processes, while its command sleeps."""

import functools
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import rivals
from compare import Comparison, interleave
from startup import BWRAP_OPTIONS
from testnet import Box

IDLE = ["/bin/sh", "-c", "echo ready; exec cat"]
SETTLE_SECONDS = 0.5


def family(pid: int) -> Iterator[int]:
    yield pid
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in children.read_text().split():
            yield from family(int(child))


def name_of(pid: int) -> str:
    return Path(f"/proc/{pid}/comm").read_text().strip()


def total_mib(pids: list[int], field: str) -> float:
    return sum(int(re.findall(rf"^{field}:\s*(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)[0])
               for pid in pids) / 1024


def mib(box: Box, argv: list[str], field: str) -> float:
    process = box.start_native(argv)
    process.expect("ready")
    time.sleep(SETTLE_SECONDS)
    total = total_mib([pid for pid in family(process.pid) if name_of(pid) != "cat"], field)
    process.finish().ok()
    return total


def measure(box: Box, rounds: int) -> list[Comparison]:
    commands = {"bwrap": [str(shutil.which("bwrap")), *BWRAP_OPTIONS, *IDLE], "paddock": box.sandboxed(IDLE)}
    others = rivals.commands(box, IDLE)

    def sample(subjects: dict[str, list[str]], field: str) -> dict[str, list[float]]:
        return interleave({name: functools.partial(mib, box, argv, field) for name, argv in subjects.items()},
                          rounds)

    resident, shares = sample(commands | others, "Rss"), sample(commands, "Pss")
    return [Comparison("resident memory, idle, added up over the processes, against bwrap", "MiB",
                       resident["paddock"], resident["bwrap"], limit=12),
            *rivals.comparisons("MiB", resident, "bwrap"),
            Comparison("the same, with shared pages divided among their users", "MiB", shares["paddock"],
                       shares["bwrap"])]
