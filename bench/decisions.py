"""One decision under a long policy, against one under a short policy."""

import functools

from compare import Comparison, interleave
from testnet import BIN, Box

FEW = 10


def measure(box: Box, many: int, rounds: int) -> list[Comparison]:
    def nanoseconds(kind: str, rules: int) -> float:
        return float(box.native([BIN / "bench-decide", kind, str(rules)]).ok())

    comparisons = []
    for kind, what in ("connect", "a connection"), ("request", "a request"):
        times = interleave({"many": functools.partial(nanoseconds, kind, many),
                            "few": functools.partial(nanoseconds, kind, FEW)}, rounds)
        comparisons.append(Comparison(f"a decision on {what} with {many:,} rules, against {FEW}", "ns",
                                      times["many"], times["few"], at_most=2))
    return comparisons
