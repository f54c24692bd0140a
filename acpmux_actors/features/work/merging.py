"""`merge`: bringing a tree's result, or a session's branch, into a branch of the person's."""

import shlex
from typing import ClassVar

from acpmux_actors.actors import jobs
from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.actors.runtime import Actor, Runtime
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.landing import LandingState, MergeRequest
from acpmux_actors.core.state import SessionState
from acpmux_actors.features.work import records as r
from acpmux_actors.features.work import wording
from acpmux_actors.protocol import wire
from acpmux_actors.protocol.jobs import MergedInto, MergeInto
from acpmux_actors.store.store import LANDINGS

BRANCH_MERGES = "merges"


class MergeParams(wire.Target):
    squash: bool = False
    force: bool = False  # though the check fails, tests are lost, or dropped commits come back
    accept_lost_tests: bool = False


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
        request.accepts_lost_tests = params.accept_lost_tests
        call.tell(r.LANDING + state.id, r.MergeForPerson(request, call.asker))
        call.on_hangup = r.LANDING + state.id, r.ForgetMerge(call.asker.ticket)
    else:
        job = MergeInto(
            _checkout(state), "", state.branch or "", f"Merge the work of {state.name}", params.squash
        )
        jobs.start(call.runtime, BRANCH_MERGES, state.root_id, job, umask=state.umask, asker=call.asker)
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
        assert isinstance(done.job, MergeInto)
        self.runtime.answer(done.waiting, _outcome(done.job.commit, done.result, done.error))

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
        lines = wording.lines_within([f"- {task.name}: {task.summary[:200]}" for task in done], "")
        message = "\n".join([f"The work of {root}", "", *lines]).strip()
        where = state.repository if state.target else state.checkout, state.target, state.tip
        return MergeInto(*where, message, request.squash, True, state.start, may_restore=request.force)
    return None


def conclude(runtime: Runtime, state: LandingState, result: MergedInto | None, error: str) -> None:
    if state.merge:
        runtime.answer(state.merge.asker, _outcome(state.branch, result, error))
    state.merge = None


def refuse(runtime: Runtime, state: LandingState, refusal: Refusal) -> None:
    if state.merge:
        runtime.answer(state.merge.asker, refusal)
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
