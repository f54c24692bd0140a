"""A Finish, from the end of its turn until the work has landed or has come back."""

from msgspec.structs import asdict

from acpmux_actors.actors import hooks
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.session.actor import HANDLERS
from acpmux_actors.actors.session.context import Context
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.state import Creation
from acpmux_actors.core.turn import TurnState
from acpmux_actors.core.vocabulary import TaskState
from acpmux_actors.core.work import Work
from acpmux_actors.features.work import records as r
from acpmux_actors.features.work import wording
from acpmux_actors.protocol.events import SentBack, TurnResult
from acpmux_actors.protocol.jobs import (
    Conflict,
)


def work_of(ctx: Context) -> Work:
    assert ctx.state.work
    return ctx.state.work


def tell_board(ctx: Context, state: TaskState | None, **values: object) -> None:
    if work_of(ctx).task:
        ctx.runtime.tell(r.BOARD + ctx.state.root_id, r.WorkerSays(ctx.state.name, state, values))


def release_tasks(ctx: Context) -> None:
    if r.has_board(ctx.runtime.store, ctx.state.root_id):
        ctx.runtime.tell(r.BOARD + ctx.state.root_id, r.Hold(ctx.state.name, None))


@hooks.published
def open_result_branch(ctx: Context, creation: Creation) -> None:
    if ctx.state.work and ctx.state.work.lands and not ctx.state.parent_id:
        source = ctx.runtime.store.session(creation.fork_of or "")
        ctx.runtime.tell(r.LANDING + ctx.state.id, r.OpenBranch(source.root_id if source else ""))


def finishing(ctx: Context, message: r.Finishing) -> None:
    if not ctx.state.turn or ctx.turn.cancelled:
        raise Refusal("turn.ended", "No turn is running. Call Finish in your next one.")
    ctx.turn.finish = message.finish


@hooks.turn_settled
def turn_settled(ctx: Context, turn: TurnState, result: TurnResult) -> None:
    if not (work := ctx.state.work):
        return
    work.has_brief |= turn.has_output or result.outcome == "completed"
    work.must_inspect = work.has_worktree and not work.is_deleted and bool(work.base)
    if result.outcome == "interrupted" and work.task:
        # What an ancestor interrupts does not start again by itself.
        work.reminders = int(turn.mutes_messages)
    if turn.finish and result.outcome == "completed" and not turn.cancelled:
        if work.is_queued:
            withdraw(ctx)
        work.finish, work.sent_back, work.has_attempt = turn.finish, None, False
        if turn.finish.is_final or not work.task:  # else Finish could answer each reminder, for ever
            work.reminders = 0
        if not work.must_inspect:
            hand_in(ctx, None)
    elif turn.finish and work.lands and not work.finish:
        release_tasks(ctx)


def hand_in(ctx: Context, commit: str | None) -> None:
    state, work = ctx.state, work_of(ctx)
    finish = work.finish
    assert finish
    if finish.blocked:
        work.finish, work.trouble = None, f"it is blocked: {finish.summary}"
        tell_board(ctx, "blocked", reason=finish.summary)
        release_tasks(ctx)
    elif commit:
        work.is_queued, is_last = True, work.attempts + 1 >= ctx.runtime.settings.land_attempts
        ctx.runtime.tell(
            r.LANDING + state.root_id, r.Submit(state.id, state.name, commit, finish.summary, is_last)
        )
        tell_board(ctx, "landing" if finish.is_final else None, summary=finish.summary)
    else:
        landed(ctx, r.ChangeLanded(None))


def withdraw(ctx: Context) -> None:
    work_of(ctx).is_queued = False
    ctx.runtime.tell(r.LANDING + ctx.state.root_id, r.Withdraw(ctx.state.id))


# What the landing queue says


def landed(ctx: Context, message: r.ChangeLanded) -> None:
    work = work_of(ctx)
    if not work.finish:  # its task has been cancelled in this very step
        return
    finish, work.finish, work.is_queued, work.trouble = work.finish, None, False, None
    if not ctx.state.turn and not work.must_inspect:
        work.unlanded = []
    work.must_retire |= work.is_closed
    work.attempts = work.attempts if work.task else 0
    values = asdict(message) if message.commit else {}
    tell_board(ctx, "done" if finish.is_final else "running", summary=finish.summary, **values)
    release_tasks(ctx)


def send_back(ctx: Context, message: r.SendBack) -> None:
    if work_of(ctx).is_queued:
        count_attempt(ctx, message)


def count_attempt(ctx: Context, failure: r.SendBack) -> bool:
    """Returns whether it has another."""
    state, work, why = ctx.state, work_of(ctx), failure.why
    work.attempts, work.finish, work.is_queued = work.attempts + 1, None, False
    event = SentBack(state.name, why, failure.conflicts, failure.broken)
    ctx.runtime.tell(state.root_id, m.Log("sent_back", event))
    if has_another := work.attempts < ctx.runtime.settings.land_attempts:
        work.sent_back, work.has_attempt = why, True
    work.trouble = wording.not_landed(work.attempts, why, failure.conflicts, failure.broken)
    reason = None if has_another else work.trouble
    tell_board(ctx, "running" if has_another else "failed", attempts=work.attempts, reason=reason)
    return has_another


def tell_why(ctx: Context, conflicts: list[Conflict], error: str, is_merged: bool = True) -> None:
    work = work_of(ctx)
    why, work.sent_back = work.sent_back or "", None
    left = ctx.runtime.settings.land_attempts - work.attempts
    ctx.enqueue_text("landing", wording.sent_back(why, conflicts, error, left, is_merged))


def refund(ctx: Context, _: r.Refund) -> None:
    work = work_of(ctx)
    work.attempts = max(0, work.attempts - 1)
    tell_board(ctx, None, attempts=work.attempts)


HANDLERS.update({r.Finishing: finishing, r.ChangeLanded: landed, r.SendBack: send_back, r.Refund: refund})
