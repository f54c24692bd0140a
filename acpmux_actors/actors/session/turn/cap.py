"""Setting the turn cap, and its wakeup. `steering` holds the mail and gives the notice."""

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.session.context import Context


def set_cap(ctx: Context, message: m.SetTurnCap) -> None:
    ctx.state.turn_cap_ms = message.turn_cap_ms
    arm(ctx)


def set_coordinator(ctx: Context, message: m.SetCoordinator) -> None:
    ctx.state.coordinator = message.coordinator
    arm(ctx)


def arm(ctx: Context) -> None:
    state = ctx.state
    ctx.disarm("cap")
    if state.turn and state.cap_ms and not ctx.is_capped:
        state.deadlines["cap"] = state.turn.started_at + state.cap_ms
