"""The time to start /bin/true in a sandbox and see it end, against bare bubblewrap."""

import json
import shutil
from pathlib import Path

import rivals
from compare import Comparison
from testnet import CA_FILE, Box

TRUE = ["/bin/true"]
BWRAP_OPTIONS = "--unshare-all --die-with-parent --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp".split()
DIRECTORIES, FILES_IN_EACH = 10, 10
BUNDLE_BYTES = 220_000  # as on Debian 12


def timed(box: Box, commands: dict[str, list[str]], rounds: int, cwd: Path,
          *cold: Path) -> dict[str, list[float]]:
    """Milliseconds from spawn to exit. Each of `cold` is removed before every sample."""
    timer = ["python3", "-B", Path(__file__).with_name("spawn.py"), str(rounds), *cold]
    return dict(json.loads(box.native(timer, cwd=cwd, input=json.dumps(commands), timeout=600).ok()))


def fill_workspace(box: Box) -> None:
    for directory in range(DIRECTORIES):
        for file in range(FILES_IN_EACH):
            box.write(f"part{directory}/file{file}.c", f"int value_{directory}_{file};\n")
    box.native("git add -A && git commit -qm 'Add sources'").ok()


def against_bwrap(box: Box, commands: dict[str, list[str]], rounds: int, cwd: Path,
                  *cold: Path) -> dict[str, list[float]]:
    return timed(box, {"bwrap": [str(shutil.which("bwrap")), *BWRAP_OPTIONS, *TRUE], **commands}, rounds, cwd,
                 *cold)


def measure(box: Box, rounds: int) -> list[Comparison]:
    fill_workspace(box)
    roots = CA_FILE.read_bytes()
    box.write(CA_FILE, roots * (BUNDLE_BYTES // len(roots)))
    commands = {
        "closed": box.sandboxed(TRUE, "--network", "none"),
        "gateway": box.sandboxed(TRUE, "--network", "locked", "--allow", "example.com"),
        "default": box.sandboxed(TRUE),
    }
    times = against_bwrap(box, commands | rivals.commands(box, TRUE), rounds, box.work)
    CA_FILE.write_bytes(roots)  # or every later client would spend its time parsing copies
    return [
        Comparison("start-up, `--network none`, against bwrap", "ms", times["closed"], times["bwrap"],
                   at_most=1),
        Comparison("start-up with the gateway, against bwrap", "ms", times["gateway"], times["bwrap"],
                   at_most=2),
        Comparison("start-up with the default policy, against bwrap", "ms", times["default"], times["bwrap"],
                   at_most=2),
        *rivals.comparisons("ms", times, "bwrap"),
    ]
