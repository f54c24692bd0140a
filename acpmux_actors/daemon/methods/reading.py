"""Methods that only read. Each runs after its batch has committed, so it sees the writes sent before it."""

import os
import time
from typing import Any

import msgspec

from acpmux_actors import __version__
from acpmux_actors.actors import messages as m
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.limits import MIB
from acpmux_actors.core.state import CUT_SHORT, LOCAL, SessionState
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.daemon import views
from acpmux_actors.daemon.calls import Call, query
from acpmux_actors.protocol import acp, jsonrpc, wire

PAGE_BYTES = 8 * MIB


@query
def status(call: Call, _: wire.Nothing) -> wire.DaemonStatus:
    host_pid, socket = call.engine.links[LOCAL].host_pid, call.engine.ports.socket_path
    return wire.DaemonStatus(pid=os.getpid(), host_pid=host_pid, socket=socket, version=__version__)


def _top(call: Call, params: wire.Sessions) -> str | None:
    return call.find(params.session_id).name if params.session_id else None


def _summaries(call: Call, top: str | None) -> wire.SessionList:
    archive, now = call.archive, call.runtime.now
    states = (state for state in archive.published(top) if call.may_reach(state.name))
    return wire.SessionList(sessions=[views.summary(archive, state, now) for state in states])


@query
def sessions(call: Call, params: wire.Sessions) -> wire.SessionList:
    return _summaries(call, _top(call, params))


@query
def watch(call: Call, params: wire.Sessions) -> wire.SessionList:
    top = call.engine.feed.watchers[call.connection] = _top(call, params)
    return _summaries(call, top)


@query
def list_for_acp(call: Call, params: wire.ListSessions) -> Json:
    if params.cursor is not None:
        raise Refusal("params.invalid", "The list has one page, so no cursor is valid. Leave it out.")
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
            for state in call.archive.published()
            if call.may_reach(state.name)
            and params.cwd in (None, state.cwd, *state.within[-1:])  # a worktree is listed under its project
        ]
    }


@query
def info(call: Call, params: wire.InfoOf) -> wire.Info:
    state, now = call.find(params.session_id), call.runtime.now
    mailbox = call.archive.mailbox(state.number) if params.queue and state.queued else ()
    waiting = (mail for mail in mailbox if mail.wave is None)
    return wire.Info(
        **msgspec.structs.asdict(views.summary(call.archive, state, now)),
        queue=[views.queued(mail, state.is_past_cap(now)) for mail in waiting],
        pid=state.process.pid if state.process else None,
        steers=state.process.steers if state.process else None,
    )


@query
def last(call: Call, params: wire.Target) -> wire.LastReply:
    state = call.find(params.session_id)
    turn_id, outcome = (state.last.id, state.last.outcome) if state.last else (None, None)
    return wire.LastReply(
        session_id=state.id, turn_id=turn_id, outcome=outcome, text=call.archive.reply(state)
    )


@query
def events(call: Call, params: wire.Events) -> wire.EventPage:
    state, size = call.find(params.session_id), 0
    page: list[Any] = []  # encoded as they are added, to know their size
    after = params.after_seq if params.last is None else max(0, state.last_seq - params.last)
    for entry in call.archive.events(state.number, after, state.last_seq):
        if params.kinds is None or entry.kind in params.kinds:
            if len(page) == params.limit or size > PAGE_BYTES:
                return wire.EventPage(events=page, has_more=True, last_seq=state.last_seq)
            encoded = msgspec.Raw(jsonrpc.encode(views.event(call.archive, state, entry)))
            page.append(encoded)
            size += len(encoded)
    return wire.EventPage(events=page, has_more=False, last_seq=state.last_seq)


@query
def attach(call: Call, params: wire.Attach) -> wire.Attached:
    """Events from the cursor come before the response, and new ones after it."""
    state, feed = call.find(params.session_id), call.engine.feed
    if params.after_seq is not None:
        feed.replay(call.connection, state, params.after_seq, state.last_seq, None)
    feed.events.setdefault(state.id, {})[call.connection] = None
    if params.tree:
        feed.subtrees.setdefault(call.connection, set()).add(state.name)
    return wire.Attached(session_id=state.id, last_seq=state.last_seq)


@query
def detach(call: Call, params: wire.Target) -> wire.Ok:
    call.engine.feed.detach(call.connection, call.find(params.session_id))
    return wire.Ok()


@query
def pending(call: Call, _: wire.Nothing) -> wire.Pending:
    requests = [
        wire.PendingPermission(
            session_id=state.id,
            name=state.name,
            permission_id=permission_id,
            tool_call=acp.loose(permission.tool_call),
            options=msgspec.json.decode(permission.options),
            at=permission.at,
        )
        for state in call.archive.live()
        if call.may_reach(state.name)
        for permission_id, permission in state.permissions.items()
    ]
    return wire.Pending(pending=sorted(requests, key=lambda request: request.at))


def wait(call: Call, params: wire.Wait) -> None:
    state, waiter = call.find(params.session_id), call.agent_name
    if waiter and not params.tree and names.is_within(waiter, state.name):
        advice = f"{waiter} cannot wait on itself or an ancestor. End your turn: mail wakes you."
        raise Refusal("wait.invalid", advice)
    until = None if params.timeout_ms is None else call.runtime.now + params.timeout_ms
    tree = m.TREE + state.root_id
    call.standing = tree, m.Watch(state.name, params.tree, until, params.until_person, waiter, call.asker)
    call.on_hangup = tree, m.Unwatch(call.asker.ticket)
    call.then = lambda ended: _waited(call, call.archive.find(state.id), params.tree, ended)
    call.runtime.tell(*call.standing)


def _waited(call: Call, state: SessionState, tree: bool, ended: m.WatchEnded) -> wire.Waited:
    members = list(call.archive.published(state.name)) if tree else [state]
    tokens = [member.tokens for member in members if member.tokens is not None]
    usage = wire.Usage(
        turns=sum(member.turn_count for member in members), tokens=sum(tokens) if tokens else None
    )
    waited = wire.Waited(state="done", reason=ended.reason, text=call.archive.reply(state), usage=usage)
    below = members[1:]
    waited.failed = [wire.Failed(name=each.name, reason=each.failure) for each in below if each.failure]
    stuck = {
        each.paused.cause: f"{each.name} is paused: {each.paused.reason}" for each in members if each.paused
    }
    if ended.cause != "quiet":
        waited.state = ended.cause
    elif "untrusted" in stuck:
        waited.state, waited.reason = "needs_person", stuck["untrusted"]
    elif state.paused:
        waited.state, waited.reason = "paused", state.paused.reason
    elif state.last and state.last.stop_reason in CUT_SHORT:
        waited.state, waited.reason = "failed", state.last.stop_reason
    elif state.last and state.last.outcome != "completed":
        waited.state, waited.reason = "failed", state.last.error or "its last turn was interrupted"
    elif "retries" in stuck:
        waited.state, waited.reason = "failed", stuck["retries"]
    elif guard := next((cause for cause in stuck if cause not in ("cancel", "stop")), None):
        waited.state, waited.reason = "paused", stuck[guard]
    return waited
