"""Draw where a tree's time went, as an SVG."""

import os
from pathlib import Path

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.params import connect, name_argument, seconds
from acpmux_actors.cli.root import examples
from acpmux_actors.client import Refusal
from acpmux_actors.client.record import camel
from acpmux_actors.view.text import count, duration, now_ms
from acpmux_actors.view.timeline import history, picture
from acpmux_actors.view.timeline.overview import totals


def _svg_file(ctx: click.Context, param: click.Parameter, value: str) -> str:
    if value == "-" and output.as_json():
        raise click.BadParameter("with --json, stdout is taken. Give a file.")
    if value != "-" and not value.lower().endswith(".svg"):
        raise click.BadParameter("the picture is an SVG. Give a name that ends in .svg, or - for stdout.")
    return os.path.expanduser(value)


@click.command(
    epilog=examples(
        "acpmux timeline lead -o night.svg", "acpmux timeline lead/review --last 2h -o review.svg"
    )
)
@name_argument
@click.option(
    "-o", "--output", "file", required=True, metavar="FILE.svg", callback=_svg_file, help="Or - for stdout."
)
@click.option("--last", metavar="TIME", type=seconds, help="Only the end, such as 90m or 8h.")
def timeline(name: str, file: str, last: float | None) -> None:
    """Draw where the time of a session and its descendants went.

    It shows turns, slots in use against the capacity, waits, turn cap notices, digests, checks,
    landings and cost.
    """
    past = history.read(connect(), name, now_ms(), None if last is None else max(1, round(last * 1000)))
    svg = picture.draw(past)
    if file == "-":
        output.stdout.write(svg)
        return
    try:
        Path(file).write_text(svg, encoding="utf-8")
    except OSError as error:
        raise Refusal("command.failed", f"Cannot write {file}: {error.strerror}. Give another -o.") from None
    result = {
        "file": file,
        "start": past.start,
        "end": past.end,
        "sessions": len(past.rows),
        "timeMs": {camel(doing.name.lower()): ms for doing, ms in totals(past).items()},
        "checks": len(past.checks),
        "landed": sum(each.has_landed for each in past.landings),
        "sentBack": sum(not each.has_landed for each in past.landings),
        "usage": past.total,
    }
    length = duration(past.end - past.start)
    output.report(result, f"wrote {file}: {count(len(past.rows), 'session')} over {length}")
