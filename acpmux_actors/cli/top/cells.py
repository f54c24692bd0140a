"""The columns of the list of sessions."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from rich.style import Style
from textual.strip import Strip

from acpmux_actors.cli.text import permission
from acpmux_actors.cli.text import summary as words
from acpmux_actors.cli.text.spans import Span, one_line
from acpmux_actors.cli.top import look
from acpmux_actors.cli.top.swarm import Row, Swarm
from acpmux_actors.client import Record

NOTABLE_SILENCE_MS, LONG_SILENCE_MS = 10_000, 300_000
METER = 5

STATUSES: dict[str, tuple[str, str]] = {
    "running": ("● running", "green"),
    "starting": ("◔ starting", "green"),
    "waiting": ("◐ waiting", "cyan"),
    "delegating": ("◐ delegating", "cyan"),
    "needs_person": ("▲ needs you", "urgent"),
    "waits_for_slot": ("◌ wants slot", "yellow"),
    "retrying": ("↻ retrying", "red"),
    "unreachable": ("✗ offline", "red"),
    "paused": ("‖ paused", "yellow"),
    "completed": ("✓ done", "dim"),
    "errored": ("✗ failed", "red"),
    "interrupted": ("○ stopped", "dim"),
    "idle": ("○ idle", "dim"),
}


class Moment(NamedTuple):
    swarm: Swarm
    now: int


def status(summary: Record, swarm: Swarm) -> tuple[str, str]:
    if summary["status"] != "idle":
        return STATUSES[summary["status"]]
    if summary["paused"] or summary["name"] in swarm.delegating:
        return STATUSES["paused" if summary["paused"] else "delegating"]
    return STATUSES["errored" if summary.get("failure") else summary["lastOutcome"] or "idle"]


def silence(summary: Record, now: int) -> Span:
    if summary["status"] != "running" or not summary["turn"]:
        return ""
    ms = now - max(summary["turn"]["startedAt"], summary["lastOutputAt"] or 0)
    if ms < NOTABLE_SILENCE_MS:
        return ""
    return f"silent {words.duration(ms)}", "red" if ms >= LONG_SILENCE_MS else "yellow"


def pause(summary: Record) -> Span:
    return (f"paused: {one_line(summary['paused'])}", "yellow") if summary["paused"] else ""


def short_cap(ms: int) -> str:
    return f"{ms // words.MINUTE_MS}m" if ms % words.MINUTE_MS == 0 else words.duration(ms)


def _slot(summary: Record, moment: Moment) -> list[Span]:
    if summary["parent"]:
        waits = summary["status"] == "waits_for_slot"
        return [("■", "green") if summary["holdsSlot"] else ("□" if waits else "", "yellow")]
    children = moment.swarm.tree_of(summary)[1:]
    in_use, capacity = sum(child["holdsSlot"] for child in children), summary["tree"]["capacity"]
    return [(f"{in_use}/{capacity}", "yellow" if in_use >= capacity else "dim")] if children else []


def _time(summary: Record, moment: Moment) -> list[Span]:
    if turn := summary["turn"]:
        age, cap = max(0, moment.now - turn["startedAt"]), summary["effectiveTurnCapMs"]
        if not cap:
            return [words.duration(age)]
        style = "red" if age >= cap else "yellow" if age >= 0.8 * cap else "green"
        filled = min(METER, METER * age // cap)
        figures = (words.duration(age), "red" if age >= cap else ""), (f"/{short_cap(cap)} ", "dim")
        return [*figures, ("━" * filled, style), ("─" * (METER - filled), "faint")]
    if summary["retryAt"]:
        return [(f"in {words.duration(summary['retryAt'] - moment.now)}", "dim")]
    since = summary["waitingSince"]
    return [(words.duration(moment.now - since), "yellow")] if since else []


def _mail(summary: Record, _: Moment) -> list[Span]:
    return [(f"{summary['held']} held", "yellow") if summary["held"] else str(summary["queued"] or "")]


def _turns(summary: Record, _: Moment) -> list[Span]:
    return [(str(summary["turnCount"] or ""), "dim")]


def _tokens(summary: Record, _: Moment) -> list[Span]:
    tokens = summary["usage"]["tokens"] or 0
    for size, unit in (10**9, "G"), (10**6, "M"), (10**3, "k"):
        if tokens >= size:
            return [(f"{tokens / size:.{1 if tokens < 10 * size else 0}f}{unit}", "dim")]
    return [(str(tokens or ""), "dim")]


def _latest(summary: Record, moment: Moment) -> list[Span]:
    if summary["status"] == "needs_person" and (request := moment.swarm.request_of(summary)):
        return [(permission.title(request.tool_call), "urgent")]
    last = words.last_line(summary)
    quietly = (last, "" if summary["turn"] else "dim") if isinstance(last, str) else last
    return look.dotted(pause(summary), silence(summary, moment.now), quietly)


class Column(NamedTuple):
    title: str
    width: int
    needs: int  # the width of the list from which there is room for it
    cell: Callable[[Record, Moment], list[Span]]


COLUMNS = [
    Column("STATUS", 12, 0, lambda summary, moment: [status(summary, moment.swarm)]),
    Column("SLOT", 5, 60, _slot),
    Column("TIME/CAP", 16, 50, _time),
    Column("MAIL", 8, 60, _mail),
    Column("TURNS", 5, 96, _turns),
    Column("TOKENS", 6, 96, _tokens),
    Column("LATEST", 400, 0, _latest),
]


def _name(row: Row, width: int) -> tuple[Span, ...]:
    """The name matters more than its depth, so the guide gives way first."""
    own, guide = row.summary["name"].rpartition("/")[2], row.guide
    folded = f" +{row.folded}" if row.folded else ""
    if len(guide) > (room := max(3, width - len(own + folded))):
        guide = "…" + guide[1 - room :]
    return (guide, "faint"), (own, "" if guide else "bold"), (folded, "cyan")


Cells = tuple[tuple[tuple[Span, ...], int], ...]  # the spans of each, and its width


def heading(name_width: int, width: int) -> Cells:
    titles = [("SESSION", name_width), *((each.title, each.width) for each in COLUMNS if each.needs <= width)]
    return tuple((((title, "dim"),), room) for title, room in titles)


def of_row(row: Row, moment: Moment, name_width: int, width: int) -> Cells:
    columns = ((tuple(each.cell(row.summary, moment)), each.width) for each in COLUMNS if each.needs <= width)
    return (_name(row, name_width), name_width), *columns


@lru_cache(maxsize=256)  # from one frame to the next, most lines stay the same
def line(cells: Cells, is_selected: bool, width: int, style: Style) -> Strip:
    result = look.text(("▌", "cyan") if is_selected else " ")
    for spans, room in cells:
        cell = look.text(*spans)
        cell.truncate(max(1, min(room, width - result.cell_len)), overflow="ellipsis", pad=True)
        result.append_text(cell).append(" ")
    return look.strip(result, width, style + Style(bgcolor=look.SELECTED) if is_selected else style)
