"""Ten times the load, against the load; and what a million requests leave behind in the gateway."""

import functools
import json
import time
from collections.abc import Callable

import memory
import relay
from compare import Comparison, interleave
from startup import TRUE, timed
from testnet import Box, Network
from testnet.load import CONNECTIONS_MAX, HOST, INSPECTED, RELAYED, Flood, descriptors_of, start_server


def tenfold(what: str, size: int, action: Callable[[int], None], rounds: int) -> Comparison:
    def seconds(count: int) -> float:
        began = time.perf_counter()
        action(count)
        return time.perf_counter() - began

    got = interleave({name: functools.partial(seconds, count)
                      for name, count in (("more", 10 * size), ("fewer", size))}, rounds)
    return Comparison(f"{10 * size:,} {what}, against {size:,}", "s", got["more"], got["fewer"], at_most=10)


def long_policy(box: Box, size: int, rounds: int) -> Comparison:
    commands = {}
    for name, count in ("more", 10 * size), ("fewer", size):
        policy = {"version": 1, "network": {"allow": [f"host{n}.example" for n in range(count)]}}
        commands[name] = box.sandboxed(TRUE, "--policy", box.write(f"~/{name}.yaml", json.dumps(policy)))
    got = timed(box, commands, rounds, box.work)
    return Comparison(f"start-up with {10 * size:,} rules, against {size:,}", "ms", got["more"], got["fewer"],
                      at_most=10)


def refusal(box: Box) -> Comparison:
    def milliseconds(held: int, expected: str) -> list[float]:
        flood = Flood(box, "after_holding", held)
        flood.finish()
        if list(flood.outcomes) != [expected]:
            raise RuntimeError(flood.outcomes)
        return [1000 * flood.seconds / flood.outcomes[expected]]

    return Comparison("refusing a connection at the limit, against serving one", "ms",
                      milliseconds(CONNECTIONS_MAX, "reset"), milliseconds(0, "200"), at_most=1)


def endurance(box: Box, requests: int) -> list[Comparison]:
    counts = [requests // 10, requests - requests // 10]
    load = f"h2load -m {relay.CLIENTS} https://{HOST}/small"
    process = box.start("".join(f"{load} -n {count}; echo done.; read _; " for count in counts))
    mib, descriptors = [], []
    for count in counts:
        relay.requests_a_second(process.expect("done.", timeout=600), count)
        time.sleep(memory.SETTLE_SECONDS)
        own = [pid for pid in memory.family(process.pid) if memory.name_of(pid).startswith("paddock")]
        mib.append(memory.total_mib(own, "Rss"))
        descriptors.append(sum(map(descriptors_of, own)))
        process.send("\n")
    process.finish().ok()
    title = f"after {requests:,} inspected requests, against after {counts[0]:,}"
    return [Comparison(f"resident memory {title}", "MiB", mib[1:], mib[:1], at_most=1.1),
            Comparison("the same for descriptors", "open", descriptors[1:], descriptors[:1], at_most=1)]


def measure(box: Box, net: Network, quick: bool) -> list[Comparison]:
    def flood(kind: str, count: int) -> None:
        Flood(box, kind, count).finish()

    def runs(count: int) -> None:
        for process in [box.start(TRUE) for _ in range(count)]:
            process.finish().ok()

    start_server(net)
    box.policy(**RELAYED)
    rounds, share = (1, 10) if quick else (3, 1)
    comparisons = [] if quick else [
        tenfold("open connections", 500, functools.partial(flood, "connections"), rounds),
        tenfold("names", 5000, functools.partial(flood, "names"), rounds),
        tenfold("denials", 500, functools.partial(flood, "denials"), rounds),
        refusal(box),
    ]
    comparisons += [tenfold("runs at once", 10 // share, runs, rounds),
                    long_policy(box, 1000 // share, 3 * rounds)]
    box.policy(**INSPECTED)
    return comparisons + endurance(box, 1000 if quick else 1_000_000)
