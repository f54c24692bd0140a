"""Starting each task's worker, following it, and waking the adders."""

from functools import cache

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.actors.session.creation import draft
from acpmux_actors.actors.session.turn import usage_limits
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mail import Asker, Mail, Provenance
from acpmux_actors.core.state import SessionState
from acpmux_actors.core.tasks import GOING, PERSON, Task
from acpmux_actors.core.work import Work
from acpmux_actors.features.work import fallback, placing, wording
from acpmux_actors.features.work import records as r
from acpmux_actors.features.work.board.context import BoardContext
from acpmux_actors.store.store import LANDINGS


def draft_worker(
    runtime: Runtime, task: Task, parent: SessionState, brief: str, asker: Asker
) -> SessionState:
    """Refuses a task that could never start."""
    tree, short_name = runtime.store.tree(parent.root_id), task.name.rpartition("/")[2]
    root = runtime.store.find(parent.root_id) if tree.worktrees else parent
    provenance = Provenance("subsession_message", task.adder) if task.adder else None
    mail = Mail.of_text(runtime.new_id(r.BRIEF), brief, provenance)
    order = m.Create(
        runtime.new_id("s"),
        asker,
        bool(task.adder),
        short_name,
        model=task.model,
        host=placing.host_for(runtime, task, parent) or (parent.host and placing.THIS_MACHINE),
        effort=task.effort,
        first_mail=mail,
    )
    cwd = root.source if tree.worktrees else root.cwd
    harness = task.harness or parent.harness
    state = draft(
        runtime, order, harness=harness, policy=parent.policy, parent=parent, cwd=cwd, cwd_host=root.host
    )
    if tree.worktrees and root.host:
        advice = "Work lands on this machine. Start the root here with --task-host, or use Agent."
        raise Refusal("task.invalid", f"The root of {task.name} is on {root.host}. {advice}")
    if tree.worktrees:
        state.within = root.within  # its adder's may be a mirror's
    if task.adder and not state.host and runtime.store.find(parent.root_id).host:
        raise Refusal(
            "permission.person_required", "Only the person may put a remote tree's work on this machine."
        )
    state.work = Work(task=task.number, is_persons_task=task.adder == PERSON)
    return state


def _next_to_start(ctx: BoardContext) -> Task | None:
    """One whose harness has a usage limit goes to the fallback, or else is set aside until the reset."""
    runtime, adders = ctx.runtime, cache(lambda name: ctx.runtime.store.find(name or ctx.root_id))
    resets = set()
    while task := ctx.board.next_to_start(ctx.standings.startable):
        host = placing.host_for(runtime, task, adders(task.adder))
        if not (limit := usage_limits.on(runtime, task.harness or adders(task.adder).harness, host)):
            break
        if other := fallback.usable(runtime, ctx.root_id, host):
            task.harness, task.model, task.effort = other, None, None
            break
        resets.add(limit.until)
        ctx.board.aside[task.adder].add(task.name)
        ctx.standings.touched.add(task.adder)
    if resets:
        ctx.has_news = True
        runtime.tell(ctx.root_id, m.WatchLimit(min(resets)))
    return task


def slot_free(ctx: BoardContext, _: m.SlotFree) -> None:
    runtime = ctx.runtime
    if not (task := _next_to_start(ctx)):
        return
    if (parent := runtime.store.find(task.adder or ctx.root_id)).removal:  # its worker would be left behind
        ctx.standings.doubt_all()
        return
    ctx.move(task, "running")
    try:
        brief = r.brief_of(runtime.store, ctx.root_id, task.number)
        state = draft_worker(runtime, task, parent, brief, asker := Asker(task.name, ctx.address))
    except Refusal as refusal:
        ctx.move(task, "failed", refusal.message)
    else:
        runtime.tell(m.TREE + ctx.root_id, m.Admit(state, None, asker))


