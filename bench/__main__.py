"""The command line of `bin/bench`."""

import gc
import json
import os
import platform
import signal
import sys
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any

import click
import psutil

from bench import figures, tables
from bench.rig import acpx, mergetrain, processes
from bench.rig.checks import FAILURES
from bench.rig.lab import QUICK, Lab, Sizes
from bench.rounds import measure
from bench.sweep.timing import sweep

# Homes go here and not in /tmp, which is often in memory, where an fsync is free.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "acpmux-bench"
NOISY_CORES = 0.2
GROUPS = {
    "neutral": [*figures.NEUTRAL],
    "swarm": [*figures.SWARM],
    "landing": [*figures.LANDING],
    "load": [*figures.LOAD],
    "all": [*figures.PARTS, "sweep"],
}


def _parts(_ctx: click.Context, _option: click.Parameter, text: str) -> list[str]:
    chosen = [part for name in text.split(",") for part in GROUPS.get(name, [name])]
    if unknown := [name for name in chosen if name not in GROUPS["all"]]:
        raise click.BadParameter(f"there is no {unknown[0]!r}. Use: {', '.join([*GROUPS, *GROUPS['all']])}.")
    return chosen


@click.command(
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=f"neutral is {', '.join(figures.NEUTRAL)}. swarm is {', '.join(figures.SWARM)}. "
    f"landing is {', '.join(figures.LANDING)}. "
    f"load is {', '.join(figures.LOAD)}. "
    "web is the web page, in Chromium. sweep times every command, tool and wire method. all is everything.",
)
@click.option(
    "--only", metavar="PARTS", default="neutral,swarm,landing,load,web", show_default=True, callback=_parts
)
@click.option("--rounds", metavar="N", type=click.IntRange(1), help="By default 3, or 1 with --quick.")
@click.option("--quick", is_flag=True, help="Small sizes. The targets are meant for the full ones.")
@click.option("--case", metavar="TEXT", default="", help="Sweep only the cases whose line has this text.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, with every round's numbers.")
@click.option("--install-acpx", is_flag=True, help=f"Install acpx {acpx.VERSION} for this and later runs.")
@click.option("--install-mergetrain", is_flag=True, help=f"Likewise for mergetrain {mergetrain.VERSION}.")
@click.option("--acpx", "package", metavar="DIR", type=Path, help="Use this node_modules/acpx.")
@click.option("--no-acpx", is_flag=True, help="Leave acpx out. It takes most of the neutral part's time.")
@click.option(
    "--node", metavar="PROGRAM", default="node", help=f"Node {acpx.OLDEST_NODE} or later, for acpx."
)
def main(
    only: list[str],
    rounds: int | None,
    quick: bool,
    case: str,
    as_json: bool,
    install_acpx: bool,
    install_mergetrain: bool,
    package: Path | None,
    no_acpx: bool,
    node: str,
) -> None:
    """Measure acpmux with an agent that costs nothing, beside baselines from the same run.

    Each figure is the median of interleaved rounds. Compare ratios, not times from different runs. Exits
    with 1 if a measurement fails, as when text is lost; a missed target only shows in the table.
    """
    if sys.platform != "linux":
        raise click.ClickException("The benchmark needs Linux, to keep account of processes that detach.")
    try:
        if install_acpx:
            acpx.install(CACHE, node)
        if install_mergetrain:
            mergetrain.install(CACHE)
        if not package and acpx.cached(CACHE).exists():
            package = acpx.cached(CACHE)
        is_compared = not no_acpx and any(part in figures.NEUTRAL for part in only)
        installed = acpx.locate(package, node) if package and is_compared else None
        CACHE.mkdir(parents=True, exist_ok=True)
    except FAILURES as error:
        raise click.ClickException(str(error)) from None
    gc.freeze()  # or the client, which sets the baselines, would pay for all that is imported here
    processes.adopt_orphans()
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with TemporaryDirectory(dir=CACHE) as folder:
        program = mergetrain.cached(CACHE)
        lab = Lab(Path(folder), QUICK if quick else Sizes(), installed, program if program.exists() else None)
        failures = _report(lab, only, rounds or (1 if quick else 3), case, as_json)
    sys.exit(1 if failures else 0)


def _report(lab: Lab, only: list[str], rounds: int, case: str, as_json: bool) -> dict[str, str]:
    start, strangers = monotonic(), processes.strangers_cpu_seconds()
    wanted = {name: list(part(lab.sizes)) for name, part in figures.PARTS.items() if name in only}
    samples = measure(lab, [figure for part in wanted.values() for figure in part], rounds)
    rows = {name: [samples.judge(figure) for figure in part] for name, part in wanted.items()}
    swept = sweep(lab, case) if "sweep" in only else None
    seconds = monotonic() - start
    busy = round(max(0, processes.strangers_cpu_seconds() - strangers) / seconds, 2)
    setting = _setting(lab, rounds) | {"seconds": round(seconds), "cores busy with other work": busy}
    failures = {str(run): why for run, why in samples.failures.items()} | (swept.failures if swept else {})
    if as_json:
        taken = {str(run): numbers for run, numbers in samples.taken.items() if numbers}
        result = {"setting": setting, "sizes": lab.sizes, "figures": rows, "samples": taken, "sweep": swept}
        print(json.dumps(result | {"failures": failures}, default=asdict, indent=1))
        return failures
    print(", ".join(f"{name}: {value}" for name, value in setting.items()))
    if busy > NOISY_CORES:
        print("Other work disturbed this run. Repeat it on a quiet machine before you trust a time.")
    if rows:
        print("", *tables.figures(rows), sep="\n")
    if swept:
        print("", *tables.sweep(swept), sep="\n")
    for name, why in failures.items():
        print(f"FAILED {name}: {why}")
    return failures


def _setting(lab: Lab, rounds: int) -> dict[str, Any]:
    mounts = (
        each
        for each in psutil.disk_partitions(all=True)
        if lab.folder.resolve().is_relative_to(each.mountpoint)
    )
    return {
        "cores": len(os.sched_getaffinity(0)),
        "disk": max(mounts, key=lambda each: len(each.mountpoint)).fstype,
        "python": platform.python_version(),
        "acpx": acpx.VERSION if lab.acpx else "left out (see --install-acpx)",
        "mergetrain": mergetrain.VERSION if lab.mergetrain else "left out (see --install-mergetrain)",
        "chromium": "left out (`bin/test --web` installs it)" if lab.lacks("chromium") else "installed",
        "sizes": "quick" if lab.sizes is QUICK else "full",
        "rounds": rounds,
    }


if __name__ == "__main__":
    main(prog_name="bin/bench")
