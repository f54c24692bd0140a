"""Subscribing a connection to logs and summaries."""

from acpmux_actors.actors.operations import operation
from acpmux_actors.daemon.calls import ClientCall
from acpmux_actors.features import reading
from acpmux_actors.protocol import wire


@operation("_acpmux/watch", who="anyone")
def watch(call: ClientCall, params: wire.Sessions) -> wire.SessionList:
    top = call.find(params.session_id).name if params.session_id else None
    call.before_responding(lambda: call.subscriptions.watchers.update({call.connection: top}))
    return reading.sessions(call, params)


@operation("_acpmux/attach", who="anyone")
def attach(call: ClientCall, params: wire.Attach) -> wire.Attached:
    """Events from the cursor come before the response, and new ones after it."""

    def subscribe() -> None:
        if params.after_seq is not None:
            subscriptions.replay(call.connection, state, params.after_seq, state.last_seq, None)
        subscriptions.events.setdefault(state.id, {})[call.connection] = None
        if params.tree:
            subscriptions.subtrees.setdefault(call.connection, set()).add(state.name)

    state, subscriptions = call.find(params.session_id), call.subscriptions
    call.before_responding(subscribe)
    return wire.Attached(state.id, state.last_seq)


@operation("_acpmux/detach", who="anyone")
def detach(call: ClientCall, params: wire.Target) -> wire.Ok:
    state = call.find(params.session_id)
    call.before_responding(lambda: call.subscriptions.detach(call.connection, state))
    return wire.Ok()
