"""The seccomp filters of each architecture, as data: a small BPF machine runs them.

usage: filters.py GATEWAY-COMPILER WORKLOAD-COMPILER -- C-COMPILER...

The filters get their numbers from libseccomp and from the build machine's headers. These get theirs from the
kernel's headers, through the target's compiler.
"""

import errno
import re
import struct
import sys
from pathlib import Path

from tap import output_of, report

RULES = Path(__file__).resolve().parents[2] / "tools/seccomp"
ALLOW, ERRNO = 0x7fff0000, 0x50000
AUDIT = {"x86_64": "AUDIT_ARCH_X86_64", "aarch64": "AUDIT_ARCH_AARCH64"}
X32 = 0x40000000
HEADERS = ("fcntl.h", "linux/audit.h", "linux/netlink.h", "netinet/in.h", "sched.h", "sys/ioctl.h",
           "sys/prctl.h", "sys/socket.h")

# aarch64 uses the generic table, which every architecture's headers hold, with these parts switched on.
GENERIC = "".join(f"#define __ARCH_WANT_{part}\n" for part in (
    "RENAMEAT", "NEW_STAT", "SET_GET_RLIMIT", "TIME32_SYSCALLS", "SYS_CLONE3", "MEMFD_SECRET"
)) + "#include <asm-generic/unistd.h>\n"

# A call and its arguments, and its verdict.
CASES = {
    "workload": {
        "read": "allow", "execve": "allow", "openat": "allow", "renameat2": "allow", "ppoll": "allow",
        "clone CLONE_VM|CLONE_THREAD": "allow", "clone CLONE_NEWUSER": "EPERM", "clone3": "ENOSYS",
        "unshare CLONE_FILES": "allow", "unshare CLONE_NEWNET": "EPERM", "setns": "EPERM",
        "mount": "EPERM", "pivot_root": "EPERM", "fsopen": "ENOSYS", "open_tree": "ENOSYS", "bpf": "EPERM",
        "keyctl": "ENOSYS", "io_uring_setup": "ENOSYS", "open_by_handle_at": "ENOSYS", "kexec_load": "ENOSYS",
        "init_module": "ENOSYS", "ioctl 0 TIOCGWINSZ": "allow", "ioctl 0 TIOCSTI": "EPERM",
        "ioctl 0 TIOCSTI|0x100000000": "EPERM", "ioctl 0 TIOCLINUX": "EPERM", "ioctl 0 TIOCSETD": "EPERM",
        "socket AF_UNIX": "allow", "socket AF_INET6 SOCK_STREAM|SOCK_CLOEXEC": "allow",
        "socket AF_INET SOCK_STREAM IPPROTO_SCTP": "EPROTONOSUPPORT", "socket AF_VSOCK": "EAFNOSUPPORT",
        "socket AF_NETLINK SOCK_RAW NETLINK_NETFILTER": "EPROTONOSUPPORT", "socket AF_PACKET": "EAFNOSUPPORT",
    },
    "gateway": {
        # On aarch64 the C library has only these forms of open, access, stat, poll and epoll_wait.
        "openat 0 0 O_DIRECTORY|O_NOFOLLOW": "allow", "faccessat": "allow", "newfstatat": "allow",
        "ppoll": "allow", "epoll_pwait": "allow",
        "openat 0 0 O_WRONLY": "EACCES", "openat 0 0 O_CREAT": "EACCES", "openat 0 0 O_TRUNC": "EACCES",
        "clone CLONE_THREAD": "allow", "clone 0": "ENOSYS", "execve": "ENOSYS", "ptrace": "ENOSYS",
        "kill": "ENOSYS", "listen": "ENOSYS", "fcntl 0 F_SETFL": "allow", "fcntl 0 F_SETOWN": "EPERM",
        "ioctl 0 FIONREAD": "allow", "ioctl 0 TIOCSTI": "ENOTTY", "prctl PR_SET_NAME": "allow",
        "prctl PR_SET_DUMPABLE": "ENOSYS", "socket AF_INET SOCK_STREAM": "allow",
        "socket AF_INET6 SOCK_DGRAM|SOCK_CLOEXEC": "allow", "socket AF_INET SOCK_SEQPACKET": "EAFNOSUPPORT",
        "socket AF_VSOCK": "EAFNOSUPPORT",
    },
}

filter_compilers, compiler = dict(zip(("gateway", "workload"), sys.argv[1:3])), sys.argv[4:]


