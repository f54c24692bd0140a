"""The trees, one session a line. Only the lines on screen are ever made."""

from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from acpmux_actors.cli.top import cells, look
from acpmux_actors.cli.top.outline import Outline, Row
from acpmux_actors.client.results import Summary
from acpmux_actors.core.names import is_within, parent_of
from acpmux_actors.view.swarm import Entry, Unshown, Unstarted
from acpmux_actors.view.text import now_ms

LEAST_NAME_WIDTH = 8
EMPTY = [
    'No sessions yet. Start one in another terminal: acpmux new "TASK"',
    "Nothing matches. Esc lists all.",
]


class SessionPane(ScrollView, can_focus=True):
    # With priority, a key acts before the next is read, and so does the dashboard's that follows it.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", priority=True),
        Binding("down,j", "move(1)", priority=True),
        Binding("pageup", "page(-1)", priority=True),
        Binding("pagedown", "page(1)", priority=True),
        Binding("home,g", "end(-1)", priority=True),
        Binding("end,G", "end(1)", priority=True),
        Binding("left,h", "fold", priority=True),
        Binding("right,l", "unfold", priority=True),
    ]

    class Moved(Message):
        """Another line is selected, or none."""

    def __init__(self, outline: Outline) -> None:
        super().__init__()
        self._outline = outline
        self._rows: list[Row] = []
        self._shown: list[Strip] = []
        self._cursor = 0
        self._selected_name: str | None = None  # a task's stays the same when it gets its session
        self._longest_name = 0
        self._widths = cells.ColumnWidths()

    @property
    def selected(self) -> Summary | None:
        """None on a line that is no session's."""
        if not self.entry or isinstance(self.entry, Unstarted | Unshown):
            return None
        return self._outline.swarm.summaries.get(self.entry.session_id)

    @property
    def entry(self) -> Entry | None:
        return self._rows[self._cursor].entry if self._rows else None

    @property
    def row_count(self) -> int:
        return len(self._rows)

    def reload(self) -> None:
        """The selection stays on its session, and on its line of the screen, as others come and go."""
        self._rows = self._outline.rows()
        lengths = (
            len(row.guide) + len(row.entry.name.rpartition("/")[2]) + 4 * bool(row.folded)
            for row in self._rows
        )
        self._longest_name = max(lengths, default=0)
        self.virtual_size = Size(0, len(self._rows) + 1)
        index = self._index_of(self._selected_name)
        if index is None:
            self._move_to(self._cursor)
        elif index != self._cursor:
            is_in_view = 0 <= self._cursor - self.scroll_offset.y < self._height
            self._cursor = index
            if is_in_view:
                self._show_cursor()
        self.refresh()

    def select(self, session_id: str) -> None:
        if summary := self._outline.swarm.summaries.get(session_id):
            self.reveal(summary.name)

    def reveal(self, name: str) -> None:
        """Selects it, and lifts whatever hides it."""
        outline = self._outline
        if self._index_of(name) is None:
            outline.folded = {each for each in outline.folded if not is_within(name, each)}
            outline.search, outline.hides_idle = "", False
            self.reload()
        if (index := self._index_of(name)) is not None:
            self._move_to(index)

    def _index_of(self, name: str | None) -> int | None:
        return next((i for i, row in enumerate(self._rows) if row.entry.name == name), None)

    @property
    def _height(self) -> int:
        return max(1, self.size.height - 1)

    def _move_to(self, index: int) -> None:
        self._cursor = max(0, min(index, len(self._rows) - 1))
        name = self.entry.name if self.entry else None
        if name != self._selected_name:
            self._selected_name = name
            self.post_message(self.Moved())
        self._show_cursor()
        self.refresh()

    def _show_cursor(self) -> None:
        top = min(self._cursor, max(self.scroll_offset.y, self._cursor - self._height + 1))
        self.scroll_to(y=top, animate=False, immediate=True, force=True)

    def action_move(self, lines: int) -> None:
        self._move_to(self._cursor + lines)

    def action_page(self, direction: int) -> None:
        self.action_move(direction * self._height)

    def action_end(self, direction: int) -> None:
        self.action_move(direction * len(self._rows))

    def action_fold(self) -> None:
        """Where there is nothing to fold, it goes to the parent."""
        if not (entry := self.entry):
            return
        following = self._rows[self._cursor + 1 : self._cursor + 2]
        if following and parent_of(following[0].entry.name) == entry.name:
            self._outline.folded.add(entry.name)
            self.reload()
        elif (index := self._index_of(parent_of(entry.name))) is not None:
            self._move_to(index)

    def action_unfold(self) -> None:
        if summary := self.selected:
            self._outline.folded.discard(summary.name)
            self.reload()

    def on_resize(self) -> None:
        self._show_cursor()

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) and offset.y:
            self._move_to(self.scroll_offset.y + offset.y - 1)

    def render_lines(self, crop: Region) -> list[Strip]:
        width, style = self.scrollable_content_region.width, self.rich_style
        name_width = max(LEAST_NAME_WIDTH, min(self._longest_name + 1, width // 4))
        moment, top = cells.Moment(self._outline.swarm, now_ms()), self.scroll_offset.y
        rows = self._rows[top : top + self._height]
        columns = self._widths.choose(rows, moment, width - name_width - 2)
        self._shown = [cells.line(cells.heading(name_width, columns), False, width, style)]
        for index, row in enumerate(rows, top):
            made = cells.of_row(row, moment, name_width, columns)
            self._shown.append(cells.line(made, index == self._cursor, width, style))
        if not self._rows and self._outline.is_read:
            self._shown.append(
                look.strip(look.text(f" {EMPTY[bool(self._outline.swarm.summaries)]}"), width, style)
            )
        self._shown += [Strip.blank(width, style)] * (self.size.height - len(self._shown))
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        return self._shown[y]
