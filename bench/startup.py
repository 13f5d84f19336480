"""The time to start /bin/true in a sandbox and see it end, against bare bubblewrap."""

import json
import shutil
from pathlib import Path

from compare import Comparison
from testnet import CA_FILE, Box

TRUE = ["/bin/true"]
BWRAP_OPTIONS = "--unshare-all --die-with-parent --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp".split()
DIRECTORIES, FILES_IN_EACH = 10, 10
BUNDLE_BYTES = 220_000  # as on Debian 12


def fill_workspace(box: Box) -> None:
    for directory in range(DIRECTORIES):
        for file in range(FILES_IN_EACH):
            box.write(f"part{directory}/file{file}.c", f"int value_{directory}_{file};\n")
    box.native("git add -A && git commit -qm 'Add sources'").ok()


def measure(box: Box, rounds: int) -> list[Comparison]:
    fill_workspace(box)
    roots = CA_FILE.read_bytes()
    box.write(CA_FILE, roots * (BUNDLE_BYTES // len(roots)))
    commands = {
        "bwrap": [shutil.which("bwrap"), *BWRAP_OPTIONS, *TRUE],
        "closed": box.sandboxed(TRUE, "--network", "none"),
        "gateway": box.sandboxed(TRUE, "--network", "locked", "--allow", "example.com"),
        "default": box.sandboxed(TRUE),
    }
    timer = ["python3", "-B", Path(__file__).with_name("spawn.py"), str(rounds)]
    times = json.loads(box.native(timer, input=json.dumps(commands), timeout=300).ok())
    CA_FILE.write_bytes(roots)  # or every later client would spend its time parsing copies
    return [
        Comparison("start-up, `--network none`, against bwrap", "ms", times["closed"], times["bwrap"],
                   at_most=1.25),
        Comparison("start-up with the gateway, against bwrap", "ms", times["gateway"], times["bwrap"],
                   at_most=2),
        Comparison("start-up with the default policy, against bwrap", "ms", times["default"], times["bwrap"],
                   at_most=2.5),
    ]
