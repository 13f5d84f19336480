"""The checkout that these tests came from, for the tests that build or run its tools."""

import shutil
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD_LIMIT = 300


def copy_checkout(target):
    def left_out(directory, names):
        at_top = Path(directory) == CHECKOUT
        return [name for name in names if at_top and (name == ".git" or name.startswith("build"))]

    return shutil.copytree(CHECKOUT, target, symlinks=True, ignore=left_out)
