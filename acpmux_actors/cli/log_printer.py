"""A transcript on stdout, where nothing can be taken back: so a tool call is printed when it ends."""

import json
from collections.abc import Collection, Iterable, Iterator
from heapq import merge
from itertools import islice

from acpmux_actors.cli import output
from acpmux_actors.client import Client
from acpmux_actors.client.results import Event, Summary
from acpmux_actors.core.names import root_of
from acpmux_actors.view import entries, markdown
from acpmux_actors.view.failures import without_successes
from acpmux_actors.view.text import Line, Span, plain
from acpmux_actors.view.tool_calls import MARGIN
from acpmux_actors.view.tool_runs import ToolRun
from acpmux_actors.view.transcript import LogReader, Passage

EVENTS_PER_WRITE = 1000


class LogPrinter:
    """Markdown is rendered for a terminal, a paragraph at a time. A pipe gets it as written."""

    def __init__(self, session: Summary, full: bool, shows_requests: bool) -> None:
        self._name, self._full, self._shows_requests = session.name, full, shows_requests
        self._reader = LogReader(session.cwd)
        self._open: dict[ToolRun, Passage] = {}
        self._told: dict[ToolRun, str] = {}  # the state in which an open call was printed
        self._speech = self._fence = ""
        self._spans: list[Span] = []
        self._is_mid_line = self._has_folded = False

    def take(self, events: Iterable[Event]) -> None:
        if output.as_json():
            return output.print_json(*events)
        for event in events:
            passage = self._reader.read(event)
            if passage and passage.kind == "speech":
                self._say(passage.text)
            elif passage and (self._shows_requests or event.kind != "question_asked"):
                self._end_speech()
                self._fence = ""
                for each in _ended(self._open, passage):
                    self._add(each)
        if self._speech:
            *whole, self._speech = markdown.blocks(self._speech)[0]
            if paragraphs := markdown.lines("\n".join(whole)):
                self._add_speech([*paragraphs, []])
        return self._write()

    def held_back(self) -> list[ToolRun | str]:
        """The open calls and the paragraph that have not been printed as they now are."""
        self._told = {run: state for run, state in self._told.items() if run in self._open}
        runs = (run for run in self._open if self._told.get(run) != run.state)
        shown = [run for run in runs if self._shows_requests or run.state != "asking"]
        return [*shown, *filter(None, [self._speech])]

    def show_unfinished(self, only: Collection[ToolRun | str] | None = None) -> None:
        for each in self.held_back():
            if only is not None and each not in only:
                continue
            if isinstance(each, str):
                self._end_speech()
            else:
                self._told[each] = each.state
                self._add(self._open[each])
        self._write()

    def mention_folds(self) -> None:
        if self._has_folded:
            output.note((f"`acpmux session tail {self._name} --full` shows the folded lines.", "dim"))

    def _say(self, text: str) -> None:
        if output.stdout.is_terminal:
            self._speech = (self._speech or self._fence) + text
            if len(self._speech) > entries.LONGEST_SPEECH * (1 if text.endswith("\n") else 2):
                self._end_speech()
        else:
            self._spans.append(text)
            self._is_mid_line = not text.endswith("\n")

    def _end_speech(self) -> None:
        if self._speech:
            self._add_speech(markdown.lines(self._speech))
            self._speech, self._fence = "", entries.reopened(self._speech)

    def _add_speech(self, lines: list[Line]) -> None:
        self._add_lines(line and ["  ", *line] for line in lines)

    def _add(self, passage: Passage) -> None:
        if passage.run and not self._full:
            shown = passage.run.excerpt()
            self._has_folded |= bool(shown.hidden)
            self._add_lines(entries.run_lines(passage.run, passage.at, shown))
        else:
            self._add_lines(entries.lines(passage, self._full))

    def _add_lines(self, lines: Iterable[Line]) -> None:
        self._spans += ["\n"] * self._is_mid_line + [span for line in lines for span in (*line, "\n")]
        self._is_mid_line = False

    def _write(self) -> None:
        spans, self._spans = self._spans, []
        output.stdout.write(*spans)


def _ended(calls: dict[ToolRun, Passage], passage: Passage) -> Iterator[Passage]:
    """What can be printed for good. `calls` keeps the others."""
    if run := passage.run:
        calls.setdefault(run, passage)
    for each in [run] if run else [*calls]:
        if each.ended_at is not None:
            yield calls.pop(each)
    if not run:
        yield passage


def batches(client: Client, session: Summary, since: int) -> Iterator[list[Event]]:
    logged = client.iter_events(session.session_id, since)
    while batch := list(islice(logged, EVENTS_PER_WRITE)):
        yield batch


def print_events(client: Client, session: Summary, since: int) -> None:
    """One JSON object, in pieces, since a log may not fit in memory."""
    last_seq, start = session.last_seq, '{"events": ['
    for batch in batches(client, session, since):
        output.stdout.write(start or ", ", json.dumps(batch)[1:-1])
        last_seq, start = batch[-1].seq, ""
    output.stdout.write(start, f'], "hasMore": false, "lastSeq": {last_seq}}}\n')


def print_failures(client: Client, session: Summary, since: int) -> None:
    """Why its work was sent back is in its root's log, so that is read too."""
    log = client.iter_events(session.session_id, since)
    if session.parent:
        start = next(client.iter_events(session.session_id, since), None) if since else None
        news = client.events(root_of(session.name), kinds=["sent_back", "task_moved"])
        own = [each for each in news if each.msg.name == session.name and (not start or each.at >= start.at)]
        log = merge(log, own, key=lambda event: event.at)
    reader, calls = LogReader(session.cwd), dict[ToolRun, Passage]()
    told = (
        each
        for passage in filter(None, map(reader.read, without_successes(log)))
        for each in _ended(calls, passage)
    )
    failures = [(each.at, entries.lines(each, full=True)) for each in told if entries.is_failure(each)]
    if output.as_json():
        listed = [
            {"at": at, "what": plain(heading[1:]), "detail": "\n".join(map(_unmarked, rest))}
            for at, (heading, *rest) in failures
        ]
        return output.print_json({"failures": listed})
    if not failures:
        return output.note(f"Nothing failed in the log of {session.name}.")
    return output.page(line for _, lines in failures for line in lines)


def _unmarked(line: Line) -> str:
    return plain(line).removeprefix(MARGIN)
