"""Scrolling text of any length. Only the lines on screen are wrapped, so its size costs no time."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, islice
from typing import ClassVar, NamedTuple

from rich.cells import chop_cells
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from acpmux_actors.cli.top import look
from acpmux_actors.view.text import Line, Span, count, parts
from acpmux_actors.view.tool_calls import MARGIN

LONGEST_LINE = 2000  # characters. A longer one goes on in the next.
WHEEL_ROWS = 3
GOES_ON = "  ┆ "


class PagerLine(NamedTuple):
    spans: list[tuple[str, str]]
    margin: str = ""  # before each row that it wraps into


Place = tuple[int, int]  # a line, and one of the rows that it wraps into


def append(lines: list[PagerLine], spans: Iterable[Span], margin: str = "") -> None:
    """The last of `lines` is always the unfinished one, and may be empty."""
    for words, style in map(parts, spans):
        for number, piece in enumerate(words.split("\n")):
            if number:
                lines.append(PagerLine([]))
            start = 0
            while start < len(piece):
                last = lines[-1] if lines[-1].spans else PagerLine([], margin)
                room = LONGEST_LINE - sum(len(each) for each, _ in last.spans)
                before = last.spans.pop()[0] if last.spans and last.spans[-1][1] == style else ""
                last.spans.append((before + piece[start : start + room], style))
                lines[-1] = last
                start += room
                if start < len(piece):
                    lines.append(PagerLine([]))


def laid_out(lines: Iterable[Line], margin: str = "") -> list[PagerLine]:
    made = [PagerLine([])]
    append(made, (span for line in lines for span in (*line, "\n")), margin)
    return made[:-1]


class Pager(Widget, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown,space", "page(1)", show=False),
        Binding("home,g", "start", show=False),
        Binding("end,G", "end", show=False),
    ]

    def __init__(self, spans: Iterable[Span] = ()) -> None:
        super().__init__()
        self.lines = [PagerLine([])]
        append(self.lines, spans)
        self.top: Place | None = 0, 0  # None keeps to the end as it grows
        self._shown: list[Strip] = []

    def action_move(self, rows: int) -> None:
        end = self._last_top()
        top = min(self.top or end, end)
        places = self._places_from(top) if rows > 0 else self._places_back_from(top)
        *_, top = top, *islice(places, abs(rows) + 1)
        self._go_to(None if top >= end and rows > 0 else top)

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(1, self.size.height - 1))

    def action_start(self) -> None:
        self._go_to((0, 0))

    def action_end(self) -> None:
        self._go_to(None)

    def _go_to(self, top: Place | None) -> None:
        self.top = top
        self.refresh()

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.action_move(-WHEEL_ROWS)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.action_move(WHEEL_ROWS)

    @property
    def _count(self) -> int:
        return len(self.lines) - (not self.lines[-1].spans)

    def _rows(self, index: int) -> list[Text]:
        """Rows after the first are set in, so that none can pass for the start of a line of ours."""
        spans, margin = self.lines[index]
        hanging = margin or "    "
        if spans[:1] == [(MARGIN, "dim")]:  # a tool's output, whose columns matter more than its words
            text, width = look.text(*spans[1:]), max(8, self.size.width - len(MARGIN))
            text.expand_tabs(4)
            ends = accumulate(map(len, chop_cells(text.plain, width)))
            pieces = text.divide([*ends][:-1])
            return [look.text((GOES_ON if at else MARGIN, "dim")) + row for at, row in enumerate(pieces)]
        rows = look.text(*spans).wrap(self.app.console, max(8, self.size.width - len(hanging)), tab_size=4)
        return [look.text(hanging if number else margin) + row for number, row in enumerate(rows)]

    def _places_from(self, top: Place) -> Iterator[Place]:
        for index in range(top[0], self._count):
            yield from ((index, row) for row in range(top[1] * (index == top[0]), len(self._rows(index))))

    def _places_back_from(self, place: Place) -> Iterator[Place]:
        for index in range(min(place[0], self._count - 1), -1, -1):
            rows = range(len(self._rows(index)) - 1, -1, -1)
            yield from ((index, row) for row in rows if (index, row) <= place)

    def _last_top(self) -> Place:
        return min(islice(self._places_back_from((self._count, 0)), self.size.height), default=(0, 0))

    def render_lines(self, crop: Region) -> list[Strip]:
        end = self._last_top()
        first, skipped = top = min(self.top or end, end)
        rows = (row for index in range(first, self._count) for row in self._rows(index))
        shown = list(islice(rows, skipped, skipped + self.size.height))
        if top < end and shown:
            covered, _ = max(islice(self._places_from(top), self.size.height))
            shown[-1] = look.text((f"↓ {count(self._count - covered, 'more line')} below", "yellow"))
        width, style = self.size.width, self.rich_style
        self._shown = [look.strip(row, width, style) for row in shown]
        self._shown += [Strip.blank(width, style)] * (self.size.height - len(shown))
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        return self._shown[y]
