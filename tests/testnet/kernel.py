"""The system calls that Python's standard library lacks."""

import ctypes
import os
import signal
from pathlib import Path

NEW_MOUNT, NEW_UTS, NEW_IPC = 0x20000, 0x4000000, 0x8000000
NEW_USER, NEW_PID, NEW_NET = 0x10000000, 0x20000000, 0x40000000
MS_REMOUNT, MS_BIND, MS_REC, MS_PRIVATE = 0x20, 0x1000, 0x4000, 0x40000

_MNT_DETACH, _MS_STRICTATIME = 2, 0x1000000
_SYS_MOUNT_SETATTR = 442  # the same on every architecture
_AT_FDCWD, _AT_RECURSIVE, _MOUNT_ATTR_RDONLY = -100, 0x8000, 1
_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE, _PR_SET_KEEPCAPS = 1, 4, 8
_PR_CAP_AMBIENT, _PR_CAP_AMBIENT_RAISE = 47, 2
_CAPABILITY_VERSION_3 = 0x20080522

_libc = ctypes.CDLL(None, use_errno=True)


def _call(name, *args):
    def convert(arg):
        if isinstance(arg, (str, Path)):
            return os.fsencode(arg)
        return ctypes.c_long(arg) if isinstance(arg, int) else arg

    if getattr(_libc, name)(*map(convert, args)) < 0:
        code = ctypes.get_errno()
        paths = " ".join(str(arg) for arg in args if isinstance(arg, (str, Path)))
        raise OSError(code, f"{name}({paths}): {os.strerror(code)}")


def unshare(flags):
    _call("unshare", flags)


def mount(source, target, kind=None, flags=0, options=None):
    _call("mount", source, target, kind, flags, options)


def times_like(path):
    """The flags for access times of that mount. A new /proc must have those of the old."""
    has = os.statvfs(path).f_flag
    kept = has & (os.ST_NOATIME | os.ST_NODIRATIME)  # these have the same values for mount
    return kept if has & (os.ST_NOATIME | os.ST_RELATIME) else kept | _MS_STRICTATIME


def unmount(target):
    _call("umount2", target, _MNT_DETACH)


def make_read_only(target):
    attributes = (ctypes.c_uint64 * 4)(_MOUNT_ATTR_RDONLY)
    _call("syscall", _SYS_MOUNT_SETATTR, _AT_FDCWD, target, _AT_RECURSIVE, attributes,
          ctypes.sizeof(attributes))


def replace_root(new_root):
    os.chdir(new_root)
    _call("pivot_root", ".", ".")
    _call("umount2", ".", _MNT_DETACH)
    os.chdir("/")


def die_with_parent():
    _call("prctl", _PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)


def forbid_inspection():
    _call("prctl", _PR_SET_DUMPABLE, 0, 0, 0, 0)


def become_with_capabilities(uid):
    """Takes this uid and gid, and makes every capability ambient so that it survives exec."""
    _call("prctl", _PR_SET_KEEPCAPS, 1, 0, 0, 0)
    os.setresgid(uid, uid, uid)
    os.setresuid(uid, uid, uid)
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
    sets = (ctypes.c_uint32 * 6)()  # effective, permitted, inheritable; low words, then high
    _call("capget", header, sets)
    sets[0] = sets[2] = sets[1]
    sets[3] = sets[5] = sets[4]
    _call("capset", header, sets)
    for capability in range((sets[4] << 32 | sets[1]).bit_length()):
        _call("prctl", _PR_CAP_AMBIENT, _PR_CAP_AMBIENT_RAISE, capability, 0, 0)
