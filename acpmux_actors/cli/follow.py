"""Staying with sessions while a command waits on them, and printing their logs."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from acpmux_actors.cli import output, question
from acpmux_actors.cli.log_printer import LogPrinter, batches
from acpmux_actors.client import Client, ClientRequest, Refusal
from acpmux_actors.client.results import Event, Notification, Summary
from acpmux_actors.core.names import root_of
from acpmux_actors.view.swarm import Need, SwarmState

RECENT_EVENTS = 200
PATIENCE_SECONDS = 1  # for a tool call or a paragraph to end, so that it is printed once and whole


class Follower:
    """Keeps a session's whole tree fresh, or else every tree, and brings up what agents ask."""

    def __init__(self, client: Client, session: Summary | None, timeout: float | None = None) -> None:
        self._client, self._session = client, session
        self._deadline = None if timeout is None else time.monotonic() + timeout
        self._raised: set[str] = set()
        self.swarm = SwarmState(client.watch(root_of(session.name) if session else None))
        self.asks = question.can_ask(client)  # or only points them out
        self.concerns: Callable[[str], bool] = bool  # by the asker's name
        self.answered = 0  # of those that it brought up
        self.home_lasts = True  # if not, no other command could answer

    @property
    def remaining(self) -> float | None:
        return None if self._deadline is None else max(0, self._deadline - time.monotonic())

    def events(self, *until: ClientRequest[Any], seconds: float | None = None) -> Iterator[Event]:
        """The attached events, until one of `until` is answered, or the timeout or `seconds` pass."""
        limit = min((limit for limit in (seconds, self.remaining) if limit is not None), default=None)
        yield from self._take(self._client.notifications(0))  # what led up to a request comes before it
        self._raise_requests()
        for notification in self._client.notifications(limit, *until):
            yield from self._take([notification])
            self._raise_requests()

    def catch_up(self) -> None:
        """Brings up what is open now, of which the news may still be on its way."""
        self.swarm.has_stale_requests = True
        self._raise_requests()

    def _take(self, notifications: Iterable[Notification]) -> Iterator[Event]:
        yield from filter(None, map(self.swarm.take, notifications))
        if self._session and self._session.session_id not in self.swarm.summaries:
            raise removed(self._session)

    def _raise_requests(self) -> None:
        while self.swarm.has_stale_requests:
            self.swarm.take_requests(self._client.asked())
            for need in self.swarm.asked:
                if need.remedy not in self._raised and self.concerns(
                    self.swarm.summaries[need.session_id].name
                ):
                    self._raised.add(need.remedy)  # which names it
                    self._raise(need)
                    self.swarm.has_stale_requests = True  # time has passed
                    break

    def _raise(self, need: Need) -> None:
        if self.asks:
            self.answered += question.ask(
                self._client, need, lambda: self.remaining == 0, can_skip=self.home_lasts
            )
        else:
            remedy = need.remedy if self.home_lasts else "There is no terminal to ask at."
            output.note(*question.describe(need), remedy)


def removed(session: Summary) -> Refusal:
    return Refusal("session.not_found", f"{session.name} was removed. See `acpmux ls` for what is left.")


def print_log(
    client: Client, session: Summary, since: int, follower: Follower | None = None, full: bool = False
) -> None:
    """As a transcript, or as an event on each line. With a follower it goes on for ever."""
    printer = LogPrinter(session, full, shows_requests=not (follower and follower.asks))
    try:
        for batch in batches(client, session, since):
            since = batch[-1].seq
            printer.take(batch)
        printer.show_unfinished()
        if follower:
            _follow_log(client, follower, printer, session, since)
        printer.mention_folds()
    finally:
        output.stdout.end_line()


def _follow_log(
    client: Client, follower: Follower, printer: LogPrinter, session: Summary, since: int
) -> None:
    client.attach(session.session_id, since)
    while True:
        held = printer.held_back()
        for event in follower.events(seconds=PATIENCE_SECONDS if held else None):
            printer.take([event])
            if not held and printer.held_back():
                break
        printer.show_unfinished(only=held)
