"""Check random swarms and faults on a virtual clock."""

from collections.abc import Sequence

import click

from acpmux_actors.cli import failure, output
from acpmux_actors.cli.params import POSITIVE
from acpmux_actors.cli.root import examples
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.harness.simulation.coverage import FAULTS, FEATURES
from acpmux_actors.harness.simulation.run import SeedResult
from acpmux_actors.harness.simulation.sweep import SweepTally, sweep
from acpmux_actors.view.text import count

DEFAULT_SEEDS = 100
LAST_LINES = 80


@click.command(
    epilog=examples("acpmux simulate --seeds 10000 --jobs 4", "acpmux simulate --seed 7 --transcript")
)
@click.option("--seeds", type=POSITIVE, metavar="N", help="How many. Default: 100, or 1 with --seed.")
@click.option("--seed", type=click.IntRange(0), metavar="S", help="The first one. Default: 0.")
@click.option("--jobs", type=click.IntRange(1), metavar="N", default=1, help="Processes to run them in.")
@click.option("--transcript", is_flag=True, help="Print all that happens in each seed, also if it passes.")
def simulate(seeds: int | None, seed: int | None, jobs: int, transcript: bool) -> int:
    """Run random swarms and faults on a virtual clock, and check every promise at every step.

    It needs no agent or daemon, and touches no file. A seed replays exactly. The exit code is 1 if one fails.
    """
    total, first = seeds or (DEFAULT_SEEDS if seed is None else 1), seed or 0
    tally = SweepTally()
    try:
        for outcome in sweep(range(first, first + total), jobs, transcript):
            tally.add(outcome, keep_transcript=transcript and output.as_json())
            if not output.as_json():
                _show(outcome, is_whole=transcript, is_first=len(tally.failures) == 1)
                output.stderr.status(f"{tally.seeds:,} of {total:,} seeds, {len(tally.failures):,} failed")
    finally:
        output.stderr.status("")
    if output.as_json():
        output.print_json(_as_json(tally, first))
    else:
        _conclude(tally)
    return failure.FAILED if tally.failures else 0


def _show(outcome: SeedResult, is_whole: bool, is_first: bool) -> None:
    if outcome.transcript and (is_whole or is_first):
        output.stdout.line((f"Seed {outcome.seed}" + ("" if is_whole else ", to its failure"), "bold"))
        output.stdout.lines(
            [line] for line in outcome.transcript.splitlines()[0 if is_whole else -LAST_LINES :]
        )
    if broken := outcome.violation:
        output.stdout.line((f"Seed {outcome.seed} fails", "red"), f' "{broken.check}": {broken.complaint}')


def _conclude(tally: SweepTally) -> None:
    for title, names in ("FAULT", FAULTS), ("FEATURE", FEATURES):
        output.print_table([title, "TIMES"] * 2, _in_two_columns(tally, names))
        output.stdout.line()
    seeds = count(tally.seeds, "seed")
    if tally.failures:
        replay = f"acpmux simulate --seed {tally.failures[0].seed} --transcript"
        output.stdout.line((f"{len(tally.failures):,} of {seeds} failed.", "red"), f" Replay: {replay}")
    else:
        output.stdout.line((f"{seeds} passed", "green"), f", at {tally.seeds_per_cpu_second} a CPU second.")


def _in_two_columns(tally: SweepTally, names: Sequence[str]) -> list[list[str]]:
    cells = [[name, f"{tally.happened[name]:,}"] for name in names] + [["", ""]]
    half = len(cells) // 2
    return [left + right for left, right in zip(cells[:half], cells[half:], strict=False)]


def _as_json(tally: SweepTally, first: int) -> Json:
    return {
        "ok": not tally.failures,
        "seed": first,
        "seeds": tally.seeds,
        "seedsPerCpuSecond": tally.seeds_per_cpu_second,
        "faults": {name: tally.happened[name] for name in FAULTS},
        "features": {name: tally.happened[name] for name in FEATURES},
        "failures": [
            {"seed": each.seed, **each.violation._asdict()} for each in tally.failures if each.violation
        ],
        "transcripts": tally.transcripts,
    }
