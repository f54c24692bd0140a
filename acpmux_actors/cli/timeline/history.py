"""What a tree did between two times."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from acpmux_actors.cli.timeline.activity import KINDS, Activity, ActivityReader, Doing
from acpmux_actors.client import Client, Refusal
from acpmux_actors.client.results import Event, Summary, Usage
from acpmux_actors.core.names import is_within, root_of
from acpmux_actors.view import board, spending
from acpmux_actors.view.swarm import SwarmState
from acpmux_actors.view.transcript import LogReader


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
    lanes: list[Activity]  # of the session that was asked for and its descendants
    loads: list[Load]  # of their whole tree, which shares the slots
    checks: list[CheckBar]  # likewise
    landings: list[LandingMark]
    usage: dict[str, Usage]  # of each lane, over its whole life
    total: Usage


def read(client: Client, name: str, now: int, last_ms: int | None = None) -> History:
    top = client.summary(name).name
    members = SwarmState(client.sessions(root_of(top))).listed()
    logs = {}
    for member in members:
        try:
            logs[member.name] = list(_log(client, member.session_id))
        except Refusal as refusal:
            if refusal.reason != "session.not_found" or member.name == top:
                raise
    return of_logs(top, [member for member in members if member.name in logs], logs, now, last_ms)


def _log(client: Client, session_id: str) -> Iterator[Event]:
    """Without the agent's output, but for the first piece after each stall."""
    stall_end = None
    for event in client.iter_events(session_id, kinds=KINDS):
        if stall_end and stall_end.seq < event.seq:
            yield stall_end
            stall_end = None
        yield event
        if event.kind == "stalled":
            after = {"sessionId": session_id, "afterSeq": event.seq, "kinds": ["session_update"], "limit": 1}
            stall_end = next(iter(client.call("_acpmux/events", **after).events), None)
    if stall_end:
        yield stall_end


def of_logs(
    top: str, members: Sequence[Summary], logs: Mapping[str, Sequence[Event]], now: int, last_ms: int | None
) -> History:
    """`members` are the summaries of a whole tree, root first. They tell only what is still going on."""
    shown = [member for member in members if is_within(member.name, top)]
    times = [event.at for member in shown for event in logs[member.name]]
    work = [each for each in logs[root_of(top)] if each.kind in board.NEWS and is_within(each.msg.name, top)]
    times += [each.at for each in work]
    is_going_on = any(each.turn if each.status == "needs_person" else each.status != "idle" for each in shown)
    end = max(*times, now if is_going_on else 0, min(times) + 1)
    start = max(min(times), end - last_ms) if last_ms else min(times)
    lanes = []
    for member in members:
        reader = ActivityReader(member.name)
        for event in logs[member.name]:
            reader.take(event)
        if member.status == "waits_for_slot" and member.waiting_since is not None:
            reader.waited(member.waiting_since, end)
        lanes.append(reader.finish(start, end))
    capacities = [(each.at, each.msg.capacity) for each in logs[root_of(top)] if each.kind == "capacity_set"]
    loads = list(_loads(lanes, capacities, start, end))
    lanes = [lane for lane in lanes if lane.name == top or (is_within(lane.name, top) and lane.stretches)]
    checks = [each for each in _checks(logs[root_of(top)], end) if each.end >= start and each.start <= end]
    landings = [
        LandingMark(each.at, each.msg.name, each.kind == "landed", _told(each))
        for each in work
        if each.at >= start
    ]
    usage = {member.name: member.usage for member in shown}
    return History(start, end, is_going_on, lanes, loads, checks, landings, usage, spending.total(shown))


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


def _loads(lanes: list[Activity], capacities: list[tuple[int, int]], start: int, end: int) -> Iterator[Load]:
    taken = _changes(slot for lane in lanes for slot in lane.slots)
    queued = _changes(
        (each.start, each.end)
        for lane in lanes
        for each in lane.stretches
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
