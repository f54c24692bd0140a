"""What a tree did between two times."""

from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, cast

from acpmux_actors.client import Client
from acpmux_actors.client.results import Event, Summary, Usage
from acpmux_actors.core.names import is_within, not_found, root_of
from acpmux_actors.view import board, spending
from acpmux_actors.view.swarm import SwarmState
from acpmux_actors.view.timeline.activity import SESSION_KINDS, Activity, ActivityReader, Doing
from acpmux_actors.view.transcript import LogReader

TREE_KINDS = ["capacity_set", "check_started", "check_finished", *board.NEWS]  # in a root's log
KINDS = SESSION_KINDS + TREE_KINDS


class Load(NamedTuple):
    """A span of time in which none of these changed."""

    start: int
    end: int
    capacity: int
    in_use: int
    waiting: int


class CheckBar(NamedTuple):
    start: int
    end: int
    passes: bool | None  # None if it has not ended
    is_good: bool  # no worse than the tip
    note: str


class LandingMark(NamedTuple):
    at: int
    name: str
    has_landed: bool  # or was sent back
    note: str


@dataclass
class History:
    start: int
    end: int
    is_going_on: bool
    rows: list[Activity]  # of the session that was asked for and its descendants
    loads: list[Load]  # of their whole tree, which shares the slots
    checks: list[CheckBar]  # likewise
    landings: list[LandingMark]
    usage: dict[str, Usage]  # of each row, over its whole life
    total: Usage


class _Logged(NamedTuple):
    """All that is read here of an `Event`, and far quicker to make."""

    seq: int
    at: int
    kind: str
    msg: Any


def read(client: Client, name: str, now: int, last_ms: int | None = None) -> History:
    top = client.summary(name).name
    members = SwarmState(client.sessions(root_of(top))).listed()
    return of_logs(top, members, _logs(client, members), now, last_ms)


def _logs(client: Client, members: list[Summary]) -> Iterator[tuple[str, Sequence[Event]]]:
    """Without the agents' output, but for the first piece after each stall."""
    names = {each.session_id: each.name for each in members}
    for part in client.tree_events(members[0].session_id, KINDS):
        if part.session_id in names:
            log = cast("list[Event]", [*map(_Logged._make, part.events)])
            for stall in [each for each in log if each.kind == "stalled"]:
                wanted = {"afterSeq": stall.seq, "kinds": ["session_update"], "limit": 1}
                for output in client.call("_acpmux/events", sessionId=part.session_id, **wanted).events:
                    insort(log, output, key=lambda each: each.seq)
            yield names[part.session_id], log


def of_logs(
    top: str,
    members: Sequence[Summary],
    logs: Iterable[tuple[str, Sequence[Event]]],
    now: int,
    last_ms: int | None,
) -> History:
    """`members` are the summaries of a whole tree, root first. They tell only what is still going on.

    `logs` may give a session's events in several parts.
    """
    readers, root_log, times = defaultdict[str, ActivityReader](ActivityReader), list[Event](), list[int]()
    for name, events in logs:
        readers[name].read(events)
        if name == members[0].name:
            root_log += [each for each in events if each.kind in TREE_KINDS]
        if events and is_within(name, top):
            times += min(each.at for each in events), max(each.at for each in events)
    capacities = [(each.at, each.msg.capacity) for each in root_log if each.kind == "capacity_set"]
    if not (top in readers and times and capacities):  # it was removed while its log was read
        raise not_found(top, ())
    members = [member for member in members if member.name in readers]
    shown = [member for member in members if is_within(member.name, top)]
    work = [each for each in root_log if each.kind in board.NEWS and is_within(each.msg.name, top)]
    times += [each.at for each in work]
    is_going_on = any(each.turn if each.status == "needs_person" else each.status != "idle" for each in shown)
    end = max(*times, now if is_going_on else 0, min(times) + 1)
    start = max(min(times), end - last_ms) if last_ms else min(times)
    for member in members:
        if member.status == "waits_for_slot" and member.waiting_since is not None:
            readers[member.name].waited(member.waiting_since, end)
    rows = [readers[member.name].finish(member.name, start, end) for member in members]
    loads = list(_loads(rows, capacities, start, end))
    rows = [row for row in rows if row.name == top or (is_within(row.name, top) and row.stretches)]
    checks = [each for each in _checks(root_log, end) if each.end >= start and each.start <= end]
    landings = [
        LandingMark(each.at, each.msg.name, each.kind == "landed", _told(each))
        for each in work
        if each.at >= start
    ]
    usage = {member.name: member.usage for member in shown}
    return History(start, end, is_going_on, rows, loads, checks, landings, usage, spending.total(shown))


def _told(event: Event) -> str:
    passage = LogReader().read(event)
    return passage.text if passage else ""


def _checks(log: Sequence[Event], end: int) -> Iterator[CheckBar]:
    runs = [each for each in log if each.kind in ("check_started", "check_finished")]
    for first, following in pairwise([*runs, None]):
        if first and first.kind == "check_started":
            note = f"check {first.msg.number} {_told(first)}"
            if following and following.kind == "check_finished":
                verdict = following.msg.passes, following.msg.is_good
                yield CheckBar(first.at, following.at, *verdict, f"{note}, and {_told(following)}")
            else:
                yield CheckBar(first.at, following.at if following else end, None, False, note)


def _loads(rows: list[Activity], capacities: list[tuple[int, int]], start: int, end: int) -> Iterator[Load]:
    taken = _changes(slot for row in rows for slot in row.slots)
    queued = _changes(
        (each.start, each.end)
        for row in rows
        for each in row.stretches
        if each.doing is Doing.WAITING_FOR_SLOT
    )
    set_at = {max(at, start): capacity for at, capacity in capacities}
    capacity, in_use, waiting = capacities[0][1], 0, 0
    for since, until in pairwise(sorted(at for at in {start, end, *taken, *queued, *set_at} if at <= end)):
        capacity = set_at.get(since, capacity)
        in_use += taken[since]
        waiting += queued[since]
        yield Load(since, until, capacity, in_use, waiting)


def _changes(spans: Iterable[tuple[int, int]]) -> Counter[int]:
    changes: Counter[int] = Counter()
    for start, end in spans:
        changes[start] += 1
        changes[end] -= 1
    return changes
