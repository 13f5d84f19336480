"""Each system call that paddock's processes make fails, in turn."""

import collections
import errno
import itertools

from rigging import traced_calls, tracer
from sweeping import sweep

# ENOMEM is the one error that nearly every call can give, whatever its arguments. These cannot.
INFALLIBLE = """arch_prctl brk close exit exit_group futex getegid geteuid getgid getpid getppid gettid getuid
    madvise munmap rseq rt_sigaction rt_sigprocmask rt_sigreturn sched_yield set_robust_list set_tid_address
    getrandom umask kill wait4 uname sysinfo prlimit64 clock_nanosleep""".split()
USHERS = ["0.1.1", "0.1.3.1", "0.4.1.1.1"]  # the threads of init, of its first keeper, and of a server's init
ON_A_STREAM = [("0", "recvmsg"), ("0.4", "sendmsg"), ("0.4", "read"), ("0.4", "write")]  # of an aide
MOST_ALIKE = 30
CAUSE = "(?i)out of memory|cannot allocate memory|not enough memory|error while loading shared libraries"
ONLY_A_CONNECTION_ENDS = "(?s:^(?!.*gateway died))"  # once the gateway serves: see docs/faults.md


def can_fail(call):
    """Nor can an usher's answer to a trapped call, or the question for Landlock's version."""
    return (call.name not in INFALLIBLE and not (call.task in USHERS and call.name == "ioctl")
            and (call.name, call.turn) != ("landlock_create_ruleset", "1"))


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


def when_serving(calls):
    """The calls of each gateway and its threads, from its first wait."""
    waiting, found = set(), set()
    for call in calls:
        if call.program == "paddock-gateway" and call.name.startswith("epoll_wait"):
            waiting.add(call.task)
        if any(f"{call.task}.".startswith(f"{task}.") for task in waiting):
            found.add(call)
    return found


def confines_a_command(call):
    return (call.program, call.name) == ("paddock-init", "landlock_restrict_self")


def fail_each_call(scene, program):
    def strike(call):
        result = scene.play(tracer(f"fail={errno.ENOMEM}", call))
        return result, next(iter(traced_calls()), None)

    scene.rehearse(tracer())
    calls = list(after_loading(traced_calls()))
    serving = when_serving(calls)
    if not scene.is_about_set_up:
        calls = itertools.dropwhile(lambda call: not confines_a_command(call), calls)
    calls = [call for call in calls if call.program == program]
    if scene.has_aides:
        serving |= {call for call in calls if (call.task, call.name) in ON_A_STREAM}
    sweep(scene, thinned(filter(can_fail, calls)), strike,
          lambda call: f"{CAUSE}|{ONLY_A_CONNECTION_ENDS}" if call in serving else CAUSE)
