"""What the tests of apply and undo share."""

import collections
import json
import random
import re
import shutil
from pathlib import Path

from testnet import PADDOCK, kernel, snapshot

CHURN = (Path(__file__).parent / "churn.py").read_text()


def tree(top, git=False):
    """The modes and contents beneath `top`, by relative path."""
    found = snapshot(top, leave_out=[] if git else [top / ".git"])
    return {path.relative_to(top): what for path, what in found.items()}


def pending(box, *arguments, **options):
    found = json.loads(box.paddock("diff", "--json", *arguments, **options).ok())
    return {change["path"]: change["change"] for change in found["changes"]}


def commit(box, **files):
    for name, text in files.items():
        box.write(name, text)
    box.native("git add -A && git commit -qm More").ok()


def churn(seed, count=60):
    return ["python3", "-I", "-S", "-c", CHURN, str(seed), str(count)]


def twins(box, seed):
    """Fills the workspace at random. Returns its tree, and the tree after churn(seed) without a sandbox."""
    box.native(churn(f"start {seed}", 80)).ok()
    twin = box.home / "twin"
    for copy in (twin, box.home / "unlinked"):  # without hard links, which overlayfs breaks
        shutil.copytree(box.work, copy, symlinks=True)
    shutil.rmtree(box.work)
    (box.home / "unlinked").rename(box.work)
    box.native(churn(seed), cwd=twin).ok()
    assert tree(twin) != tree(box.work)
    return tree(box.work), tree(twin)


def check_review(box, seed):
    original, wanted = twins(box, seed)
    box.run(churn(seed), "--review").ok()
    changes = pending(box)
    assert tree(box.work) == original

    box.paddock("apply", "--yes").ok()
    assert tree(box.work) == wanted and pending(box) == {}
    box.paddock("undo", "--yes").ok()
    assert tree(box.work) == original and pending(box) == changes

    # Once more, beginning with some of the paths.
    plain = sorted(path for path, change in changes.items() if "\\" not in path and change != "type")
    applied = box.paddock("apply", "--", *random.Random(seed).sample(plain, len(plain) // 3) or ["."])
    assert applied.status in (0, 1), applied.err
    box.paddock("apply", "--yes").ok()
    assert tree(box.work) == wanted and pending(box) == {}
    box.paddock("undo", "--yes")
    box.paddock("undo", "--yes")
    assert tree(box.work) == original and pending(box) == changes

    box.paddock("discard", "--yes").ok()
    assert tree(box.work) == original and pending(box) == {}


def check_snapshot(box, seed):
    original, wanted = twins(box, seed)
    box.run(churn(seed), "--snapshot").ok()
    assert tree(box.work) == wanted
    box.paddock("undo", "--yes").ok()
    assert tree(box.work) == original
    box.paddock("undo", "--redo", "--yes").ok()
    assert tree(box.work) == wanted


BEFORE = """mkdir -p gone/deep to-file remade
            for f in edit delete to-dir gone/deep/a to-file/a remade/a remade/b; do
            echo "old $f" > $f; done"""
CHANGE = """echo new > edit; rm -r delete to-dir gone to-file remade; mkdir -p to-dir new/deep remade
            for f in to-file to-dir/a new/deep/a remade/a; do echo "new $f" > $f; done; ln -s edit link"""
CHANGING_CALLS = ("mkdir,mkdirat,rename,renameat,renameat2,unlink,unlinkat,rmdir,symlinkat,linkat,"
                  "mknodat,chmod,fchmod,fsetxattr,fremovexattr,copy_file_range,write,fsync,syncfs")


class Interruptions:
    """Runs `paddock VERB` on the same changes again and again, each time with a fault at one system call."""

    def __init__(self, box, verb, parent):
        self.box, self.verb, self.parent = box, verb, parent
        self.rounds = 0
        native = self.prepare()
        self.original = tree(native)
        box.native(CHANGE, cwd=native).ok()
        self.changed = tree(native)

    def points(self):
        """Each call as (name, count)."""
        for _ in range(2):  # the first time also makes the state's directories
            self.trace(self.review()).ok()
        counts = collections.Counter()
        for call in re.findall(r"^(\w+)\(", (self.box.home / "trace").read_text(), re.M):
            counts[call] += 1
            yield call, counts[call]

    def prepare(self):
        self.rounds += 1
        work = self.parent / f"round{self.rounds}"
        work.mkdir()
        self.box.native(BEFORE, cwd=work).ok()
        return work

    def review(self):
        work = self.prepare()
        self.box.run(CHANGE, "--review", "--network", "none", cwd=work).ok()
        if self.verb == "undo":
            self.box.paddock("apply", "--yes", cwd=work).ok()
        return work

    def trace(self, work, *options):
        # LeakSanitizer cannot work under a tracer.
        tracer = ["strace", "-o", str(self.box.home / "trace"), "-e", f"trace={CHANGING_CALLS}", *options]
        return self.box.native([*tracer, PADDOCK, self.verb, "--yes"], cwd=work,
                               env={"LSAN_OPTIONS": "detect_leaks=0"})

    def check(self, point, fault):
        """Returns what the next call said."""
        box, work = self.box, self.review()
        self.trace(work, "-e", f"inject={point[0]}:{fault}:when={point[1]}")
        assert "INJECTED" in (trace := (box.home / "trace").read_text()) or "SIGKILL" in trace, point
        for path, what in tree(work).items():  # no file is ever half written
            if what[1] and not path.parts[0].startswith(".paddock-"):
                assert what in (self.original.get(path), self.changed.get(path)), (point, path)

        again = box.paddock(self.verb, "--yes", cwd=work)
        assert again.status == 0 or "nothing to undo" in again.err, (point, again.err)
        other, first, second = (("undo", self.changed, self.original) if self.verb == "apply"
                                else ("apply", self.original, self.changed))
        assert tree(work) == first, point
        assert (pending(box, cwd=work) == {}) == (self.verb == "apply"), point
        box.paddock(other, "--yes", cwd=work).ok()
        assert tree(work) == second, point
        return again.err


def other_mount(box):
    """A directory from which nothing can be renamed to paddock's state."""
    place = box.claim("/tmp/elsewhere")
    place.mkdir()
    kernel.mount("none", place, "tmpfs", options="size=4m")
    box.callback(kernel.unmount, place)
    return place


def kill_apply(box, at_rename, *arguments):
    box.native(["strace", "-o", "/dev/null", "-e", f"inject=renameat2:signal=KILL:when={at_rename}",
                PADDOCK, "apply", "--yes", *arguments])
