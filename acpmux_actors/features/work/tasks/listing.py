"""A tree's tasks and its result branch, for the person and for agents."""

from collections.abc import Callable
from functools import cache

from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.core.tasks import PERSON, Task
from acpmux_actors.core.vocabulary import Count, Json, TaskState
from acpmux_actors.core.work import LandedChange
from acpmux_actors.features import reading, summaries
from acpmux_actors.features.work import fallback, landing, placing
from acpmux_actors.features.work import records as r
from acpmux_actors.protocol import wire
from acpmux_actors.protocol.tools import Arguments
from acpmux_actors.store.store import LANDINGS, LIMITS, Store

PAGE_TASKS = 300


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
    paused: str | None = None  # why, if it is running and its worker is paused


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
        if not limit or fallback.usable(runtime, root_id, host):
            return None
        return wire.Limit(limit.harness, limit.until)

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
            r.pause_of(store, each),
        )
        for each in store[r.TASKS].each(root_id)
    ]
    listing = Tasks(root_id, views, check=store.tree(root_id).check)
    if not (state := store[LANDINGS].get(root_id)):
        return listing
    listing.check_runs, listing.queue = state.check_runs, [change.name for change in state.queue]
    listing.waiting = landing.waiting_reason(state)
    listing.flaky, listing.lost_tests = state.flaky, state.lost_tests
    listing.passed_at_start = state.passed_at_start
    listing.tests_passed_at_start, listing.tests_failed_at_start = state.tests_at_start or (None, None)
    listing.landings = store[r.LANDED].scan(root_id) if params.landings else []
    if state.is_made:
        listing.branch, listing.target = state.branch, state.target
        listing.start, listing.tip = state.start, state.tip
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
    rows = [_row(store, task) for number in numbers if (task := store[r.TASKS].get((root_id, number)))]
    shown, result = reading.page(call, rows, 0)[0], store[LANDINGS].get(root_id)
    return {
        "tasks": shown,
        "total": total,
        "next_offset": end if (end := params.offset + len(shown)) < total else None,
        "branch": result.branch if result and result.is_made else None,
        "check_passes": result.verdict.passes if result and result.verdict else None,
    }


def _row(store: Store, task: Task) -> Json:
    details = {"after": task.after[:20], "reason": (task.reason or "")[:500], "summary": task.summary[:500]}
    details["paused"] = (r.pause_of(store, task) or "")[:500]
    return {"name": task.name, "state": task.state} | {key: value for key, value in details.items() if value}
