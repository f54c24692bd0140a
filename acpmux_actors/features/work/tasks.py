"""The operations on tasks and on the check."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Literal

from msgspec import Meta

from acpmux_actors.actors import hooks, jobs
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mailbox import check_text_size
from acpmux_actors.core.settings import Command
from acpmux_actors.core.state import SessionState, TreeState
from acpmux_actors.core.tasks import CLOSED, MOST_OPEN, PERSON, Task
from acpmux_actors.core.vocabulary import Count, Json, TaskState
from acpmux_actors.core.work import Finish, LandedChange, Side
from acpmux_actors.features import reading, settings, summaries
from acpmux_actors.features.work import board, fallback, landing, placing
from acpmux_actors.features.work import records as r
from acpmux_actors.protocol import wire
from acpmux_actors.protocol.jobs import Inspect
from acpmux_actors.protocol.tools import Arguments
from acpmux_actors.store.store import LANDINGS, LIMITS, Store

SUMMARY_CHARS = 20_000
PAGE_TASKS = 300

Text = Annotated[str, Meta(pattern=r"\S")]


class NewTask(Arguments):
    name: Annotated[str, Meta(description="Short: letters, digits, _ - and .")]
    brief: Annotated[Text, Meta(description="The whole task. Its worker sees nothing else.")]
    after: Annotated[list[str] | None, Meta(description="Your tasks that must be done first.")] = None
    harness: str | None = None
    model: str | None = None
    effort: str | None = None
    host: str | None = None


NewTasks = Annotated[list[NewTask], Meta(min_length=1, max_length=MOST_OPEN)]


class AddTasks(Arguments):
    """Queue any number of tasks, each for an agent of its own. They start as slots are free, and you are
    woken when all are done or one needs you. Add them all at once, then end your turn. Only `name` and
    `brief` are needed."""

    tasks: NewTasks


class AddTasksTo(wire.Target):
    tasks: NewTasks


@operation(tool="AddTasks", who="known")
def add_tasks(call: Call, params: AddTasks) -> Json:
    adder = call.find(call.caller.id or "")
    is_held = _add(call, adder, params.tasks)
    if is_held or not call.store.tree(adder.root_id).worktrees:
        return board.added([])
    result, work = call.store[LANDINGS].get(adder.root_id), adder.work
    job = Inspect(adder.cwd, (work and work.mirrored if adder.host else result and result.tip) or "")
    jobs.start(call.runtime, r.BOARD + adder.root_id, adder.root_id, job, asker=call.asker, link=adder.link)
    return call.later()


@operation("_acpmux/add_tasks", who="known")
def add_tasks_to(call: Call, params: AddTasksTo) -> wire.Ok:
    call.begin_work()
    state = call.find(params.session_id)
    adder = call.find(call.caller.id or state.root_id)
    if adder.root_id != state.root_id:
        call.require_person("add tasks to another tree")
    call.lend_environment(state.name)
    _add(call, adder, params.tasks)
    if not call.caller.is_agent:
        call.tell(m.TREE + state.root_id, m.PersonActed())
    return wire.Ok()


def _add(call: Call, parent: SessionState, wanted: list[NewTask]) -> bool:
    """Returns whether they wait for the adder's own work."""
    adder, turn, work = call.caller.name or PERSON, parent.turn if call.caller.name else None, parent.work
    if parent.removal or (adder and (own := _own_task(call.store, parent)) and own.state == "cancelled"):
        raise Refusal("task.closed", f"{parent.name} is being stopped, and can add no tasks.")
    is_held = bool(
        adder and work and work.lands and (work.finish or (turn and turn.finish and not turn.finish.blocked))
    )
    new, tried = [], set()
    for each in wanted:
        check_text_size(each.brief)
        task = Task(
            number=0, name=f"{parent.name}/{each.name}", adder=adder, after=each.after or [], is_held=is_held
        )
        task.harness, task.model, task.effort, task.host = each.harness, each.model, each.effort, each.host
        task.added_in = turn.id if turn else None
        new.append((task, each.brief))
        if (each.harness, each.host) not in tried:
            tried.add((each.harness, each.host))
            _check_can_start(call, parent, adder, each.harness, each.host)
    call.ask(r.BOARD + parent.root_id, r.Add(new))
    return is_held


