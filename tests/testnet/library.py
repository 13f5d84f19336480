"""Builds C programs against the libpaddock that is under test."""

import subprocess
from pathlib import Path

from testnet.layout import BIN, LIBRARY

INCLUDE = Path(__file__).resolve().parents[2] / "include"


def build_with_library(source, program):
    sanitized = b"__asan_init" in (BIN / LIBRARY).read_bytes()
    flags = ["-D_GNU_SOURCE", "-pthread", f"-I{INCLUDE}", *["-fsanitize=address,undefined"] * sanitized]
    subprocess.run(["cc", *flags, "-o", program, source, BIN / LIBRARY, f"-Wl,-rpath,{BIN}"], check=True)
    return program
