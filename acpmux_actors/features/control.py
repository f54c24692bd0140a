"""Stopping, resuming and removing sessions."""

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.state import Pause
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol import wire
from acpmux_actors.protocol.tools import Arguments, Target


@operation("_acpmux/cancel", who="known")
def cancel(call: Call, params: wire.Subtree) -> wire.Ok:
    """The person's pauses. An agent's only interrupts."""
    session_id, name = call.caller.look_up(call.store, params.session_id)
    if call.caller.name:
        names.check_descendant(name, call.caller.name)
        for each, _ in [(session_id, name), *(call.store.below(name) if params.tree else ())]:
            call.tell(each, m.Interrupt())
    else:
        call.tell(
            session_id, m.Cancel(Pause("the person cancelled it", call.runtime.new_id("pause")), params.tree)
        )
    return wire.Ok()


class InterruptAgent(Arguments):
    """End the running turn of one of your descendants. It keeps its conversation, and its own children go
    on."""

    target: Target


@operation(tool="InterruptAgent", who="known")
def interrupt(call: Call, params: InterruptAgent) -> Json:
    cancel(call, wire.Subtree(params.target))
    target = call.find(params.target)  # as it was: it has been told, and has yet to act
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
    return wire.Ok()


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
