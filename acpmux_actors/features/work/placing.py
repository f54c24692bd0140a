"""Which machine a task runs on, and starting it again on another when that one is gone."""

from collections import Counter

from acpmux_actors.actors import hooks, jobs
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.actors.session.actor import DEADLINES
from acpmux_actors.actors.session.agent import process
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.turn import retries, turn_end
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.report import duration
from acpmux_actors.core.state import LOCAL, SessionState, TreeState
from acpmux_actors.core.tasks import Task
from acpmux_actors.core.turn import Ending
from acpmux_actors.features.work import records as r
from acpmux_actors.features.work import worker
from acpmux_actors.protocol import frames

THIS_MACHINE = "local"


def check(runtime: Runtime, tree: TreeState, root: SessionState) -> None:
    if tree.task_hosts and root.host:
        advice = "--task-host needs the root on this machine, where the work lands. Leave out --host."
        raise Refusal("params.invalid", advice)
    for host in set(tree.task_hosts) - {THIS_MACHINE}:
        runtime.settings.host(host)


def host_for(runtime: Runtime, task: Task, adder: SessionState) -> str | None:
    """None is this machine."""
    chosen = task.host or _least_busy(runtime, adder, runtime.store.tree(adder.root_id).task_hosts)
    return _as_host(runtime, chosen or adder.host)


def _as_host(runtime: Runtime, name: str | None) -> str | None:
    return None if name == THIS_MACHINE and name not in runtime.settings.hosts else name


def _least_busy(runtime: Runtime, member: SessionState, hosts: list[str]) -> str | None:
    members = runtime.store.live(names.root_of(member.name)) if hosts[1:] else ()
    busy = Counter(each.host or THIS_MACHINE for each in members if each.holds_slot)
    return min(hosts, key=busy.__getitem__, default=None)


@hooks.link_changed
def watch_host(ctx: Context, news: m.LinkChanged) -> None:
    """With nothing there yet, a task need not wait for a machine. It does wait for room in a pool."""
    state = ctx.state
    if news.has_answered:
        ctx.disarm("host")
    elif news.detail and state.work and state.is_mirrored and ctx.is_open_task and not state.removal:
        has_nothing_there = not state.work.has_worktree and state.link == state.host
        if news.is_for_good or (has_nothing_there and _elsewhere(ctx)):
            ctx.arm("host", 0)
        elif "host" not in state.deadlines:
            ctx.arm("host", ctx.runtime.settings.host_gone_ms)
        if not state.process and news.detail != state.work.host_trouble:  # a start says so itself
            ctx.note("start_failed", news.detail)
        state.work.host_trouble = news.detail
    elif news.detail and state.host and state.work and state.work.job:
        ctx.runtime.tell(m.JOBS, jobs.HostIsDown(state.work.job, news))


def _elsewhere(ctx: Context) -> str | None:
    """A pool has other nodes. A task that was given its host goes to no other."""
    state, store, hosts = ctx.state, ctx.runtime.store, ctx.runtime.settings.hosts
    assert state.work and state.host
    task = r.task_of(store, state)
    allowed = [task.host] if task and task.host else store.tree(state.root_id).task_hosts or [state.host]
    left = {*state.work.hosts_left, state.host}
    known = [each for each in allowed if each in hosts or each == THIS_MACHINE]
    pools = [each for each in known if each in hosts and hosts[each].ray and state.work.has_worktree]
    untried = [each for each in known if each not in left]
    return _least_busy(ctx.runtime, state, untried or pools) if state.work.may_move else None


def give_up_on_host(ctx: Context) -> None:
    state, work = ctx.state, ctx.state.work
    if not work or not ctx.is_open_task or not state.at_work or state.paused or state.removal:
        return
    if host := _elsewhere(ctx):
        _move(ctx, host)
    elif work.job:  # a turn may yet end well, and a start has its own retries
        if not work.has_worktree:
            _drop_job(ctx)
        waited = duration(ctx.runtime.settings.host_gone_ms)
        retries.pause(
            ctx, "retries", f"it has no other host, and waits at most {waited}. {work.host_trouble}"
        )


DEADLINES["host"] = give_up_on_host


@hooks.worktree_lost
def start_again(ctx: Context) -> None:
    """Its machine answers, but has been wiped or made anew."""
    state = ctx.state
    assert state.work and state.host
    state.work.host_trouble = f"Its worktree {state.cwd} has gone."
    _move(ctx, state.host, is_wiped=True)


def _drop_job(ctx: Context) -> None:
    if (work := ctx.state.work) and work.job:
        ctx.runtime.tell(m.JOBS, jobs.Drop(work.job))
        work.job = None


def _leave_worktree(ctx: Context) -> str:
    """Its children there would keep it open for ever. Tasks below it move by themselves."""
    state, runtime = ctx.state, ctx.runtime
    for each in runtime.store.live(state.name):
        if each.id != state.id and each.link == state.link and not (each.work and each.work.task):
            runtime.tell(each.id, m.Interrupt())
    if state.branch and state.link == state.host:  # a frame for a pool would ask it for a node
        ctx.send(frames.RemoveWorktree(state.branch))
    return f"Any edits stay in {state.cwd} on {state.host}. "


def _move(ctx: Context, name: str, is_wiped: bool = False) -> None:
    """Whatever the old agent still does, nothing of it is heard or landed."""
    state, work, runtime, old = ctx.state, ctx.state.work, ctx.runtime, ctx.state.host
    assert work and old
    had_begun, root = work.has_worktree, runtime.store.find(state.root_id)
    _drop_job(ctx)
    process.drop(ctx)
    left_behind = _leave_worktree(ctx) if had_begun and not is_wiped else ""
    work.has_worktree = work.must_inspect = False
    work.finish, work.sent_back, work.changes, work.unlanded, work.mirrored = None, None, None, [], ""
    if state.turn:
        turn_end.cut_short(ctx, Ending(outcome="interrupted", stop_reason="cancelled"))
    work.hosts_left.append(old)
    state.host = host = _as_host(runtime, name)
    state.link = runtime.settings.host(host).link_for(host, state.id, len(work.hosts_left)) if host else LOCAL
    state.cwd = work.source = root.source
    state.within = root.within
    ctx.note("handed_over", f"It starts again on {name}. {left_behind}{work.host_trouble}")
    if had_begun:
        choices, lost = state.choices, "worktree" if is_wiped else "machine"
        why = f"Your {lost} has gone, with your edits. You have a new worktree, with all that has landed."
        worker.task.take_up_again(ctx, why, state.harness, m.Lift(cause="retries"))
        state.choices = choices
    else:
        retries.end_delay(ctx)
