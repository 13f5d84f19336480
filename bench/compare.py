"""Takes samples side by side, and sets them against a baseline."""

import random
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

HEAD = "| measure | result | baseline | ratio | target |\n| --- | --- | --- | --- | --- |"


def interleave(subjects: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, list[float]]:
    """Samples every subject once a round, after one round that only warms caches.

    The order is shuffled, so that no subject always pays for the kernel's clean-up after the same other one.
    """
    samples: dict[str, list[float]] = {name: [] for name in subjects}
    shuffler = random.Random(0)
    for _ in range(1 + rounds):
        for name in shuffler.sample(list(subjects), len(subjects)):
            samples[name].append(subjects[name]())
    return {name: values[1:] for name, values in samples.items()}


@dataclass(frozen=True)
class Comparison:
    title: str
    unit: str
    paddock: Sequence[float]
    baseline: Sequence[float]
    at_most: float | None = None
    at_least: float | None = None
    limit: float | None = None  # on the median itself

    @property
    def ratio(self) -> float:
        return statistics.median(self.paddock) / statistics.median(self.baseline)

    def target(self) -> str:
        if self.limit is not None:
            met = statistics.median(self.paddock) <= self.limit
            return f"at most {self.limit:g} {self.unit}: {'met' if met else 'MISSED'}"
        if self.at_most is not None:
            return f"at most {self.at_most:g}: {'met' if self.ratio <= self.at_most else 'MISSED'}"
        if self.at_least is not None:
            return f"at least {self.at_least:g}: {'met' if self.ratio >= self.at_least else 'MISSED'}"
        return "none"


def _spread(samples: Sequence[float], unit: str) -> str:
    if len(samples) == 1:
        return f"{samples[0]:.2f} {unit}"
    low, median, high = statistics.quantiles(samples, n=4, method="inclusive")
    digits = 0 if median >= 100 else 2
    return f"{median:.{digits}f} {unit} ({low:.{digits}f} to {high:.{digits}f})"


def row(each: Comparison) -> str:
    """Markdown, for under HEAD: medians, with the first and third quartiles."""
    return (f"| {each.title} | {_spread(each.paddock, each.unit)} | {_spread(each.baseline, each.unit)} "
            f"| **{each.ratio:.2f}** | {each.target()} |")
