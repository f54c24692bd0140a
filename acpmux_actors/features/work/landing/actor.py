"""The Landing actor: what each message does to the record."""

from collections.abc import Callable
from typing import Any

import msgspec

from acpmux_actors.actors import jobs
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.runtime import Actor, Runtime
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.landing import LandingState
from acpmux_actors.core.state import SessionState, Standing
from acpmux_actors.features.work import merging, wording
from acpmux_actors.features.work import records as r
from acpmux_actors.features.work.landing import branch, notes, steps, verdicts
from acpmux_actors.features.work.landing.context import LandingContext
from acpmux_actors.protocol import jobs as j
from acpmux_actors.store.store import LANDINGS


def want(ctx: LandingContext, message: r.OpenBranch) -> None:
    """A fork goes on from its source's result, so it is judged, shown and merged as that would be."""
    state, store = ctx.state, ctx.runtime.store
    state.is_wanted = True
    if source := store[LANDINGS].get(message.fork_of):
        state.start, state.tip, state.target = source.start, source.tip, source.target
        state.passed_at_start, state.tests_at_start = source.passed_at_start, source.tests_at_start
        state.has_run, state.flaky = source.has_run, [*source.flaky]
        ctx.keep_tests(r.FAILED, store[r.TESTS].get((source.root_id, r.FAILED)))


def submit(ctx: LandingContext, message: r.Submit) -> None:
    ctx.state.is_wanted = True
    ctx.state.enqueue(message.author, message.name, message.commit, message.summary, message.is_last_attempt)


def withdraw(ctx: LandingContext, message: r.Withdraw) -> None:
    """A change whose branch move is under way stays, since that cannot be called back."""
    state = ctx.state
    for change in [change for change in state.queue if change.author == message.author]:
        if state.current and change.id in state.current.ids:
            if state.is_landing:
                change.is_withdrawn = True
                continue
            ctx.drop_job()
        state.dequeue([change.id])


def look(ctx: LandingContext, _: r.Look) -> None:
    state, root = ctx.state, ctx.root
    is_idle = state.is_made and not (state.job or state.is_lent or root.paused or root.removal)
    if is_idle and root.id in ctx.runtime.secrets.tree_env:
        branch.look(ctx)


def check_changed(ctx: LandingContext, _: r.CheckChanged) -> None:
    state = ctx.state
    if state.is_landing and state.current:  # by the earlier check, so the new one runs on it afterwards
        state.current.is_inferred = True
    elif not (state.merge and state.merge.is_under_way):
        ctx.drop_job()
    state.verdict, state.has_run, state.runs, state.sick_runs, state.is_wanted = None, False, [], 0, True
    state.blamed, state.failures, state.lost_tests = [], {}, []
    if ctx.root.paused and ctx.root.paused.cause == "landing":
        ctx.runtime.tell(state.root_id, m.Resume())


def merge(ctx: LandingContext, message: r.MergeForPerson) -> None:
    state = ctx.state
    if not state.is_made:
        raise Refusal("merge.nothing", f"Nothing has landed in {ctx.root.name}. See `acpmux task ls`.")
    if state.merge and (state.merge.is_under_way or state.merge.answer):
        raise Refusal("merge.failed", "Another merge of this tree is under way. Wait for it.")
    ctx.refuse_merge(Refusal("merge.failed", "A later merge took this one's place."))
    state.merge = message.request
    if state.sick_runs or (state.checked_out_in and not state.current):
        ctx.drop_job()


def forget_merge(ctx: LandingContext, message: r.ForgetMerge) -> None:
    request = ctx.state.merge
    if request and request.asker.ticket == message.ticket and not request.is_under_way:
        ctx.state.merge = None


def lend(ctx: LandingContext, _: r.Lend) -> None:
    ctx.drop_job()
    ctx.state.is_lent = True


def cleaned(ctx: LandingContext, message: r.CleanedUp) -> None:
    ctx.state.is_lent = False
    if not message.is_gone:
        return
    ctx.forget_tests()
    ctx.refuse_merge(Refusal("merge.nothing", f"`clean` has removed {ctx.state.branch} meanwhile."))
    old = ctx.state
    ctx.state = new = LandingState(root_id=old.root_id, checkout=old.checkout, check_runs=old.check_runs)
    new.queue, new.last_id, new.is_wanted = old.queue, old.last_id, bool(old.queue)
    ctx.runtime.tell(m.TREE + new.root_id, m.Changed())


