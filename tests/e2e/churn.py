"""A workload: `churn.py SEED COUNT` does that many random things to the current directory.

What it does depends only on the seed and the tree, so it does the same in a review as on the host."""

import os
import random
import shutil
import stat
import sys

NAMES = [b"a", b"b", b"c", b"dir", b"with space", b"-dash", b"new\nline", b"\xff\xfe", "é\u202e".encode(),
         b"*?[", b".wh.a", b"0", b"0.old", b"x" * 200]
ACTIONS = ["create"] * 5 + ["mkdir"] * 3 + [
    "edit", "append", "delete", "rename", "rename", "chmod", "chmod directory", "symlink", "link",
    "to directory", "to file", "remake", "touch"]


def listing(top=b"."):
    for name in sorted(os.listdir(top)):
        path = os.path.join(top, name)
        if path != b"./.git":
            kind = stat.S_IFMT(os.lstat(path).st_mode)
            yield path, kind
            if kind == stat.S_IFDIR:
                yield from listing(path)


def remove(path):
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


def write(dice, path, mode="wb"):
    with open(path, mode) as file:
        file.write(dice.choice([b"", b"text\n", b"%d\n" % dice.randrange(99), dice.randbytes(70000)]))


def act(dice):
    tree = list(listing())
    files = [path for path, kind in tree if kind == stat.S_IFREG]
    directories = [path for path, kind in tree if kind == stat.S_IFDIR]
    shallow = [b".", *(d for d in directories if d.count(b"/") < 5)]
    fresh = os.path.join(dice.choice(shallow), dice.choice(NAMES))
    anything = dice.choice(tree)[0] if tree else None
    file = dice.choice(files) if files else None
    directory = dice.choice(directories) if directories else None
    is_free = not os.path.lexists(fresh)
    action = dice.choice(ACTIONS)

    if action == "create" and is_free:
        write(dice, fresh)
    elif action == "mkdir" and is_free:
        os.mkdir(fresh)
    elif action in ("edit", "append") and file:
        write(dice, file, "wb" if action == "edit" else "ab")
    elif action == "delete" and anything:
        remove(anything)
    elif action == "rename" and anything and is_free and not fresh.startswith(anything + b"/"):
        os.rename(anything, fresh)
    elif action == "chmod" and file:
        os.chmod(file, dice.choice([0o600, 0o644, 0o755, 0o666]))
    elif action == "chmod directory" and directory:
        os.chmod(directory, dice.choice([0o700, 0o755, 0o775]))
    elif action == "symlink":
        remove(fresh)
        os.symlink(dice.choice([b"..", b"/etc", b"missing", *NAMES]), fresh)
    elif action == "link" and file and is_free:
        os.link(file, fresh)
    elif action in ("to directory", "remake") and (path := file if action == "to directory" else directory):
        remove(path)
        os.mkdir(path)
        write(dice, os.path.join(path, dice.choice(NAMES)))
    elif action == "to file" and directory:
        remove(directory)
        write(dice, directory)
    elif action == "touch" and file:
        os.utime(file)


if __name__ == "__main__":
    rolls = random.Random(sys.argv[1])
    for _ in range(int(sys.argv[2])):
        act(rolls)
