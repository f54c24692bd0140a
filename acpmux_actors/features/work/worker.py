"""A session's part: what happens to its worktree between two turns, and to its work after a Finish.

The jobs run one at a time, and no turn starts while one does.
"""

from msgspec.structs import astuple

from acpmux_actors.actors import hooks, jobs
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.session import pausing
from acpmux_actors.actors.session.actor import HANDLERS
from acpmux_actors.actors.session.agent import extract, process
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.turn import retries
from acpmux_actors.core import names, report
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mail import Mail, Provenance
from acpmux_actors.core.retry import Failure
from acpmux_actors.core.state import Creation
from acpmux_actors.core.turn import TurnState
from acpmux_actors.core.vocabulary import TaskState
from acpmux_actors.core.work import Work
from acpmux_actors.features.work import records as r
from acpmux_actors.features.work import wording
from acpmux_actors.protocol.events import SentBack, TurnResult
from acpmux_actors.protocol.jobs import (
    AnyJob,
    Clean,
    Conflict,
    Inspect,
    Inspected,
    ReadPiece,
    Retire,
    Transfer,
    UpdateWorktree,
    WritePiece,
    Written,
)
from acpmux_actors.protocol.options import MODEL
from acpmux_actors.store.store import LANDINGS

UNLANDED_FILES = 20


def _work(ctx: Context) -> Work:
    assert ctx.state.work
    return ctx.state.work


def _tip(ctx: Context) -> str:
    landing = ctx.runtime.store[LANDINGS].get(ctx.state.root_id) if _work(ctx).lands else None
    return landing.tip if landing else ""


def _has_tip(ctx: Context) -> bool:
    """If its machine lacks the tip, this starts to send it."""
    if is_lacking := ctx.state.is_mirrored and (tip := _tip(ctx)) and tip != _work(ctx).mirrored:
        _transfer(ctx, tip, is_homeward=False)
    return not is_lacking


def _tell_board(ctx: Context, state: TaskState | None, **values: object) -> None:
    if _work(ctx).task:
        ctx.runtime.tell(r.BOARD + ctx.state.root_id, r.WorkerSays(ctx.state.name, state, values))


def _release_tasks(ctx: Context) -> None:
    if (board := r.BOARD + ctx.state.root_id) in ctx.runtime.store.tree(ctx.state.root_id).helpers:
        ctx.runtime.tell(board, r.Hold(ctx.state.name, None))


@hooks.turn_starting
def give_brief(ctx: Context) -> None:
    """Whatever starts a worker's first turn, and whatever became of an earlier try, that has the brief."""
    state, work = ctx.state, ctx.state.work
    if not work or not work.task or work.has_brief:
        return
    brief = next(
        (mail for mail in ctx.mailbox.waiting.values() if mail.prompt_id.startswith(f"{r.BRIEF}-")), None
    )
    if not brief:
        text = ctx.runtime.store[r.BRIEFS].get((state.root_id, work.task))
        _enqueue_brief(ctx, text or "")
    elif ctx.mailbox.next_prompt() not in (None, brief):
        ctx.mailbox.mute([brief])  # so it goes along with that


# The end of a turn


def finishing(ctx: Context, message: r.Finishing) -> None:
    if not ctx.state.turn or ctx.turn.cancelled:
        raise Refusal("turn.ended", "No turn is running. Call Finish in your next one.")
    ctx.turn.finish = message.finish


@hooks.turn_settled
def turn_settled(ctx: Context, turn: TurnState, result: TurnResult) -> None:
    if not (work := ctx.state.work):
        return
    work.has_brief |= turn.has_output or result.outcome == "completed"
    work.must_inspect = work.has_worktree and bool(work.base)
    if result.outcome == "interrupted" and work.task:
        # What an ancestor interrupts does not start again by itself.
        work.reminders = int(turn.mutes_messages)
    if turn.finish and result.outcome == "completed" and not turn.cancelled:
        if work.is_queued:
            _withdraw(ctx)
        work.finish, work.sent_back, work.has_attempt = turn.finish, None, False
        if turn.finish.is_final or not work.task:  # else Finish could answer each reminder, for ever
            work.reminders = 0
        if not work.must_inspect:
            _hand_in(ctx, None)
    elif turn.finish and work.lands and not work.finish:
        _release_tasks(ctx)


