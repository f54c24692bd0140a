"""For a tree that lands its work: the check's runs, and what became of each change."""

from acpmux_actors.view.text import count
from acpmux_actors.view.timeline.history import History, LandingMark
from acpmux_actors.view.timeline.overview import span
from acpmux_actors.view.timeline.svg import FAINT, LEFT, MARGIN, RIGHT, Axis, Page, local

LANDED, SENT_BACK, NO_WORSE, UNFINISHED = "#1a9850", "#d92f2f", "#8c96a8", "#d5d9e0"
ROW, MARK_GAP = 22, 4


def draw_landing(page: Page, history: History, axis: Axis, y: float) -> float:
    checks, landed = history.checks, sum(each.has_landed for each in history.landings)
    page.text(MARGIN, y, "Landing", font_size=14, font_weight=700)
    _mark(page, LEFT + 5, y - 4, True)
    page.text(LEFT + 16, y, f"{landed:,} landed", FAINT)
    _mark(page, LEFT + 105, y - 4, False)
    page.text(LEFT + 116, y, f"{len(history.landings) - landed:,} sent back", FAINT)
    for x, label, colour in (
        (240, "the check passes", LANDED),
        (380, "fails, no worse", NO_WORSE),
        (510, "fails", SENT_BACK),
    ):
        page.rect(LEFT + x, y - 10, 11, 11, colour)
        page.text(LEFT + x + 16, y, label, FAINT)
    y += 12
    axis.draw_grid(page, y, 2 * ROW)
    page.text(MARGIN + 4, y + 15, "checks")
    page.text(MARGIN + 4, y + 15 + ROW, "changes")
    took = span(sum(each.end - each.start for each in checks))
    page.text(RIGHT + 8, y + 15, f"{count(len(checks), 'run')}, {took}", FAINT)
    painted: dict[str, float] = {}
    for start, end, passes, is_good, note in checks:
        colour = UNFINISHED if passes is None else LANDED if passes else NO_WORSE if is_good else SENT_BACK
        left, right = axis.x(max(start, history.start)), axis.x(min(end, history.end))
        if right > painted.get(colour, 0):  # each pixel gets each colour once
            painted[colour] = right = max(right - 1, left + 1)
            page.rect(
                left,
                y + 4,
                right - left,
                ROW - 8,
                colour,
                f"{local(start, '%H:%M:%S')}, {span(end - start)}: {note}",
            )
    draw_marks(page, history.landings, axis, y + 1.5 * ROW)
    return y + 2 * ROW


def draw_marks(page: Page, marks: list[LandingMark], axis: Axis, y: float) -> None:
    """Those that would hide an earlier one of their kind are left out."""
    taken: dict[bool, float] = {}
    for at, name, has_landed, note in marks:
        if (x := axis.x(at)) >= taken.get(has_landed, 0):
            _mark(page, x, y, has_landed, f"{name}, {local(at, '%H:%M:%S')}: {note}")
            taken[has_landed] = x + MARK_GAP


def _mark(page: Page, x: float, y: float, has_landed: bool, tip: str = "") -> None:
    if has_landed:
        page.add("circle", tip, cx=x, cy=y, r=4.5, fill=LANDED, stroke="#fff")
    else:
        page.add("path", tip, d=f"M{x - 4:.1f} {y - 4:.1f}l8 8m0-8l-8 8", stroke=SENT_BACK, stroke_width=2.5)
