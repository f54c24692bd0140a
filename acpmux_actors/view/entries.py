"""A transcript: one entry for each message, tool call and step, and the lines that show each."""

import time

from acpmux_actors.client.results import Event
from acpmux_actors.view import markdown
from acpmux_actors.view.text import Line, Span, count, harmless, parts
from acpmux_actors.view.tool_calls import MARGIN
from acpmux_actors.view.tool_runs import Excerpt, ToolRun
from acpmux_actors.view.transcript import LogReader, Passage

LONGEST_SPEECH = 20_000  # characters of one entry, so that its growth costs little to show


class Entries:
    """Of one session, for a view that can change what it has drawn. A speech's text is Markdown."""

    def __init__(self, cwd: str = "") -> None:
        self.reader = LogReader(cwd)
        self.passages: list[Passage] = []
        self.seqs: list[int] = []  # of the event that began each
        self.first_seq = self.last_seq = 0  # of the events that it has
        self._places: dict[ToolRun, int] = {}  # of the open calls

    def take(self, event: Event) -> list[int]:
        """Returns the indexes of the passages that are new or changed."""
        changed = self._take(event)
        self.seqs += [event.seq] * (len(self.passages) - len(self.seqs))
        self.first_seq, self.last_seq = self.first_seq or event.seq, event.seq
        return changed

    def _take(self, event: Event) -> list[int]:
        passage, passages, changed = self.reader.read(event), self.passages, list[int]()
        if event.kind == "turn_result":
            changed, self._places = [*self._places.values()], {}
        if not passage:
            return changed
        if run := passage.run:
            if (index := self._places.setdefault(run, len(passages))) == len(passages):
                passages.append(passage._replace(kind="tool"))
            if run.ended_at is not None:
                del self._places[run]
            return [index]
        if passage.kind == "speech" and passages and passages[-1].kind == "speech":
            return self._go_on(passage)
        passages.append(passage)
        return [*changed, len(passages) - 1]

    def _go_on(self, speech: Passage) -> list[int]:
        """A long message goes on in a new entry: from a line's start, if one comes in time."""
        index, last = len(self.passages) - 1, self.passages[-1]
        if len(last.text) < LONGEST_SPEECH * (1 if "\n" in speech.text else 2):
            self.passages[index] = last._replace(text=last.text + speech.text)
            return [index]
        end, newline, rest = speech.text.partition("\n")
        said = last.text + end + newline
        self.passages[index:] = last._replace(text=said), speech._replace(text=reopened(said) + rest)
        return [index, index + 1]

    def forget(self, number: int) -> None:
        """The first so many."""
        del self.passages[:number], self.seqs[:number]
        self.first_seq = self.seqs[0] if number else self.first_seq
        self._places = {run: index - number for run, index in self._places.items() if index >= number}


def reopened(said: str) -> str:
    """What must stand before the rest of a message that is cut here."""
    fence = markdown.blocks(said)[1]
    return fence and f"{fence}\n"


def is_failure(passage: Passage) -> bool:
    return passage.run.may_have_failed if passage.run else passage.is_failure


def lines(passage: Passage, full: bool = False) -> list[Line]:
    """Harmless, and with no newline. Only speech has no time or margin before it."""
    if passage.kind == "speech":
        return markdown.lines(passage.text)
    if run := passage.run:
        return run_lines(run, passage.at, Excerpt(run.rows(), 0, []) if full else run.excerpt())
    made: list[Line] = [[_stamp(passage.at), (f"{passage.subject} {passage.text}".lstrip(), passage.style)]]
    for text, style in map(parts, [*passage.body, *passage.more * full]):
        margin, style = ("  > ", "quoted") if passage.kind == "mail" else ("", style)
        made += [[(margin + line, style)] for line in harmless(text).rstrip("\n").split("\n")]
    return made


def _stamp(at: int) -> Span:
    return time.strftime("%H:%M:%S ", time.localtime(at / 1000)), "dim"


def run_lines(run: ToolRun, at: int, shown: Excerpt) -> list[Line]:
    (sign, style), (head, hidden, tail) = run.sign, shown
    remarks = run.remarks + [count(hidden, "line")] * bool(hidden and not head)
    heading = [_stamp(at), (f"{sign} ", style), run.label]
    heading += [(f"  {run.outcome}", style)] * bool(run.outcome)
    heading += [(f"  ({', '.join(remarks)})", "dim")] * bool(remarks)
    gap = [(f"… {count(hidden, 'more line')}", "dim")] * bool(hidden and head)
    rows: list[Line] = [[(MARGIN, "dim"), row] for row in (*head, *gap, *tail)]
    return [heading, *rows]
