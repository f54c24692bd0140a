"""Stored state, in the shapes that clients are given."""

from msgspec import Raw

from acpmux_actors.core import names
from acpmux_actors.core.mail import Mail, text_of
from acpmux_actors.core.state import SessionState, TreeState
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol import acp, wire
from acpmux_actors.protocol.events import Entry
from acpmux_actors.protocol.options import MODEL
from acpmux_actors.store.store import Store

PREVIEW_CHARS = 200


def summary(store: Store, state: SessionState, now: int) -> wire.Summary:
    tree = None if state.parent_id else store.tree(state.id)
    turn, last, model = state.turn, state.last, state.choices.get(MODEL)
    return wire.Summary(
        session_id=state.id,
        name=state.name,
        parent=names.parent_of(state.name),
        harness=state.harness,
        model=str(model) if model else None,
        cwd=state.cwd,
        policy=state.policy,
        status=state.status,
        paused=state.paused.reason if state.paused else None,
        queued=state.queued,
        held=state.queued_agent_mail if state.is_past_cap(now) else 0,
        turn_count=state.turn_count,
        last_seq=state.last_seq,
        last_outcome=last.outcome if last else None,
        last_error=(state.process.link_error if state.process else None)
        or state.backoff.start_error
        or (last.error if last else None),
        last_line=state.last_line,
        last_output_at=state.last_output_at,
        retry_at=state.backoff.retry_at if state.is_retrying else None,
        usage=wire.Usage(turns=state.turn_count, tokens=state.tokens),
        branch=state.branch,
        host=state.host,
        turn=wire.RunningTurn(turn_id=turn.id, started_at=turn.started_at) if turn else None,
        coordinator=state.coordinator,
        turn_cap_ms=state.turn_cap_ms,
        effective_turn_cap_ms=state.cap_ms,
        turn_cap_noticed=state.turn_cap_noticed,
        holds_slot=state.holds_slot,
        waiting_since=state.claimed_at if state.claim else None,
        tools_connected=state.tools_connected,
        created_at=state.created_at,
        tree=tree_settings(tree) if tree else None,
        pause_cause=state.paused.cause if state.paused else None,
        failure=state.failure,
        stalled=state.is_stalled,
        questions=len(state.questions),
        changes=state.work.changes if state.work else None,
    )


def tree_settings(tree: TreeState) -> wire.TreeSettings:
    return wire.TreeSettings(
        capacity=tree.capacity,
        budget=wire.Budget(turns=tree.max_turns, tokens=tree.max_tokens),
        spent=wire.Usage(turns=tree.turns, tokens=tree.tokens or None),
        worktrees=tree.worktrees,
        shared=tree.shared,
        check=tree.check,
        fallback=tree.fallback,
        has_work=bool(tree.helpers),
    )


def queued(mail: Mail, is_capped: bool) -> wire.QueuedMail:
    return wire.QueuedMail(
        prompt_id=mail.prompt_id,
        from_agent=mail.sender,
        kind=mail.kind,
        at=mail.at,
        wake=mail.wake,
        held=is_capped and mail.from_agent,
        size=mail.size,
        text=mail.text[:PREVIEW_CHARS],
    )


def event(store: Store, state: SessionState, entry: Entry) -> wire.Event:
    msg: Raw | Json = Raw(entry.msg)
    if entry.mail_id:
        blocks = store.body(state.number, entry.mail_id)
        msg = acp.loose(entry.msg) | {"text": text_of(blocks)}
        if any(block["type"] != "text" for block in blocks):
            msg["blocks"] = blocks
    return wire.Event(session_id=state.id, seq=entry.seq, at=entry.at, kind=entry.kind, msg=msg)
