"""A turn's life: claim a slot, send the prompt, end, settle."""

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.session import announcements, notices, permissions, process, tool_calls
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.transcript import Transcript
from acpmux_actors.core import digest, turn_cap
from acpmux_actors.core.mail import Mail, PromptResult, Provenance
from acpmux_actors.core.retry import RESUME_TEXT, Backoff, Failure
from acpmux_actors.core.state import Ending, LastTurn, Pause, Turn
from acpmux_actors.protocol import acp, events, jsonrpc, wire

GRACE_MS = 10_000  # for an answer to a cancel or a steer, and of silence in an extended turn
TOOL_GRACE_MS = 600_000  # of silence in an extended turn that has a tool call open
CANCELLED_GRACE_MS = 2_000  # of silence in an extended turn that was cancelled


# Starting


def start_if_able(ctx: Context) -> None:
    state = ctx.state
    claim = _claim(ctx)
    if not claim and state.admitted:
        release(ctx, unused=True)
    if not claim or not state.admitted:
        if claim and not state.claim:
            state.claimed_at = ctx.runtime.now
        state.claim = claim
    elif not state.process:
        if failure := process.start(ctx):
            fail_start(ctx, failure)
    elif state.process.phase == "ready" and state.process.reachable:
        if process.suits_policy(ctx):
            _dispatch(ctx)
        else:
            process.stop(ctx)


def _claim(ctx: Context) -> tuple[int, int] | None:
    state, backoff = ctx.state, ctx.state.backoff
    if state.paused or state.removal or backoff.retry_at:
        return None
    claim = ctx.mailbox.claim()
    if backoff.resume and (not claim or claim > (1, backoff.resume_order)):
        return 1, backoff.resume_order
    return claim


def admitted(ctx: Context, _: m.Admitted) -> None:
    state = ctx.state
    state.admitted, state.claim = True, None
    if state.parent_id:
        ctx.log("slot_taken", events.SlotTaken(waited_since=state.claimed_at))


def release(ctx: Context, unused: bool = False) -> None:
    ctx.state.admitted = False
    if ctx.state.parent_id:
        ctx.log("slot_released", events.Msg())
    if unused:
        ctx.tell_tree(m.Spent(turns=-1))


def _dispatch(ctx: Context) -> None:
    state, runtime = ctx.state, ctx.runtime
    notices.report_late_text(ctx)
    if cause := state.backoff.resume:
        state.backoff.resume = None
        text = RESUME_TEXT.format(cause=cause)
        ctx.enqueue(Mail.of_text(runtime.new_id("resume"), text, Provenance("auto_resume"), send_now=True))
    announcements.catch_up(ctx)
    state.turn = turn = Turn(id=runtime.new_id("turn"), started_at=runtime.now, active_at=runtime.now)
    state.turn_count += 1
    state.spoke_late = ctx.process.busy = False
    _forget_text(ctx)
    ctx.log("turn_started", events.TurnStarted(turn_id=turn.id, cap_ms=state.cap_ms))
    mails = ctx.mailbox.begin_turn(state.turn_count)
    ctx.log_delivered(mails)
    turn.request = ctx.request(
        "session/prompt", {"sessionId": state.conversation, "prompt": digest.render(mails)}
    )
    _arm_cap(ctx)
    notices.watch_for_stall(ctx)


def _forget_text(ctx: Context) -> None:
    ctx.transcript = Transcript()
    ctx.state.text_from = ctx.state.calls_from = 0


# The cap


def set_cap(ctx: Context, message: m.SetTurnCap) -> None:
    ctx.state.turn_cap_ms = message.turn_cap_ms
    _arm_cap(ctx)


def set_coordinator(ctx: Context, message: m.SetCoordinator) -> None:
    ctx.state.coordinator = message.coordinator
    _arm_cap(ctx)


