"""The selected session's log, as it streams. Earlier parts are read only when the person scrolls to them."""

from textual.message import Message

from acpmux_actors.cli.top.pager import Pager, PagerLine, Place, append
from acpmux_actors.client.results import Event
from acpmux_actors.view.transcript import LogReader

KEPT_LINES = 10_000  # while it keeps to the end
SPEECH_MARGIN = "  "


class TranscriptPane(Pager):
    class AtStart(Message):
        """The first line is on screen, and the log has more before it."""

    def __init__(self) -> None:
        super().__init__()
        self.clear(None)

    def clear(self, session_id: str | None) -> None:
        self.session_id = session_id
        self.first_seq = 0  # of the events that are held
        self._reader = LogReader()
        self.lines = [PagerLine([])]
        self._go_to(None)

    def extend(self, events: list[Event]) -> None:
        for event in events:
            _write(self.lines, self._reader, event)
        if events and not self.first_seq:
            self.first_seq = events[0].seq
            self._ask_for_more()
        if self.top is None and len(self.lines) > 2 * KEPT_LINES:
            self._forget_early_lines()
        self.refresh()

    def _forget_early_lines(self) -> None:
        """An event's lines go together, so that reading it again repeats none."""
        seq = next((line.seq for line in self.lines[-KEPT_LINES:] if line.seq), 0)
        if seq > self.first_seq:
            del self.lines[: next(index for index, line in enumerate(self.lines) if line.seq == seq)]
            self.first_seq = seq

    def prepend(self, events: list[Event]) -> None:
        if not events or events[-1].session_id != self.session_id or events[-1].seq + 1 != self.first_seq:
            return
        earlier, reader = [PagerLine([])], LogReader()
        for event in events:
            _write(earlier, reader, event)
        first = self.lines[0]
        if earlier[-1].spans and first.margin:  # one line of speech, across the two parts
            append(earlier, self.lines.pop(0).spans, first.margin, first.seq)
            added = len(earlier) - 1
        else:
            earlier = earlier if earlier[-1].spans else earlier[:-1]
            added = len(earlier)
        self.lines[:0] = earlier
        self.first_seq = events[0].seq
        self._go_to(self.top and (self.top[0] + added, self.top[1]))

    def _go_to(self, top: Place | None) -> None:
        super()._go_to(top)
        self._ask_for_more()

    def _ask_for_more(self) -> None:
        first_line = self.top[0] if self.top else len(self.lines) - self.size.height
        if self.first_seq > 1 and first_line <= 0:
            self.post_message(self.AtStart())


def _write(lines: list[PagerLine], reader: LogReader, event: Event) -> None:
    if passage := reader.read(event):
        append(lines, reader.spans(passage), SPEECH_MARGIN if passage.kind == "speech" else "", event.seq)
