"""Takes a scene through a fault at each of many points."""

import os
import random

SEED = int(os.environ.get("PADDOCK_FAULT_SEED", 1))
MOST = int(os.environ.get("PADDOCK_FAULT_SAMPLE", 1 << 30))  # trials of each test
ONLY = os.environ.get("PADDOCK_FAULT_ONLY", "")  # a text that a point's description must have


def sweep(scene, points, strike, cause, runs_again=False):
    """strike(point) plays the scene. It returns the result, and where the fault came: None if it did not.
    `cause` is as for Scene.judge, or a function that gives it for a point."""
    points = [point for point in points if not ONLY or ONLY in str(point)]
    points = random.Random(SEED).sample(points, min(len(points), MOST))
    print(f"{len(points)} points, seed {SEED}", flush=True)
    failures, struck = [], 0
    for point in points:
        try:
            result, where = strike(point)
        except AssertionError as hang:
            failures.append(f"{point}\n    {str(hang).splitlines()[0]}\n    status unknown")
            print(failures[-1], flush=True)
            scene.reset()
            continue
        struck += where is not None
        wrong = scene.judge(result, cause(point) if callable(cause) else cause)
        if wrong := wrong or runs_again and scene.judge_next_run():
            failures.append(f"{where}\n    {'; '.join(wrong)}\n    status {result.status}: {result.err!r}")
            print(failures[-1], flush=True)
        scene.reset()
    print(f"{struck} faults came")
    assert not failures, f"{len(failures)} of {struck} faults did harm; see the output"
    assert struck > len(points) // 4, "the runs differ too much for their points to be found again"
