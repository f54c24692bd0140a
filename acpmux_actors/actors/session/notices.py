"""What a session tells its parent, and whoever else must know."""

from msgspec.structs import astuple

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.session.context import Context
from acpmux_actors.core import names, report
from acpmux_actors.core.retry import Failure
from acpmux_actors.core.turn import TurnState
from acpmux_actors.core.work import Report
from acpmux_actors.protocol.events import TurnResult

LATE_TEXT_PAUSE_MS = 2_000


def report_turn(ctx: Context, turn: TurnState, result: TurnResult) -> None:
    state, failed = ctx.state, result.outcome == "errored"
    if not state.parent_id or turn.is_for_task:
        return
    if failed:  # retries that are used up have a report of their own
        is_news = state.backoff.failures == 1 or (not result.retry_at and state.backoff.retry_at is not None)
    else:
        has_said_all = result.stop_reason == "end_turn" and state.text_from <= turn.mailed_parent_at > 0
        is_news = not (has_said_all or goes_on(ctx, turn, result))
    told = Report(describe_turn(ctx, turn, result), result.outcome, is_news, counts=not failed)
    if state.work and state.work.must_inspect:
        state.work.report = told
    else:
        ctx.report(*astuple(told))


def describe_turn(ctx: Context, turn: TurnState, result: TurnResult) -> str:
    state, runtime = ctx.state, ctx.runtime
    assert turn.ending
    notes = []
    if result.outcome == "errored":
        notes.append(report.retry_line(result.retry_at and result.retry_at - runtime.now))
    elif goes_on(ctx, turn, result):
        notes.append("It goes on by itself, and will report again.")
    elif turn.is_suspended:
        notes.append("The tree's budget stopped it. It goes on by itself when the person resumes the tree.")
    if result.refused:
        notes.append(f"It refused this mail, which is not delivered again: {', '.join(result.refused)}.")
    if turn.by_person:
        notes.append("The person began this turn.")
    if turn.finish and result.outcome == "completed":
        notes.append(
            f"It {'is blocked' if turn.finish.blocked else 'finished'}: {report.quoted(turn.finish.summary)}"
        )
    if state.questions:
        notes.append("It has asked the person a question, and goes on when the answer comes.")
    if siblings := _siblings_at_work(ctx):
        notes.append(f"Siblings still at work: {siblings}.")
    if state.context_lost:
        state.context_lost = False
        notes.append("Its conversation could not be restored, so it had only an extract of the transcript.")
    working = [
        name for name in runtime.store.at_work_below(state.name) if names.parent_of(name) == state.name
    ]
    return report.of_turn(state.name, turn.ending, ctx.output.text, notes, working)


def _siblings_at_work(ctx: Context) -> int:
    parent = names.parent_of(ctx.state.name)
    at_work = ctx.runtime.store.at_work_below(parent) if parent else ()
    return sum(name != ctx.state.name and names.parent_of(name) == parent for name in at_work)


def goes_on(ctx: Context, turn: TurnState, result: TurnResult) -> bool:
    """Whether the session takes this turn's work up again by itself."""
    waiting = ctx.mailbox.waiting.values() if turn.had_refusal and not ctx.state.paused else ()
    return bool(result.retry_at) or any(mail.kind == "refusal" and mail.wake for mail in waiting)


def parent_mailed(ctx: Context, _: m.ParentMailed) -> None:
    if ctx.state.turn:
        ctx.turn.mailed_parent_at = ctx.state.last_seq


def report_failed_start(ctx: Context, failure: Failure) -> None:
    backoff = ctx.state.backoff
    if backoff.fail_start(failure.message):
        retry = report.retry_line(backoff.retry_at and backoff.retry_at - ctx.runtime.now)
        ctx.report(f"{ctx.state.name} could not be started: {failure.message}\nIts mail is kept. {retry}")


def hear_late_text(ctx: Context) -> None:
    if ctx.state.parent_id and not ctx.state.spoke_late:
        ctx.arm("late", LATE_TEXT_PAUSE_MS)


def report_late_text(ctx: Context) -> None:
    state = ctx.state
    ctx.disarm("late")
    if state.text_from and not state.spoke_late:
        state.spoke_late = True
        ctx.report(f"{state.name} spoke between turns:\n{report.clip(ctx.output.text)}")
