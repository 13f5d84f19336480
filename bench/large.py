"""A repository of 100,000 files in 2,000 directories, and what it costs a live run."""

from pathlib import Path

import rivals
from compare import Comparison, interleave
from startup import TRUE, against_bwrap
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


def start_up(box: Box, directories: int, rounds: int, at_most: float,
             others: dict[str, list[str]]) -> list[Comparison]:
    root, ours = repository(box, directories), {"paddock": box.sandboxed(TRUE)}
    first = against_bwrap(box, ours, 1 + rounds // 4, root, box.state / "listings")
    later = against_bwrap(box, ours | others, rounds, root)
    title = f"start-up in a repository of {directories * FILES_IN_EACH:,} files, against bwrap"
    return [Comparison(title, "ms", later["paddock"], later["bwrap"], at_most=at_most),
            *rivals.comparisons("ms", later, "bwrap"),
            Comparison("the same for paddock, the first time", "ms", first["paddock"], first["bwrap"])]


def work(box: Box, root: Path, title: str, command: str, rounds: int, at_most: float,
         after: str = "") -> Comparison:
    """Times the command from inside, in a run that has been going for a moment, as an agent's has."""
    script = ["bash", "-ec",
              f"sleep 0.2; start=$EPOCHREALTIME; {command} > /dev/null; echo $start $EPOCHREALTIME; {after}"]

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
    return [*start_up(box, directories, 2 * rounds, 3, rivals.commands(box, TRUE)),
            work(box, root, f"`git status` of {files} files", "git status", rounds, at_most=1.08),
            work(box, root, f"a C build of {FILES_IN_EACH} files there", build, rounds, at_most=1.03)]