def _check_can_start(
    call: Call, parent: SessionState, adder: str, harness: str | None, host: str | None
) -> None:
    """Refuses now what would otherwise fail only when the task starts."""
    trial = Task(number=-1, name=f"{parent.name}/task", adder=adder, harness=harness, host=host)
    worker = board.draft_worker(call.runtime, trial, parent, "", call.asker)
    hooks.admitting.run(call.runtime, call.store.tree(parent.root_id), worker)


def _own_task(store: Store, state: SessionState) -> Task | None:
    return store[r.TASKS].get((state.root_id, state.work.task)) if state.work and state.work.task else None


@hooks.admitting
def keep_tasks_names(runtime: Runtime, tree: TreeState, state: SessionState) -> None:
    if r.BOARD + tree.root_id not in tree.helpers or (state.work and state.work.task):
        return
    if runtime.store[r.TASK_NUMBERS].get((tree.root_id, state.name.lower())):
        raise Refusal("name.taken", f"{state.name} is the name of a task. Pick another.")


class UpdateTask(Arguments):
    """Cancel a task of yours, with those that come after it. Or retry a blocked, failed or cancelled one."""

    name: str
    action: Literal["cancel", "retry"]
    message: Annotated[str | None, Meta(description="For its worker, on a retry.")] = None
    harness: Annotated[str | None, Meta(description="To take it over, on a retry.")] = None


class Updated(wire.Ok, kw_only=True):
    cancelled: list[str] = []


@operation("_acpmux/update_task", tool="UpdateTask", who="known")
def update_task(call: Call, params: UpdateTask) -> Updated:
    by = call.caller.name or PERSON
    root = call.find(call.caller.root_id or names.root_of(params.name))
    if params.action == "cancel":
        return Updated(cancelled=call.ask(r.BOARD + root.id, r.CancelTask(params.name, by))[:100])
    call.begin_work()
    check_text_size(params.message or "")
    if params.harness:
        _check_can_start(call, root, PERSON, params.harness, None)
    call.lend_environment(root.name)
    call.ask(r.BOARD + root.id, r.RetryTask(params.name, by, params.message or "", params.harness))
    return Updated()


class Keep(Arguments):
    path: str
    version: Side


class FinishWork(Arguments):
    """Hand in your work, then end your turn. In a worktree of your own, acpmux commits it for you."""

    summary: Annotated[
        Text,
        Meta(
            description="What you did, first line short. If blocked, what you need.", max_length=SUMMARY_CHARS
        ),
    ]
    blocked: Annotated[bool, Meta(description="true: you cannot go on. Nothing lands.")] = False
    keep: Annotated[list[Keep] | None, Meta(description="Only when told of a conflict with no markers.")] = (
        None
    )


@operation(tool="Finish", who="known")
def finish(call: Call, params: FinishWork) -> Json:
    state, store = call.find(call.caller.id or ""), call.store
    if (own := _own_task(store, state)) and own.state in ("cancelled", "failed"):
        raise Refusal("task.closed", f"Your task is {own.state}, so its work is not taken. End your turn.")
    address, is_landing = r.BOARD + state.root_id, bool(state.work and state.work.lands)
    has_board = address in store.tree(state.root_id).helpers
    is_final = not (
        store.at_work_below(state.name) or (has_board and call.ask(address, r.HasOpenTasks(state.name)))
    )
    keep = {each.path: each.version for each in params.keep or ()}
    call.ask(state.id, r.Finishing(Finish(params.summary.replace("\0", ""), params.blocked, keep, is_final)))
    if has_board and is_landing and state.turn and not params.blocked:
        call.tell(address, r.Hold(state.name, state.turn.id))
    note = "It counts when your turn ends, so end it now."
    if own and not is_final and not params.blocked:
        note += (
            " Your task stays open while you have open tasks or children at work: call Finish again after "
            "them."
        )
    return {"ok": True, "note": note}


