"""A real PostgreSQL on the host's loopback, and on a socket. It trusts every client."""

import glob
import os
import shutil
from pathlib import Path

import pytest

from testnet import wait_until

_SEARCH = os.pathsep.join([*sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True), "/usr/bin"])


def start_postgres(box, net, port=5432):
    """Returns the directory of its socket. The user and the database are both `postgres`."""
    if not (initdb := shutil.which("initdb", path=_SEARCH)):
        pytest.skip("PostgreSQL's server is not installed")
    programs, data, sockets = Path(initdb).parent, net.directory() / "data", net.directory()
    box.native([initdb, "--no-sync", "--auth=trust", "--username=postgres", data], timeout=120).ok()
    server = net.daemon([programs / "postgres", "-F", "-D", data, "-k", sockets, "-h", "127.0.0.1",
                         "-p", str(port)], "127.0.0.1", port)
    is_ready = [programs / "pg_isready", "-h", sockets, "-p", str(port)]
    wait_until(lambda: not server.running() or box.native(is_ready).status == 0, "PostgreSQL is ready")
    return sockets