def evaluate(source, expressions):
    """The compiler works them out, and nothing is run."""
    text = source + "".join(f"const long value_{n}_ = {e};\n" for n, e in enumerate(expressions))
    assembly = output_of(*compiler, "-D_GNU_SOURCE", "-S", "-o", "-", "-x", "c", "-", input=text)
    found = {int(n): 0 if kind == "zero" else int(value, 0) % 2**64 for n, kind, value in
             re.findall(r"^value_(\d+)_:\s+\.(\w+)\s+(\S+)", assembly, re.MULTILINE)}
    return {expression: found[n] for n, expression in enumerate(expressions)}


def call_numbers(source):
    macros = output_of(*compiler, "-dM", "-E", "-x", "c", "-", input=source)
    names = re.findall(r"#define (__NR_(?!syscalls|arch_specific)\w+)", macros)
    return {name[len("__NR_"):]: number for name, number in evaluate(source, names).items()}


def load(name, architecture):
    source = output_of(filter_compilers[name], architecture, "filter")
    return [[int(field, 0) for field in row] for row in re.findall(r"{ (\w+), (\w+), (\w+), (\w+) }", source)]


def run(program, audit, number, *arguments):
    data = struct.pack("<IIQ6Q", number, audit, 0, *arguments, *[0] * (6 - len(arguments)))
    accumulator = counter = 0
    while True:
        code, if_true, if_false, k = program[counter]
        counter += 1
        if code == 0x06:  # return
            return "allow" if k == ALLOW else errno.errorcode[k ^ ERRNO]
        if code == 0x20:  # load a word
            accumulator, = struct.unpack_from("<I", data, k)
        elif code == 0x54:  # and
            accumulator &= k
        elif code == 0x05:  # jump
            counter += k
        else:
            counter += if_true if {0x15: accumulator == k, 0x35: accumulator >= k}[code] else if_false


def check(name, architecture, numbers, constants):
    program, audit, title = load(name, architecture), constants[AUDIT[architecture]], f"{architecture} {name}"

    def verdict(case):
        call, *arguments = case.split()
        return run(program, audit, numbers[call], *(constants[word] for word in arguments))

    yield f"{title}: each case", {case: verdict(case) for case, wanted in CASES[name].items()
                                  if verdict(case) != wanted}, {}

    # A rule without tests on arguments decides its calls whatever they are given, unless an earlier one does.
    text = re.sub(r'/\*.*?\*/|"\s+"', "", (RULES / f"{name}.c").read_text(), flags=re.DOTALL)
    plain, named = {}, set()
    for calls, result, end in re.findall(r'{ "([^"]+)",\s+(\w+)\s*([,}])', text):
        for call, _, given in (word.partition("=") for word in calls.split()):
            number = numbers.get(call, int(given) if given else None)
            if end == "}" and number is not None and number not in named:
                plain[number] = "allow" if result == "ALLOW" else result
            named.add(number)
    unnamed = {*range(1100), X32, X32 + 59, 2**32 - 1} - named
    wrong = [number for number, wanted in {**dict.fromkeys(unnamed, "ENOSYS"), **plain}.items()
             if run(program, audit, number) != wanted]
    yield f"{title}: the rules are found", len(plain) > 40, True
    yield f"{title}: every number", wrong, []

    others = [constants[other] for other in (*AUDIT.values(), "AUDIT_ARCH_I386", "AUDIT_ARCH_ARM")]
    yield (f"{title}: no other architecture's call passes",
           {run(program, other, n) for other in others if other != audit for n in range(500)}, {"ENOSYS"})


def results():
    words = {word for cases in CASES.values() for case in cases for word in case.split()[1:]}
    constants = evaluate("".join(f"#include <{header}>\n" for header in HEADERS),
                         [*words, *AUDIT.values(), "AUDIT_ARCH_I386", "AUDIT_ARCH_ARM"])
    target = output_of(*compiler, "-dumpmachine").split("-")[0]
    for architecture, source in {"aarch64": GENERIC, target: "#include <asm/unistd.h>\n"}.items():
        numbers = call_numbers(source)
        for name in CASES:
            yield from check(name, architecture, numbers, constants)

    if target == "x86_64":
        failures = sum(got != wanted for _, got, wanted in check("workload", "aarch64", numbers, constants))
        yield "the control, with x86-64's numbers, fails", failures, 2


report(results())
