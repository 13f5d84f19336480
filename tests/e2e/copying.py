"""What the tests of private copies share."""

import json
import os

from testnet import wait_until


def held(box, *flags, **options):
    """The latest run's changes, as {path: "added", "modified" or "deleted"}."""
    return {each["path"]: each["change"] for each in changes(box, *flags, **options)}


def changes(box, *flags, **options):
    result = box.paddock("diff", "--json", *flags, **options)
    return json.loads(result.ok())["changes"]


def patch(box, **options):
    return box.paddock("diff", **options).ok()


def assert_held(box, command, path, *flags, **options):
    """The command works inside and the host's file does not change. Without a sandbox, it does."""
    path = box.path(path)

    def state():
        return (path.read_bytes(), path.stat().st_mode) if path.exists() else None
    before = state()
    box.run(command, *flags, **options).ok()
    assert state() == before
    assert any(box.path(options.get("cwd", ".")).joinpath(name) == path for name in held(box, **options))
    box.native(command, **options).ok()
    assert state() != before


class Shell:
    """A run that is given one command at a time."""

    def __init__(self, box, *flags):
        self.process = box.start('while read -r line; do eval "$line" 2>&1; echo "<$?>"; done', *flags)

    def ask(self, command):
        self.process.send(command + "\n")
        output, _, status = self.process.expect(">\n").rpartition("<")
        return output, int(status)

    def ok(self, command):
        output, status = self.ask(command)
        assert status == 0, output
        return output

    def await_cover(self, name):
        path = os.path.join("$PWD", name)
        wait_until(lambda: self.ask(f'grep -q " {path} " /proc/self/mountinfo')[1] == 0,
                   f"{name} is covered again")

    def await_output(self, command, wanted):
        wait_until(lambda: self.ask(command) == (wanted, 0), f"{command} prints {wanted!r}")

    def finish(self):
        self.process.send("exit 0\n")
        result = self.process.finish()
        result.ok()
        return result
