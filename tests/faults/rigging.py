"""The Python side of tracer.c and rig.c."""

import collections
import contextlib
import functools
import mmap
import os
import re
import struct
import subprocess
from pathlib import Path

from testnet import layout

TOOLS = Path(os.environ.get("PADDOCK_FAULT_TOOLS", "/nonexistent"))
RIGGED = str(TOOLS / "paddock")
TRACE = layout.STATE / "trace"


@functools.cache
def call_names():
    macros = subprocess.run(["cc", "-E", "-dM", "-"], input="#include <sys/syscall.h>", text=True,
                            capture_output=True, check=True).stdout
    return {number: name for name, number in re.findall(r"#define __NR_(\w+) (\d+)", macros)}


class Call(collections.namedtuple("Call", "task program number turn subject")):
    @property
    def name(self):
        return call_names()[self.number]

    def __str__(self):
        return f"{self.program} {self.task}: {self.name} #{self.turn} {self.subject}"


def tracer(order="list", at=("-",) * 4):
    """The words that go before a command line."""
    return [TOOLS / "tracer", TRACE, order, at[0], at[2], at[3]]


def traced_calls():
    """What the last tracer listed, or the one call at which it struck."""
    return [Call(*line.split(" ", 4)) for line in TRACE.read_text(errors="replace").split("\n")[:-1]]


class Site(collections.namedtuple("Site", "key callers program")):
    def __str__(self):
        addresses = [hex(offset - 1) for offset in self.callers if offset]
        lines = subprocess.run(["addr2line", "-sfpe", TOOLS / self.program, *addresses], text=True,
                               capture_output=True).stdout.splitlines()
        return f"{self.program}: {' < '.join(lines)}"


class Rig(contextlib.ExitStack):
    """While it is open, every process of RIGGED obeys it."""

    _HEAD, _SITE, _SITES_MAX = struct.Struct("qQQQ"), struct.Struct("Q4I16s"), 1 << 16

    def __init__(self):
        super().__init__()
        path = layout.STATE / "rig"
        with path.open("w+b") as file:
            file.truncate(self._HEAD.size + self._SITES_MAX * self._SITE.size)
            self._orders = self.enter_context(mmap.mmap(file.fileno(), 0))
        self.callback(path.unlink)

    def order(self, clock_step=0, lists=False, doomed=0):
        self._HEAD.pack_into(self._orders, 0, clock_step, lists, doomed, 0)

    def has_struck(self):
        return self._HEAD.unpack_from(self._orders)[3] > 0

    def sites(self):
        rows = self._SITE.iter_unpack(self._orders[self._HEAD.size:])
        return [Site(key, callers, name.rstrip(b"\0").decode()) for key, *callers, name in rows if key]
