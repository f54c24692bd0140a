"""`diff`: what a session has changed, or a tree's result."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from acpmux_actors.actors import jobs
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.actors.runtime import Actor
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.state import LOCAL, SessionState
from acpmux_actors.core.work import DiffSize, LandedChange
from acpmux_actors.features.work import records as r
from acpmux_actors.protocol import wire
from acpmux_actors.protocol.jobs import Compare, Compared, FileDiff
from acpmux_actors.store.store import LANDINGS, Store

ADDRESS = "diffs"

# "directory" is one that it shares, so the changes since the session began may be anyone's.
Subject = Literal["result", "session", "directory"]
Ranges = list[tuple[str, str]]


class DiffOf(wire.Target):
    """`paths` are files or folders, from the repository's top. `unlanded` leaves out what has landed."""

    patch: bool = False
    paths: Annotated[list[Annotated[str, Meta(pattern=r"^[^\x00]+$")]], Meta(max_length=1000)] = []
    unlanded: bool = False


class Diff(wire.Open):
    name: str
    of: Subject
    size: DiffSize
    files: list[FileDiff]
    patch: str | None
    truncated: bool  # the patch or the list of files. `size` counts all the same.


@operation("_acpmux/diff", who="known")
def diff(call: Call, params: DiffOf) -> Diff:
    name, state, root = _find(call, params.session_id)
    if state and state.imported_at and not state.conversation:
        raise Refusal("diff.failed", f"{name} was imported, and its files stayed where it was exported.")
    result, work = call.store[LANDINGS].get(root.id), state.work if state else None
    ranges = [] if params.unlanded else _landed(call.store, name, root)
    checkout, directory, base = result.repository if result else "", "", ""
    subject: Subject = "session"
    if name == root.name and ranges:
        subject = "result"
    elif state and state.host and ranges:  # what has landed is on this machine, and the rest is not
        if work and work.unlanded:
            advice = f"Some work of {name} has landed, and some is on {state.host}. See that with --unlanded."
            raise Refusal("diff.failed", advice)
    elif state and not (state.branch and work):
        subject, directory = "directory", state.cwd
        base = f"HEAD@{{{(state.imported_at or state.created_at) // 1000}}}"
    elif state and work and work.has_worktree:
        tip = work.mirrored if state.host else result and result.tip
        directory, base = state.cwd, (work.lands and tip) or work.base
        checkout = "" if state.host else checkout or state.repository
    elif state and work and work.changes and not (work.lands or params.unlanded):  # merged, and then cleaned
        checkout, ranges = state.repository, [(work.base, work.changes.head)]
    job = Compare(checkout, ranges, directory, base, root.policy == "sandboxed", params.patch, params.paths)
    # It asks for no tree's environment, since a tree that has lost that would be paused.
    link = state.link if state and directory else LOCAL
    job_id = jobs.start(call.runtime, ADDRESS, "", job, asker=call.asker, link=link)
    call.on_hangup = m.JOBS, jobs.Drop(job_id)

    def shaped(found: Compared) -> Diff:
        is_cut = found.is_cut or len(found.files) < found.size.files
        return Diff(name, subject, found.size, found.files, found.patch if params.patch else None, is_cut)

    return call.later(shaped)


def _find(call: Call, target: str) -> tuple[str, SessionState | None, SessionState]:
    """A name, its session and its root. A task has no session before it starts, or once that is removed."""
    try:
        state = call.find(target)
    except Refusal:
        root = call.find(target.partition("/")[0])
        number = call.store[r.TASK_NUMBERS].get((root.id, target.lower()))
        if not (task := number and call.store[r.TASKS].get((root.id, number))):
            raise
        return task.name, None, root
    return state.name, state, call.store.find(state.root_id)


def _landed(store: Store, name: str, root: SessionState) -> Ranges:
    result = store[LANDINGS].get(root.id)
    if name == root.name and result and result.tip != result.start:
        return [(result.start, result.tip)]
    changes: list[LandedChange] = store[r.LANDED].scan(root.id)
    return [(f"{each.commit}^", each.commit) for each in changes if name in (each.name, root.name)]


class Diffs(Actor, kind=ADDRESS):
    def done(self, done: jobs.Done) -> None:
        self.runtime.answer(
            done.waiting, done.result or Refusal("diff.failed", f"There is no diff: {done.error}")
        )

    handlers: ClassVar = {jobs.Done: done}
