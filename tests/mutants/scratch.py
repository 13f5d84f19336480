"""A copy of the checkout and its build, which are kept so that the next run compiles only what is new."""

import contextlib
import os
import platform
import re
import subprocess
import sys

from mutants.names import CHECKOUT

PROGRAMS = ["paddock", "paddock-init", "paddock-gateway", *["paddock-vm"] * (platform.machine() == "x86_64")]
# Linking is most of a mutant's cost, and symbols for a debugger are most of that.
OPTIONS = ["--werror", "-Dtests=enabled", "-Doptimization=0", "-Dc_link_args=-Wl,-S"]
PYTEST = ["python3", "-m", "pytest", "-rA", "--tb=short"]
TAP = {"ok": "PASSED", "not ok": "FAILED"}


class Broken(Exception):
    """Nothing can be learned from this build."""


class Scratch:
    def __init__(self, directory, network_options):
        self.network_options = network_options
        self.tree, self.build_dir, self.logs = directory / "src", directory / "b", directory / "logs"
        mark = directory / "mutants-scratch"
        if any(directory.glob("*")) and not mark.exists():
            raise Broken(f"{directory} holds other files, which would be removed. Name a new directory")
        self.logs.mkdir(parents=True, exist_ok=True)
        mark.touch()
        self._copy_checkout()
        if not (self.build_dir / "build.ninja").exists():
            self._must("meson", "setup", *OPTIONS, self.build_dir, self.tree)

    def _copy_checkout(self):
        """Also takes back the edit of a run that was killed."""
        listed = self._must("git", "-C", CHECKOUT, "ls-files", "-z", "-co", "--exclude-standard").split("\0")
        wanted = {self.tree / name: CHECKOUT / name for name in listed if (CHECKOUT / name).is_file()}
        for copy in self.tree.rglob("*"):
            if copy.is_file() and copy not in wanted:
                copy.unlink()
        for copy, original in wanted.items():
            if not copy.exists() or copy.read_bytes() != original.read_bytes():
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(original.read_bytes())
                copy.chmod(original.stat().st_mode)

    @staticmethod
    def _run(*command, **options):
        return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, text=True, errors="replace", **options)

    def _must(self, *command):
        result = self._run(*command)
        if result.returncode != 0:
            raise Broken(f"{command[0]} failed:\n{result.stdout[-3000:]}")
        return result.stdout

    @contextlib.contextmanager
    def edited(self, edits):
        originals = {path: path.read_text() for path in (self.tree / "src" / edit.file for edit in edits)}
        try:
            for edit in edits:
                path = self.tree / "src" / edit.file
                path.write_text(edit.apply(path.read_text()))
            yield
        finally:
            for path, source in originals.items():
                path.write_text(source)

    def build(self, tests):
        """Only what these tests run. So a guard that unit tests judge is never off in a program."""
        units = {str(test.file.with_suffix("")) for test in tests if test.is_unit}
        programs = [] if all(test.is_unit for test in tests) else PROGRAMS
        self._must("ninja", "-C", self.build_dir, *units, *programs)

    def _in_test_network(self, log, *command):
        output = self._run(sys.executable, "tests/testnet", "--bin", self.build_dir,
                           "--share", self.build_dir, "--env", "PADDOCK_HANG_LIMIT", "--env", "COLUMNS=400",
                           "--env", "CMOCKA_MESSAGE_OUTPUT=TAP", "--env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1",
                           *self.network_options, *command, cwd=self.tree).stdout
        log.write(output)
        return output

    def log_of(self, title):
        return self.logs / (re.sub(r"\W+", "-", title) + ".log")

    def test(self, title, tests):
        """Maps each test to a list of (outcome, reason), one for each parameter. A skipped one has none."""
        lines = []
        with self.log_of(title).open("w") as log:
            for file in {test.file for test in tests if test.is_unit}:
                output = self._in_test_network(log, os.fspath(self.build_dir / file.with_suffix("")))
                lines += [f"{TAP[word]} {file}::{name}"
                          for word, name in re.findall(r"(?m)^(ok|not ok) \d+ - (.*)", output)]
            if others := [str(test) for test in tests if not test.is_unit]:
                output = self._in_test_network(log, *PYTEST, *others)
                if "short test summary info" not in output:
                    raise Broken(f"pytest ran nothing:\n{output[-3000:]}")
                lines += output.rpartition("short test summary info")[2].splitlines()

        def results(test):
            line = rf"(PASSED|FAILED|ERROR) {re.escape(str(test))}(?:\[.*?\])?(?: - (.*))?"
            return [found.groups("") for found in map(re.compile(line).fullmatch, lines) if found]

        return {test: results(test) for test in tests}
