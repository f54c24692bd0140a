"""The whole picture, from the answer at the top to the detail at the bottom."""

from acpmux_actors.cli.timeline.axis import WIDTH, Axis
from acpmux_actors.cli.timeline.bars import draw_bars
from acpmux_actors.cli.timeline.history import History
from acpmux_actors.cli.timeline.overview import draw_overview
from acpmux_actors.cli.timeline.slots import draw_slots
from acpmux_actors.cli.timeline.svg import Page

GAP = 36


def draw(history: History) -> str:
    page = Page(f"Timeline of {history.lanes[0].name}")
    axis = Axis(history.start, history.end)
    y = draw_overview(page, history, 20)
    y = draw_slots(page, history, axis, y + GAP)
    y = draw_bars(page, history.lanes, axis, y + GAP)
    return page.render(WIDTH, round(y) + 12)
