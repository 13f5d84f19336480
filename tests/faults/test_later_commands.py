"""`apply`, `gc`, `undo` and `discard` find no memory, or a system call fails them, after a review."""

import json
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
WAITING = {*BEFORE, "d", "d/made"}


def waiting(box):
    listed = json.loads(box.paddock("diff", "--json").out or '{"changes": []}')
    return {change["path"] for change in listed["changes"]}


class PendingReview:
    """The user has edited a file that the run edited too. Whatever befalls the command, both edits are kept,
    and the guarded file stays as it is."""

    is_about_set_up, has_aides = True, False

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


class AppliedReview(PendingReview):
    """The user has edited a file since the apply. Undoing it brings back the rest, and keeps that edit."""

    LATER_EDIT = "the user's, later\n"
    UNDONE = {**BEFORE, "shared": USERS_EDIT}

    def reset(self):
        super().reset()
        self.box.paddock("apply", "--yes").ok()
        self.box.write("edited", self.LATER_EDIT)

    def judge(self, result, cause):
        wrong = ["it crashed"] * (result.status not in (0, 1, 125))
        if self.files() != self.UNDONE and not re.search(cause, result.err):
            wrong.append("the cause is not named")
        again = self.box.paddock("undo", "--yes")
        if self.files() != self.UNDONE:
            wrong.append(f"after another undo: {self.files()} {again.err!r}")
        if not any(path.read_text() == self.LATER_EDIT for path in self.box.state.glob("runs/**/edited")
                   if path.is_file()):
            wrong.append("the later edit is lost")
        if waiting(self.box) != WAITING:
            wrong.append(f"these are waiting: {waiting(self.box)}")
        return wrong + left_behind(self.box)


class UnwantedReview(PendingReview):
    """Discarding touches none of the user's files, and leaves all of the work or none."""

    def judge(self, result, cause):
        wrong = ["it crashed"] * (result.status not in (0, 1, 125))
        if (left := waiting(self.box)) and (result.status == 0 or not re.search(cause, result.err)):
            wrong.append("the cause is not named")
        if left not in (set(), WAITING):
            wrong.append(f"only these are waiting: {left}")
        again = self.box.paddock("discard", "--yes")
        if waiting(self.box) or self.files() != AppliedReview.UNDONE:
            wrong.append(f"after another discard: {self.files()} {again.err!r}")
        return wrong + left_behind(self.box)


COMMANDS = {"apply --yes": PendingReview, "gc --older-than 0": PendingReview, "undo --yes": AppliedReview,
            "discard --yes": UnwantedReview}


@pytest.fixture(params=COMMANDS, ids=lambda command: command.split()[0])
def pending(request, box):
    return COMMANDS[request.param](box, request.param.split())


def test_an_allocation_fails(pending, rig):
    fail_each_allocation(pending, rig, "paddock")


def test_a_system_call_fails(pending):
    fail_each_call(pending, "paddock")
