"""`merge`: bringing a tree's result, or a session's branch, into a branch of the person's."""

import shlex
from typing import Annotated, ClassVar

from msgspec import Meta

from acpmux_actors.actors import jobs
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.actors.runtime import Actor, Runtime
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.landing import LandingState, MergeRequest
from acpmux_actors.core.state import SessionState
from acpmux_actors.features.work import records as r
from acpmux_actors.features.work import wording
from acpmux_actors.protocol import wire
from acpmux_actors.protocol.jobs import FindUnmerged, MergedInto, MergeInto
from acpmux_actors.store.store import LANDINGS

BRANCH_MERGES = "merges"


class MergeParams(wire.Target):
    squash: bool = False
    force: bool = False  # though the check fails, tests are lost, or dropped commits come back
    accept_lost_tests: bool = False
    tip: Annotated[str, Meta(pattern=r"^[0-9a-f]{7,64}$(?!\n)")] | None = None  # the commit that was reviewed


class ResultMerged(wire.Open):
    branch: str
    into: str
    commit: str  # where that now is
    has_changed: bool


@operation("_acpmux/merge")
def merge(call: Call, params: MergeParams) -> ResultMerged:
    call.begin_work(needs_settings=False)
    state = call.find(params.session_id)
    call.lend_environment(state.name)
    landing = None if state.parent_id else call.store[LANDINGS].get(state.id)
    if landing and (landing.is_made or (state.work and state.work.lands)):
        request = MergeRequest(asker=call.asker, squash=params.squash, force=params.force)
        request.accepts_lost_tests, request.reviewed = params.accept_lost_tests, params.tip or ""
        call.tell(r.LANDING + state.id, r.MergeForPerson(request, call.asker))
        call.on_hangup = r.LANDING + state.id, r.ForgetMerge(call.asker.ticket)
    else:
        what = _checkout(state), "", state.branch or "", f"Merge the work of {state.name}"
        job = MergeInto(*what, params.squash, reviewed=params.tip or "")
        jobs.start(call.runtime, BRANCH_MERGES, state.root_id, job, umask=state.umask, asker=call.asker)
    return call.later()


class IsMerged(wire.Open):
    is_merged: bool


@operation("_acpmux/is_merged", who="known")
def is_merged(call: Call, params: wire.Target) -> IsMerged:
    """Whether a branch of the person's has all of a tree's result, however it got there."""
    result = call.store[LANDINGS].get(call.find(params.session_id).root_id)
    if not (result and result.is_made):
        return IsMerged(False)
    job = FindUnmerged({}, {result.branch: result.repository})
    call.on_hangup = m.JOBS, jobs.Drop(jobs.start(call.runtime, BRANCH_MERGES, "", job, asker=call.asker))
    return call.later()


def _checkout(state: SessionState) -> str:
    work, root = state.work, names.root_of(state.name)
    if not (state.branch and work and work.has_worktree) or not state.within:
        hint = (
            f" What has landed is merged by `acpmux merge {root}`."
            if state.parent_id and work and work.lands
            else ""
        )
        raise Refusal("merge.nothing", f"{state.name} has no branch to merge.{hint}")
    if state.host:
        raise Refusal("merge.nothing", f"The branch of {state.name} is on {state.host}. Merge it there.")
    return state.within[0]


class BranchMerges(Actor, kind=BRANCH_MERGES):
    def done(self, done: jobs.Done) -> None:
        if isinstance(done.job, MergeInto):
            self.runtime.answer(done.waiting, _outcome(done.job.commit, done.result, done.error))
        else:
            self.runtime.answer(done.waiting, IsMerged(bool(done.result and not done.result.reasons)))

    handlers: ClassVar = {jobs.Done: done}


def _outcome(branch: str, result: MergedInto | None, error: str) -> ResultMerged | Refusal:
    if not result:
        return Refusal("merge.failed", f"{branch} was not merged: {error}")
    files = names.listed(result.files)
    if result.outcome == "in_the_way":
        advice = (
            f"Merging would overwrite your uncommitted or ignored files: {files}. Commit or move them first."
        )
        return Refusal("merge.in_the_way", advice, files=result.files)
    if result.outcome == "changed":
        advice = f"Nothing was merged, since {branch} has just changed. Review it as it is now."
        return Refusal("merge.changed", advice, tip=result.commit)
    if result.outcome == "conflict":
        advice = (
            f"{branch} conflicts with {result.target} in {files}. Nothing has changed. To resolve that "
            f"yourself: `git merge {branch}`."
        )
        return Refusal("merge.conflict", advice, files=result.files)
    return ResultMerged(branch, result.target, result.target_at, result.outcome == "merged")


# For a tree's Landing


def job_for(runtime: Runtime, state: LandingState, root: str) -> MergeInto | None:
    """None if the request is refused."""
    request, verdict = state.merge, state.verdict
    assert request
    if verdict and not verdict.passes and not request.force:
        advice = (
            f"The check fails on {state.branch}. To merge it anyway, add "
            f"--force.\n{wording.output_of(verdict)}"
        )
        refuse(runtime, state, Refusal("merge.check_fails", advice))
    elif state.lost_tests and not (request.force or request.accepts_lost_tests):
        advice = (
            "These tests were failing, and are now gone or skipped: "
            f"{names.listed(state.lost_tests, 20)}. If that is as it should be, add --force."
        )
        refuse(runtime, state, Refusal("merge.tests_lost", advice, tests=state.lost_tests))
    else:
        done = [task for task in runtime.store[r.TASKS].scan(state.root_id) if task.commit]
        lines = wording.lines_within(done, lambda task: f"- {task.name}: {task.summary[:200]}", "")
        message = "\n".join([f"The work of {root}", "", *lines]).strip()
        where = state.repository if state.target else state.checkout, state.target, state.tip
        return MergeInto(*where, message, request.squash, True, state.start, request.force, request.reviewed)
    return None


def conclude(runtime: Runtime, state: LandingState, result: MergedInto | None, error: str) -> None:
    _answer(runtime, state, _outcome(state.branch, result, error))


def refuse(runtime: Runtime, state: LandingState, refusal: Refusal) -> None:
    _answer(runtime, state, refusal)


def _answer(runtime: Runtime, state: LandingState, outcome: ResultMerged | Refusal) -> None:
    if state.merge:
        runtime.answer(state.merge.asker, outcome)
    state.merge = None


def needs_repair(state: LandingState, root: str, why: str) -> Refusal:
    target = state.target or "HEAD"
    brief = (
        f"Run git merge {target}. Resolve any conflicts so that both sides keep their meaning, and make the "
        "check pass."
    )
    command = shlex.join(["acpmux", "task", "add", root, f"merge-{state.last_id}", brief])
    why = why.replace("Your change", target).replace("your change", target)
    advice = (
        f"{target} has moved since the tree began, and nothing was merged. {why}\nTo have it repaired: "
        f"{command}"
    )
    return Refusal("merge.conflict", advice, command=command)
