"""A repository of 100,000 files in 2,000 directories, and what it costs a live run."""

from pathlib import Path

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
