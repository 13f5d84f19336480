"""Each of the three processes is killed at random moments: as any of paddock's tasks makes a system call."""

import random

import pytest

from rigging import traced_calls, tracer
from sweeping import SEED, sweep

TRIALS = 100
# Nobody is left to speak for a supervisor, and its status tells.
CAUSES = {"paddock": "", "paddock-init": "paddock-init died", "paddock-gateway": "the gateway died"}


@pytest.mark.parametrize("victim", CAUSES)
def test_a_process_is_killed(scene, victim):
    def strike(call):
        result = scene.play(tracer(f"kill={victim}", call))
        return result, next(iter(traced_calls()), None)

    scene.rehearse(tracer())
    calls = traced_calls()
    born, *_, ended = (n for n, call in enumerate(calls) if call.program == victim)
    started = max(n for n, call in enumerate(calls) if call.name == "landlock_restrict_self")

    # Most calls are the set-up's, but most can be lost after it.
    chance = random.Random(SEED)
    moments = chance.sample(calls[born:started], TRIALS // 3)
    moments += chance.choices(calls[started:ended], k=TRIALS - len(moments))
    sweep(scene, moments, strike, CAUSES[victim], runs_again=True)