@hooks.between_turns
def between_turns(ctx: Context) -> None:
    state, work = ctx.state, _work(ctx)
    if work.job and not state.paused and process.has_lost_environment(ctx):  # so the job cannot be sent
        ctx.runtime.tell(state.root_id, process.lost_environment(ctx.runtime))
    if work.job or state.removal:
        return
    if not work.has_worktree and not state.admitted:  # a host that holds no worktree may drop its mirror
        work.mirrored = ""
    if work.must_inspect:
        finish = None if work.is_queued else work.finish
        message, keep = (finish.summary, finish.keep) if finish else (None, {})
        base = work.mirrored if state.is_mirrored else _tip(ctx)
        _start(ctx, Inspect(state.cwd, base or work.base, message, keep), ends_commands=bool(finish))
    elif work.sent_back and work.has_worktree and _tip(ctx):
        if _has_tip(ctx):
            _start(ctx, UpdateWorktree(state.branch or "", _tip(ctx), merge=True))
    elif work.sent_back:
        _tell_why(ctx, [], "")
    elif state.admitted:
        if _has_tip(ctx) and work.has_worktree and (tip := _tip(ctx)) and tip != work.offered:
            work.offered = tip
            _start(ctx, UpdateWorktree(state.branch or "", tip))
    elif work.must_retire and not (state.opened or ctx.mailbox.claim() or work.is_queued):
        _retire(ctx)


def _start(ctx: Context, job: AnyJob, ends_commands: bool = False, line: str = "") -> None:
    state = ctx.state
    after = [state.process.stream] if ends_commands and state.process else []
    options = {"umask": state.umask, "after": after, "link": state.link, "line": line}
    _work(ctx).job = jobs.start(ctx.runtime, state.id, state.root_id, job, **options)


def _transfer(ctx: Context, commit: str, is_homeward: bool) -> None:
    """Those to one mirror take turns, since each spares the next most of its work."""
    state, landing = ctx.state, ctx.runtime.store[LANDINGS].get(ctx.state.root_id)
    assert landing
    transfer = Transfer(commit, landing.checkout, state.root_id, landing.branch, state.id, is_homeward)
    if is_homeward:
        _start(ctx, ReadPiece(transfer, have=[_work(ctx).mirrored]))
    else:
        _start(ctx, WritePiece(transfer), line=f"{state.link} {state.root_id}")


def _retire(ctx: Context) -> None:
    state, work = ctx.state, _work(ctx)
    if work.has_worktree and not _has_tip(ctx):  # by which git there sees that its work has landed
        return
    work.must_retire, path = False, names.worktree_of(state.cwd)
    users = ctx.runtime.store.mentioning(path[0]) if path and state.branch and work.has_worktree else ()
    if [each.id for each in users if names.worktree_of(each.cwd) == path] == [state.id]:
        _start(ctx, Retire(state.branch or ""), ends_commands=True)
    if state.process and (state.process.restore_method or work.job):
        process.drop(ctx)


def job_done(ctx: Context, done: jobs.Done) -> None:
    work = _work(ctx)
    work.job = None
    match done.job:
        case ReadPiece(transfer) | WritePiece(transfer) if transfer.is_homeward:
            _came_home(ctx, transfer.commit, done.error)
        case ReadPiece(transfer) | WritePiece(transfer):
            _went_out(ctx, transfer.commit, done.result, done.error)
        case Inspect(message=message):
            work.must_inspect = False
            _inspected(ctx, done.result, done.error, has_committed=message is not None)
        case UpdateWorktree(merge=True) if work.sent_back:
            _tell_why(ctx, done.result.conflicts if done.result else [], done.error)
        case Retire() | Clean() if done.result and ctx.state.branch in done.result.removed:
            work.has_worktree, work.unlanded = False, []


def _went_out(ctx: Context, tip: str, written: Written | None, error: str) -> None:
    work = _work(ctx)
    if written:
        work.mirrored, work.source = tip, written.directory
        ctx.state.within = [written.directory]
    elif work.sent_back:
        _tell_why(ctx, [], error)
    elif ctx.state.admitted:
        retries.fail_start(ctx, Failure("lasting", error))
    else:
        work.must_retire = False


def _came_home(ctx: Context, commit: str, error: str) -> None:
    if not _work(ctx).finish:  # its task has been cancelled meanwhile
        return
    if not error:
        _hand_in(ctx, commit)
    elif _count_attempt(ctx, r.SendBack(f"It could not be fetched from {ctx.state.host}: {error}")):
        _tell_why(ctx, [], "", is_merged=False)


def _inspected(ctx: Context, found: Inspected | None, error: str, has_committed: bool) -> None:
    work = _work(ctx)
    if found:
        work.changes, work.unlanded = found.changes, found.unlanded[:UNLANDED_FILES] if work.lands else []
        work.offered = ""
    if told := work.report:
        first, newline, rest = told.text.partition("\n")
        facts = (
            report.of_changes(ctx.state.branch or "", found.changes)
            if found
            else f"Git failed: {report.quoted(error)}"
        )
        told.text, work.report = f"{first}\n{facts}{newline}{rest}", None
        ctx.report(*astuple(told))
    if not (has_committed and work.finish):
        return
    if work.lands and not work.finish.blocked and (not found or found.unresolved):
        why = f"It could not be committed: {error}" if not found else "Conflicts are still unresolved."
        if _count_attempt(ctx, r.SendBack(why)):
            _tell_why(ctx, found.unresolved if found else [], "", is_merged=False)
    else:
        has_work = found and (found.unlanded or found.changes.commits)  # a merge may change no file
        commit = found.changes.head if found and has_work and work.lands else None
        if commit and ctx.state.is_mirrored and not work.finish.blocked:
            _transfer(ctx, commit, is_homeward=True)
        else:
            _hand_in(ctx, commit)


