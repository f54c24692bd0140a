"""`prune`: finding the trees that are old and hold nothing, and removing one if that is still so."""

from itertools import groupby
from typing import ClassVar

from acpmux_actors.actors import jobs
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.actors.runtime import Actor
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.state import SessionState
from acpmux_actors.core.tasks import CLOSED
from acpmux_actors.core.vocabulary import Count
from acpmux_actors.features.work import records as r
from acpmux_actors.protocol import wire
from acpmux_actors.protocol.jobs import FindUnmerged, Unmerged
from acpmux_actors.store.store import LANDINGS, Store

ADDRESS = "pruner"


class OlderThan(wire.Strict):
    older_than_ms: Count


class PruneTree(wire.Target):
    older_than_ms: Count


class OldTree(wire.Open):
    session_id: str
    name: str
    sessions: int
    quiet_since: int
    has_branches: bool  # which `clean` removes
    kept_because: str | None


class OldTrees(wire.Open):
    trees: list[OldTree]


class Pruned(wire.Open):
    kept_because: str | None


@operation("_acpmux/old_trees")
def old_trees(call: Call, params: OlderThan) -> OldTrees:
    store, job, trees = call.store, FindUnmerged({}, {}), []
    for _, group in groupby(
        sorted(store.published(), key=lambda each: each.root_id), lambda each: each.root_id
    ):
        members = list(group)
        if (since := _quiet_since(call, members, params.older_than_ms)) is None:
            continue
        root, why, own = members[0], _why_kept(store, members), _branches(store, members)
        branches = [*own.worktrees, *own.results]
        trees.append((OldTree(root.id, root.name, len(members), since, bool(branches), why), branches))
        if not why:
            job.worktrees.update(own.worktrees)
            job.results.update(own.results)

    def judged(unmerged: Unmerged) -> OldTrees:
        for tree, branches in trees:
            reasons = (f"{each}: {unmerged.reasons[each]}" for each in branches if each in unmerged.reasons)
            tree.kept_because = tree.kept_because or next(reasons, None)
        return OldTrees(sorted((tree for tree, _ in trees), key=lambda tree: tree.quiet_since))

    call.on_hangup = m.JOBS, jobs.Drop(jobs.start(call.runtime, ADDRESS, "", job, asker=call.asker))
    return call.later(judged)


@operation("_acpmux/prune")
def prune(call: Call, params: PruneTree) -> Pruned:
    """`clean` comes first: a tree that still has a worktree or a result branch stays."""
    root = call.store.find(call.find(params.session_id).root_id)
    members = list(call.store.published(root.name))
    if _quiet_since(call, members, params.older_than_ms) is None:
        return Pruned("it has not been quiet for that long")
    if why := _why_kept(call.store, members):
        return Pruned(why)
    if _branches(call.store, members) != FindUnmerged({}, {}):
        return Pruned("it still has a worktree or a result branch")
    call.tell(root.id, m.Remove(call.asker))
    return call.later(lambda _: Pruned(None))


def _quiet_since(call: Call, members: list[SessionState], older_than_ms: int) -> int | None:
    """None unless that is long enough ago."""
    since = max(call.store.last_event_at(each.number) or each.created_at for each in members)
    since = max(since, members[0].imported_at)
    is_busy = any(each.at_work or each.opened or each.removal for each in members)
    is_old = since <= call.runtime.now - older_than_ms
    return since if is_old and not (is_busy or call.store.tree(members[0].id).others) else None


def _why_kept(store: Store, members: list[SessionState]) -> str | None:
    """Apart from what only git knows."""
    for each in members:
        if each.queued:
            return f"mail waits for {each.name}"
        if each.questions:
            return f"{each.name} has an open question"
        if each.host and each.work and each.work.has_worktree:
            return f"{each.name} has a worktree on {each.host}"
    tasks = (each for each in store[r.TASKS].scan(members[0].id) if each.state not in (*CLOSED, "failed"))
    return next((f"the task {each.name} is {each.state}" for each in tasks), None)


def _branches(store: Store, members: list[SessionState]) -> FindUnmerged:
    result = store[LANDINGS].get(members[0].id)
    worktrees = {
        each.branch: each.within[0] if each.within else each.work.source
        for each in members
        if each.branch and each.work and each.work.has_worktree
    }
    return FindUnmerged(worktrees, {result.branch: result.repository} if result and result.is_made else {})


class Pruner(Actor, kind=ADDRESS):
    def done(self, done: jobs.Done) -> None:
        self.runtime.answer(
            done.waiting, done.result or Refusal("prune.failed", f"Nothing was removed: {done.error}")
        )

    handlers: ClassVar = {jobs.Done: done}
