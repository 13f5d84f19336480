"""Starts a command with no capabilities, collects its output, and never waits for ever."""

import contextlib
import dataclasses
import os
import re
import shlex
import signal
import subprocess
import threading
import time

HANG_LIMIT = int(os.environ.get("PADDOCK_HANG_LIMIT", 30))  # seconds

_SANITIZER_REPORT = re.compile(r"(Address|Leak|UndefinedBehavior)Sanitizer|:\d+:\d+: runtime error: ")
_AS_USER = ["/usr/bin/setpriv", "--inh-caps=-all", "--ambient-caps=-all"]
_AS_ROOT = [*_AS_USER, "--reuid=0", "--regid=0", "--clear-groups"]


def wait_until(condition, what, timeout=HANG_LIMIT):
    """Returns condition()'s first true value. `what` is text for the failure, or a function that makes it."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting until {what() if callable(what) else what}")
        time.sleep(0.01)
    return value


def refuse_sanitizer_report(text):
    if _SANITIZER_REPORT.search(text):
        raise AssertionError(f"a sanitizer reported:\n{text}")


def as_argv(command):
    return ["sh", "-c", command] if isinstance(command, str) else [os.fspath(word) for word in command]


@dataclasses.dataclass(repr=False)
class Result:
    argv: list
    status: int  # negative: killed by that signal
    stdout: bytes
    stderr: bytes

    @property
    def out(self):
        return self.stdout.decode(errors="replace")

    @property
    def err(self):
        return self.stderr.decode(errors="replace")

    def ok(self):
        """Asserts success, and returns standard output."""
        if self.status != 0:
            raise AssertionError(self)
        return self.out

    def failed(self):
        """Asserts that the command did run, and failed. Returns standard error."""
        if not 0 < self.status < 125:
            raise AssertionError(f"expected the command to run and fail:\n{self}")
        return self.err

    def refused(self, *mentioning):
        """Asserts that paddock gave up, in one message that has all these texts. Returns the message."""
        messages = re.findall("^paddock: ", self.err, re.MULTILINE)
        if self.status != 125 or self.stdout or len(messages) != 1:
            raise AssertionError(f"expected status 125 and one message from paddock:\n{self}")
        for text in map(str, mentioning):
            if text not in self.err:
                raise AssertionError(f"expected the message to mention {text!r}:\n{self}")
        return self.err

    def __repr__(self):
        return (f"$ {shlex.join(self.argv)[:2000]}\nstatus: {self.status}\n"
                f"stdout: {self.out[-4000:]}\nstderr: {self.err[-4000:]}")


class Process:
    """A running command, in a session of its own, with a pipe for each standard descriptor by default."""

    def __init__(self, command, root=False, **options):
        self.argv = as_argv(command)
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self._child = subprocess.Popen([*(_AS_ROOT if root else _AS_USER), "--", *self.argv],
                                       bufsize=0, start_new_session=True, **{**pipes, **options})
        self.pid = self._child.pid
        self._stdout, self._stderr, self._expected_up_to = bytearray(), bytearray(), 0
        self._threads = []
        for pipe, into in ((self._child.stdout, self._stdout), (self._child.stderr, self._stderr)):
            if pipe:
                self._in_thread(self._collect, pipe, into)

    def _in_thread(self, function, *args):
        self._threads.append(threading.Thread(target=function, args=args, daemon=True))
        self._threads[-1].start()

    @staticmethod
    def _collect(pipe, into):
        with pipe:
            while data := pipe.read(1 << 16):
                into += data

    def _feed_and_close(self, data):
        with contextlib.suppress(BrokenPipeError), self._child.stdin:
            self.send(data)

    def _so_far(self):
        return Result(self.argv, self._child.poll(), bytes(self._stdout), bytes(self._stderr))

    def running(self):
        return self._child.poll() is None

    def signal(self, number):
        self._child.send_signal(number)

    def send(self, data):
        rest = memoryview(data.encode() if isinstance(data, str) else data)
        while rest:
            rest = rest[self._child.stdin.write(rest):]

    def expect(self, text, timeout=HANG_LIMIT):
        """Waits for `text` on standard output. Returns what came between the last expected text and it."""
        wanted, start = text.encode(), self._expected_up_to
        wait_until(lambda: self._stdout.find(wanted, start) >= 0 or not self._threads[0].is_alive(),
                   lambda: f"{text!r} is printed by\n{self._so_far()}", timeout)
        at = self._stdout.find(wanted, start)
        if at < 0:
            raise AssertionError(f"{text!r} was never printed by\n{self.finish()}")
        self._expected_up_to = at + len(wanted)
        return self._stdout[start:at].decode(errors="replace")

    def finish(self, input=b"", timeout=HANG_LIMIT):
        """Sends the last input, then waits for the command and for every holder of its output."""
        deadline = time.monotonic() + timeout
        if self._child.stdin and not self._child.stdin.closed:
            self._in_thread(self._feed_and_close, input)
        self._in_thread(self._child.wait)
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
            if thread.is_alive():
                raise AssertionError(f"still running after {timeout} s:\n{self._so_far()}")
        result = self._so_far()
        refuse_sanitizer_report(result.err + result.out)
        return result

    def close(self):
        """Ends what is left of it: politely first, so that a server can take its own children along."""
        if self.running():
            self.signal(signal.SIGTERM)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._child.wait(2)
        if self.running() or any(thread.is_alive() for thread in self._threads):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        self._child.wait()
        if self._child.stdin:
            self._child.stdin.close()
        refuse_sanitizer_report(self._so_far().err)
