"""A further command in a long-lived sandbox, started from C through libpaddock, against bare bubblewrap."""

import shutil
from pathlib import Path

from compare import Comparison
from startup import BWRAP_OPTIONS, TRUE, fill_workspace
from testnet import Box
from testnet.library import build_with_library


def measure(box: Box, rounds: int) -> list[Comparison]:
    fill_workspace(box)
    timer = build_with_library(Path(__file__).with_name("further.c"), box.path("~/further"))
    baseline = [shutil.which("bwrap"), *BWRAP_OPTIONS, *TRUE]
    lines = box.native([timer, str(1 + rounds), *baseline], timeout=300).ok()
    further, bwrap = zip(*(map(float, line.split()) for line in lines.splitlines()[1:]))
    return [Comparison("a further command in a long-lived sandbox, from C, against bwrap", "ms", further,
                       bwrap, at_most=0.5)]
