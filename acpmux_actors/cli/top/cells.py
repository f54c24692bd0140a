"""The columns of the list of sessions."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from rich.style import Style
from textual.strip import Strip

from acpmux_actors.cli.top import look
from acpmux_actors.cli.top.outline import Row
from acpmux_actors.client.results import Summary
from acpmux_actors.view import spending, words
from acpmux_actors.view.swarm import Entry, SwarmState, Unshown, Unstarted
from acpmux_actors.view.text import Span, count, duration, one_line, plain

NOTABLE_SILENCE_MS, LONG_SILENCE_MS = 10_000, 300_000
METER = 5
LEAST_LATEST, LATEST_SHARE = 22, 0.27  # of the list's width, which the other columns leave it


class Moment(NamedTuple):
    swarm: SwarmState
    now: int


def silence(summary: Summary, now: int) -> Span:
    ms = words.silence_ms(summary, now)
    if not ms or ms < NOTABLE_SILENCE_MS:
        return ""
    return f"silent {duration(ms)}", "red" if ms >= LONG_SILENCE_MS else "yellow"


def pause(summary: Summary) -> Span:
    return (f"paused: {one_line(summary.paused)}", "yellow") if summary.paused else ""


def short_cap(ms: int) -> str:
    return f"{ms // words.MINUTE_MS}m" if ms % words.MINUTE_MS == 0 else duration(ms)


def _slot(summary: Summary, moment: Moment) -> list[Span]:
    if summary.parent:
        waits = summary.status == "waits_for_slot"
        return [("■", "green") if summary.holds_slot else ("□" if waits else "", "yellow")]
    active, capacity, _ = moment.swarm.slots(summary)
    has_children = len(moment.swarm.tree_of(summary)) > 1
    return [(f"{active}/{capacity}", "yellow" if active >= capacity else "dim")] * has_children


def _time(summary: Summary, moment: Moment) -> list[Span]:
    if turn := summary.turn:
        age, cap = max(0, moment.now - turn.started_at), summary.effective_turn_cap_ms
        if not cap:
            return [duration(age)]
        style = "red" if age >= cap else "yellow" if age >= 0.8 * cap else "green"
        filled = min(METER, METER * age // cap)
        figures = (duration(age), "red" if age >= cap else ""), (f"/{short_cap(cap)} ", "dim")
        return [*figures, ("━" * filled, style), ("─" * (METER - filled), "faint")]
    if summary.retry_at:
        return [(f"in {duration(summary.retry_at - moment.now)}", "dim")]
    since = summary.waiting_since
    return [(duration(moment.now - since), "yellow")] if since else []


def _tokens(summary: Summary, _: Moment) -> list[Span]:
    tokens = summary.usage.tokens or 0
    for size, unit in (10**9, "G"), (10**6, "M"), (10**3, "k"):
        if tokens >= size:
            return [(f"{tokens / size:.{1 if tokens < 10 * size else 0}f}{unit}", "dim")]
    return [(str(tokens or ""), "dim")]


def _agent(summary: Summary, _: Moment) -> list[Span]:
    """A model's name may say the harness too."""
    model = one_line(summary.model or "")
    return [(model if model.startswith(summary.harness) else words.harness(summary), "dim")]


def _changes(summary: Summary, _: Moment) -> list[Span]:
    if not (git := summary.changes):
        return []
    if git.commits:
        return [(f"+{git.added:,}", "green"), " ", (f"-{git.removed:,}", "red")]
    return [(count(git.uncommitted_count, "file"), "yellow")] * bool(git.uncommitted_count)


def _context(summary: Summary, _: Moment) -> list[Span]:
    used, size = summary.usage.context_used or 0, summary.usage.context_size or 0
    return [(spending.context_share(summary.usage), "yellow" if used >= 0.8 * size else "dim")]


def _cost(summary: Summary, _: Moment) -> list[Span]:
    return [(spending.cost(summary.usage), "dim")] * (summary.usage.cost is not None)


def latest(summary: Summary, moment: Moment) -> list[Span]:
    for need in moment.swarm.asked if summary.status == "needs_person" or summary.questions else []:
        if need.session_id == summary.session_id:
            return [(one_line(need.cause), "urgent")]
    last = moment.swarm.latest(summary)
    quietly = (last, "" if summary.turn else "dim") if isinstance(last, str) else last
    task = moment.swarm.resting_task(summary)
    paused = "" if task and task.state == "failed" else pause(summary)  # which would say the same
    return look.dotted(paused, silence(summary, moment.now), quietly)


