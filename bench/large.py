"""A repository of 100,000 files in 2,000 directories, and what it costs a live run."""

import json
import shutil
from pathlib import Path

from compare import Comparison, interleave
from startup import BWRAP_OPTIONS, TRUE
from testnet import Box

FILES_IN_EACH, DIRECTORIES_IN_EACH = 50, 40


def repository(box: Box, directories: int = 2000) -> Path:
    """Builds and commits it the first time that it is asked for, and returns its path."""
    root = Path(box.path(f"~/large-{directories}"))
    if root.exists():
        return root
    for number in range(directories):
        directory = root / f"package{number // DIRECTORIES_IN_EACH}" / f"module{number}"
        directory.mkdir(parents=True)
        for file in range(FILES_IN_EACH):
            (directory / f"file{file}.c").write_text(f"int value_{file};\n")
    box.native("git init -q && git add -A && git -c gc.auto=0 commit -qm 'Add sources'", cwd=root,
               timeout=300).ok()
    return root


def _timed(box: Box, cwd: Path, commands: dict[str, list[str]], rounds: int,
           *cold: Path) -> dict[str, list[float]]:
    timer = ["python3", "-B", Path(__file__).with_name("spawn.py"), str(rounds), *cold]
    return dict(json.loads(box.native(timer, cwd=cwd, input=json.dumps(commands), timeout=600).ok()))


def start_up(box: Box, root: Path, rounds: int, files: str, warm: float,
             cold: float) -> list[Comparison]:
    commands = {"bwrap": [str(shutil.which("bwrap")), *BWRAP_OPTIONS, *TRUE], "paddock": box.sandboxed(TRUE)}
    first = _timed(box, root, commands, rounds, box.state / "listings")
    later = _timed(box, root, commands, rounds)
    title = f"start-up in a repository of {files} files"
    return [Comparison(f"{title}, against bwrap", "ms", later["paddock"], later["bwrap"], at_most=warm),
            Comparison(f"{title}, the first time, against bwrap", "ms", first["paddock"], first["bwrap"],
                       at_most=cold)]


def work(box: Box, root: Path, title: str, command: str, rounds: int, at_most: float) -> Comparison:
    """Times the command from inside, in a run that has been going for a moment, as an agent's has."""
    script = ["bash", "-ec",
              f"sleep 0.2; start=$EPOCHREALTIME; {command} > /dev/null; echo $start $EPOCHREALTIME"]

    def milliseconds(argv: list[str]) -> float:
        start, end = map(float, box.native(argv, cwd=root, timeout=300).ok().split())
        return (end - start) * 1000

    times = interleave({"native": lambda: milliseconds(script),
                        "paddock": lambda: milliseconds(box.sandboxed(script))}, rounds)
    return Comparison(f"{title}, live, against native", "ms", times["paddock"], times["native"],
                      at_most=at_most)


def measure(box: Box, directories: int, rounds: int) -> list[Comparison]:
    root, files = repository(box, directories), f"{directories * FILES_IN_EACH:,}"
    build = "(cd package0/module0 && cc -O2 -c *.c && ar rc lib.a *.o && rm lib.a *.o)"
    return [*start_up(box, root, 4 * rounds, files, warm=4, cold=8),
            work(box, root, f"`git status` of {files} files", "git status", rounds, at_most=1.1),
            work(box, root, f"a C build of {FILES_IN_EACH} files there", build, rounds, at_most=1.05)]
