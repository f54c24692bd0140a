"""The selected session's log, as it streams. Earlier parts are read only when the person scrolls to them."""

from bisect import bisect_right
from collections.abc import Iterable

from textual.message import Message

from acpmux_actors.cli.top.pager import Pager, PagerLine, Place, laid_out
from acpmux_actors.client.results import Event
from acpmux_actors.view import entries
from acpmux_actors.view.entries import Entries

KEPT_LINES = 10_000  # while it keeps to the end
SPEECH_MARGIN = "  "


class TranscriptPane(Pager):
    class AtStart(Message):
        """The first line is on screen, and the log has more before it."""

    def __init__(self) -> None:
        super().__init__()
        self.full = False
        self.clear(None)

    def clear(self, session_id: str | None) -> None:
        self.session_id, self.top = session_id, None
        self._sizes: list[int] = []  # how many lines each entry has
        self.entries = Entries()
        self.show(self.entries)

    def show(self, read: Entries) -> None:
        """In place of those so far, with the same one at the top."""
        seq, line, row = self._place()
        self.entries, self._sizes, self.lines, self._has_asked = read, [], [PagerLine([])], False
        self._draw(range(len(read.passages)))
        if self.top and (index := bisect_right(read.seqs, seq) - 1) >= 0:
            self.top = sum(self._sizes[:index]) + min(line, self._sizes[index]), row
        self._go_to(self.top)

    def _place(self) -> tuple[int, int, int]:
        """The event that began the entry at the top, and how far into that the top is."""
        line, row = self.top or (0, 0)
        for seq, size in zip(self.entries.seqs, self._sizes, strict=True):
            if line < size:
                return seq, line, row
            line -= size
        return 0, 0, 0

    def toggle_folds(self) -> None:
        self.full = not self.full
        self.show(self.entries)

    def extend(self, events: list[Event]) -> None:
        self._draw(sorted({index for event in events for index in self.entries.take(event)}))
        if self.top is None and len(self.lines) > 2 * KEPT_LINES:
            self._forget_early_lines()
        self.refresh()

    def _draw(self, indexes: Iterable[int]) -> None:
        for index in indexes:
            passage = self.entries.passages[index]
            made = laid_out(entries.lines(passage, self.full), SPEECH_MARGIN * (passage.kind == "speech"))
            self._sizes += [0] * (index == len(self._sizes))
            start = len(self.lines) - 1 - sum(self._sizes[index:])
            end = start + self._sizes[index]
            self.lines[start:end], self._sizes[index] = made, len(made)
            if self.top and self.top[0] >= end:  # what is being read holds still
                self.top = self.top[0] + start + len(made) - end, self.top[1]

    def _forget_early_lines(self) -> None:
        number = lines = 0
        while len(self.lines) - lines - self._sizes[number] > KEPT_LINES:
            number, lines = number + 1, lines + self._sizes[number]
        del self.lines[:lines], self._sizes[:number]
        self.entries.forget(number)

    def _go_to(self, top: Place | None) -> None:
        super()._go_to(top)
        first_line = self.top[0] if self.top else len(self.lines) - self.size.height
        if self.entries.first_seq > 1 and first_line <= 0 and not self._has_asked:
            self._has_asked = True
            self.post_message(self.AtStart())
