"""`prune`: finding the trees that are old and hold nothing, and removing one if that is still so."""

from functools import partial
from typing import ClassVar

from acpmux_actors.actors import jobs
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.actors.runtime import Actor
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.state import SessionState
from acpmux_actors.core.tasks import CLOSED
from acpmux_actors.core.vocabulary import Count
from acpmux_actors.features import long_reads
from acpmux_actors.features.long_reads import Slices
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
    return long_reads.answer(call, _old_trees(call, params.older_than_ms), partial(_ask_git, call))


def _old_trees(call: Call, older_than_ms: int) -> Slices[list[tuple[OldTree, FindUnmerged]]]:
    store, trees, quiet_since = call.store, dict[str, list[SessionState]](), dict[str, int]()

    def add(state: SessionState) -> None:
        trees.setdefault(state.root_id, []).append(state)
        quiet_since[state.root_id] = max(quiet_since.get(state.root_id, 0), _last_news(store, state))

    def if_old(members: list[SessionState]) -> tuple[OldTree, FindUnmerged] | None:
        root, since = members[0], quiet_since[members[0].id]
        if not store.has_session(root.number) or not _is_old(call, members, since, older_than_ms):
            return None
        own, why = _branches(store, members), _why_kept(store, members)
        return OldTree(root.id, root.name, len(members), since, bool(own.worktrees or own.results), why), own

    yield from long_reads.gathered(map(add, store.published()))
    return [*filter(None, (yield from long_reads.gathered(map(if_old, trees.values()))))]


def _ask_git(call: Call, trees: list[tuple[OldTree, FindUnmerged]]) -> OldTrees:
    job = FindUnmerged({}, {})
    for own in (own for tree, own in trees if not tree.kept_because):
        job.worktrees.update(own.worktrees)
        job.results.update(own.results)

    def judged(unmerged: Unmerged) -> OldTrees:
        for tree, own in trees:
            holding = (each for each in (*own.worktrees, *own.results) if each in unmerged.reasons)
            reasons = (f"{each}: {unmerged.reasons[each]}" for each in holding)
            tree.kept_because = tree.kept_because or next(reasons, None)
        return OldTrees(sorted((tree for tree, _ in trees), key=lambda tree: tree.quiet_since))

    call.on_hangup = m.JOBS, jobs.Drop(jobs.start(call.runtime, ADDRESS, "", job, asker=call.asker))
    return call.later(judged)


@operation("_acpmux/prune")
def prune(call: Call, params: PruneTree) -> Pruned:
    """`clean` comes first: a tree that still has a worktree or a result branch stays."""
    root = call.store.find(call.find(params.session_id).root_id)

    def remove(why_not: str | None) -> Pruned:
        if why_not:
            return Pruned(why_not)
        call.tell(root.id, m.Remove(call.asker))
        return call.later(lambda _: Pruned(None))

    return long_reads.answer(call, _why_not_now(call, root, params.older_than_ms), remove)


def _why_not_now(call: Call, root: SessionState, older_than_ms: int) -> Slices[str | None]:
    store, as_read = call.store, call.store.packed(root.name)
    members = yield from long_reads.gathered(store.published(root.name))
    since = max((yield from long_reads.gathered(_last_news(store, each) for each in members)))
    if store.packed(root.name) != as_read or not _is_old(call, members, since, older_than_ms):
        return "it has not been quiet for that long"
    has_branches = _branches(store, members) != FindUnmerged({}, {})
    return _why_kept(store, members) or (
        "it still has a worktree or a result branch" if has_branches else None
    )


def _last_news(store: Store, state: SessionState) -> int:
    return max(store.last_event_at(state.number) or state.created_at, state.imported_at)


def _is_old(call: Call, members: list[SessionState], quiet_since: int, older_than_ms: int) -> bool:
    is_busy = any(each.at_work or each.opened or each.removal for each in members)
    is_old = quiet_since <= call.runtime.now - older_than_ms
    return is_old and not (is_busy or call.store.tree(members[0].id).others)


def _why_kept(store: Store, members: list[SessionState]) -> str | None:
    """Apart from what only git knows."""
    for each in members:
        if each.queued:
            return f"mail waits for {each.name}"
        if each.questions:
            return f"{each.name} has an open question"
        if each.host and each.work and each.work.has_worktree:
            return f"{each.name} has a worktree on {each.host}"
    tasks = (each for each in store[r.TASKS].each(members[0].id) if each.state not in (*CLOSED, "failed"))
    return next((f"the task {each.name} is {each.state}" for each in tasks), None)


def _branches(store: Store, members: list[SessionState]) -> FindUnmerged:
    result = store[LANDINGS].get(members[0].id)
    worktrees = {
        each.branch: each.repository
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
