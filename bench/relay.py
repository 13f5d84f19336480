"""curl fetching from nginx over HTTPS through the gateway, against the same with no sandbox."""

import functools
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import rivals
from compare import Comparison, interleave
from testnet import BIN, Box, Network
from testnet.nginx import start_nginx

HOST, BARE_RELAY = "files.example", "relay.example"
CLIENTS = 32
MIB = 1 << 20
SMALL_BYTES = 100


class Transfer(NamedTuple):
    size: float
    connections: float
    seconds: float


def serve_files(net: Network, name: str, root: Path) -> None:
    start_nginx(net, name, f"access_log off; server {{ listen {net.host(name)}:443 ssl; root {root}; }}")


def start_servers(net: Network, large_mib: int) -> None:
    root = net.directory()
    (root / "small").write_bytes(os.urandom(SMALL_BYTES))
    with open(root / "large", "wb") as large:
        large.writelines([os.urandom(MIB)] * large_mib)
    serve_files(net, HOST, root)
    net.daemon([BIN / "bench-relay", net.host(BARE_RELAY), net.host(HOST)], BARE_RELAY, 443)


def requests_a_second(report: str, requests: int) -> float:
    """From what h2load has printed."""
    if f"status codes: {requests} 2xx" not in report:
        raise RuntimeError(report)
    return float(re.findall(r"finished in \S+ ([0-9.]+) req/s", report)[0])


def run(box: Box, way: str, argv: list[str]) -> str:
    confined = {"paddock": box.sandboxed(argv, "--allow", HOST), **rivals.commands(box, argv, HOST)}
    return str(box.native(confined.get(way, argv), timeout=600).ok())


def fetch(box: Box, way: str, path: str, *options: str) -> list[Transfer]:
    """The times are curl's own, so they leave out the start of the sandbox."""
    curl = ["curl", "-sS", "--fail", "--fail-early", *options, "-o", "/dev/null",
            "-w", r"%{size_download} %{num_connects} %{time_total}\n", f"https://{HOST}/{path}"]
    return [Transfer(*map(float, line.split())) for line in run(box, way, curl).splitlines()]


def seconds_for(transfers: list[Transfer], count: int, size: int) -> float:
    if [(each.size, each.connections) for each in transfers] != [(size, 1)] * count:
        raise RuntimeError(f"expected {count} of {size} bytes, each on a new connection: {transfers}")
    return sum(each.seconds for each in transfers)


def measure(box: Box, net: Network, rounds: int, large_mib: int, requests: int,
            connections: int) -> list[Comparison]:
    start_servers(net, large_mib)

    def mib_a_second(way: str) -> float:
        return large_mib / seconds_for(fetch(box, way, "large"), 1, large_mib * MIB)

    def rate(way: str) -> float:
        url = f"https://{HOST if way == 'paddock' else BARE_RELAY}/small"
        report = run(box, way, ["h2load", "--h1", f"-c{CLIENTS}", f"-n{requests}", url])
        return requests_a_second(report, requests)

    def milliseconds_each(way: str) -> float:
        # The mean, since a median would hide a stall that hits only some connections.
        transfers = fetch(box, way, f"small?[1-{connections}]", "-H", "Connection: close")
        return 1000 * seconds_for(transfers, connections, SMALL_BYTES) / connections

    def each_way(sample: Callable[[str], float], *ways: str) -> dict[str, list[float]]:
        return interleave({way: functools.partial(sample, way) for way in ("paddock", *ways)}, rounds)

    bulk = each_way(mib_a_second, "direct", *(["srt"] if rivals.versions() else []))
    rates, short = each_way(rate, "bare"), each_way(milliseconds_each, "direct")
    return [
        Comparison(f"relayed download of {large_mib} MiB, against direct", "MiB/s", bulk["paddock"],
                   bulk["direct"], at_least=0.8),
        *rivals.comparisons("MiB/s", bulk, "direct"),
        Comparison(f"relayed requests, {CLIENTS} at a time, against a bare TCP relay", "a second",
                   rates["paddock"], rates["bare"], at_least=0.9),
        Comparison("a new relayed connection, against direct", "ms", short["paddock"], short["direct"],
                   at_most=1.2),
    ]