def _hand_in(ctx: Context, commit: str | None) -> None:
    state, work = ctx.state, _work(ctx)
    finish = work.finish
    assert finish
    if finish.blocked:
        work.finish, work.trouble = None, f"it is blocked: {finish.summary}"
        _tell_board(ctx, "blocked", reason=finish.summary)
        _release_tasks(ctx)
    elif commit:
        work.is_queued, is_last = True, work.attempts + 1 >= ctx.runtime.settings.land_attempts
        ctx.runtime.tell(
            r.LANDING + state.root_id, r.Submit(state.id, state.name, commit, finish.summary, is_last)
        )
        _tell_board(ctx, "landing" if finish.is_final else None, summary=finish.summary)
    else:
        landed(ctx, r.ChangeLanded(None))


def _withdraw(ctx: Context) -> None:
    _work(ctx).is_queued = False
    ctx.runtime.tell(r.LANDING + ctx.state.root_id, r.Withdraw(ctx.state.id))


# What the landing queue says


def landed(ctx: Context, message: r.ChangeLanded) -> None:
    work = _work(ctx)
    values = {"commit": message.commit, "unjudged": message.unjudged, "lost_tests": message.lost_tests}
    values = values if message.commit else {}
    if not work.finish:  # its task has been cancelled in this very step
        return
    finish, work.finish, work.is_queued, work.trouble = work.finish, None, False, None
    if not ctx.state.turn and not work.must_inspect:
        work.unlanded = []
    work.must_retire |= work.is_closed
    work.attempts = work.attempts if work.task else 0
    _tell_board(ctx, "done" if finish.is_final else "running", summary=finish.summary, **values)
    _release_tasks(ctx)


def send_back(ctx: Context, message: r.SendBack) -> None:
    if _work(ctx).is_queued:
        _count_attempt(ctx, message)


def _count_attempt(ctx: Context, failure: r.SendBack) -> bool:
    """Returns whether it has another."""
    state, work, why = ctx.state, _work(ctx), failure.why
    work.attempts, work.finish, work.is_queued = work.attempts + 1, None, False
    event = SentBack(state.name, why, failure.conflicts, failure.broken)
    ctx.runtime.tell(state.root_id, m.Log("sent_back", event))
    if has_another := work.attempts < ctx.runtime.settings.land_attempts:
        work.sent_back, work.has_attempt = why, True
    work.trouble = wording.not_landed(work.attempts, why, failure.conflicts, failure.broken)
    _tell_board(
        ctx,
        "running" if has_another else "failed",
        attempts=work.attempts,
        reason=None if has_another else work.trouble,
    )
    return has_another


def _tell_why(ctx: Context, conflicts: list[Conflict], error: str, is_merged: bool = True) -> None:
    work = _work(ctx)
    why, work.sent_back = work.sent_back or "", None
    left = ctx.runtime.settings.land_attempts - work.attempts
    ctx.enqueue_text("landing", wording.sent_back(why, conflicts, error, left, is_merged))


def refund(ctx: Context, _: r.Refund) -> None:
    work = _work(ctx)
    work.attempts = max(0, work.attempts - 1)
    _tell_board(ctx, None, attempts=work.attempts)


# What the task board says


def close_work(ctx: Context, message: r.CloseWork) -> None:
    work = _work(ctx)
    work.is_closed, work.must_retire = True, message.is_done


def stop_work(ctx: Context, _: r.StopWork) -> None:
    work = _work(ctx)
    if work.is_queued:
        _withdraw(ctx)
    work.finish = work.sent_back = None
    work.is_closed = True
    _release_tasks(ctx)
    for mail in [mail for mail in ctx.mailbox.waiting.values() if mail.kind == "auto_resume"]:
        ctx.unqueue(mail)
    ctx.mailbox.mute([mail for mail in ctx.mailbox.waiting.values() if mail.wake])
    pausing.lift(ctx, m.Lift(cause="retries"))
    pausing.interrupt(ctx, m.Interrupt())
    ctx.tell_below(m.Interrupt())


