"""What a session tells its parent, and whoever else must know."""

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.session.context import Context
from acpmux_actors.core import names, report
from acpmux_actors.core.mail import Mail, Provenance
from acpmux_actors.core.retry import Failure
from acpmux_actors.core.state import Ending, Turn
from acpmux_actors.protocol.events import TurnResult

LATE_TEXT_PAUSE_MS = 2_000


def report_turn(ctx: Context, turn: Turn, ending: Ending, result: TurnResult) -> None:
    state, runtime = ctx.state, ctx.runtime
    if not state.parent_id and not state.answers_offer:
        return
    notes = []
    if failed := ending.outcome == "errored":
        notes.append(report.retry_line(result.retry_at and result.retry_at - runtime.now))
    if goes_on := not failed and not state.paused and turn.had_edit_refused and _has_own_work(ctx):
        notes.append("It goes on by itself, and will report again.")
    if result.refused:
        notes.append(f"It refused this mail, which is not delivered again: {', '.join(result.refused)}.")
    if state.context_lost:
        state.context_lost = False
        notes.append("Its conversation could not be restored, so it had only an extract of the transcript.")
    working = [
        name for name in runtime.archive.at_work_below(state.name) if names.parent_of(name) == state.name
    ]
    text = report.of_turn(state.name, ending, ctx.transcript.text, notes, working)
    if failed:  # retries that are used up have a report of their own
        is_news = state.backoff.failures == 1 or (not result.retry_at and state.backoff.retry_at is not None)
    else:
        has_said_all = ending.stop_reason == "end_turn" and state.text_from <= turn.mailed_parent_at > 0
        is_news = not (goes_on or has_said_all)
    ctx.report(text, ending.outcome, wake=is_news, counts=not failed)
    if state.answers_offer and not (result.retry_at or goes_on):
        (offerer, title), state.answers_offer = state.answers_offer, None
        text = f"The person accepted your offer {title!r}.\n{text}"
        mail = Mail.of_text(runtime.new_id("offer"), text, Provenance("offer_result", state.name), steer=True)
        runtime.tell(offerer, m.Deliver(mail))


def _has_own_work(ctx: Context) -> bool:
    return any(mail.kind == "refused_edit" and mail.wake for mail in ctx.mailbox.waiting.values())


def parent_mailed(ctx: Context, _: m.ParentMailed) -> None:
    if ctx.state.turn:
        ctx.turn.mailed_parent_at = ctx.state.last_seq


def report_failed_start(ctx: Context, failure: Failure) -> None:
    backoff = ctx.state.backoff
    is_news, backoff.start_error = not backoff.start_error, failure.message
    if is_news:
        retry = report.retry_line(backoff.retry_at and backoff.retry_at - ctx.runtime.now)
        ctx.report(f"{ctx.state.name} could not be started: {failure.message}\nIts mail is kept. {retry}")


def watch_for_stall(ctx: Context) -> None:
    if stall_ms := ctx.runtime.settings.stall_ms:
        ctx.arm("stall", stall_ms)


def check_for_stall(ctx: Context) -> None:
    """The deadline moves when it is reached, not with each output, which keeps streaming cheap."""
    state, now, stall_ms = ctx.state, ctx.runtime.now, ctx.runtime.settings.stall_ms
    silent_ms = 0 if state.in_wait or state.permissions else now - ctx.turn.active_at
    if silent_ms < stall_ms:
        ctx.arm("stall", stall_ms - silent_ms)
    elif stall_ms:
        text = f"{state.name} has been silent in its turn for {report.duration(silent_ms)}."
        ctx.note("stalled", text)
        ctx.report(f"{text} It may be stuck, or in a long command. InterruptAgent ends the turn.")
        ctx.notify("stalled", silentMs=silent_ms)


def hear_late_text(ctx: Context) -> None:
    if ctx.state.parent_id and not ctx.state.spoke_late:
        ctx.arm("late", LATE_TEXT_PAUSE_MS)


def report_late_text(ctx: Context) -> None:
    state = ctx.state
    ctx.disarm("late")
    if state.text_from and not state.spoke_late:
        state.spoke_late = True
        ctx.report(f"{state.name} spoke between turns:\n{report.clip(ctx.transcript.text)}")
