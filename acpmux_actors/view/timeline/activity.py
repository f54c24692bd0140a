"""One session's log, as what it was doing at each moment."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from acpmux_actors.client.results import Event
from acpmux_actors.view import tool_calls
from acpmux_actors.view.transcript import provenance

SESSION_KINDS = [
    "created",
    "user_message",
    "turn_started",
    "turn_result",
    "permission_request",
    "permission_decision",
    "slot_taken",
    "slot_released",
    "paused",
    "resumed",
    "start_failed",
    "stalled",
]


class Doing(IntEnum):
    """Where two overlap, the later one here is what the time went to."""

    BACKING_OFF = 1
    PAUSED = 2
    WAITING_FOR_SLOT = 3
    STARTING = 4
    WORKING = 5
    PAST_CAP = 6
    INTERRUPTED = 7
    FAILED = 8
    STALLED = 9
    ASKING = 10


class Period(NamedTuple):
    start: int
    end: int
    doing: Doing
    note: str = ""


class Digest(NamedTuple):
    at: int
    size: int


@dataclass
class Activity:
    name: str
    stretches: list[Period] = field(default_factory=list)  # in order, and never overlapping
    slots: list[tuple[int, int]] = field(default_factory=list)
    turns: list[int] = field(default_factory=list)  # when each ended
    notices: list[int] = field(default_factory=list)
    digests: list[Digest] = field(default_factory=list)

    def time(self, *doings: Doing) -> int:
        return sum(each.end - each.start for each in self.stretches if each.doing in doings)


class ActivityReader:
    """Pairs each event that begins something with the one that ends it."""

    def __init__(self) -> None:
        self._slots: list[tuple[int, int]] = []
        self._turns: list[int] = []
        self._notices: list[int] = []
        self._closed: list[Period] = []
        self._open: dict[Doing | str, Period] = {}  # a permission request is under its id
        self._cap_ms: int | None = None
        self._retry_at = 0
        self._opening_mail: Counter[int] = Counter()

    def read(self, events: Iterable[Event]) -> None:
        for event in events:
            self._take(event)

    def _take(self, event: Event) -> None:
        at, msg = event.at, event.msg
        match event.kind:
            case "slot_taken":
                self.waited(msg.waited_since, at)
                self._begin(Doing.STARTING, at)
            case "slot_released":
                self._release(at)
            case "turn_started":
                self._end_back_off(at)
                self._begin(Doing.WORKING, at)
                self._cap_ms = msg.get("capMs")
            case "turn_result":
                self._end_turn(at, msg.outcome, msg.get("error") or "")
                if retry_at := msg.get("retryAt"):
                    self._retry_at = retry_at
                    self._begin(Doing.BACKING_OFF, at, msg.get("error") or "")
            case "start_failed":
                self._end_back_off(at)
                self._retry_at = 0  # not logged: the delay lasts until whatever comes next
                self._begin(Doing.BACKING_OFF, at, f"could not start: {msg.text}")
            case "user_message":
                self._take_mail(event)
            case "permission_request":
                self._open[msg.permission_id] = Period(at, at, Doing.ASKING, tool_calls.title(msg.tool_call))
            case "permission_decision":
                self._end(msg.permission_id, at)
            case "stalled":
                self._begin(Doing.STALLED, at)
            case "session_update":
                self._end(Doing.STALLED, at)
            case "paused":
                self._end_back_off(at)
                self._begin(Doing.PAUSED, at, msg.text)
            case "resumed":
                self._end(Doing.PAUSED, at)

    def waited(self, since: int, until: int) -> None:
        self._closed.append(Period(since, until, Doing.WAITING_FOR_SLOT))

    def finish(self, name: str, start: int, end: int) -> Activity:
        """The part between two times. Whatever is still open lasts to the end."""
        self._end_turn(end)
        self._release(end)
        self._end_back_off(end)
        for key in list(self._open):
            self._end(key, end)
        cut = (
            Period(max(since, start), min(until, end), doing, note)
            for since, until, doing, note in self._closed
        )
        digests = (Digest(at, size) for at, size in self._opening_mail.items() if size > 1)
        return Activity(
            name,
            _flatten(cut),
            [(max(taken, start), released) for taken, released in self._slots if released > start],
            [at for at in self._turns if at >= start],
            [at for at in self._notices if at >= start],
            [digest for digest in digests if digest.at >= start],
        )

    def _take_mail(self, event: Event) -> None:
        source, turn = provenance(event), self._open.get(Doing.WORKING)
        if source.get("kind") == "turn_cap":
            self._notices.append(event.at)
            self._cap_ms = source["capMs"]  # it may have been set after the turn began
        elif source and source["kind"] != "briefing" and turn and not event.msg.get("steer"):
            self._opening_mail[turn.start] += 1

    def _end_turn(self, at: int, outcome: str = "", error: str = "") -> None:
        self._end(Doing.STALLED, at)
        if turn := self._end(Doing.WORKING, at):
            self._turns.append(at)
            if self._cap_ms:
                self._closed.append(Period(turn.start + self._cap_ms, at, Doing.PAST_CAP))
            if doing := {"errored": Doing.FAILED, "interrupted": Doing.INTERRUPTED}.get(outcome):
                self._closed.append(Period(turn.start, at, doing, error))

    def _release(self, at: int) -> None:
        if slot := self._end(Doing.STARTING, at):
            self._slots.append((slot.start, at))

    def _end_back_off(self, at: int) -> None:
        if Doing.BACKING_OFF in self._open:
            self._end(Doing.BACKING_OFF, min(at, self._retry_at or at))

    def _begin(self, doing: Doing, at: int, note: str = "") -> None:
        self._open.setdefault(doing, Period(at, at, doing, note))

    def _end(self, key: Doing | str, at: int) -> Period | None:
        if stretch := self._open.pop(key, None):
            self._closed.append(Period(stretch.start, at, stretch.doing, stretch.note))
        return stretch


def _flatten(layers: Iterable[Period]) -> list[Period]:
    """What shows from above."""
    waiting = sorted((each for each in layers if each.end > each.start), reverse=True)
    if all(earlier.end <= later.start for later, earlier in pairwise(waiting)):
        return waiting[::-1]
    edges = sorted({edge for each in waiting for edge in (each.start, each.end)})
    current: list[Period] = []
    flat: list[Period] = []
    shown = None
    for start, end in pairwise(edges):
        while waiting and waiting[-1].start == start:
            current.append(waiting.pop())
        current = [each for each in current if each.end > start]
        top = max(current, key=lambda each: each.doing, default=None)
        if top and top is shown:
            flat[-1] = flat[-1]._replace(end=end)
        elif top:
            flat.append(Period(start, end, top.doing, top.note))
        shown = top
    return flat
