"""Stops an idle agent's process to free its memory. The next turn restores the conversation."""

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.session.context import Context
from acpmux_actors.protocol import frames

BUSY_RECHECK_MS = 60_000


def _can_park(ctx: Context) -> bool:
    state, agent = ctx.state, ctx.state.process
    if (
        not agent
        or agent.phase != "ready"
        or state.admitted
        or state.open_permissions
        or state.calls
        or agent.requests
        or agent.locating
    ):
        return False
    return bool(agent.restore_method or not state.has_history)


def review(ctx: Context) -> None:
    if (agent := ctx.process).park_soon:
        park(ctx)
    if not (can_park := _can_park(ctx)):
        ctx.disarm("idle")
    elif "idle" not in ctx.state.deadlines:
        ctx.arm("idle", max(ctx.runtime.settings.idle_agent_ms, BUSY_RECHECK_MS if agent.busy else 0))
    is_idle = can_park and not agent.busy
    if is_idle != agent.idle:
        agent.idle = is_idle
        ctx.runtime.tell(m.IDLE_AGENTS, m.Idle(ctx.state.id, is_idle))


def asked_to_park(ctx: Context, message: m.Park) -> None:
    if ctx.state.process and message.or_later:
        ctx.process.park_soon = True
    park(ctx)


def park(ctx: Context) -> None:
    if _can_park(ctx):
        ctx.process.become("parking")
        ctx.send(frames.Stop(ctx.process.stream, unless_busy=True))


def stay(ctx: Context) -> None:
    if ctx.process.phase == "parking":
        ctx.process.become("ready")
