"""A worker's task: its brief, what the board says of it, and what becomes of it with the session."""

from msgspec.structs import astuple

from acpmux_actors.actors import hooks, jobs
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.session import pausing
from acpmux_actors.actors.session.actor import HANDLERS
from acpmux_actors.actors.session.agent import extract, process
from acpmux_actors.actors.session.context import Context
from acpmux_actors.core import names
from acpmux_actors.core.mail import Mail, Provenance
from acpmux_actors.core.work import Work
from acpmux_actors.features.work import records as r
from acpmux_actors.features.work.worker import handing_in
from acpmux_actors.features.work.worker.handing_in import work_of
from acpmux_actors.protocol.options import MODEL


@hooks.turn_starting
def give_brief(ctx: Context) -> None:
    """Whatever starts a worker's first turn, and whatever became of an earlier try, that has the brief."""
    work = ctx.state.work
    if not work or not work.task or work.has_brief:
        return
    briefs = (mail for mail in ctx.mailbox.waiting.values() if mail.prompt_id.startswith(f"{r.BRIEF}-"))
    if not (brief := next(briefs, None)):
        _enqueue_brief(ctx)
    elif ctx.mailbox.next_prompt() not in (None, brief):
        ctx.mailbox.mute([brief])  # so it goes along with that


def _enqueue_brief(ctx: Context) -> None:
    state, work = ctx.state, work_of(ctx)
    adder = None if work.is_persons_task else names.parent_of(state.name)
    _enqueue_from(ctx, adder, r.brief_of(ctx.runtime.store, state.root_id, work.task), r.BRIEF)


def _enqueue_from(ctx: Context, sender: str | None, text: str, id_prefix: str = "m") -> None:
    provenance = Provenance("subsession_message", sender) if sender else None
    ctx.enqueue(Mail.of_text(ctx.runtime.new_id(id_prefix), text, provenance, wake=False))


def close_work(ctx: Context, message: r.CloseWork) -> None:
    work = work_of(ctx)
    work.is_closed, work.must_retire = True, message.is_done


def stop_work(ctx: Context, _: r.StopWork) -> None:
    work = work_of(ctx)
    if work.is_queued:
        handing_in.withdraw(ctx)
    work.finish = work.sent_back = None
    work.is_closed = True
    handing_in.release_tasks(ctx)
    for mail in [mail for mail in ctx.mailbox.waiting.values() if mail.kind == "auto_resume"]:
        ctx.unqueue(mail)
    ctx.mailbox.mute([mail for mail in ctx.mailbox.waiting.values() if mail.wake])
    pausing.lift(ctx, m.Lift(cause="retries"))
    pausing.interrupt(ctx, m.Interrupt())
    ctx.tell_below(m.Interrupt())


def retry(ctx: Context, message: r.Retry) -> None:
    work = work_of(ctx)
    work.is_closed, work.attempts, work.reminders, work.trouble = False, 0, 0, None
    take_up_again(ctx, message.text, message.harness, m.Lift(cause="retries" if message.by else None))
    if message.message:
        _enqueue_from(ctx, message.by, message.message)
    if work.unlanded and work.lands:
        work.sent_back = "It was kept when your task stopped."


def take_up_again(ctx: Context, why: str, harness: str | None, lift: m.Lift) -> None:
    """With a `harness`, a new agent does."""
    pausing.lift(ctx, lift)
    ctx.state.backoff.renew()
    ctx.disarm("retry")
    if harness:
        _hand_over(ctx, harness)
        _enqueue_brief(ctx)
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


def remind(ctx: Context, message: r.Remind) -> None:
    work = work_of(ctx)
    work.wakes += message.for_failing_tip
    work.reminders += message.counts and bool(work.task or work.unlanded)
    ctx.enqueue_text("landing", message.text)


def summarise(ctx: Context, message: r.Summarise) -> None:
    """It has all that an earlier one had, so it takes that one's place."""
    for earlier in [mail for mail in ctx.mailbox.agent_mail.values() if mail.kind == "tasks" and mail.wake]:
        ctx.unqueue(earlier)
    if ctx.is_open_task:
        work_of(ctx).reminders = 0
    mail = ctx.enqueue_text("tasks", message.text, steer=True, wake=message.wake)
    if ctx.state.turn:
        ctx.mailbox.let_steer(mail)


@hooks.mail_accepted
def heed(ctx: Context, mail: Mail) -> None:
    """The person's word gives a root its attempts again. Theirs or the adder's sets a blocked task going."""
    state, work = ctx.state, ctx.state.work
    if not work or not mail.wake:
        return
    if mail.from_person and not state.parent_id:
        work.attempts = work.wakes = work.reminders = 0
        work.trouble = None if work.trouble and not work.unlanded else work.trouble
    elif mail.from_person and work.is_closed:  # a done task cannot be retried, yet may be given more work
        work.attempts = 0
    elif ctx.is_open_task and (mail.from_person or mail.sender == names.parent_of(state.name)):
        work.reminders = 0
        ctx.runtime.tell(r.BOARD + state.root_id, r.Unblock(state.name))


@hooks.removed
def removed(ctx: Context) -> None:
    state, runtime = ctx.state, ctx.runtime
    if state.work:
        _abandon(ctx, state.work)
    if state.parent_id and r.has_board(runtime.store, state.root_id):
        runtime.tell(r.BOARD + state.root_id, r.WorkerRemoved(state.name))


def _abandon(ctx: Context, work: Work) -> None:
    """Nothing may stay pending, or its tree would take it to be at work for ever."""
    job = ctx.runtime.store[jobs.JOBS].get(work.job) if work.job else None
    if job and job.owner == ctx.state.id:
        ctx.runtime.tell(m.JOBS, jobs.Drop(job.id))
    if work.report:
        ctx.report(*astuple(work.report))
    if work.is_queued and ctx.state.parent_id:
        handing_in.withdraw(ctx)
    work.job, work.must_inspect, work.sent_back = None, False, None


HANDLERS.update({r.CloseWork: close_work, r.StopWork: stop_work, r.Retry: retry})
HANDLERS.update({r.Remind: remind, r.Summarise: summarise})
