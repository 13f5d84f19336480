"""Renaming a directory that was there before the review began."""

import pytest

TREE = """
    mkdir -p d/sub/deep d/locked e full empty
    echo a > d/a; echo b > d/sub/deep/b; echo c > d/locked/c; echo e > e/e; echo f > full/f; touch file
    ln d/a d/sub/twin; ln -s ../a d/sub/link; ln -s nowhere d/dangling; mkfifo d/fifo
    chmod 751 d/sub; chmod 400 d/a; find d e -exec touch -h -d 2001-02-03 {} +; chmod 500 d/locked
"""

PROGRAM = r"""
import ctypes, errno, os, sys
libc = ctypes.CDLL(None, use_errno=True)
def rename(old, new, flags=0):
    failed = libc.renameat2(-100, old.encode(), -100, new.encode(), flags)
    print(old, new, errno.errorcode[ctypes.get_errno()] if failed else "ok")
exec(sys.argv[1])
for top, directories, files in sorted(os.walk(".")):
    for path in sorted(os.path.join(top, name) for name in directories + files):
        st = os.lstat(path)
        if not path.startswith("./.git"):
            print(path, oct(st.st_mode), st.st_mtime < 1e9,
                  os.path.isfile(path) and (open(path).read(), st.st_nlink))
"""

CASES = {
    "everything is kept": "rename('d', 'new')",
    "into another, and back": "rename('d/sub', 'e/sub/'); rename('e', 'd/e'); rename('d', 'e')",
    "changed first": "os.remove('d/fifo'); open('d/sub/more', 'w'); os.mkdir('d/m'); rename('d', 'empty')",
    "the old name is free": "rename('e', 'new'); os.mkdir('e')",
    "an open file": "f = open('e/e', 'a'); rename('e', 'new'); f.write('more'); f.close()",
    "errors": "[rename('d', to) for to in ('full', 'file', 'd/sub/x', 'no/x', '/dev/shm/x', 'x' * 300, 'd')]",
    "without replacing": "rename('d', 'empty', 1); rename('d', 'new', 1)",
    "exchange": "rename('d', 'e', 2); rename('file', 'full', 2)",
    "no right to": "os.chmod('e', 0o555); rename('d', 'e/d'); rename('d/locked', 'locked')",
}


@pytest.mark.parametrize("case", CASES)
def test_as_without_a_sandbox(box, case):
    box.native(TREE).ok()
    if "d/sub'," in CASES[case]:
        box.native("rm d/sub/twin").ok()  # overlayfs parts a link from its names outside the directory
    command = ["python3", "-c", PROGRAM, CASES[case]]
    assert box.run(command, "--review").ok() == box.native(command).ok()


@pytest.mark.parametrize("mode", ["review", "clone"])
def test_git_mv(box, mode):
    box.write("src/lib/a.c", "int a;\n")
    box.native("git add -A && git commit -qm more").ok()
    assert box.run("git mv src lib && git status --short", "--workspace", mode).ok() == \
        "R  src/lib/a.c -> lib/lib/a.c\n"
    assert box.path("src/lib/a.c").exists()
