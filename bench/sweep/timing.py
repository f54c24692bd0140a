"""Runs the cases on a small stage and a large one, and sorts them worst first."""

import math
import sys
from collections import deque
from contextlib import nullcontext
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from acpmux_actors.system.home import connect
from bench.rig import processes
from bench.rig.checks import FAILURES
from bench.rig.lab import Lab
from bench.sweep import commands, methods, tools
from bench.sweep.bystander import standing_by
from bench.sweep.case import Case
from bench.sweep.stage import SMALL, Load, Stage

CASES = [*methods.CASES, *tools.CASES, *commands.CASES]
PRODUCT = {"method": methods.NAMES, "tool": tools.NAMES, "command": commands.NAMES}
ENOUGH_MS = 1000  # a case that has taken this long is not repeated


@dataclass
class Timing:
    kind: str
    name: str
    input: str
    small_ms: float | None
    large_ms: float | None
    daemon_cpu_ms: float | None  # on the large input, until the stage's daemon is quiet again or gone
    held_up_ms: float | None  # the longest that another client waited meanwhile


@dataclass
class Sweep:
    inputs: dict[str, str]
    timings: list[Timing]
    left_out: list[str]
    failures: dict[str, str]


class Cost(NamedTuple):
    ms: float | None = None
    daemon_cpu_ms: float | None = None
    held_up_ms: float | None = None

    def __str__(self) -> str:
        return f"{self.ms:.2f} ms, others held up {self.held_up_ms or 0:.0f} ms"


def left_out() -> list[str]:
    covered = {(case.kind, case.name) for case in CASES}
    return [
        f"{kind} `{name}`" for kind, names in PRODUCT.items() for name in names if (kind, name) not in covered
    ]


def sweep(lab: Lab, text: str) -> Sweep:
    cases = sorted((case for case in CASES if text in str(case)), key=lambda case: case.spoils)
    loads = {"small": SMALL, "large": Load.large(lab.sizes)}
    failures = {} if cases else {"sweep": f"no case has {text!r} in its kind, name or input"}
    small, large = (_run(lab, cases, size, load, failures) for size, load in loads.items())
    timings = [Timing(case.kind, case.name, case.input, small[case].ms, *large[case]) for case in cases]
    timings.sort(key=lambda each: -(each.large_ms or math.inf))
    return Sweep({size: str(load) for size, load in loads.items()}, timings, left_out(), failures)


def _run(lab: Lab, cases: list[Case], size: str, load: Load, failures: dict[str, str]) -> dict[Case, Cost]:
    costs, waiting = dict.fromkeys(cases, Cost()), deque(cases)
    while waiting:
        case = None
        try:
            with lab.acpmux(load.shape) as acpmux:
                stage = Stage(acpmux, load)
                while waiting and not (case and case.spoils):
                    case = waiting.popleft()
                    costs[case] = _time(stage, case, 1 if case.spoils else lab.sizes.repeats)
                    print(f"[{size}] {case}: {costs[case]}", file=sys.stderr)
        except FAILURES as error:
            failures[f"{case or 'the stage'}, {size}"] = str(error)
            print(f"[{size}] {case or 'the stage'} FAILED: {error}", file=sys.stderr)
            if not case:
                break
    return costs


def _time(stage: Stage, case: Case, repeats: int) -> Cost:
    runs: list[tuple[float, float, float]] = []
    while len(runs) < repeats and sum(ms for ms, _, _ in runs) < ENOUGH_MS:
        act = case.prepare(stage)
        with (
            standing_by(connect(stage.acpmux.home.socket)) if stage.has_daemon else nullcontext([0.0]) as held
        ):
            before = processes.await_quiet(stage.pid)
            ms = act()
            cpu_ms = processes.await_quiet(stage.pid) - before
        runs.append((ms, cpu_ms, held[0]))
    ms, cpu_ms, held_ms = map(median, zip(*runs, strict=True))
    return Cost(ms, cpu_ms or None, held_ms or None)