def tree_changed(ctx: LandingContext, message: m.AtRest) -> None:
    state, paused = ctx.state, ctx.root.paused
    if paused and paused.cause in ("cancel", "stop") and state.is_checking and not state.merge:
        ctx.drop_job()
    if message.is_quiet:
        ctx.runtime.tell(m.TREE + state.root_id, m.Consult())  # once it is known whether a job starts


def job_done(ctx: LandingContext, done: jobs.Done) -> None:
    state, job, result, run = ctx.state, done.job, done.result, ctx.state.current
    if done.id != state.job:
        return
    answer = state.merge and state.merge.answer
    state.end_job()
    if answer:
        merging.conclude(ctx.runtime, state, msgspec.convert(answer, j.MergedInto), "")
    if isinstance(job, j.MergeInto):
        branch.merged(ctx, result, done.error)
    elif result is None and isinstance(job, j.Check) and run and run.ids:
        verdicts.checked(ctx, run, j.Checked(1, done.error, ""))  # its set-up may be what the change broke
    elif result is None:
        ctx.pause(f"landing cannot go on: {done.error}")
    elif isinstance(job, j.FindStart):
        branch.start_found(ctx, result)
    elif isinstance(job, j.Move):
        branch.moved(ctx, job, result, run)
    elif isinstance(job, j.Build) and run:
        branch.built(ctx, run, result)
    elif run:
        verdicts.checked(ctx, run, result)
    for change in [change for change in state.queue if change.is_withdrawn]:  # the move has failed
        ctx.settle(change, r.ChangeLanded(None))


def wake_root(ctx: LandingContext) -> None:
    """The tree is about to go quiet, perhaps with a failing tip or with work that the root has kept."""
    root, work, verdict = ctx.root, ctx.root.work, ctx.state.verdict
    has_completed = root.last and root.last.outcome == "completed"
    is_stopped = root.paused or root.removal or root.failure or root.questions
    if is_stopped or not has_completed or not work or (work.trouble and not work.has_attempt):
        return
    parts = [wording.unlanded(work.unlanded)] if work.unlanded and not work.reminders else []
    is_failing = bool(verdict and not verdict.passes and work.wakes < ctx.runtime.settings.land_attempts)
    if verdict and is_failing:
        parts.append(wording.failing_tip(verdict))
    if parts:
        ctx.runtime.tell(root.id, r.Remind("\n".join(parts), is_failing))


HANDLERS: dict[type, Callable[[LandingContext, Any], None]] = {
    r.OpenBranch: want,
    r.Submit: submit,
    r.Withdraw: withdraw,
    r.Look: look,
    r.CheckChanged: check_changed,
    r.MergeForPerson: merge,
    r.ForgetMerge: forget_merge,
    r.Lend: lend,
    r.CleanedUp: cleaned,
    m.AtRest: tree_changed,
    jobs.Done: job_done,
}


class Landing(Actor, kind="landing"):
    def __init__(self, runtime: Runtime, root: SessionState) -> None:
        super().__init__(runtime, r.LANDING + root.id)
        self.context = LandingContext(runtime, root)
        self._standing = self.context.tree.others.get(self.address)

    @classmethod
    def load(cls, runtime: Runtime, address: str) -> None:
        if root := runtime.store.session(address.removeprefix(r.LANDING)):
            cls.start(runtime, root)

    @property
    def is_dormant(self) -> bool:
        return not self.context.state.job

    def on_receive(self, message: m.Message) -> None:
        runtime, ctx = self.runtime, self.context
        is_news = not isinstance(message, m.AtRest) or message.has_changed
        if isinstance(message, m.AtRest) and not is_news and not message.is_quiet:
            return
        if not (root := runtime.store.session(ctx.root.id)):
            return
        ctx.root, ctx.tree = root, runtime.store.tree(root.id)
        if not is_news:
            wake_root(ctx)
            return
        HANDLERS[type(message)](ctx, message)
        steps.advance(ctx)
        runtime.store[LANDINGS].put(root.id, ctx.state)
        runtime.batch.durable = True
        runtime.batch.outputs.append(r.tasks_changed(runtime, root.id, root.name))
        self._stand()

    def _stand(self) -> None:
        state, root = self.context.state, self.context.root
        is_busy = state.job or (state.is_lent and state.queue)
        is_merging = state.merge and root.id in self.runtime.secrets.tree_env  # which no pause holds
        at_work = bool(is_busy and (is_merging or not root.paused))
        needs = notes.checked_out(state) if state.checked_out_in and at_work else None
        standing = Standing(self.address, f"{root.name}/(landing)", at_work, False, None, False, needs)
        if standing != self._standing:
            self._standing = standing
            self.runtime.tell(m.TREE + root.id, m.HelperStands(self.address, standing))
