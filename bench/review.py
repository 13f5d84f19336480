"""What a review costs: start-up, a build, `git status`, and `paddock diff`."""

from functools import partial
from pathlib import Path

import large
from compare import Comparison, interleave
from startup import TRUE, against_bwrap, timed
from testnet import PADDOCK, Box

SOURCES, FUNCTIONS_IN_EACH, CHANGES = 20, 40, 10

# Prints the milliseconds that the last of `runs` runs of a command took, without the sandbox's start-up.
STOPWATCH = """
import subprocess, sys, time
for _ in range(int(sys.argv[1])):
    start = time.perf_counter()
    subprocess.run(sys.argv[2], shell=True, check=True, stdout=subprocess.DEVNULL)
print((time.perf_counter() - start) * 1000)
"""

# The user keeps their id, as in paddock, or git would find its whole index stale.
BARE_OVERLAY = """
layer=$(mktemp -d ~/overlay.XXXXXX) && mkdir $layer/upper $layer/work &&
exec unshare --user --map-current-user --keep-caps --mount python3 -c '
import ctypes, os, sys
here, options = os.getcwdb(), "userxattr,lowerdir=.,upperdir={0}/upper,workdir={0}/work".format(sys.argv[1])
assert ctypes.CDLL(None).mount(b"overlay", here, b"overlay", ctypes.c_long(0), options.encode()) == 0
os.chdir(here)
os.execvp(sys.argv[2], sys.argv[2:])' $layer "$@"
"""


def side_by_side(box: Box, commands: dict[str, list[str]], rounds: int, cwd: Path) -> dict[str, list[float]]:
    def sample(command: list[str]) -> float:
        return float(box.native(command, cwd=cwd, timeout=300).ok())

    return interleave({name: partial(sample, command) for name, command in commands.items()}, rounds)


def start_up(box: Box, root: Path, rounds: int) -> Comparison:
    times = against_bwrap(box, {"review": box.sandboxed(TRUE, "--review")}, rounds, root)
    return Comparison("start-up of a review in the large repository, against bwrap", "ms", times["review"],
                      times["bwrap"], at_most=4)


def build(box: Box, sources: int, rounds: int) -> Comparison:
    for source in range(sources):
        box.write(f"~/build/part{source}.c", "#include <stdio.h>\n" + "".join(
            f'void f{source}_{n}(int k) {{ while (k--) printf("%d", k * {n}); }}\n'
            for n in range(FUNCTIONS_IN_EACH)))
    script = "cc -O2 -fPIC -c *.c && cc -shared -o all.so *.o && rm *.o all.so"
    make = ["python3", "-c", STOPWATCH, "1", script]
    times = side_by_side(box, {"native": make, "review": box.sandboxed(make, "--review")}, rounds,
                         box.path("~/build"))
    return Comparison("a C build in a review, against native", "ms", times["review"], times["native"],
                      at_most=1.05)


def status(box: Box, root: Path, rounds: int) -> Comparison:
    command = ["python3", "-c", STOPWATCH, "2", "git status"]
    times = side_by_side(box, {"bare": ["sh", "-c", BARE_OVERLAY, "sh", *command],
                               "review": box.sandboxed(command, "--review")}, rounds, root)
    return Comparison("`git status` in a review, against bare overlayfs", "ms", times["review"],
                      times["bare"], at_most=1.1)


def diff(box: Box, root: Path, rounds: int) -> Comparison:
    edit = f"for n in $(seq {CHANGES}); do echo changed >> package0/module0/file$n.c; done"
    for name, where in (("small", large.repository(box, 1)), ("large", root)):
        box.run(edit, "--review", "--name", name, cwd=where).ok()
        assert box.paddock("diff", name).ok().count("+changed") == CHANGES
    times = timed(box, {name: ["/bin/sh", "-c", f"exec {PADDOCK} diff {name} > /dev/null"]
                        for name in ("small", "large")}, rounds, root)
    return Comparison(f"`diff` of {CHANGES} changes in the large repository, against one of 50 files", "ms",
                      times["large"], times["small"], at_most=1.5)


def measure(box: Box, quick: bool) -> list[Comparison]:
    root = large.repository(box, 4) if quick else large.repository(box)
    many, few = (2, 1) if quick else (50, 11)
    return [diff(box, root, many), start_up(box, root, many), build(box, 1 if quick else SOURCES, few),
            status(box, root, few)]
