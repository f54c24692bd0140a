"""The jobs on a session's worktree. They run one at a time, between turns, and no turn starts meanwhile."""

from msgspec.structs import astuple

from acpmux_actors.actors import hooks, jobs
from acpmux_actors.actors.session.actor import HANDLERS
from acpmux_actors.actors.session.agent import deleted_worktree, process
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.turn import retries
from acpmux_actors.core import names, report
from acpmux_actors.core.retry import Failure
from acpmux_actors.features.work import records as r
from acpmux_actors.features.work import wording
from acpmux_actors.features.work.worker import handing_in
from acpmux_actors.features.work.worker.handing_in import work_of
from acpmux_actors.protocol.jobs import (
    AnyJob,
    Clean,
    Inspect,
    Inspected,
    ReadPiece,
    Retire,
    Transfer,
    UpdateWorktree,
    WritePiece,
    Written,
)
from acpmux_actors.store.store import LANDINGS

UNLANDED_FILES = 20


@hooks.between_turns
def between_turns(ctx: Context) -> None:
    state, work = ctx.state, work_of(ctx)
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
        handing_in.tell_why(ctx, [], "")
    elif state.admitted:
        if _has_tip(ctx) and work.has_worktree and (tip := _tip(ctx)) and tip != work.offered:
            work.offered = tip
            _start(ctx, UpdateWorktree(state.branch or "", tip))
    elif work.must_retire and not (state.opened or ctx.mailbox.claim() or work.is_queued):
        _retire(ctx)


def _tip(ctx: Context) -> str:
    landing = ctx.runtime.store[LANDINGS].get(ctx.state.root_id) if work_of(ctx).lands else None
    return landing.tip if landing else ""


def _has_tip(ctx: Context) -> bool:
    """If its machine lacks the tip, this starts to send it."""
    if is_lacking := ctx.state.is_mirrored and (tip := _tip(ctx)) and tip != work_of(ctx).mirrored:
        _transfer(ctx, tip, is_homeward=False)
    return not is_lacking


def _start(ctx: Context, job: AnyJob, ends_commands: bool = False, line: str = "") -> None:
    state = ctx.state
    after = [state.process.stream] if ends_commands and state.process else []
    options = {"umask": state.umask, "after": after, "link": state.link, "line": line}
    work_of(ctx).job = jobs.start(ctx.runtime, state.id, state.root_id, job, **options)


def _transfer(ctx: Context, commit: str, is_homeward: bool) -> None:
    """Those to one mirror take turns, since each spares the next most of its work."""
    state, landing = ctx.state, ctx.runtime.store[LANDINGS].get(ctx.state.root_id)
    assert landing
    transfer = Transfer(commit, landing.checkout, state.root_id, landing.branch, state.id, is_homeward)
    if is_homeward:
        _start(ctx, ReadPiece(transfer, have=[work_of(ctx).mirrored]))
    else:
        _start(ctx, WritePiece(transfer), line=f"{state.link} {state.root_id}")


def _retire(ctx: Context) -> None:
    state, work = ctx.state, work_of(ctx)
    if work.has_worktree and not _has_tip(ctx):  # by which git there sees that its work has landed
        return
    work.must_retire, path = False, names.worktree_of(state.cwd)
    is_own = state.branch and work.has_worktree
    if path and is_own and all(each.id == state.id for each in ctx.runtime.store.working_in(path[0])):
        _start(ctx, Retire(state.branch or ""), ends_commands=True)
    if state.process and (state.process.restore_method or work.job):
        process.drop(ctx)


def job_done(ctx: Context, done: jobs.Done) -> None:
    work = work_of(ctx)
    work.job = None
    match done.job:
        case ReadPiece(transfer) | WritePiece(transfer) if transfer.is_homeward:
            _came_home(ctx, transfer.commit, done.error)
        case ReadPiece(transfer) | WritePiece(transfer):
            _went_out(ctx, transfer.commit, done.result, done.error)
        case Inspect(message=message) if done.result and done.result.is_deleted:
            work.must_inspect = False
            _found_deleted(ctx)
            _inspected(ctx, None, f"its worktree {ctx.state.cwd} was deleted", message is not None)
        case Inspect(message=message):
            work.must_inspect = False
            _inspected(ctx, done.result, done.error, has_committed=message is not None)
        case UpdateWorktree(merge=True) if work.sent_back:
            handing_in.tell_why(ctx, done.result.conflicts if done.result else [], done.error)
        case Retire() | Clean() if done.result and ctx.state.branch in done.result.removed:
            work.has_worktree, work.unlanded = False, []
        case Retire() if ctx.state.host and not done.result:
            work.has_worktree = False  # it may have gone; if not, the next start takes it as it is


def _went_out(ctx: Context, tip: str, written: Written | None, error: str) -> None:
    work = work_of(ctx)
    if written:
        work.mirrored, work.source = tip, written.directory
        ctx.state.within = [written.directory]
    elif work.sent_back:
        handing_in.tell_why(ctx, [], error)
    elif ctx.state.admitted:
        retries.fail_start(ctx, Failure("lasting", error))
    else:
        work.must_retire = False


def _came_home(ctx: Context, commit: str, error: str) -> None:
    if not work_of(ctx).finish:  # its task has been cancelled meanwhile
        return
    if not error:
        handing_in.hand_in(ctx, commit)
    elif handing_in.count_attempt(ctx, r.SendBack(f"It could not be fetched from {ctx.state.host}: {error}")):
        handing_in.tell_why(ctx, [], "", is_merged=False)


def _found_deleted(ctx: Context) -> None:
    """A task stays open until it hands in. A root would pass for done, whatever it has lost."""
    work = work_of(ctx)
    if not deleted_worktree.can_replace(ctx):
        return
    deleted_worktree.discovered(ctx)
    if ctx.state.parent_id or work.finish or not ctx.state.last or ctx.state.last.outcome != "completed":
        return
    if work.wakes < ctx.runtime.settings.land_attempts:
        work.wakes += 1
        ctx.enqueue_text("landing", wording.DELETED)
    else:
        work.trouble = "its worktree is deleted in every turn"


def _inspected(ctx: Context, found: Inspected | None, error: str, has_committed: bool) -> None:
    work = work_of(ctx)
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
        if handing_in.count_attempt(ctx, r.SendBack(why)):
            handing_in.tell_why(ctx, found.unresolved if found else [], "", is_merged=False)
    else:
        has_work = found and (found.unlanded or found.changes.commits)  # a merge may change no file
        commit = found.changes.head if found and has_work and work.lands else None
        if commit and ctx.state.is_mirrored and not work.finish.blocked:
            _transfer(ctx, commit, is_homeward=True)
        else:
            handing_in.hand_in(ctx, commit)


HANDLERS[jobs.Done] = job_done
