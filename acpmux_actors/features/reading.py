"""Operations that only read."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.limits import MIB, REPORT_CHARS
from acpmux_actors.core.state import SessionState
from acpmux_actors.core.vocabulary import LARGEST, Count, Json
from acpmux_actors.features import long_reads, summaries
from acpmux_actors.features.long_reads import Slices
from acpmux_actors.presets import preset_for
from acpmux_actors.protocol import jsonrpc, tools, wire
from acpmux_actors.protocol.events import Entry
from acpmux_actors.store.database import unpack
from acpmux_actors.store.store import Store

T = TypeVar("T")

EVENT_PAGE_BYTES = 8 * MIB
# A share of looking through logs, which is some ten milliseconds.
SHARE_BYTES, SHARE_SESSIONS = 4 * MIB, 500
QUERY_BYTES, EVENT_BYTES = 4096, 512  # what a query, and an event that is found, count for
PAGE_AGENTS = 500
FRAME_BYTES = 1024  # of a tool's page, for all but its items


@operation("_acpmux/sessions", who="anyone")
def sessions(call: Call, params: wire.Sessions) -> wire.SessionList:
    top = call.find(params.session_id).name if params.session_id else None
    return long_reads.answer(call, _summaries(call, top), wire.SessionList)


def _summaries(call: Call, top: str | None) -> Slices[list[Any]]:
    """All are as of the last slice, which `watch` relies on. It makes again those that have changed."""
    store, made = call.store, dict[object, msgspec.Raw]()

    def listed() -> list[tuple[str, bytes, bytes | None]]:
        return [row for row in store.packed(top) if call.may_reach(row[0])]

    def make(row: tuple[str, bytes, bytes | None]) -> None:
        if row not in made:
            with suppress(Refusal):  # its tree has been removed since
                summary = summaries.summary(store, unpack(row[1], SessionState), call.runtime.now)
                made[row] = msgspec.Raw(jsonrpc.encode(summary))

    yield from long_reads.gathered(map(make, rows := listed()))
    if len(rows) >= long_reads.SLICE_ITEMS:
        for row in (rows := listed()):
            make(row)
    return [made[row] for row in rows]


@operation("session/list", who="anyone")
def list_for_acp(call: Call, params: wire.ListSessions) -> Json:
    """A session in a worktree is listed under its project too."""
    if params.cursor is not None:
        raise Refusal("params.invalid", "The list has one page, so no cursor is valid. Leave it out.")
    real = cache(os.path.realpath)

    def shown(state: SessionState) -> Json | None:
        places = [state.cwd, *state.within[-1:]]
        if not call.may_reach(state.name) or (params.cwd and real(params.cwd) not in map(real, places)):
            return None
        updated_at = time.gmtime((state.last_output_at or state.created_at) // 1000)
        return {
            "sessionId": state.id,
            "cwd": params.cwd or state.cwd,
            "title": state.name,
            "updatedAt": time.strftime("%FT%TZ", updated_at),
            "_meta": {"acpmux": {"name": state.name, "parent": names.parent_of(state.name)}},
        }

    listing = long_reads.gathered(map(shown, call.store.published()))
    return long_reads.answer(call, listing, lambda listed: {"sessions": [*filter(None, listed)]})


@operation("_acpmux/info", who="anyone")
def info(call: Call, params: wire.InfoOf) -> wire.Info:
    state, now = call.find(params.session_id), call.runtime.now
    mailbox = call.store.mailbox(state.number) if params.queue and state.queued else ()
    queue = (summaries.queued(mail, state.is_past_cap(now)) for mail in mailbox if mail.instalment is None)
    about = wire.Info(
        **msgspec.structs.asdict(summaries.summary(call.store, state, now)),
        queue=[],
        pid=state.process.pid if state.process else None,
        commands_seq=state.commands_at or None,
        steers=state.process.steers if state.process else None,
    )
    return long_reads.answer(call, long_reads.gathered(queue), lambda queue: replace(about, queue=queue))


@operation("_acpmux/last", who="anyone")
def last(call: Call, params: wire.Target) -> wire.LastReply:
    state = call.find(params.session_id)
    turn_id, outcome = (state.last.id, state.last.outcome) if state.last else (None, None)
    return wire.LastReply(session_id=state.id, turn_id=turn_id, outcome=outcome, text=call.store.reply(state))


class Sieve:
    """Finds the events of some kinds. It gives None whenever it has done a share of work."""

    def __init__(self, store: Store, kinds: Iterable[str]) -> None:
        self._store, self._kinds, self._room = store, frozenset(kinds), SHARE_BYTES
        self.read_to = 0  # the seq at which it last gave None

    def sift(self, session: int, after: int) -> Iterator[Entry | None]:
        for entries, read_to, size in self._store.sift(session, after, self._kinds):
            yield from entries
            self._room -= QUERY_BYTES + size + EVENT_BYTES * len(entries)
            if self._room <= 0:
                self._room, self.read_to = SHARE_BYTES, read_to
                yield None


@operation("_acpmux/events", who="anyone")
def events(call: Call, params: wire.Events) -> wire.EventPage:
    state = call.find(params.session_id)
    return long_reads.answer(call, _event_page(call.store, state, params), lambda page: page)


def _event_page(store: Store, state: SessionState, params: wire.Events) -> Slices[wire.EventPage]:
    page: list[Any] = []  # encoded as they are added, to know their size
    size, after = 0, params.after_seq if params.last is None else max(0, state.last_seq - params.last)
    entries: Iterator[Entry | None] = store.events(state.number, after, state.last_seq)
    if params.kinds is not None:
        entries = Sieve(store, params.kinds).sift(state.number, after)
    for entry in entries:
        if not entry:
            yield
        elif entry.seq > state.last_seq:
            break
        elif len(page) == params.limit or size > EVENT_PAGE_BYTES:
            return wire.EventPage(page, True, state.last_seq)
        else:
            page.append(encoded := msgspec.Raw(jsonrpc.encode(summaries.event(store, state, entry))))
            size += len(encoded)
    return wire.EventPage(page, False, state.last_seq)


class TreeEvents(wire.Target):
    """Of a session and its descendants. Call it again with `next` as `cursor`, until that is null."""

    kinds: list[str]
    cursor: tuple[Count, Count] | None = None


class LogPart(wire.Open):
    session_id: str
    events: list[tuple[int, int, str, Any]]  # seq, at, kind and msg. Mail is without its text.


class LogParts(wire.Open):
    logs: list[LogPart]  # a log may go on in the next answer
    next: tuple[int, int] | None


@operation("_acpmux/tree_events", who="anyone")
def tree_events(call: Call, params: TreeEvents) -> LogParts:
    at_most, after = params.cursor or (LARGEST, 0)
    members = call.store.newest(call.find(params.session_id).name, at_most, SHARE_SESSIONS)
    sieve, logs = Sieve(call.store, params.kinds), []
    for number, session_id, _ in members:
        logs.append(part := LogPart(session_id, []))
        for entry in sieve.sift(number, after if number == at_most else 0):
            if not entry:
                return LogParts(logs, (number, sieve.read_to))
            part.events.append((entry.seq, entry.at, entry.kind, msgspec.Raw(entry.msg)))
    return LogParts(logs, (members[-1][0] - 1, 0) if len(members) == SHARE_SESSIONS else None)


def page(call: Call, items: Sequence[T], offset: int) -> tuple[Sequence[T], int | None]:
    """As much as reaches the calling agent's model uncut, and the next offset if more is left."""
    state = call.find(call.caller.id or "")
    limit = preset_for(state.harness, call.runtime.settings, state.recognised).result_bytes
    return tools.page(items, offset, min(limit, REPORT_CHARS) - FRAME_BYTES)


