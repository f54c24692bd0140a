"""Settling an ended turn: its mail, its result, its report and its slot, all in one step."""

from acpmux_actors.actors import hooks
from acpmux_actors.actors.session import metering, notices
from acpmux_actors.actors.session.agent import extract, permissions, process
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.mcp import tool_calls
from acpmux_actors.actors.session.turn import retries, slot, usage_limits
from acpmux_actors.core import turn_cap
from acpmux_actors.core.mail import PromptResult
from acpmux_actors.core.state import LastTurn
from acpmux_actors.core.turn import Ending
from acpmux_actors.protocol import events, wire


def settle_if_over(ctx: Context) -> None:
    if ctx.turn.is_over:
        settle(ctx)


def confirm_steer_only(ctx: Context) -> None:
    for mail in ctx.mailbox.instalment(ctx.turn.instalments.sent):
        if asker := mail.steer_only:
            mail.steer_only, ctx.mailbox.changed[mail.id] = None, mail
            receipt = wire.Receipt(session_id=ctx.state.id, prompt_id=mail.prompt_id, delivery="steered")
            ctx.runtime.answer(asker, receipt)


def settle(ctx: Context) -> None:
    state, turn = ctx.state, ctx.turn
    ending = turn.ending
    assert ending
    failure = ending.failure
    error = failure.message if failure else None
    was_prompted = not ending.was_refused
    metering.settle(ctx, ending)
    if not was_prompted:
        ctx.forget_text()  # whatever came was the end of something earlier
    permissions.cancel_all(ctx)
    tool_calls.end_all(ctx)
    refused = (
        [mail.prompt_id for mail in ctx.mailbox.instalment(0)] if ending.stop_reason == "refusal" else None
    )
    _settle_mail(ctx, ending, was_prompted)
    if ending.outcome == "completed":
        retries.turn_completed(ctx)
        usage_limits.turn_completed(ctx, turn.started_at)
    elif ending.outcome == "errored" and failure:
        retries.back_off(ctx, failure)
    state.last = LastTurn(
        id=turn.id,
        outcome=ending.outcome,
        stop_reason=ending.stop_reason,
        error=error,
        text_from=state.text_from,
        text_to=state.last_seq,
    )
    result = events.TurnResult(
        turn_id=turn.id,
        outcome=ending.outcome,
        stop_reason=ending.stop_reason,
        error=error,
        retry_at=state.backoff.retry_at if state.backoff.resume or not was_prompted else None,
        tokens=ending.tokens,
        refused=refused,
    )
    ctx.log("turn_result", result)
    state.turn = None
    state.worked_ms += max(0, ctx.runtime.now - turn.started_at)
    if ending.outcome == "completed":
        state.completed_at = state.last_seq
    elif was_prompted and ctx.preset.forgets_cut_turns:
        extract.enqueue(ctx, state, after=state.completed_at)
    state.has_history |= was_prompted
    state.refusals = state.refusals + 1 if turn.had_refusal else 0
    state.tools_connected = bool(state.tools_connected)
    ctx.disarm("cap", "stall", "cancel", "settle")
    hooks.turn_settled.run(ctx, turn, result)
    notices.report_turn(ctx, turn, result)
    ctx.forget_text()
    slot.release(ctx, unused=bool(failure and (failure.needs or failure.kind in ("busy", "limit"))))
    if turn.cancelled and state.process and ctx.preset.cancel_leaves_commands:
        process.stop(ctx)
    if ending.outcome == "errored" and failure:
        retries.give_up_if_spent(ctx, failure)


def _settle_mail(ctx: Context, ending: Ending, was_prompted: bool) -> None:
    turn, instalments = ctx.turn, ctx.turn.instalments
    # With no answer and no output, nothing shows that the agent ever read the prompt.
    is_in_doubt = was_prompted and ending.is_cut and not turn.has_output
    if not was_prompted or is_in_doubt:
        read = -1
    elif ending.outcome != "completed" or turn.extended:
        read = instalments.read
    else:
        read = instalments.surfaced if instalments.has_attached else instalments.taken
    if not ending.steer_unsent:
        confirm_steer_only(ctx)  # it may have arrived, so it can no longer be refused
    reached = range(0 if turn.has_output or is_in_doubt else 1, instalments.sent + (not ending.steer_unsent))
    first = ctx.mailbox.instalment(0)
    done, returned = ctx.mailbox.end_turn(read, reached)
    result = PromptResult(turn.id, ending.stop_reason or "cancelled")
    if ending.outcome == "errored" and ending.failure:
        result = PromptResult(turn.id, error=ending.failure.message, reason=ending.failure.reason)
    for mail in done:
        ctx.finish_prompt(mail.prompt_id, result)
    for mail in returned:
        mail.blocks = mail.blocks or ctx.runtime.store.body(ctx.state.number, mail.id)
        ctx.log_withdrawn(mail.prompt_id)
    if is_in_doubt and turn.cancelled:
        for mail in first:
            if mail.from_person and mail.wake:  # whoever cancelled it does not want it run again
                ctx.unqueue(mail)
                ctx.finish_prompt(mail.prompt_id, result)
    if instalments.notice and instalments.notice > read:
        ctx.log_withdrawn(turn_cap.notice_id(turn.id))
    if turn.mutes_messages:
        ctx.mailbox.mute_messages(returned)
