"""Makes the namespaces and runs a command in them.

launcher (writes the id maps) -> holder (unshares) -> PID 1 (sets up, reaps) -> the command.
Each dies with its parent, and the kernel ends the whole PID namespace with PID 1.
"""

import os
import signal
import socket
import subprocess
import sys
import traceback
from pathlib import Path

from testnet import authority, kernel, layout, rootfs

FAILED = 125
NAMESPACES = (kernel.NEW_USER | kernel.NEW_MOUNT | kernel.NEW_PID | kernel.NEW_NET | kernel.NEW_IPC
              | kernel.NEW_UTS)


def _fork(function):
    pid = os.fork()
    if pid:
        return pid
    status = FAILED
    try:
        kernel.die_with_parent()
        status = function()
    except (OSError, subprocess.SubprocessError) as error:
        print(f"testnet: {error}", file=sys.stderr, flush=True)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def _wait(pid):
    while True:
        reaped, status = os.wait()
        if reaped == pid:
            code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else 128 - code


def _map_ids(pid, real_root):
    """Root keeps every id as it is. Anyone else has one id to map, which becomes the test user."""
    proc = Path(f"/proc/{pid}")
    if not real_root:
        (proc / "setgroups").write_text("deny")
    for name, own in (("uid_map", os.geteuid()), ("gid_map", os.getegid())):
        ranges = [line.split() for line in Path("/proc/self", name).read_text().splitlines()]
        same = "".join(f"{first} {first} {count}\n" for first, _, count in ranges)
        (proc / name).write_text(same if real_root else f"{layout.UID} {own} 1\n")


def _make_network():
    socket.sethostname("testnet")
    # On the loopback device, an IPv4 prefix makes every address in it local.
    addresses = [*layout.PUBLIC_NETWORKS, layout.PRIVATE_ADDRESS]
    script = "link set lo up\n" + "".join(f"address add {address} dev lo\n" for address in addresses)
    subprocess.run(["ip", "-batch", "-"], input=script.encode(), check=True)
    Path("/proc/sys/net/ipv4/ip_unprivileged_port_start").write_text("0")


def _exec(command, env):
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    try:
        os.execvpe(command[0], command, env)
    except OSError as error:
        raise OSError(f"cannot run {command[0]}: {error.strerror}") from None


def run(command, programs, shared, cwd, env, homes=None):
    """Returns the command's status, or FAILED."""
    real_root = os.geteuid() == 0
    ours, theirs = socket.socketpair()

    def init():
        os.umask(0o022)
        os.environ.clear()
        os.environ["PATH"] = layout.SYSTEM_PATH
        rootfs.enter(programs, shared, homes)
        if real_root:
            os.setgroups([])
            layout.REAL_ROOT_MARK.touch()
        os.chown(layout.STATE, layout.UID, layout.UID)
        kernel.become_with_capabilities(layout.UID)
        kernel.die_with_parent()  # a change of uid cancels the earlier request
        kernel.forbid_inspection()  # this process still has the machine's environment and descriptors
        _make_network()
        authority.create()
        os.chdir(cwd)
        return _wait(_fork(lambda: _exec(command, env)))

    def holder():
        ours.close()
        try:
            kernel.unshare(NAMESPACES)
        except OSError as error:
            raise OSError(f"{error}; the test network needs user namespaces, or root") from None
        theirs.send(b".")
        return _wait(_fork(init)) if theirs.recv(1) else FAILED

    # Ctrl-C reaches the command by itself, and it should get to print its summary.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    pid = _fork(holder)
    theirs.close()
    if ours.recv(1):
        _map_ids(pid, real_root)
        ours.send(b".")
    return _wait(pid)