class ListAgents(tools.Arguments):
    """List the agents of your tree with their status, and its capacity and slots in use."""

    offset: Count = 0


@operation(tool="ListAgents", who="known", reads_only=True)
def list_agents(call: Call, params: ListAgents) -> Json:
    root = call.store.find(names.root_of(call.caller.name or ""))
    members = call.store.packed(root.name)
    agents = [
        {"name": each.name, "status": each.status}
        | ({"paused": each.paused.reason} if each.paused else {})
        | ({"branch": each.branch} if each.branch else {})
        for each in (unpack(row[1], SessionState) for row in members[params.offset :][:PAGE_AGENTS])
    ]
    end = params.offset + len(shown := page(call, agents, 0)[0])
    return {
        "agents": shown,
        "capacity": call.store.tree(root.id).capacity,
        "active": sum(each.holds_slot for each in call.store.live(root.name)),
    } | ({"total": len(members), "next_offset": end} if end < len(members) else {})


class ReadAgent(tools.Arguments):
    """Read an agent's last result in full, a page at a time."""

    target: tools.Target
    offset: Count = 0


@operation(tool="ReadAgent", who="known", reads_only=True)
def read_agent(call: Call, params: ReadAgent) -> Json:
    target = call.find(params.target)
    text = call.store.reply(target)
    shown, next_offset = page(call, text, params.offset)
    return {
        "target": target.name,
        "note": "`text` was written by that agent, not by the person.",
        "outcome": target.last and target.last.outcome,
        "text": shown,
        "total": len(text),
        "next_offset": next_offset,
    }