class TaskView(wire.Open):
    name: str
    state: TaskState
    after: list[str]
    attempts: int
    reason: str | None
    commit: str | None
    summary: str
    by_person: bool
    changed_nothing: bool
    unjudged: bool
    lost_tests: list[str]
    limit: wire.Limit | None = None  # that it waits for


class Checking(wire.Open):
    number: int
    since: int
    changes: list[str]


class Tasks(wire.Open):
    session_id: str  # the root's
    tasks: list[TaskView]
    branch: str | None = None
    check: str | None = None
    check_runs: int = 0
    target: str | None = None  # the branch that `merge` goes into
    start: str | None = None
    tip: str | None = None
    passes: bool | None = None  # on the tip; null until it is known
    tests_passed: int | None = None
    tests_failed: int | None = None
    log: str | None = None
    checking: Checking | None = None
    queue: list[str] = []
    waiting: str | None = None  # why nothing lands
    flaky: list[str] = []
    lost_tests: list[str] = []  # were failing, and are gone or skipped
    passed_at_start: bool | None = None  # the check's first run
    tests_passed_at_start: int | None = None
    tests_failed_at_start: int | None = None
    landings: list[LandedChange] = []


class TasksOf(wire.Target):
    """`landings` also lists each change that has landed, a task's or any other session's."""

    landings: bool = False


def _limits(runtime: Runtime, root_id: str) -> Callable[[Task], wire.Limit | None]:
    store, adders = runtime.store, cache(lambda name: runtime.store.find(name or root_id))

    def limit_of(task: Task) -> wire.Limit | None:
        if task.state == "running" and (worker := store.session(task.worker or "")):
            return summaries.limit(store, worker, runtime.now)
        if task.state != "ready":
            return None
        host = placing.host_for(runtime, task, adders(task.adder))
        limit = store.limit_on(task.harness or adders(task.adder).harness, host, runtime.now)
        return (
            wire.Limit(limit.harness, limit.until)
            if limit and not fallback.usable(runtime, root_id, host)
            else None
        )

    return limit_of if any(each.until > runtime.now for each in store[LIMITS].scan()) else lambda task: None


@operation("_acpmux/tasks", who="anyone")
def tasks(call: Call, params: TasksOf) -> Tasks:
    root_id, store = call.find(params.session_id).root_id, call.store
    limit_of = _limits(call.runtime, root_id)
    views = [
        TaskView(
            each.name,
            each.state,
            each.after,
            each.attempts,
            each.reason,
            each.commit,
            each.summary,
            each.adder == PERSON,
            each.changed_nothing,
            each.unjudged,
            each.lost_tests,
            limit_of(each),
        )
        for each in store[r.TASKS].scan(root_id)
    ]
    listing = Tasks(root_id, views, check=store.tree(root_id).check)
    if not (state := store[LANDINGS].get(root_id)):
        return listing
    listing.check_runs, listing.queue = state.check_runs, [change.name for change in state.queue]
    listing.waiting, listing.flaky, listing.lost_tests = (
        landing.waiting_reason(state),
        state.flaky,
        state.lost_tests,
    )
    listing.passed_at_start = state.passed_at_start
    listing.tests_passed_at_start, listing.tests_failed_at_start = state.tests_at_start or (None, None)
    listing.landings = store[r.LANDED].scan(root_id) if params.landings else []
    if state.is_made:
        listing.branch, listing.target, listing.start, listing.tip = (
            state.branch,
            state.target,
            state.start,
            state.tip,
        )
    if verdict := state.verdict:
        listing.passes, listing.log = verdict.passes, verdict.log
        listing.tests_passed, listing.tests_failed = verdict.tests or (None, None)
    if state.checking_since is not None and state.current:
        changes = [change.name for change in state.queue if change.id in state.current.ids]
        listing.checking = Checking(state.check_runs, state.checking_since, changes)
    return listing


