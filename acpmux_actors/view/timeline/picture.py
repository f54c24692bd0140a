"""The whole picture, and its middle: slots in use against the capacity, with those who wait on top."""

from collections.abc import Callable
from itertools import groupby

from acpmux_actors.view.timeline.activity import Doing
from acpmux_actors.view.timeline.bars import draw_bars
from acpmux_actors.view.timeline.history import History, Load
from acpmux_actors.view.timeline.landing import draw_landing
from acpmux_actors.view.timeline.overview import LOOKS, draw_overview, span
from acpmux_actors.view.timeline.svg import FAINT, INK, LEFT, MARGIN, RIGHT, RULE, WIDTH, Axis, Page

GAP = 36


def draw(history: History) -> str:
    page = Page(f"Timeline of {history.rows[0].name}")
    axis = Axis(history.start, history.end)
    y = draw_overview(page, history, 20)
    y = draw_slots(page, history, axis, y + GAP)
    if history.checks or history.landings:
        y = draw_landing(page, history, axis, y + GAP)
    y = draw_bars(page, history, axis, y + GAP)
    return page.render(WIDTH, round(y) + 12)


HEIGHT = 110


def draw_slots(page: Page, history: History, axis: Axis, y: float) -> float:
    loads = history.loads
    page.text(MARGIN, y, "Slots", font_size=14, font_weight=700)
    page.text(LEFT, y, _verdict(history), FAINT)
    base = y + 14 + HEIGHT
    demand = max(1, *(load.in_use + load.waiting for load in loads))
    # A capacity far out of reach would flatten all that happened.
    ceiling = max(demand, min(max(load.capacity for load in loads), max(10, 3 * demand)))

    def outline(value: Callable[[Load], int]) -> str:
        levels = (round(base - HEIGHT * level / ceiling, 1) for level in _per_pixel(loads, axis, value))
        return "".join(f"V{level:g}h{len(list(run))}" for level, run in groupby(levels))

    axis.draw_grid(page, base - HEIGHT, HEIGHT)
    page.rect(LEFT, base, RIGHT - LEFT, 1, RULE)
    waiting, in_use = LOOKS[Doing.WAITING_FOR_SLOT][1], LOOKS[Doing.WORKING][1]
    corner = f"M{LEFT} {base:g}"
    page.add("path", d=f"{corner}{outline(lambda load: load.in_use + load.waiting)}V{base:g}z", fill=waiting)
    page.add("path", d=f"{corner}{outline(lambda load: load.in_use)}V{base:g}z", fill=in_use)
    limit = outline(lambda load: min(load.capacity, ceiling)).replace("V", f"M{LEFT} ", 1)
    page.add("path", d=limit, fill="none", stroke=INK, stroke_width=1.5, stroke_dasharray="5 3")
    last = loads[-1].capacity
    page.text(RIGHT + 8, base - HEIGHT * min(last, ceiling) / ceiling + 4, f"capacity {last:,}")
    for level in 0, ceiling:
        at = base - HEIGHT * level / ceiling + 4
        page.text(LEFT - 8, at, f"{level:,}", FAINT, font_size=11, text_anchor="end")
    for row, (label, colour) in enumerate([("waiting for one", waiting), ("in use", in_use)]):
        page.rect(MARGIN, y + 12 + 19 * row, 11, 11, colour)
        page.text(MARGIN + 18, y + 22 + 19 * row, label)
    axis.draw_labels(page, base + 16)
    return base + 16


def _verdict(history: History) -> str:
    loads, whole = history.loads, history.end - history.start
    full = sum(load.end - load.start for load in loads if load.in_use >= load.capacity)
    mean = sum(load.in_use * (load.end - load.start) for load in loads) / whole
    facts = [
        f"all in use for {span(full)}, {full / whole:.0%} of the time" if full else "never all in use",
        f"{mean:.1f} in use on average",
    ]
    if most := max(load.waiting for load in loads):
        facts.append(f"up to {most:,} waiting")
    return " · ".join(facts)


def _per_pixel(loads: list[Load], axis: Axis, value: Callable[[Load], int]) -> list[float]:
    """The mean in each column, so that the outline's size does not grow with the log's."""
    columns = [0.0] * (RIGHT - LEFT)
    for load in loads:
        left, right = axis.x(load.start) - LEFT, axis.x(load.end) - LEFT
        for column in range(int(left), min(int(right) + 1, len(columns))):
            columns[column] += value(load) * (min(right, column + 1) - max(left, column))
    return columns
