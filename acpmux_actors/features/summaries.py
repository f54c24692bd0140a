"""Stored state, in the shapes that clients are given."""

from msgspec import Raw
from msgspec.structs import astuple, replace

from acpmux_actors.core import names
from acpmux_actors.core.mail import Mail, text_of
from acpmux_actors.core.state import SessionState, TreeState
from acpmux_actors.core.usage import Cost, Tokens
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol import acp, wire
from acpmux_actors.protocol.events import Entry
from acpmux_actors.protocol.options import EFFORT, MODE, MODEL
from acpmux_actors.store.store import Store

PREVIEW_CHARS = 200


def summary(store: Store, state: SessionState, now: int) -> wire.Summary:
    tree = None if state.parent_id else store.tree(state.id)
    turn, last = state.turn, state.last
    chosen = state.in_use or {key: str(value) for key, value in state.choices.items()}  # until it has started
    return wire.Summary(
        session_id=state.id,
        name=state.name,
        parent=names.parent_of(state.name),
        harness=state.harness,
        model=chosen.get(MODEL),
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
        first_line=state.first_line,
        tool=wire.RunningTool(call.title, call.since) if turn and (call := state.running_call) else None,
        last_output_at=state.last_output_at,
        retry_at=state.backoff.retry_at if state.is_retrying else None,
        usage=usage([state]),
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
        limit=limit(store, state, now),
        stalled=state.is_stalled,
        questions=len(state.questions),
        changes=state.work.changes if state.work else None,
        mode=chosen.get(MODE),
        effort=chosen.get(EFFORT),
        worked_ms=state.worked_ms,
    )


def usage(states: list[SessionState]) -> wire.Usage:
    turns, tokens, kinds, cost = 0, None, Tokens(), Cost()
    for each in states:
        turns, kinds, cost = turns + each.turn_count, kinds + each.meter.kinds, cost + each.meter.cost
        tokens = tokens if each.tokens is None else (tokens or 0) + each.tokens
    total = _usage(turns, tokens, kinds, cost)
    if len(states) == 1:
        total.context_used, total.context_size = (
            states[0].context_tokens or None,
            states[0].meter.context_size,
        )
    return total


def _usage(turns: int, tokens: int | None, kinds: Tokens, cost: Cost) -> wire.Usage:
    by_kind, dollars = (
        wire.TokenKinds(*astuple(kinds)) if kinds.total else None,
        cost.dollars if cost.known else None,
    )
    return wire.Usage(
        turns, tokens, by_kind, dollars, bool(cost.estimated), bool(cost.known and cost.incomplete)
    )


def limit(store: Store, state: SessionState, now: int) -> wire.Limit | None:
    retry_at = state.backoff.retry_at if state.is_retrying else None
    return (
        wire.Limit(state.harness, retry_at)
        if retry_at and store.limit_on(state.harness, state.host, now)
        else None
    )


def tree_settings(tree: TreeState) -> wire.TreeSettings:
    return wire.TreeSettings(
        capacity=tree.capacity,
        budget=wire.Budget(turns=tree.max_turns, tokens=tree.max_tokens, cost=tree.max_cost),
        spent=_usage(
            tree.turns, tree.tokens or None, tree.kinds, replace(tree.cost, dollars=tree.cost_spent)
        ),
        total_cost=tree.cost.dollars if tree.cost.known else None,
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
