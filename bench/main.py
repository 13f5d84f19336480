"""Runs every benchmark and prints the table of docs/performance.md. Start it with bench/run."""

import argparse
import os
import platform
import re
from pathlib import Path

import history
import inspection
import large
import recover_window
import relay
import review
import startup
import vm
import windows
from compare import table
from testnet import Box, Network, tier


def describe_machine(box: Box) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    peers = box.native("bwrap --version; nginx -v 2>&1; curl --version").ok()
    versions = re.findall(r"\b(bubblewrap|nginx|curl)[ /]([0-9.]+)", peers)[:3]
    return (f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
            f"Linux {platform.release()}; {', '.join(map(' '.join, versions))}; "
            f"load average at the start {os.getloadavg()[0]:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run")
    parser.add_argument("--quick", action="store_true", help="only check that the benchmarks work")
    quick = parser.parse_args().quick
    with Network() as net, Box() as box:
        print(describe_machine(box), end="\n\n", flush=True)
        comparisons = startup.measure(box, rounds=3 if quick else 200)
        comparisons += large.measure(box, directories=40 if quick else 2000, rounds=1 if quick else 15)
        comparisons += windows.measure(box, rounds=2 if quick else 50)
        comparisons += recover_window.measure(box, rounds=2 if quick else 50)
        if quick:
            comparisons += relay.measure(box, net, rounds=2, large_mib=8, connections=5)
        else:
            comparisons += relay.measure(box, net, rounds=11, large_mib=512, connections=100)
        sizes = inspection.Sizes(2, 4, 100, 2, 20) if quick else inspection.Sizes(7, 512, 30000, 100, 5120)
        comparisons += inspection.measure(box, net, sizes)
        comparisons += history.measure(box, net, *((2, 50, 500) if quick else (11, 2000, 200000)))
        box.policy()  # without the rules and the secret of the benchmarks above
        comparisons += review.measure(box, quick)
    if not quick and not tier.missing():
        with Box() as box:
            comparisons += vm.measure(box, rounds=3)
    print(table(comparisons))


if __name__ == "__main__":
    main()
