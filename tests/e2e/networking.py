"""What the test_network_* files share."""

import contextlib
import shutil
import socket
import struct
import textwrap
from pathlib import Path

import pytest

CLIENT_PRELUDE = """
import errno, socket, ssl, struct, sys

def read_all(s):
    return b"".join(iter(lambda: s.recv(1 << 16), b""))

def outcome(action):
    try:
        action()
    except OSError as error:
        return errno.errorcode.get(error.errno, repr(error))
    return "ok"
"""


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {' and '.join(programs)}")


def curl(*arguments):
    return ["curl", "-fsS", "--globoff", *arguments]


def python(script, *arguments):
    return ["python3", "-c", CLIENT_PRELUDE + textwrap.dedent(script), *map(str, arguments)]


def decisions(box):
    return [entry for entry in box.log() if entry.get("kind") == "connect"]


def verdicts(box):
    return [(entry["target"], entry["verdict"]) for entry in decisions(box)]


def read_all(connection):
    return b"".join(iter(lambda: connection.recv(1 << 16), b""))


def echo(connection):
    while data := connection.recv(1 << 16):
        connection.sendall(data)


def plain_listener(net, name, port, backlog):
    """One that never accepts."""
    address = net.host(name)
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    return net.enter_context(socket.create_server((address, port), family=family, backlog=backlog))


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def gateway_of(paddock):
    """The process id of the gateway that this paddock started."""
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            status = status_of(entry.name)
            if (status["Name"], status["PPid"]) == ("paddock-gateway", str(paddock.pid)):
                return int(entry.name)
    raise AssertionError("there is no gateway")