class Column(NamedTuple):
    title: str
    widest: int
    rank: int  # where room is short, the lowest get it
    cell: Callable[[Summary, Moment], list[Span]]


COLUMNS = [
    Column("STATUS", 12, 0, lambda summary, moment: [moment.swarm.shown_status(summary).badge]),
    Column("SLOT", 7, 0, _slot),
    Column("TIME/CAP", 18, 0, _time),
    Column(
        "MAIL",
        9,
        0,
        lambda each, _: [(f"{each.held} held", "yellow") if each.held else str(each.queued or "")],
    ),
    Column("AGENT", 19, 3, _agent),
    Column("CHANGES", 13, 2, _changes),
    Column("COST", 9, 1, _cost),
    Column("CTX", 4, 4, _context),
    Column("TURNS", 5, 6, lambda each, _: [(str(each.turn_count or ""), "dim")]),
    Column("TOKENS", 6, 5, _tokens),
]
LATEST = Column("LATEST", 400, 0, latest)


def _name(row: Row, width: int) -> tuple[Span, ...]:
    """The name matters more than its depth, so the guide gives way first."""
    own, guide = row.entry.name.rpartition("/")[2], row.guide
    folded = f" +{row.folded}" if row.folded else ""
    if len(guide) > (room := max(3, width - len(own + folded))):
        guide = "…" + guide[1 - room :]
    return (guide, "faint"), (own, "" if guide else "bold"), (folded, "cyan")


Cells = tuple[tuple[tuple[Span, ...], int], ...]  # the spans of each, and its width


class ColumnWidths:
    """A column is as wide as the most that it has had to show, so that the list does not jitter."""

    def __init__(self) -> None:
        self._needed: dict[Column, int] = {}

    def choose(self, rows: list[Row], moment: Moment, room: int) -> dict[Column, int]:
        for column in COLUMNS:
            if longest := max((len(plain(_cell(column, row.entry, moment))) for row in rows), default=0):
                needed = max(longest, len(column.title), self._needed.get(column, 0))
                self._needed[column] = min(column.widest, needed)
        chosen, left = set(), room
        for column in sorted(filter(self._needed.__contains__, COLUMNS), key=lambda each: each.rank):
            kept = max(LEAST_LATEST, LATEST_SHARE * room) if column.rank else LEAST_LATEST / 2
            if left - self._needed[column] - 1 >= kept:
                chosen.add(column)
                left -= self._needed[column] + 1
        return {**{each: self._needed[each] for each in COLUMNS if each in chosen}, LATEST: LATEST.widest}


def heading(name_width: int, columns: dict[Column, int]) -> Cells:
    titles = [("SESSION", name_width), *((each.title, width) for each, width in columns.items())]
    return tuple((((title, "dim"),), room) for title, room in titles)


def _cell(column: Column, entry: Entry, moment: Moment) -> list[Span]:
    given: dict[str, Span]
    if isinstance(entry, Unstarted):
        task = entry.task
        given = {"STATUS": words.TASK_STATUSES[task.state].badge, "LATEST": moment.swarm.detail(task)}
    elif isinstance(entry, Unshown):
        given = {"STATUS": (f"{entry.number:,} more", "dim")}
    else:
        return column.cell(entry, moment)
    return [given.get(column.title, "")]


def of_row(row: Row, moment: Moment, name_width: int, columns: dict[Column, int]) -> Cells:
    made = ((tuple(_cell(each, row.entry, moment)), width) for each, width in columns.items())
    return (_name(row, name_width), name_width), *made


@lru_cache(maxsize=256)  # from one frame to the next, most lines stay the same
def line(cells: Cells, is_selected: bool, width: int, style: Style) -> Strip:
    result = look.text(("▌", "cyan") if is_selected else " ")
    for spans, room in cells:
        cell = look.text(*spans)
        cell.truncate(max(1, min(room, width - result.cell_len)), overflow="ellipsis", pad=True)
        result.append_text(cell).append(" ")
    return look.strip(result, width, style + Style(bgcolor=look.SELECTED) if is_selected else style)
