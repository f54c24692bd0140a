"""The top of the picture: what the time went to, in total. It is also the key to the colours."""

from acpmux_actors.view import spending
from acpmux_actors.view.text import clip, count, duration
from acpmux_actors.view.timeline.activity import Activity, Doing
from acpmux_actors.view.timeline.history import History
from acpmux_actors.view.timeline.svg import FAINT, LEFT, MARGIN, WIDTH, Page, local

LOOKS = {
    Doing.WORKING: ("working", "#4c8fd9"),
    Doing.PAST_CAP: ("past the turn cap", "#1d3f7a"),
    Doing.STARTING: ("starting", "#b5d3f2"),
    Doing.WAITING_FOR_SLOT: ("waiting for a slot", "#f5bd4f"),
    Doing.ASKING: ("waiting for you", "#c23fb4"),
    Doing.STALLED: ("stalled", "#7a4a21"),
    Doing.FAILED: ("in a turn that failed", "#d92f2f"),
    Doing.BACKING_OFF: ("waiting to retry", "#f4b0a8"),
    Doing.INTERRUPTED: ("in an interrupted turn", "#4fa89b"),
    Doing.PAUSED: ("paused", "#b4b9c2"),
}
ROW, LONGEST_BAR = 19, 300


def span(ms: float) -> str:
    """Totals stay in hours, so that they compare at a glance."""
    if ms >= 24 * 3_600_000:
        return f"{ms / 3_600_000:,.0f}h"
    return duration(ms) if ms >= 10_000 else f"{ms / 1000:.1f}s"


def totals(history: History) -> dict[Doing, int]:
    """Summed over the sessions, largest first."""
    times = {doing: sum(row.time(doing) for row in history.rows) for doing in LOOKS}
    return {doing: ms for doing, ms in sorted(times.items(), key=lambda item: -item[1]) if ms}


def draw_overview(page: Page, history: History, y: float) -> float:
    """Like each part of the picture, it starts at `y` and returns where it ended."""
    rows, times = history.rows, totals(history)
    page.text(MARGIN, y + 20, clip(rows[0].name, 80), font_size=22, font_weight=700)
    page.text(MARGIN, y + 42, " · ".join(_facts(history)), FAINT, font_size=13)
    y += 76
    page.text(MARGIN, y, "Where the time went", font_size=14, font_weight=700)
    page.text(LEFT, y, "summed over the sessions" if times else "nothing has run", FAINT)
    for doing, ms in times.items():
        y += ROW
        label, colour = LOOKS[doing]
        page.rect(MARGIN, y - 10, 11, 11, colour)
        page.text(MARGIN + 18, y, label)
        width = max(1.5, LONGEST_BAR * ms / max(times.values()))
        page.rect(LEFT, y - 10, width, 11, colour)
        share = ms / sum(times.values())
        page.text(LEFT + width + 8, y, f"{span(ms)} · {f'{share:.0%}' if share >= 0.01 else '<1%'}")
        room = (WIDTH - MARGIN - LEFT - LONGEST_BAR - 110) // 6
        page.text(LEFT + LONGEST_BAR + 110, y, clip(_most(rows, doing), room), FAINT)
    return y


def _facts(history: History) -> list[str]:
    start, end = (local(at, "%a %d %b %H:%M") for at in (history.start, history.end))
    turns = sum(len(row.turns) for row in history.rows)
    return [
        f"{start} to {end} {local(history.end, '%Z')}",
        span(history.end - history.start),
        count(len(history.rows), "session"),
        count(turns, "turn"),
        *filter(None, [spending.cost_in_words(history.total)]),
        "still at work" if history.is_going_on else "quiet since then",
    ]


def _most(rows: list[Activity], doing: Doing) -> str:
    """Who lost the most to it, and why."""
    involved = [row for row in rows if row.time(doing)]
    worst = max(involved, key=lambda row: row.time(doing))
    longest = max((each for each in worst.stretches if each.doing is doing), key=lambda s: s.end - s.start)
    who = worst.name
    if len(involved) > 1:
        who = f"{len(involved):,} sessions, most of all {who} ({span(worst.time(doing))})"
    return f"{who}: {longest.note}" if longest.note else who
