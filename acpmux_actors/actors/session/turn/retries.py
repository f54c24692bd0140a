"""The delay after a failed turn or start, and the pause when the delays are used up."""

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.session import notices
from acpmux_actors.actors.session.agent import process
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.turn import slot, usage_limits
from acpmux_actors.core.mail import PromptResult
from acpmux_actors.core.retry import PROMPT_LIMITS, Failure
from acpmux_actors.core.state import Pause
from acpmux_actors.core.vocabulary import PauseCause


def fail_start(ctx: Context, failure: Failure) -> None:
    state = ctx.state
    ctx.note("start_failed", failure.message)
    if not state.admitted:
        return
    slot.release(ctx, unused=True)
    answer_open_prompts(ctx, failure.message)
    if failure.reason == "project.untrusted":
        pause(ctx, "untrusted", failure.message)
        return
    back_off(ctx, failure)
    notices.report_failed_start(ctx, failure)
    give_up_if_spent(ctx, failure)


def answer_open_prompts(ctx: Context, cause: str) -> None:
    """The mail stays. Its senders hear of the failure now, rather than wait through the retries."""
    error = f"{ctx.state.name} could not be started: {cause}\nThe message stays in its mailbox."
    ctx.runtime.tell_very_last(ctx.state.id, m.AnswerOpenPrompts(error))  # after their receipts


def answer(ctx: Context, message: m.AnswerOpenPrompts) -> None:
    for mail in ctx.mailbox.waiting.values():
        ctx.answer_prompt(mail.prompt_id, PromptResult(error=message.error, reason="start.failed"))


def back_off(ctx: Context, failure: Failure) -> None:
    backoff, runtime = ctx.state.backoff, ctx.runtime
    backoff.fail(failure, runtime.now, runtime.settings.auto_resume_delays_ms, runtime.stamp())
    if backoff.retry_at:
        ctx.state.deadlines["retry"] = backoff.retry_at
    # A rate limit that outlasts its minute may be this session's alone, so it holds the others no longer.
    may_be_own = failure.is_brief and not failure.reset_at and backoff.limits > PROMPT_LIMITS
    if failure.kind == "limit" and not may_be_own:
        usage_limits.met(ctx, failure)
    if failure.needs:
        doubt_login(ctx)


def doubt_login(ctx: Context) -> None:
    """An agent reads its login when it starts, and the remedy may be a variable in the person's shell."""
    if ctx.state.process:
        process.stop(ctx)
    if not ctx.state.host:
        ctx.tell_tree(m.DoubtLogin(ctx.state.id))


def turn_completed(ctx: Context) -> None:
    if ctx.state.backoff.was_refused:
        ctx.tell_tree(m.TrustLogin(ctx.state.id))
    ctx.state.backoff.renew()


def give_up_if_spent(ctx: Context, failure: Failure) -> None:
    state = ctx.state
    if state.backoff.retry_at:
        return
    if failure.needs:  # the remedy comes last
        cause = failure.message if len(failure.message) <= 600 else f"...{failure.message[-600:]}"
        pause(ctx, "retries", f"its agent's account needs the person: {cause}")
    else:
        pause(ctx, "retries", f"its retries are used up: {failure.message[:300]}")


def pause(ctx: Context, cause: PauseCause, reason: str) -> None:
    state = ctx.state
    state.prompted_to = 0
    if not state.paused:
        state.paused = Pause(reason, ctx.runtime.new_id("pause"), cause)
        ctx.note("paused", reason)
        ctx.tell_tree(m.Changed())
        ctx.report(f"{state.name} is paused until the person resumes it, because {reason}")
        ctx.notify("session_paused", reason=reason)


def end_delay(ctx: Context) -> None:
    ctx.state.backoff.end_delay()
    ctx.disarm("retry")
