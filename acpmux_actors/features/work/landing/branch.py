"""The jobs of git on the result branch, and what follows from each."""

import msgspec

from acpmux_actors.actors import messages as m
from acpmux_actors.core import checks, landing, names
from acpmux_actors.core.landing import LandingState, Trial
from acpmux_actors.core.limits import MOST_TESTS
from acpmux_actors.core.work import DiffSize, LandedChange
from acpmux_actors.features.work import merging, wording
from acpmux_actors.features.work import records as r
from acpmux_actors.features.work.landing import notes, verdicts
from acpmux_actors.features.work.landing.context import LandingContext
from acpmux_actors.protocol import events
from acpmux_actors.protocol import jobs as j


def find_start(ctx: LandingContext) -> None:
    """The first result branch starts where the root's worktree did. A fork's worktree has unlanded work."""
    state, root, work = ctx.state, ctx.root, ctx.root.work
    is_first = not state.check_runs and not state.last_id
    if ctx.tree.is_copy and work and work.lands:
        ctx.start(j.FindStart(state.checkout, root.name, state.tip, False))
    else:
        commit = work.base if work and work.has_worktree and is_first else ""
        ctx.start(j.FindStart(state.checkout, root.name, commit, bool(root.with_changes)))


def start_found(ctx: LandingContext, found: j.StartFound) -> None:
    state = ctx.state
    state.branch, state.main_checkout = found.branch, found.main_checkout
    if not (ctx.tree.is_copy and state.tip):
        state.start, state.tip, state.target = found.commit, found.commit, found.target


def build(ctx: LandingContext, run: Trial) -> None:
    state = ctx.state
    state.current = run
    merges = [(each.commit, f"{each.name}: {each.summary}") for each in state.changes_of(run)]
    ctx.start(j.Build(state.repository, state.branch, state.tip, merges, state.target))


def built(ctx: LandingContext, run: Trial, result: j.Built) -> None:
    state = ctx.state
    if not result.branch_at:
        state.is_made = False
        return
    if result.branch_at != state.tip:
        _adopt(state, result.branch_at)
        return
    changes, run.ids = state.changes_of(run), []
    for change, merged in zip(changes, result.merges, strict=True):
        if merged.outcome == "merged":
            run.ids.append(change.id)
            run.merges.append(merged.commit)
            run.files.append(merged.files)
            run.sizes.append(merged.size or DiffSize())
        elif run.ids:  # an earlier change is the cause, and may yet be sent back
            change.is_deferred = True
        elif merged.outcome == "contained":
            ctx.settle(change, r.ChangeLanded(None))
        else:
            ctx.settle(change, r.SendBack(wording.conflicted(merged.files), conflicts=merged.files))
    run.commit, run.content = result.commit, result.content
    if run.ids:
        verdicts.seek(ctx, run)


def look(ctx: LandingContext, delay_ms: int = 0) -> None:
    """Finds where the branch is, and who has it checked out."""
    state = ctx.state
    ctx.start(j.Move(state.repository, state.branch, state.tip, state.tip), delay_ms)


def land(ctx: LandingContext, run: Trial) -> None:
    state = ctx.state
    state.current, state.is_landing = run, True
    ctx.start(j.Move(state.repository, state.branch, state.tip, run.commit))


def moved(ctx: LandingContext, job: j.Move, result: j.Moved, run: Trial | None) -> None:
    state, was_checked_out = ctx.state, ctx.state.checked_out_in
    has_moved, is_look = result.branch_at == job.new, job.old == job.new
    if not state.is_made:
        state.is_made = has_moved
        if not has_moved:  # somebody has taken the name meanwhile
            state.branch = ""
        ctx.runtime.tell(m.TREE + state.root_id, m.Changed())
        return
    if state.merge and is_look:
        state.merge.has_looked = True
    is_in_the_way = not has_moved or (is_look and bool(was_checked_out))
    state.checked_out_in = result.checked_out_in if is_in_the_way and state.queue else ""
    if state.checked_out_in and not was_checked_out:
        ctx.note(reason := notes.checked_out(state))
        ctx.runtime.notify("needs_person", state.root_id, ctx.root.name, title=reason)
    if run and has_moved:
        _landed(ctx, run)
    elif result.branch_at and result.branch_at != state.tip:
        _adopt(state, result.branch_at)


def _adopt(state: LandingState, commit: str) -> None:
    """Somebody else has moved the branch."""
    state.tip, state.verdict, state.runs, state.sick_runs = commit, None, [], 0
    state.dequeue([])


def _landed(ctx: LandingContext, run: Trial) -> None:
    state = ctx.state
    before, failed = ctx.tests_at(state.tip), ctx.tests_at(r.FAILED)
    after = ctx.tests_at(run.commit) if run.ids else before
    lost = checks.lost(before.passed + before.failed, after) if before else []
    runs, changes = landing.after_landing(run, state.runs), state.changes_of(run)
    for change, files in zip(changes, run.files, strict=True):
        if own := checks.named_in(ctx.tree.check or "", files):
            ctx.note(
                f"{change.name} has changed {names.listed(own)}, which the check names. Read that before you "
                "merge."
            )
    state.dequeue(run.ids)  # in one pass over the queue
    shares = checks.share_out(lost, run.files)
    for change, commit, size, own in zip(changes, run.merges, run.sizes, shares, strict=True):
        own = own[:MOST_TESTS]
        ctx.log("landed", events.Landed(change.name, commit, change.summary, run.unjudged, own, size))
        if change.author:
            landed = LandedChange(change.name, commit, ctx.runtime.now, size)
            ctx.runtime.store[r.LANDED].put((state.root_id, change.id), landed)
        ctx.settle(change, r.ChangeLanded(commit, run.unjudged, own))
    ctx.forget_tests()
    ctx.keep_tests(r.FAILED, failed)
    ctx.keep_tests(run.commit, after)
    state.tip, state.runs = run.commit, runs
    if run.ids:
        run.files, run.sizes, run.merges, run.ids = [], [], [], []
        state.verdict = run if ctx.tree.check and not run.is_inferred else None
        verdicts.note_lost_tests(ctx, after)


def merged(ctx: LandingContext, result: j.MergedInto | None, error: str) -> None:
    """Into the person's branch."""
    state = ctx.state
    if result and result.outcome == "diverged" and state.merge:
        state.merge.is_queued = True
        state.enqueue(None, result.target, result.target_at, "the commits that it has gained")
        return
    if not (result and result.rejoined):
        merging.conclude(ctx.runtime, state, result, error)
        return
    if state.merge:  # or a `clean` straight after the answer would find the tree at work
        state.merge.answer = msgspec.to_builtins(result)
    land(ctx, Trial(commit=result.rejoined, is_good=True))
