"""Methods that stop, resume and remove."""

from acpmux_actors.actors import messages as m
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.state import Pause
from acpmux_actors.daemon.calls import NOBODY, Call, Query
from acpmux_actors.protocol import wire


def cancel(call: Call, params: wire.Subtree) -> Query:
    """The person's pauses. An agent's only interrupts."""
    state, runtime = call.find(params.session_id), call.runtime
    if agent := call.agent:
        names.check_descendant(state.name, agent.name)
        for session_id, _ in [
            (state.id, state.name),
            *(call.archive.below(state.name) if params.tree else ()),
        ]:
            runtime.tell(session_id, m.Interrupt())
    else:
        pause = Pause(reason="the person cancelled it", act=runtime.new_id("pause"))
        runtime.tell(state.id, m.Halt(pause, cancel=True, tree=params.tree))
    return wire.Ok


def cancel_for_acp(call: Call, params: wire.AcpSession) -> Query:
    """ACP has the prompt that a client waits on end as cancelled, so one that has not begun never does."""
    state = call.find(params.session_id)
    ended = cancel(call, wire.Subtree(session_id=state.id))
    if prompt_id := call.engine.desk.oldest_plain_prompt(call.connection, state.id):
        call.runtime.tell(state.id, m.Unqueue(prompt_id, call.agent_name, NOBODY))
    return ended


def close(call: Call, params: wire.AcpSession) -> Query:
    """ACP asks for the work to end and its resources to be freed. The session itself stays."""
    state = call.find(params.session_id)
    if state.at_work:
        cancel_for_acp(call, params)
    call.runtime.tell(state.id, m.Park(or_later=True))
    call.engine.feed.detach(call.connection, state)
    return dict


def resume(call: Call, params: wire.Subtree) -> Query:
    call.check_not_stopping()
    state = call.find(params.session_id)
    call.runtime.tell(state.id, m.Resume(params.tree))
    call.lend_environment(state.name)
    return wire.Ok


def remove(call: Call, params: wire.Subtree) -> None:
    state = call.find(params.session_id)
    if not params.tree and (below := call.archive.below(state.name)):
        advice = f"{state.name} has {len(below)} descendants. Add --tree to remove them too."
        raise Refusal("session.has_children", advice)
    call.runtime.tell(state.id, m.Remove(call.asker))


def delete(call: Call, params: wire.AcpSession) -> None:
    remove(call, wire.Subtree(session_id=params.session_id, tree=True))
    call.then = lambda _: {}


def respond_to_permission(call: Call, params: wire.PermissionRespond) -> None:
    call.runtime.tell(
        call.find(params.session_id).id, m.Decide(params.permission_id, params.option_id, call.asker)
    )


def shutdown(call: Call, params: wire.Shutdown) -> None:
    call.runtime.batch.afterwards.append(lambda: call.engine.stopping.begin(params.keep_agents, call.asker))
