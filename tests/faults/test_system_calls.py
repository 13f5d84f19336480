"""Each system call that paddock's processes make in a run fails, in turn."""

import collections
import errno

import pytest

from rigging import traced_calls, tracer
from sweeping import sweep
from testnet.layout import PROGRAMS

# ENOMEM is the one error that nearly every call can give, whatever its arguments. These cannot.
INFALLIBLE = """arch_prctl brk close exit exit_group futex getegid geteuid getgid getpid getppid gettid getuid
    madvise munmap rseq rt_sigaction rt_sigprocmask rt_sigreturn sched_yield set_robust_list set_tid_address
    umask kill wait4 uname sysinfo prlimit64 clock_nanosleep""".split()
MOST_ALIKE = 30
CAUSE = "(?i)out of memory|cannot allocate memory|not enough memory|error while loading shared libraries"


def can_fail(call):
    """The usher's answer to a trapped call needs no memory, and nothing could stand in for it."""
    return call.name not in INFALLIBLE and (call.task, call.name) != ("0.1.1", "ioctl")


def after_loading(calls):
    """Leaves out the dynamic loader's, which ends by setting up the first thread and protecting its pages."""
    loading = {"0"}
    for call in calls:
        if call.name == "execve":
            loading.add(call.task)
        elif call.name == "munmap":
            loading.discard(call.task)
        elif call.task not in loading:
            yield call


def thinned(calls):
    """One loop walks all of /etc, and its hundredth file is like its first."""
    alike = collections.defaultdict(list)
    for call in calls:
        is_of_the_walk = call.program == "paddock" and call.subject.startswith("/etc")
        alike[call.name if is_of_the_walk else call].append(call)
    return [call for group in alike.values() for call in group[::-(-len(group) // MOST_ALIKE)]]


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_system_call_fails(scene, program):
    def strike(call):
        result = scene.play(tracer(f"fail={errno.ENOMEM}", call))
        return result, next(iter(traced_calls()), None)

    scene.rehearse(tracer())
    calls = [call for call in after_loading(traced_calls()) if call.program == program]
    sweep(scene, thinned(filter(can_fail, calls)), strike, CAUSE)


def test_descriptors_run_out(scene):
    def strike(limit):
        return scene.play(["prlimit", f"--nofile={limit}"]), f"{limit} descriptors"

    scene.rehearse(["prlimit", "--nofile=256"])
    sweep(scene, range(4, 128), strike, "(?i)too many open files|error while loading shared libraries")
