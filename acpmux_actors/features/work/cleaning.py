"""`clean`: removing the worktrees and branches whose content is merged. Sessions and their logs stay."""

from typing import Any, ClassVar

from msgspec.structs import replace

from acpmux_actors.actors import hooks, jobs
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.actors.runtime import Actor, Runtime
from acpmux_actors.actors.session.actor import HANDLERS
from acpmux_actors.actors.session.agent import process
from acpmux_actors.actors.session.context import Context
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mail import Asker
from acpmux_actors.core.state import KeptWorktree, SessionState, TreeState
from acpmux_actors.core.vocabulary import Stored
from acpmux_actors.features.work import merging
from acpmux_actors.features.work import records as r
from acpmux_actors.features.work.landing import scratch_name
from acpmux_actors.protocol import jobs as j
from acpmux_actors.protocol import wire
from acpmux_actors.store.database import Table
from acpmux_actors.store.store import LANDINGS

ADDRESS = "cleaner"


class Cleaning(Stored):
    workers: list[str]  # the sessions that wait for the job
    results: dict[str, str]  # the root of each result branch
    kept: list[j.Kept]  # without asking git
    job: str = ""


CLEANINGS = Table("cleanings", Cleaning, "job")


class CleanUp(wire.Sessions):
    force: bool = False  # also what holds unmerged work


class Begin(m.Message, frozen=True):
    job: j.Clean
    cleaning: Cleaning
    streams: list[str]
    asker: Asker


@operation("_acpmux/clean")
def clean(call: Call, params: CleanUp) -> j.Cleaned:
    store, top = call.store, call.find(params.session_id).name if params.session_id else None
    everyone = [each for each in store.published() if _matters(each)]
    states = [each for each in everyone if not top or names.is_within(each.name, top)]
    chosen = {state.id for state in states}
    everyone += (each for each in store.live() if each.creation)
    busy = {each.root_id for each in everyone if each.at_work} | {
        each.id for each in states if not each.parent_id and store.tree(each.id).others
    }
    # A fork, or a reviewer, may work in a worktree that is not its own.
    guests = {
        path[1]: each.name
        for each in everyone
        if (path := names.worktree_of(each.cwd))
        and path[1] != each.branch
        and (each.at_work or each.id not in chosen or not each.parent_id)
    }
    job, cleaning, streams = j.Clean({}, {}, [], None, params.force), Cleaning([], {}, []), []
    for state in states:
        landing = None if state.parent_id else store[LANDINGS].get(state.id)
        if landing and landing.is_made and (state.id in busy or landing.queue or landing.is_lent):
            cleaning.kept.append(j.Kept(landing.branch, "", f"{state.name} still has work under way"))
        elif landing and landing.is_made:
            job.results[landing.branch], cleaning.results[landing.branch] = landing.repository, state.id
            job.scratch.append(scratch_name(state))
        if state.branch and state.work and state.work.has_worktree:
            if why := _why_not(state, state.root_id in busy, guests.get(state.branch), params.force):
                cleaning.kept.append(j.Kept(state.branch, state.cwd, why))
            else:
                job.worktrees[state.branch] = state.repository
                cleaning.workers.append(state.id)
                streams += [state.process.stream] if state.process else []
    in_use = {
        *guests,
        *(each.branch for each in everyone if each.branch),
        *map(scratch_name, (each for each in everyone if not each.parent_id)),
    }
    spare = None if top else sorted(in_use - {*job.worktrees, *job.scratch})
    call.tell(ADDRESS, Begin(replace(job, spare=spare), cleaning, streams, call.asker))
    return call.later()


def _matters(state: SessionState) -> bool:
    return bool(not state.parent_id or state.at_work or state.branch or names.worktree_of(state.cwd))


def _why_not(state: SessionState, is_busy: bool, guest: str | None, force: bool) -> str | None:
    assert state.work
    if state.host:
        return f"it is on {state.host}; `acpmux session rm {state.name}` removes it, unless it holds work"
    if is_busy or state.work.is_pending or state.work.is_queued or state.has_waking_mail or state.opened:
        return f"{names.root_of(state.name) if is_busy else state.name} still has work under way"
    if state.work.task and not state.work.is_closed and state.work.unlanded and not force:
        # Another branch may hold the same changes, but the task would go on without them.
        return "it has unmerged work, and its task is still open"
    return guest and f"it is the directory of {guest}"


class Cleaner(Actor, kind=ADDRESS):
    def begin(self, message: Begin) -> None:
        runtime, cleaning = self.runtime, message.cleaning
        cleaning.job = job_id = jobs.start(
            runtime, ADDRESS, "", message.job, after=message.streams, asker=message.asker
        )
        for worker in cleaning.workers:
            runtime.tell(worker, r.Lend(job_id))
        for root_id in cleaning.results.values():
            runtime.tell(r.LANDING + root_id, r.Lend(job_id))
        runtime.store[CLEANINGS].put(job_id, cleaning)

    def done(self, done: jobs.Done) -> None:
        runtime, rows = self.runtime, self.runtime.store[CLEANINGS]
        if not (cleaning := rows.get(done.id)):
            return
        rows.delete(done.id)
        result: j.Cleaned = done.result or j.Cleaned([], [])
        for worker in cleaning.workers:
            runtime.tell(worker, done)
        for branch, root_id in cleaning.results.items():
            runtime.tell(r.LANDING + root_id, r.CleanedUp(is_gone=branch in result.removed))
        failure = Refusal("clean.failed", done.error)
        runtime.answer(
            done.waiting, j.Cleaned(result.removed, cleaning.kept + result.kept) if done.result else failure
        )

    handlers: ClassVar = {Begin: begin, jobs.Done: done}


@hooks.admitting
def spare_new_worktrees(runtime: Runtime, _: TreeState, __: SessionState) -> None:
    """To a job that is under way, a new session's worktree would look like one that nobody owns."""
    for cleaning in runtime.store[CLEANINGS].scan():
        runtime.tell(m.JOBS, jobs.Amend(cleaning.job, {"spare": None}))


def lend(ctx: Context, message: r.Lend) -> None:
    assert ctx.state.work
    ctx.state.work.job = message.job
    process.drop(ctx)


HANDLERS[r.Lend] = lend


@hooks.removed
def remove_with_the_tree(ctx: Context) -> None:
    """The result branch is the person's from then on, unless nothing ever landed on it."""
    root, runtime = ctx.state, ctx.runtime
    if root.parent_id:
        return
    if landing := runtime.store[LANDINGS].get(root.id):
        merging.refuse(runtime, landing, Refusal("merge.failed", f"{root.name} was removed meanwhile."))
        if landing.job:
            runtime.tell(m.JOBS, jobs.Drop(landing.job))
        results = (
            {landing.branch: landing.repository} if landing.is_made and landing.tip == landing.start else {}
        )
        jobs.start(runtime, ADDRESS, "", j.Clean({}, results, [scratch_name(root)], None))
        if landing.is_made and not results and root.removal:
            root.removal.kept.append(
                KeptWorktree(root.name, landing.branch, "", "it is the tree's result branch")
            )
    tables: list[Table[Any]] = [LANDINGS, r.TASKS, r.TASK_NUMBERS, r.BRIEFS, r.TESTS, r.LANDED]
    for table in tables:
        runtime.store[table].clear(root.id)