def answered(ctx: BoardContext, message: m.Answered) -> None:
    task = ctx.board.tasks[message.ticket.lower()]
    if isinstance(message.result, m.Born):
        task.worker, ctx.board.changed[task.number] = message.result.id, task
        if earlier := [ctx.board.tasks[name.lower()] for name in task.after]:
            ctx.runtime.tell(task.worker, r.Summarise(wording.predecessors(earlier), wake=False))
    else:
        ctx.move(task, "failed", str(message.result))


def worker_says(ctx: BoardContext, message: r.WorkerSays) -> None:
    task, state = ctx.board.tasks[message.name.lower()], message.state
    values = dict(message.values)
    reason = values.pop("reason", None)
    for name, value in values.items():
        setattr(task, name, value)
    ctx.board.changed[task.number] = task
    if state in ("landing", "done") and ctx.board.has_open(task.name):
        state = "running"
    if state and state != task.state and task.state in ("running", "landing", "blocked"):
        task.changed_nothing = state == "done" and ctx.lands and not task.commit
        ctx.move(task, state, str(reason) if reason else None)
    ctx.rested.add(task.name)


def unblock(ctx: BoardContext, message: r.Unblock) -> None:
    if (task := ctx.board.tasks[message.name.lower()]).state == "blocked":
        ctx.move(task, "running")


def at_rest(ctx: BoardContext, message: m.AtRest) -> None:
    if message.has_changed:
        ctx.standings.doubt_all()
        ctx.doubt_workers()
    woken = _tell_adders(ctx)
    rested = {ancestor for name in (*message.rested, *ctx.rested) for ancestor in names.lineage(name)}
    ctx.rested.clear()
    if ctx.root_id in ctx.runtime.broadcasts.under_way:  # all are looked at when it ends
        rested.clear()
    for task in filter(None, map(ctx.board.get, sorted(rested - woken))):
        _look_at(ctx, task)
    _tell_adders(ctx)
    if ctx.has_news:
        ctx.has_news = False
        ctx.runtime.batch.outputs.append(r.tasks_changed(ctx.runtime, ctx.root_id, ctx.root_name))


def _look_at(ctx: BoardContext, task: Task) -> None:
    """A running task whose worker has nothing to wait for would stay so for ever."""
    store = ctx.runtime.store
    worker = store.session(task.worker) if task.worker and task.state == "running" else None
    if not worker or not worker.work or worker.at_work or worker.work.is_queued or worker.questions:
        return
    if worker.paused and worker.paused.cause not in ("retries", "untrusted"):
        return
    if worker.paused or (worker.last and worker.last.outcome == "errored"):
        ctx.move(task, "failed", worker.paused.reason if worker.paused else worker.failure)
    elif ctx.board.has(task.name, GOING) or store.at_work_below(task.name):
        return
    elif worker.work.reminders:
        ctx.move(task, "blocked", store.reply(worker).strip() or "It ended two turns without Finish.")
    elif worker.last and worker.last.outcome == "interrupted":
        ctx.runtime.tell(worker.id, r.Remind(wording.CUT_OFF, counts=False))
    else:
        ctx.runtime.tell(worker.id, r.Remind(wording.NO_FINISH))


def _tell_adders(ctx: BoardContext) -> set[str]:
    board, store = ctx.board, ctx.runtime.store
    due = {adder for adder in ctx.moved if not board.has(adder, GOING)} | ctx.stuck
    ctx.moved, ctx.stuck = set(), set()
    for adder in sorted(due - {PERSON}):
        own = board.get(adder)
        if store.is_taken(adder) and not (own and own.state in ("cancelled", "failed")):
            tasks = board.by_adder[adder]
            paused = {task.name for task in tasks if r.pause_of(store, task)}
            text = wording.board_summary(
                tasks, store[LANDINGS].get(ctx.root_id), board.has(adder, GOING), paused
            )
            ctx.runtime.tell(store.resolve(adder)[0], r.Summarise(text))
    return due
