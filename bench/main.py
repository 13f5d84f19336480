"""Runs every benchmark and prints the table of docs/performance.md. Start it with bench/run."""

import argparse
import os
import platform
import re
from pathlib import Path

import decisions
import history
import inspection
import install
import large
import library
import memory
import recover_window
import relay
import review
import rivals
import scale
import startup
import vm
import windows
from compare import HEAD, Comparison, row
from testnet import Box, Network, tier


def describe_machine(box: Box) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    peers = box.native("bwrap --version; nginx -v 2>&1; curl --version").ok()
    versions = re.findall(r"\b(bubblewrap|nginx|curl)[ /]([0-9.]+)", peers)[:3]
    return (f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
            f"Linux {platform.release()}; {', '.join([*map(' '.join, versions), *rivals.versions()])}; "
            f"load average at the start {os.getloadavg()[0]:.2f}")


def measure_startup(box: Box, net: Network, quick: bool) -> list[Comparison]:
    return startup.measure(box, rounds=3 if quick else 100) + memory.measure(box, rounds=1 if quick else 5)


def measure_library(box: Box, net: Network, quick: bool) -> list[Comparison]:
    return library.measure(box, rounds=3 if quick else 200)


def measure_large(box: Box, net: Network, quick: bool) -> list[Comparison]:
    live = large.measure(box, directories=40 if quick else 2000, rounds=1 if quick else 15)
    return live + review.measure(box, quick)


def measure_huge(box: Box, net: Network, quick: bool) -> list[Comparison]:
    return [] if quick else large.start_up(box, 20000, rounds=20, at_most=7, others={})


def measure_install(box: Box, net: Network, quick: bool) -> list[Comparison]:
    return install.measure(box, net, *((2, 1) if quick else (100, 11)))


def measure_decisions(box: Box, net: Network, quick: bool) -> list[Comparison]:
    return decisions.measure(box, *((100, 1) if quick else (10000, 11)))


def measure_windows(box: Box, net: Network, quick: bool) -> list[Comparison]:
    rounds = 2 if quick else 50
    return windows.measure(box, rounds) + recover_window.measure(box, rounds)


def measure_network(box: Box, net: Network, quick: bool) -> list[Comparison]:
    if quick:
        relayed = relay.measure(box, net, rounds=2, large_mib=8, requests=100, connections=5)
    else:
        relayed = relay.measure(box, net, rounds=11, large_mib=512, requests=50000, connections=100)
    sizes = inspection.Sizes(2, 4, 100, 2, 20) if quick else inspection.Sizes(7, 512, 30000, 100, 5120)
    return relayed + inspection.measure(box, net, sizes)


def measure_history(box: Box, net: Network, quick: bool) -> list[Comparison]:
    return history.measure(box, net, *((2, 50, 500) if quick else (11, 2000, 200000)))


def measure_vm(box: Box, net: Network, quick: bool) -> list[Comparison]:
    return [] if quick or tier.missing() else vm.measure(box, rounds=3)


PARTS = {"startup": measure_startup, "large": measure_large, "huge": measure_huge,
         "install": measure_install, "decisions": measure_decisions, "windows": measure_windows,
         "network": measure_network, "history": measure_history, "vm": measure_vm, "library": measure_library,
         "scale": scale.measure}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run")
    parser.add_argument("--quick", action="store_true", help="only check that the benchmarks work")
    parser.add_argument("--only", action="append", choices=PARTS, help="measure just this part")
    arguments = parser.parse_args()
    with Box() as box:
        print(describe_machine(box), HEAD, sep="\n\n", flush=True)
    for name in arguments.only or PARTS:
        with Network() as net, Box() as box:
            for each in PARTS[name](box, net, arguments.quick):
                print(row(each), flush=True)


if __name__ == "__main__":
    main()
