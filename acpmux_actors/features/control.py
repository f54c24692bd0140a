"""Stopping, resuming and removing sessions."""

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.state import Pause, SessionState
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol import wire
from acpmux_actors.protocol.tools import Arguments, Target


@operation("_acpmux/cancel", who="known")
def cancel(call: Call, params: wire.Subtree) -> wire.Ok:
    return call.once_all_have_heard(tell_to_stop(call, params.session_id, params.tree).root_id, wire.Ok())


def tell_to_stop(call: Call, target: str, tree: bool = False) -> SessionState:
    """The person's word pauses. An agent's only interrupts. Returns the session before it has acted."""
    state = call.store.find(call.caller.look_up(call.store, target)[0])
    if call.caller.name:
        names.check_descendant(state.name, call.caller.name)
        call.tell(state.id, m.Interrupt())
        if tree:
            call.runtime.tell_below(state.root_id, state.name, m.Interrupt())
    else:
        call.tell(state.id, m.Cancel(Pause("the person cancelled it", call.runtime.new_id("pause")), tree))
    return state


class InterruptAgent(Arguments):
    """End the running turn of one of your descendants. It keeps its conversation, and its own children go
    on."""

    target: Target


@operation(tool="InterruptAgent", who="known")
def interrupt(call: Call, params: InterruptAgent) -> Json:
    target = tell_to_stop(call, params.target)
    return {
        "target": target.name,
        "status": target.status,
        "descendants": call.store.at_work_below(target.name),
    }


@operation("_acpmux/resume")
def resume(call: Call, params: wire.Subtree) -> wire.Ok:
    call.begin_work(needs_settings=False)
    state = call.find(params.session_id)
    call.tell(state.id, m.Resume(params.tree))
    call.lend_environment(state.name)
    return call.once_all_have_heard(state.root_id, wire.Ok())


@operation("_acpmux/remove")
def remove(call: Call, params: wire.Subtree) -> wire.SessionsRemoved:
    state = call.find(params.session_id)
    if not params.tree and (below := call.store.below(state.name)):
        advice = f"{state.name} has {len(below)} descendants. Add --tree to remove them too."
        raise Refusal("session.has_children", advice)
    call.tell(state.id, m.Remove(call.asker))
    return call.later()


@operation("session/delete")
def delete(call: Call, params: wire.AcpSession) -> Json:
    remove(call, wire.Subtree(params.session_id, tree=True))
    return call.later(lambda _: {})
