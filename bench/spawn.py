"""Times commands from spawn to exit: spawn.py ROUNDS [CACHE]... < {name: argv} > {name: [milliseconds]}

A program of its own, so that it can run as the unprivileged test user with nothing between it and the
commands: no shell, no pipe, and posix_spawn rather than a fork of the interpreter. Each CACHE is a directory
that is removed before every sample.
"""

import functools
import json
import os
import shutil
import sys
import time

from compare import interleave

# The kernel frees namespaces in the background, which would otherwise be charged to the next sample.
SETTLE_SECONDS = 0.03
NO_INPUT_OR_OUTPUT = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 1)]


def milliseconds(argv: list[str]) -> float:
    env = dict(os.environ)
    for cache in sys.argv[2:]:
        shutil.rmtree(cache, ignore_errors=True)
    time.sleep(SETTLE_SECONDS)
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(argv[0], argv, env, file_actions=NO_INPUT_OR_OUTPUT), 0)
    elapsed = time.perf_counter() - start
    if status != 0:
        sys.exit(f"{argv} ended with status {os.waitstatus_to_exitcode(status)}")
    return elapsed * 1000


if __name__ == "__main__":
    subjects = {name: functools.partial(milliseconds, argv) for name, argv in json.load(sys.stdin).items()}
    json.dump(interleave(subjects, int(sys.argv[1])), sys.stdout)
