"""What a run that has ended must not leave behind."""

import os
import re
from pathlib import Path

from testnet import process_states, wait_until


def await_processes():
    """The supervisor does not wait for init, nor for its own child, whose command line is the same."""
    def running():
        return [text for text in ("paddock-init", "paddock-gateway", "/paddock run ") if process_states(text)]
    wait_until(lambda: not running(), lambda: f"these have gone: {running()}")


def left_behind(box):
    """Sockets and temporary files."""
    await_processes()
    sockets = re.findall(r"\S*paddock\S*", Path("/proc/net/unix").read_text())
    files = [f"{top}/{name}" for top, directories, names in os.walk(box.home) for name in names + directories
             if name.endswith(".new") or name.startswith(".paddock")]
    return [f"left behind: {what}" for what in sockets + files]