def retry(ctx: Context, message: r.Retry) -> None:
    work = _work(ctx)
    work.is_closed, work.attempts, work.reminders, work.trouble = False, 0, 0, None
    take_up_again(ctx, message.text, message.handover, m.Lift(cause="retries" if message.by else None))
    if message.message:
        _enqueue_from(ctx, message.by, message.message)
    if work.unlanded and work.lands:
        work.sent_back = "It was kept when your task stopped."


def take_up_again(ctx: Context, why: str, handover: r.Handover | None, lift: m.Lift) -> None:
    state = ctx.state
    pausing.lift(ctx, lift)
    state.backoff.renew()
    ctx.disarm("retry")
    if handover:
        _hand_over(ctx, handover.harness)
        _enqueue_brief(ctx, handover.brief)
    ctx.enqueue_text("landing", f"{why}\nGo on with it, and call Finish when it is done.")


def _hand_over(ctx: Context, harness: str) -> None:
    """Another agent goes on in the same worktree, from an extract of the conversation."""
    state = ctx.state
    process.drop(ctx)
    if state.has_history:
        extract.enqueue(ctx, state)
    state.harness, _, model = harness.partition("/")
    state.choices = {MODEL: model} if model else {}
    state.recognised, state.conversation, state.has_history = None, None, False
    state.meter.is_countable = False
    ctx.forget_options()
    hooks.forgot.run(ctx)


def _enqueue_brief(ctx: Context, brief: str) -> None:
    adder = None if _work(ctx).is_persons_task else names.parent_of(ctx.state.name)
    _enqueue_from(ctx, adder, brief, r.BRIEF)


def _enqueue_from(ctx: Context, sender: str | None, text: str, id_prefix: str = "m") -> None:
    provenance = Provenance("subsession_message", sender) if sender else None
    ctx.enqueue(Mail.of_text(ctx.runtime.new_id(id_prefix), text, provenance, wake=False))


def remind(ctx: Context, message: r.Remind) -> None:
    work = _work(ctx)
    work.wakes += message.for_failing_tip
    work.reminders += message.counts and bool(work.task or work.unlanded)
    ctx.enqueue_text("landing", message.text)


def summarise(ctx: Context, message: r.Summarise) -> None:
    """It has all that an earlier one had, so it takes that one's place."""
    for earlier in [mail for mail in ctx.mailbox.agent_mail.values() if mail.kind == "tasks" and mail.wake]:
        ctx.unqueue(earlier)
    if ctx.is_open_task:
        _work(ctx).reminders = 0
    mail = ctx.enqueue_text("tasks", message.text, steer=True, wake=message.wake)
    if ctx.state.turn:
        ctx.mailbox.let_steer(mail)


HANDLERS.update(
    {
        r.Finishing: finishing,
        jobs.Done: job_done,
        r.ChangeLanded: landed,
        r.SendBack: send_back,
        r.Refund: refund,
        r.CloseWork: close_work,
        r.StopWork: stop_work,
        r.Retry: retry,
        r.Remind: remind,
        r.Summarise: summarise,
    }
)


@hooks.published
def begin(ctx: Context, _: Creation) -> None:
    if ctx.state.work and ctx.state.work.lands and not ctx.state.parent_id:
        ctx.runtime.tell(r.LANDING + ctx.state.id, r.OpenBranch())


@hooks.mail_accepted
def heed(ctx: Context, mail: Mail) -> None:
    """The person's word gives a root its attempts again. Theirs or the adder's sets a blocked task going."""
    state, work = ctx.state, ctx.state.work
    if not work or not mail.wake:
        return
    if mail.from_person and not state.parent_id:
        work.attempts = work.wakes = work.reminders = 0
        work.trouble = None if work.trouble and not work.unlanded else work.trouble
    elif ctx.is_open_task and (mail.from_person or mail.sender == names.parent_of(state.name)):
        work.reminders = 0
        ctx.runtime.tell(r.BOARD + state.root_id, r.Unblock(state.name))


@hooks.removed
def removed(ctx: Context) -> None:
    state, runtime = ctx.state, ctx.runtime
    if state.work:
        _abandon(ctx, state.work)
    if state.parent_id and r.BOARD + state.root_id in runtime.store.tree(state.root_id).helpers:
        runtime.tell(r.BOARD + state.root_id, r.WorkerRemoved(state.name))


def _abandon(ctx: Context, work: Work) -> None:
    """Nothing may stay pending, or its tree would take it to be at work for ever."""
    job = ctx.runtime.store[jobs.JOBS].get(work.job) if work.job else None
    if job and job.owner == ctx.state.id:
        ctx.runtime.tell(m.JOBS, jobs.Drop(job.id))
    if work.report:
        ctx.report(*astuple(work.report))
    if work.is_queued and ctx.state.parent_id:
        _withdraw(ctx)
    work.job, work.must_inspect, work.sent_back = None, False, None