def _arm_cap(ctx: Context) -> None:
    state = ctx.state
    ctx.disarm("cap")
    if state.turn and state.cap_ms and not ctx.is_capped:
        state.deadlines["cap"] = state.turn.started_at + state.cap_ms


# Ending


def prompt_answered(ctx: Context, response: jsonrpc.Message) -> None:
    turn, preset = ctx.turn, ctx.preset
    result = acp.loose(response.result)
    stop_reason = result.get("stopReason")
    if stop_reason not in acp.STOP_REASONS:
        stop_reason = "end_turn"
    ending = Ending(outcome="completed", stop_reason=stop_reason, tokens=preset.tokens(result))
    if stop_reason == "cancelled" or (turn.cancelled and response.failed):
        ending.outcome, ending.stop_reason = "interrupted", "cancelled"
    elif response.failed or turn.has_hidden_error:
        error = acp.loose(response.error) or {"message": ctx.transcript.text[-2000:].strip()}
        ending.outcome, ending.stop_reason = "errored", None
        ending.failure = preset.failure(error, ctx.runtime.now)
    turn.ending = turn.ending or ending
    ctx.disarm("cancel")
    ctx.arm("settle", GRACE_MS)


def cut_short(ctx: Context, ending: Ending) -> None:
    """The agent will say no more, so nothing is left to wait for."""
    turn = ctx.turn
    if turn.ending and not turn.extended:
        turn.ending.steer_unsent = ending.steer_unsent
    else:
        turn.ending = ending
    _settle(ctx)


def cancel(ctx: Context) -> None:
    turn = ctx.state.turn
    if not turn:
        return
    was_cancelled, turn.cancelled = turn.cancelled, True
    if not ctx.process.reachable:
        process.drop(ctx)
        cut_short(ctx, Ending(outcome="interrupted", stop_reason="cancelled"))
    elif not was_cancelled and (turn.extended or not turn.ending):
        _send_cancel(ctx)


def _send_cancel(ctx: Context) -> None:
    turn = ctx.turn
    ctx.write(jsonrpc.notification("session/cancel", {"sessionId": ctx.state.conversation}))
    permissions.cancel_all(ctx)
    tool_calls.end_all(ctx)
    ctx.arm("cancel", GRACE_MS)
    if turn.ending:
        turn.ending.outcome, turn.ending.stop_reason = "interrupted", "cancelled"
        ctx.arm("settle", CANCELLED_GRACE_MS)


def enforce_cancel(ctx: Context) -> None:
    """The turn keeps its slot until the process has gone."""
    process.stop(ctx)


def extend(ctx: Context) -> None:
    turn = ctx.turn
    turn.extended, turn.active_at = True, ctx.runtime.now
    if turn.ending:
        ctx.arm("settle", GRACE_MS)
    if turn.cancelled:
        _send_cancel(ctx)


def stop_waiting(ctx: Context) -> None:
    turn, state, now = ctx.turn, ctx.state, ctx.runtime.now
    silence = CANCELLED_GRACE_MS if turn.cancelled else GRACE_MS
    if not turn.cancelled and (ctx.transcript.tool_calls or state.calls):
        silence = TOOL_GRACE_MS
    until = (now if state.permissions else turn.active_at) + silence
    if turn.extended and until > now:
        ctx.arm("settle", min(until - now, GRACE_MS))
    else:
        _settle(ctx)


# Settling


def settle_if_over(ctx: Context) -> None:
    turn = ctx.turn
    if turn.ending and not turn.steer_request and not turn.extended:
        _settle(ctx)


def confirm_steer_only(ctx: Context) -> None:
    for mail in ctx.mailbox.wave(ctx.turn.sent):
        if asker := mail.steer_only:
            mail.steer_only, ctx.mailbox.changed[mail.id] = None, mail
            receipt = wire.Receipt(session_id=ctx.state.id, prompt_id=mail.prompt_id, delivery="steered")
            ctx.runtime.answer(asker, receipt)


