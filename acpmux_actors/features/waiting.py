"""Waiting: a client's for a session or a tree to be quiet, and an agent's for mail."""

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.state import CUT_SHORT, SessionState
from acpmux_actors.core.vocabulary import Count, Json
from acpmux_actors.features import long_reads, summaries
from acpmux_actors.features.long_reads import Slices
from acpmux_actors.features.work import records, tasks
from acpmux_actors.protocol import wire
from acpmux_actors.protocol.tools import Arguments
from acpmux_actors.store.store import LANDINGS, Store


class WaitAgent(Arguments):
    """Wait for mail within this turn, keeping your slot. Ending your turn is cheaper: mail wakes you.
    Returns the reason it woke; the mail itself arrives as a message, or after this result."""

    timeout_ms: Count = 30_000


@operation(tool="WaitAgent", who="known", reads_only=True)
def wait_for_mail(call: Call, params: WaitAgent) -> Json:
    assert call.caller.id
    call.tell(call.caller.id, m.BeginWait(params.timeout_ms, call.asker))
    return call.later()


@operation("_acpmux/wait", who="anyone")
def wait(call: Call, params: wire.Wait) -> wire.Waited:
    state, waiter = call.find(params.session_id), call.caller.name
    if waiter and not params.tree and names.is_within(waiter, state.name):
        advice = f"{waiter} cannot wait on itself or an ancestor. End your turn: mail wakes you."
        raise Refusal("wait.invalid", advice)
    until = None if params.timeout_ms is None else call.runtime.awake + params.timeout_ms
    tree = m.TREE + state.root_id
    call.on_reload = tree, m.Watch(state.name, params.tree, until, params.until_person, waiter, call.asker)
    call.on_hangup = tree, m.Unwatch(call.asker.ticket)
    landing = records.LANDING + state.id
    if params.tree and params.timeout_ms != 0 and landing in call.store.tree(state.root_id).helpers:
        call.ask(landing, records.Look())
    call.tell(*call.on_reload)
    return call.later(
        lambda ended: long_reads.answer(call, _read(call.store, state.id, params.tree, ended), lambda it: it)
    )


def _read(store: Store, session_id: str, tree: bool, ended: m.WatchEnded) -> Slices[wire.Waited]:
    """All is as of the moment when the wait ended. Only the decoding comes later."""
    state = store.find(session_id)
    if not tree:
        return _waited([state], store.reply(state), ended)
    states, board = store.published(state.name), store[records.TASKS].each(state.root_id)
    text, result = store.reply(state), store[LANDINGS].get(state.id)
    members = yield from long_reads.gathered(states)
    listed = yield from long_reads.gathered(board)
    tasks.add_to_outcome(waited := _waited(members, text, ended), members, listed, result)
    return waited


def _waited(members: list[SessionState], text: str, ended: m.WatchEnded) -> wire.Waited:
    state = members[0]
    waited = wire.Waited(state="done", reason=None, text=text, usage=summaries.usage(members))
    below = members[1:]
    waited.failed = [wire.Failed(name=each.name, reason=each.failure) for each in below if each.failure]
    stuck = {
        each.paused.cause: f"{each.name} is paused: {each.paused.reason}" for each in members if each.paused
    }
    if ended.cause != "quiet":
        waited.state = ended.cause
        if needing := ended.needing:
            waited.reason = needing.needs
            waited.obstacle = (
                wire.Obstacle(kind="landing") if needing.id == records.LANDING + state.id else None
            )
    elif "untrusted" in stuck:
        waited.state, waited.reason = "needs_person", stuck["untrusted"]
    elif asker := next((each for each in members if each.questions), None):
        question = next(iter(asker.questions.values()))
        waited.state, waited.reason = "needs_person", f"{asker.name} asks: {question.text}"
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
