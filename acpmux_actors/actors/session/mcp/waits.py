"""WaitAgent: when it returns, and with which reason."""

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.mail import steering
from acpmux_actors.actors.session.mcp import tool_results
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.vocabulary import WaitReason
from acpmux_actors.protocol import tools

LIMIT_MARGIN_MS = 5_000
STEER_GRACE_MS = 1_000
SHORTEST_MS = 0, 1_000, 5_000, 30_000  # after so many timeouts in a row, since each costs a model call


def begin(ctx: Context, message: m.BeginWait) -> None:
    if not ctx.state.turn or ctx.turn.cancelled:
        raise Refusal("turn.ended", "No turn is running. There is no need to wait: mail starts the next one.")
    if call := ctx.state.calls.get(message.asker.ticket):
        turn = ctx.turn
        turn.waits += 1
        asked = max(message.timeout_ms, SHORTEST_MS[min(turn.timeouts, len(SHORTEST_MS) - 1)])
        call.wait_until = ctx.runtime.now + min(asked, ctx.preset.tool_limit_ms - LIMIT_MARGIN_MS)
        ctx.mailbox.let_agent_mail_steer()


def end(ctx: Context, message: m.EndWaits) -> None:
    review(ctx, message.reason)


def review(ctx: Context, futile: WaitReason | None = None) -> None:
    """A steer in flight gets a moment to land, so that the mail is there when the wait returns."""
    now = ctx.runtime.now
    ctx.disarm("wait")
    for ticket, call in list(ctx.state.calls.items()):
        if call.wait_until is None:
            continue
        in_flight = ctx.turn.instalments.is_landing
        if in_flight:
            call.wait_until = min(call.wait_until, now + STEER_GRACE_MS)
        is_over = call.wait_until <= now
        reason = _reason(ctx, counting_in_flight=is_over)
        if not reason and not in_flight:
            reason = futile
        if reason or is_over:
            ctx.turn.timeouts = 0 if reason else ctx.turn.timeouts + 1
            tool_results.finish(ctx, ticket, tools.wait_result(reason or "timeout"))
            if is_over:
                ctx.turn.instalments.tool_returned(counting_in_flight=True)
            if reason != "mail":
                ctx.tell_tree(m.WaitedInVain(ctx.state.id))
        else:
            ctx.state.deadlines["wait"] = min(
                call.wait_until, ctx.state.deadlines.get("wait", call.wait_until)
            )


def _reason(ctx: Context, counting_in_flight: bool) -> WaitReason | None:
    instalments, mailbox = ctx.turn.instalments, ctx.mailbox
    unread = instalments.news(counting_in_flight=counting_in_flight)
    has_landed = counting_in_flight or not instalments.is_landing
    if mailbox.prompts or instalments.person in unread:
        return "person"
    if ctx.state.paused:
        return "paused"
    if ctx.is_capped and mailbox.agent_mail:
        return "turn_cap" if has_landed else None
    if not has_landed and instalments.person == instalments.sent:
        return None
    has_news = bool(unread) and instalments.others >= unread.start
    return "mail" if has_news or (not ctx.process.steers and steering.due(ctx)) else None
