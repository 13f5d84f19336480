"""Rules with a memory: a run that has made many decisions, against one that has made few."""

import functools
import json
import re
from pathlib import Path

from compare import Comparison, interleave
from testnet import Box, Network
from testnet.nginx import start_nginx

HOST = "ruled.example"
SERVER = "access_log off; server {{ listen {address}:443 ssl http2; return 200 ok; }}"
# Reads a count, sends that many requests, and reports.
LOOP = f"while read n; do h2load -m 32 -n $n https://{HOST}/ > /tmp/$n; mv /tmp/$n $0; echo done; done"


def rules_for(name: str) -> list[dict[str, object]]:
    """None of them denies. Each name has budgets of its own, whose windows are short enough to slide."""
    match = {"host": HOST, "request": "GET /**"}
    return [{"name": f"{name}-count", "match": match, "at_most": {"count": 10 ** 9, "per": "5s"}},
            {"name": f"{name}-bytes", "match": match, "at_most": {"bytes": "100G", "per": "5s"}},
            {"name": f"{name}-read", "match": match, "never_after": {"read": "watched"}}]


class Run:
    def __init__(self, box: Box, name: str, rules: list[dict[str, object]]) -> None:
        network = {"preset": "locked", "allow": [{"host": HOST, "requests": ["GET /**"]}]}
        policy = box.write(f"~/{name}.yaml", json.dumps({"version": 1, "network": network, "rules": rules}))
        self.box, self.report = box, box.path(f"{name}.report")
        self.process = box.start(["sh", "-c", LOOP, str(self.report)], "--policy", str(policy))

    def microseconds_each(self, requests: int) -> float:
        self.process.send(f"{requests}\n")
        self.process.expect("done", timeout=600)
        report = self.report.read_text()
        if f"status codes: {requests} 2xx" not in report:
            raise RuntimeError(report)
        return 1e6 / float(re.findall(r"finished in \S+ ([0-9.]+) req/s", report)[0])

    def peak_mib(self) -> float:
        """Of the supervisor and the gateway together."""
        gateway = self.box.native(["pgrep", "-P", str(self.process.pid), "-x", "paddock-gateway"]).ok()
        statuses = (Path(f"/proc/{pid}/status").read_text() for pid in (self.process.pid, int(gateway)))
        return sum(int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) for status in statuses) / 1024


def stored_kib(box: Box) -> float:
    return sum(int(path.stat().st_size) for path in box.state.glob("repos/*/history")) / 1024


def measure(box: Box, net: Network, rounds: int, sample: int, long: int) -> list[Comparison]:
    start_nginx(net, HOST, SERVER.format(address=net.host(HOST)))
    box.policy()
    box.write("watched")
    runs = {name: Run(box, name, rules_for(name)) for name in ("old", "young")}
    runs["none"] = Run(box, "none", [])
    for run in runs.values():
        run.microseconds_each(sample)

    old = runs["old"]
    memory, stored = old.peak_mib(), stored_kib(box)
    old.microseconds_each(long)
    after = f"after {long} requests, against after {sample}"
    sizes = [Comparison(f"peak memory under three history rules, {after}", "MiB", [old.peak_mib()], [memory],
                        at_most=1.1),
             Comparison(f"the rules' stored memory, {after}", "KiB", [stored_kib(box)], [stored], at_most=1)]

    got = interleave({name: functools.partial(run.microseconds_each, sample) for name, run in runs.items()},
                     rounds)
    for run in runs.values():
        run.process.finish().ok()
    return [Comparison(f"a request under three history rules, after {long} more than its baseline", "µs",
                       got["old"], got["young"], at_most=1.1),
            Comparison("the same, against no history rules", "µs", got["old"], got["none"]), *sizes]
