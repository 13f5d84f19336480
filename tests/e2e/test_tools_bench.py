"""The benchmarks still run. Their figures depend on the machine, so none is judged here."""

import re
import subprocess

from checkout import CHECKOUT


def test_every_comparison_gives_a_ratio():
    # No fixtures: the benchmarks make a box and a network of their own.
    done = subprocess.run(["python3", CHECKOUT / "bench/main.py", "--quick"], capture_output=True, text=True,
                          timeout=300)
    assert done.returncode == 0, done.stderr
    assert len(re.findall(r"\| \*\*[0-9]+\.[0-9]+\*\* ", done.stdout)) == 44
