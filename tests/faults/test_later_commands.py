"""`apply` and `gc` find no memory, or a system call fails them, while a review's work is pending."""

import re
import shutil

import pytest

from allocations import fail_each_allocation
from applying import tree
from leftovers import await_processes, left_behind
from system_calls import fail_each_call
from testnet import PADDOCK

BEFORE = {"edited": "old\n", "removed": "old\n", "shared": "one\n2\n3\n4\n5\nsix\n", ".envrc": "old\n"}
WORK = "echo new > edited; rm removed; mkdir d; echo new > d/made; sed -i s/one/1/ shared; echo new > .envrc"
USERS_EDIT = "one\n2\n3\n4\n5\n6\n"
AFTER = {"edited": "new\n", "d/made": "new\n", "shared": "1\n2\n3\n4\n5\n6\n", ".envrc": "old\n"}


class PendingReview:
    """The user has edited a file that the run edited too. Whatever befalls the command, both edits are kept,
    and the guarded file stays as it is."""

    def __init__(self, box, arguments):
        self.box, self.arguments = box, arguments
        box.path("README.md").unlink()
        for name, text in BEFORE.items():
            box.write(name, text)
        box.native("git add -A && git commit -qm Before").ok()
        self.reset()

    def files(self):
        return {str(path): content.decode() for path, (_, content) in tree(self.box.work).items()
                if content and not path.parts[0].startswith(".paddock-")}

    def reset(self):
        await_processes()
        for place in (self.box.state, self.box.path("d"), *self.box.work.glob(".paddock-*")):
            shutil.rmtree(place, ignore_errors=True)
        for name, text in BEFORE.items():
            self.box.write(name, text)
        self.box.run(WORK, "--review", "--network", "none").ok()
        self.box.write("shared", USERS_EDIT)

    def play(self, before=(), paddock=PADDOCK):
        return self.box.native([*before, paddock, *self.arguments])

    def judge(self, result, cause):
        wrong = ["it crashed"] * (result.status not in (0, 1, 125))
        is_done = self.files() == AFTER if "apply" in self.arguments else result.status == 0
        if not is_done and not re.search(cause, result.err):
            wrong.append("the cause is not named")
        again = self.box.paddock("apply", "--yes")
        if self.files() != AFTER:
            wrong.append(f"after another apply: {self.files()} {again.err!r}")
        return wrong + left_behind(self.box)

    def rehearse(self, *how):
        result = self.play(*how)
        assert not self.judge(result, "(?!)"), result
        self.reset()


@pytest.fixture(params=[["apply", "--yes"], ["gc", "--older-than", "0"]], ids=lambda words: words[0])
def pending(request, box):
    return PendingReview(box, request.param)


def test_an_allocation_fails(pending, rig):
    fail_each_allocation(pending, rig, "paddock")


def test_a_system_call_fails(pending):
    fail_each_call(pending, "paddock")
