"""The fixed names, paths and addresses of the test network."""

from pathlib import Path

USER = "testnet"
UID = 60123  # in a range that distributions leave unused, because under root it is also the kernel's uid
HOME = Path("/home/testnet")
ROOT_HOME = Path("/home/testnet-root")  # not /root, where the checkout may be

PROGRAMS = ("paddock", "paddock-init", "paddock-gateway")
VM_PROGRAM = "paddock-vm"  # built only where there is a static C library
LIBRARY = "libpaddock.so.1"  # beside the programs, as in a build
BIN = Path("/opt/paddock/bin")
PADDOCK = str(BIN / "paddock")
SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin:/usr/local/bin"
PATH = f"{BIN}:{SYSTEM_PATH}"

STATE = Path("/run/testnet")
REAL_ROOT_MARK = STATE / "real-root"
CA_FILE = Path("/etc/ssl/certs/ca-certificates.crt")

RESOLVER_ADDRESS = "127.0.0.53"
PUBLIC_NETWORKS = ("192.0.2.1/24", "198.51.100.1/24", "203.0.113.1/24")
PUBLIC_IPV6 = "2001:db8::1"
PRIVATE_ADDRESS = "10.99.0.1"

SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "exitcode=99",
    "UBSAN_OPTIONS": "exitcode=99:halt_on_error=1:print_stacktrace=1",
    "LSAN_OPTIONS": "",
}


def inside():
    return STATE.is_dir()


def require_inside():
    if not inside():
        raise RuntimeError("this only runs in the test network: python3 tests/testnet COMMAND...")


def has_real_root():
    """Whether uid 0 here is the kernel's own, which it is when root started the test network."""
    return REAL_ROOT_MARK.exists()
