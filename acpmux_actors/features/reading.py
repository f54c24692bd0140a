"""Operations that only read."""

import os
import time
from collections.abc import Sequence
from functools import cache
from typing import Any, TypeVar

import msgspec

from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.limits import MIB, REPORT_CHARS
from acpmux_actors.core.vocabulary import Count, Json
from acpmux_actors.features import summaries
from acpmux_actors.presets import preset_for
from acpmux_actors.protocol import jsonrpc, tools, wire

T = TypeVar("T")

EVENT_PAGE_BYTES = 8 * MIB
FRAME_BYTES = 1024  # of a tool's page, for all but its items


@operation("_acpmux/sessions", who="anyone")
def sessions(call: Call, params: wire.Sessions) -> wire.SessionList:
    top = call.find(params.session_id).name if params.session_id else None
    states = (state for state in call.store.published(top) if call.may_reach(state.name))
    return wire.SessionList([summaries.summary(call.store, state, call.runtime.now) for state in states])


@operation("session/list", who="anyone")
def list_for_acp(call: Call, params: wire.ListSessions) -> Json:
    """A session in a worktree is listed under its project too."""
    if params.cursor is not None:
        raise Refusal("params.invalid", "The list has one page, so no cursor is valid. Leave it out.")
    real = cache(os.path.realpath)
    return {
        "sessions": [
            {
                "sessionId": state.id,
                "cwd": params.cwd or state.cwd,
                "title": state.name,
                "updatedAt": time.strftime(
                    "%FT%TZ", time.gmtime((state.last_output_at or state.created_at) // 1000)
                ),
                "_meta": {"acpmux": {"name": state.name, "parent": names.parent_of(state.name)}},
            }
            for state in call.store.published()
            if call.may_reach(state.name)
            and (not params.cwd or real(params.cwd) in map(real, [state.cwd, *state.within[-1:]]))
        ]
    }


@operation("_acpmux/info", who="anyone")
def info(call: Call, params: wire.InfoOf) -> wire.Info:
    state, now = call.find(params.session_id), call.runtime.now
    mailbox = call.store.mailbox(state.number) if params.queue and state.queued else ()
    waiting = (mail for mail in mailbox if mail.instalment is None)
    return wire.Info(
        **msgspec.structs.asdict(summaries.summary(call.store, state, now)),
        queue=[summaries.queued(mail, state.is_past_cap(now)) for mail in waiting],
        pid=state.process.pid if state.process else None,
        commands_seq=state.commands_at or None,
        steers=state.process.steers if state.process else None,
    )


@operation("_acpmux/last", who="anyone")
def last(call: Call, params: wire.Target) -> wire.LastReply:
    state = call.find(params.session_id)
    turn_id, outcome = (state.last.id, state.last.outcome) if state.last else (None, None)
    return wire.LastReply(session_id=state.id, turn_id=turn_id, outcome=outcome, text=call.store.reply(state))


@operation("_acpmux/events", who="anyone")
def events(call: Call, params: wire.Events) -> wire.EventPage:
    state, size = call.find(params.session_id), 0
    page: list[Any] = []  # encoded as they are added, to know their size
    after = params.after_seq if params.last is None else max(0, state.last_seq - params.last)
    for entry in call.store.events(state.number, after, state.last_seq):
        if params.kinds is None or entry.kind in params.kinds:
            if len(page) == params.limit or size > EVENT_PAGE_BYTES:
                return wire.EventPage(events=page, has_more=True, last_seq=state.last_seq)
            encoded = msgspec.Raw(jsonrpc.encode(summaries.event(call.store, state, entry)))
            page.append(encoded)
            size += len(encoded)
    return wire.EventPage(events=page, has_more=False, last_seq=state.last_seq)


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
    members = list(call.store.published(names.root_of(call.caller.name or "")))
    agents = [
        {"name": each.name, "status": each.status}
        | ({"paused": each.paused.reason} if each.paused else {})
        | ({"branch": each.branch} if each.branch else {})
        for each in members
    ]
    shown, next_offset = page(call, agents, params.offset)
    return {
        "agents": shown,
        "capacity": call.store.tree(members[0].id).capacity,
        "active": sum(each.holds_slot for each in call.store.live(members[0].name)),
    } | ({"total": len(agents), "next_offset": next_offset} if next_offset else {})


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