def _settle(ctx: Context) -> None:
    state, turn = ctx.state, ctx.turn
    ending = turn.ending
    assert ending
    failure = ending.failure
    error = failure.message if failure else None
    was_prompted = not (failure and failure.kind == "busy")
    if not was_prompted:
        _forget_text(ctx)  # whatever came was the end of something earlier
    permissions.cancel_all(ctx)
    tool_calls.end_all(ctx)
    refused = [mail.prompt_id for mail in ctx.mailbox.wave(0)] if ending.stop_reason == "refusal" else None
    _settle_mail(ctx, ending, was_prompted)
    if ending.outcome == "completed":
        state.backoff = Backoff()
    elif ending.outcome == "errored" and failure:
        _back_off(ctx, failure)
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
    state.has_history |= was_prompted
    state.tools_connected = bool(state.tools_connected)
    ctx.disarm("cap", "stall", "cancel", "settle")
    notices.report_turn(ctx, ending, result, was_prompted)
    _forget_text(ctx)
    release(ctx)
    if ending.tokens is not None:
        state.tokens = (state.tokens or 0) + ending.tokens
        ctx.tell_tree(m.Spent(tokens=ending.tokens))
    if ending.outcome == "errored" and failure:
        _give_up_if_spent(ctx, failure)


def _settle_mail(ctx: Context, ending: Ending, was_prompted: bool) -> None:
    turn = ctx.turn
    read = (turn.taken if ending.outcome == "completed" else turn.read) if was_prompted else -1
    if not ending.steer_unsent:
        confirm_steer_only(ctx)  # it may have arrived, so it can no longer be refused
    reached = range(0 if turn.has_output else 1, turn.sent + (not ending.steer_unsent))
    done, returned = ctx.mailbox.end_turn(read, reached)
    result = PromptResult(turn.id, ending.stop_reason or "cancelled")
    if ending.outcome == "errored" and ending.failure:
        result = PromptResult(turn.id, error=ending.failure.message, reason=ending.failure.reason)
    for mail in done:
        ctx.finish_prompt(mail.prompt_id, result)
    for mail in returned:
        ctx.log_withdrawn(mail.prompt_id)
    if turn.notice_wave and turn.notice_wave > read:
        ctx.log_withdrawn(turn_cap.notice_id(turn.id))
    if turn.mutes_messages:
        ctx.mailbox.mute_messages(returned)


# Failing


def fail_start(ctx: Context, failure: Failure) -> None:
    """The mail stays. Its senders hear of the failure now, rather than wait through the retries."""
    state = ctx.state
    ctx.note("start_failed", failure.message)
    if not state.admitted:
        return
    release(ctx, unused=True)
    _back_off(ctx, failure)
    notices.report_failed_start(ctx, failure)
    error = f"{state.name} could not be started: {failure.message}\nThe message stays in its mailbox."
    for mail in ctx.mailbox.waiting.values():
        ctx.answer_prompt(mail.prompt_id, PromptResult(error=error, reason="start.failed"))
    _give_up_if_spent(ctx, failure)


def _back_off(ctx: Context, failure: Failure) -> None:
    backoff, runtime = ctx.state.backoff, ctx.runtime
    backoff.note(failure, runtime.now, runtime.settings.auto_resume_delays_ms)
    backoff.resume_order = runtime.stamp()
    if backoff.retry_at:
        ctx.state.deadlines["retry"] = backoff.retry_at


def _give_up_if_spent(ctx: Context, failure: Failure) -> None:
    state = ctx.state
    if not state.backoff.retry_at and not state.paused:
        reason = f"its retries are used up: {failure.message[:300]}"
        state.paused = Pause(reason=reason, act=ctx.runtime.new_id("pause"))
        ctx.note("paused", reason)
        ctx.report(f"{state.name} is paused until the person resumes it, because {reason}")
        ctx.notify("session_paused", reason=reason)


def end_delay(ctx: Context) -> None:
    ctx.state.backoff.retry_at = None
    ctx.disarm("retry")
