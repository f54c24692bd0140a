"""Many seeds, on one core or several."""

import multiprocessing
import signal
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from acpmux_actors.harness.simulation.run import SeedResult, simulate


@dataclass
class SweepTally:
    seeds: int = 0
    cpu_seconds: float = 0
    happened: Counter[str] = field(default_factory=Counter)
    failures: list[SeedResult] = field(default_factory=list)
    transcripts: dict[int, str] = field(default_factory=dict)  # by seed; always the first failure's

    def add(self, outcome: SeedResult, keep_transcript: bool = False) -> None:
        self.seeds += 1
        self.cpu_seconds += outcome.cpu_seconds
        self.happened.update(outcome.happened)
        if outcome.transcript and (keep_transcript or (outcome.violation and not self.failures)):
            self.transcripts[outcome.seed] = outcome.transcript
        if outcome.violation:
            self.failures.append(outcome._replace(transcript=None))

    @property
    def seeds_per_cpu_second(self) -> float:
        return round(self.seeds / self.cpu_seconds, 1)


def sweep(seeds: range, jobs: int = 1, with_transcripts: bool = False) -> Iterator[SeedResult]:
    """In order."""
    run, jobs = partial(simulate, with_transcript=with_transcripts), len(seeds[:jobs])
    if jobs == 1:
        yield from map(run, seeds)
        return
    ignore_ctrl_c = signal.SIGINT, signal.SIG_IGN  # this process gets it too, and ends the others
    with multiprocessing.get_context("spawn").Pool(jobs, signal.signal, ignore_ctrl_c) as pool:
        yield from pool.imap(run, seeds)
