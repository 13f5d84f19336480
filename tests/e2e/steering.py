"""For tests that steer a run: a shell in a sandbox that takes commands one by one, and `paddock watch`."""

import itertools

from testnet import HANG_LIMIT, Terminal, wait_until

SHELL = 'echo up; while read -r line; do eval "$line" </dev/null; done 2>&1'


class Steered:
    def __init__(self, box, *flags, wrapper=(), limit=HANG_LIMIT):
        self.box = box
        self._numbers = itertools.count()
        self.process = box.start_native([*wrapper, *box.sandboxed(SHELL, "--name", "first", *flags)])
        self.process.expect("up\n", limit)

    def begin(self, command):
        """Starts it in the background. Returns a function that waits for its output."""
        out = self.box.work / f"out.{next(self._numbers)}"
        self.process.send(f"{{ ({command}) >{out}.new 2>&1; mv {out}.new {out}; }} &\n")
        return lambda limit=HANG_LIMIT: wait_until(out.exists, f"`{command}` ends", limit) and out.read_text()

    def do(self, command):
        return self.begin(command)()

    def allow(self, *words):
        return self.box.paddock("allow", "first", *words)

    def deny(self, *words):
        return self.box.paddock("deny", "first", *words)

    def said(self, kind):
        return [entry["message"] for entry in self.box.log() if entry["kind"] == kind]


class Watcher(Terminal):
    def __init__(self, box):
        super().__init__(box)
        self.enter('paddock watch first; echo "status $?."')
        self.expect("DECISIONS")

    def answer(self, subject, key):
        self.expect(f"waiting)\n{subject}\n")
        number = len(self.answers())
        self.press(key)
        self.expect("Press Enter to answer")
        # Enter does nothing until the question has been on the screen for a moment.
        wait_until(lambda: self.press("Enter") or len(self.answers()) > number, "it is answered")
        self.expect_gone("Press Enter")

    def answers(self):
        return [entry for entry in self._box.log() if entry["kind"] == "answer"]

    def screen(self):
        return "".join(line.rstrip() + "\n" for line in self._call("capture-pane", "-p").splitlines())

    def expect_gone(self, text):
        wait_until(lambda: text not in self.screen(), lambda: f"{text!r} goes:\n{self.screen()}")
