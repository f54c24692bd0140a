"""Runs scenarios in interleaved rounds, and judges each figure by the medians."""

import sys
from collections import defaultdict
from dataclasses import dataclass, field
from statistics import median
from time import monotonic

from bench.figures import Figure, Run, Source
from bench.rig.checks import FAILURES
from bench.rig.lab import Lab, Numbers


@dataclass
class Row:
    title: str
    unit: str
    value: float | None
    rounds: list[float]
    against: str | None
    baseline: float | None
    ratio: float | None
    at_most: float | None
    at_least: float | None
    holds: bool | None  # None without a target, or without a number to hold to it
    beside: dict[str, float | None]


@dataclass
class Samples:
    taken: dict[Run, list[Numbers]] = field(default_factory=lambda: defaultdict(list))
    failures: dict[Run, str] = field(default_factory=dict)

    def of(self, source: Source) -> list[float]:
        """A scenario that failed in any round has no numbers: the good rounds would flatter it."""
        return [] if source.run in self.failures else [each[source.number] for each in self.taken[source.run]]

    def median(self, source: Source | None) -> float | None:
        return median(values) if source and (values := self.of(source)) else None

    def judge(self, figure: Figure) -> Row:
        value, baseline = self.median(figure.value), self.median(figure.baseline)
        ratio = value / baseline if value is not None and baseline else None
        judged, holds = ratio if figure.baseline else value, None
        if judged is not None and figure.at_most is not None:
            holds = judged <= figure.at_most
        elif judged is not None and figure.at_least is not None:
            holds = judged >= figure.at_least
        return Row(
            title=figure.title,
            unit=figure.unit,
            value=value,
            rounds=self.of(figure.value),
            against=figure.baseline.label if figure.baseline else None,
            baseline=baseline,
            ratio=ratio,
            at_most=figure.at_most,
            at_least=figure.at_least,
            holds=holds,
            beside={source.label: self.median(source) for source in figure.beside},
        )


def measure(lab: Lab, figures: list[Figure], rounds: int) -> Samples:
    samples = Samples()
    runs = dict.fromkeys(source.run for figure in figures for source in figure.sources)
    for number in range(1, rounds + 1):
        for run in runs:
            if any(map(lab.lacks, run.arguments)) or (number > 1 and not run.is_repeated):
                continue
            start = monotonic()
            try:
                samples.taken[run].append(numbers := run.scenario(lab, *run.arguments))
                outcome = " ".join(f"{name}={value:.4g}" for name, value in numbers.items())
            except FAILURES as error:
                samples.failures[run] = str(error)
                outcome = f"FAILED: {error}"
            print(f"[{number}/{rounds}] {run} ({monotonic() - start:.1f} s): {outcome}", file=sys.stderr)
    return samples
