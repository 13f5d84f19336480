"""For tests that do something to a run while it goes on."""

import json

from testnet import PADDOCK, as_argv


def start_run(box, *flags, command="echo up; exec cat", name="first", **options):
    """The default command lasts until its input is closed."""
    run = box.start(command, "--name", name, *flags, **options)
    run.expect("up\n")
    return run


def execed(command, name="first"):
    return [PADDOCK, "exec", name, "--", *as_argv(command)]


def listed(box, *flags):
    return [json.loads(line) for line in box.paddock("ps", "--json", *flags).ok().splitlines()]