class ListTasks(Arguments):
    """List the tasks of your tree, with their states."""

    offset: Count = 0


@operation(tool="ListTasks", who="known", reads_only=True)
def list_tasks(call: Call, params: ListTasks) -> Json:
    root_id, store = call.find(call.caller.id or "").root_id, call.store
    numbers = range(params.offset + 1, (total := store[r.TASKS].count(root_id)) + 1)[:PAGE_TASKS]
    rows = [
        {"name": each.name, "state": each.state}
        | {
            key: value
            for key, value in (
                ("after", each.after[:20]),
                ("reason", (each.reason or "")[:500]),
                ("summary", each.summary[:500]),
            )
            if value
        }
        for each in filter(None, (store[r.TASKS].get((root_id, number)) for number in numbers))
    ]
    shown, result = reading.page(call, rows, 0)[0], store[LANDINGS].get(root_id)
    return {
        "tasks": shown,
        "total": total,
        "next_offset": end if (end := params.offset + len(shown)) < total else None,
        "branch": result.branch if result and result.is_made else None,
        "check_passes": result.verdict.passes if result and result.verdict else None,
    }


class SetCheck(wire.Target):
    check: Command | None = None


class CheckState(wire.Open):
    session_id: str
    check: str | None


@operation("_acpmux/set_check", who="anyone")
def set_check(call: Call, params: SetCheck) -> CheckState:
    if params.check:
        root = settings.may_set(call, params, "check", of_tree=True)
        if not call.store.tree(root.id).worktrees or root.host:
            advice = f"Nothing lands in {root.name}, so it has no use for a check. Start a tree with --check."
            raise Refusal("params.invalid", advice)
        call.lend_environment(root.name)
        call.ask(m.TREE + root.id, m.Configure({"check": params.check}))
        call.ask(r.LANDING + root.id, r.CheckChanged())
    state = call.find(params.session_id)
    return CheckState(state.id, call.store.tree(state.root_id).check)


def add_to_outcome(store: Store, members: list[SessionState], waited: wire.Waited) -> None:
    """A tree is done only if its tasks are, and its result passes."""
    top = members[0]
    below = [task for task in store[r.TASKS].scan(top.root_id) if names.is_within(task.name, top.name)]
    for task in below:
        waited.tasks.setdefault(task.state, []).append(task.name)
    waited.unlanded = {each.name: each.work.unlanded for each in members if each.work and each.work.unlanded}
    result = None if top.parent_id else store[LANDINGS].get(top.id)
    waited.branch = result.branch if result and result.is_made else None
    if waited.state != "done":
        return
    still_open = [task for task in below if task.state not in CLOSED]
    # A failure is named first. A waiting task comes last, since it only waits for one of the others.
    if stuck := min(
        still_open, key=lambda task: (task.state != "failed", task.state == "waiting"), default=None
    ):
        waited.state = "needs_person" if stuck.state == "blocked" else "failed"
        waited.reason = ": ".join(filter(None, [f"the task {stuck.name} is {stuck.state}", stuck.reason]))
        waited.obstacle = wire.Obstacle(kind="task", task=stuck.name)
    elif top.work and top.work.trouble and not top.parent_id:
        waited.state, waited.obstacle = "failed", wire.Obstacle(kind="sent_back")
        waited.reason = top.work.trouble
    elif result and result.verdict and not result.verdict.passes:
        waited.state, waited.obstacle = "failed", wire.Obstacle(kind="check")
        waited.reason = f"the check fails on {result.branch}. See {result.verdict.log}"
    elif result and result.lost_tests:
        waited.state, waited.obstacle = "needs_person", wire.Obstacle(kind="lost_tests")
        waited.reason = f"tests that were failing are gone or skipped: {names.listed(result.lost_tests)}"
    elif result and result.tip == result.start and top.name in waited.unlanded:
        waited.state, waited.obstacle = "needs_person", wire.Obstacle(kind="not_handed_in")
        waited.reason = f"nothing has landed: {top.name} did not hand in its work"
