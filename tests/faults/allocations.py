"""The first allocation of each place that allocates fails, in turn. A place is a chain of four callers."""

import re

from rigging import RIGGED
from sweeping import sweep

CAUSE = "(?i)out of memory|cannot allocate memory|not enough memory|malloc failure"
SYMPTOM = r"curl: \(\d+\)|it failed: |certificate cannot be verified|the gateway died"


def is_in_a_library(site):
    """OpenSSL and the resolver's threads, which do not tell why they failed: see docs/faults.md."""
    return site.program == "paddock-gateway" and (not any(site.callers) or re.search(
        r"^\S+ \w+ at (wire|tls|roots|authority)\.c", str(site)))


def fail_each_allocation(scene, rig, program):
    def strike(site):
        rig.order(doomed=site.key)
        return scene.play((), RIGGED), site if rig.has_struck() else None

    rig.order(lists=True)
    if not scene.is_about_set_up:
        scene.box.native([RIGGED, "run", "--", "true"]).ok()
        scene.reset()
    of_any_run = {site.key for site in rig.sites()}
    scene.rehearse((), RIGGED)
    sites = [site for site in rig.sites() if site.program == program and site.key not in of_any_run]
    sweep(scene, sites, strike, lambda site: f"{CAUSE}|{SYMPTOM}" if is_in_a_library(site) else CAUSE)
