"""Adding, holding, cancelling and retrying tasks."""

from collections.abc import Iterable

from acpmux_actors.actors import jobs
from acpmux_actors.core import names, tasks
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.state import SessionState
from acpmux_actors.core.tasks import CLOSED, Task
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.features.work import records as r
from acpmux_actors.features.work.board.context import BoardContext
from acpmux_actors.store.store import LANDINGS


def add(ctx: BoardContext, message: r.Add) -> None:
    board, store, new = ctx.board, ctx.runtime.store, [task for task, _ in message.tasks]
    adder, parent = new[0].adder, new[0].adder or ctx.root_name
    if board.open + len(new) > tasks.MOST_OPEN:
        advice = f"A tree holds at most {tasks.MOST_OPEN:,} open tasks. Add the rest once some are done."
        raise Refusal("task.invalid", advice)
    wanted = {each.lower(): board.get(f"{parent}/{each}") for task in new for each in task.after}
    earlier = {short for short, task in wanted.items() if task and task.adder == adder}
    tasks.check_list([(task.name[len(parent) + 1 :], task.after) for task in new], earlier)
    new_names = [task.name for task in new]
    if taken := [*filter(board.get, new_names), *store.taken(new_names)]:
        raise Refusal("name.taken", f"{taken[0]} already exists. Pick another name.")
    _check_not_cancelled(wanted.values())
    spelled = {task.name.lower(): task.name for task in (*new, *filter(None, wanted.values()))}
    for number, (task, brief) in enumerate(message.tasks, len(board.tasks) + 1):
        task.number = number
        task.after = list(dict.fromkeys(spelled[f"{parent}/{each}".lower()] for each in task.after))
        store[r.BRIEFS].put((ctx.root_id, number), brief)
        store[r.TASK_NUMBERS].put((ctx.root_id, task.name.lower()), number)
    board.add(new)
    if ctx.lands:
        ctx.runtime.tell(r.LANDING + ctx.root_id, r.OpenBranch())


def inspected(ctx: BoardContext, message: jobs.Done) -> None:
    """The rest of AddTasks' answer."""
    files = message.result.unlanded if message.result else []
    ctx.runtime.answer(message.waiting, added(files))


def added(unlanded: list[str]) -> Json:
    note = "Added. End your turn: you are woken when one is blocked or fails, or none can go further."
    if not unlanded:
        return {"ok": True, "note": note}
    unseen = "Your tasks will not see these changes of yours. Next time, call Finish before AddTasks."
    return {"ok": True, "note": f"{note} {unseen}", "unlanded": unlanded[:20]}


def has_open(ctx: BoardContext, message: r.HasOpenTasks) -> bool:
    return ctx.board.has_open(message.adder)


def hold(ctx: BoardContext, message: r.Hold) -> None:
    for task in ctx.board.by_adder.get(message.adder, ()):
        is_held = bool(message.turn_id) and (task.is_held or task.added_in == message.turn_id)
        if is_held != task.is_held:
            ctx.board.hold(task, is_held)


def cancel(ctx: BoardContext, message: r.CancelTask) -> list[str]:
    task = _find(ctx, message.name, message.by)
    if task.state == "done":
        raise Refusal("task.closed", f"{task.name} is done. To undo its work, add a task for that.")
    return [] if task.state == "cancelled" else _cancel(ctx, task, message.by)


def removed(ctx: BoardContext, message: r.WorkerRemoved) -> None:
    """A worker's task goes with it, and so do an adder's tasks."""
    own = ctx.board.get(message.name)
    if own:
        own.worker, ctx.board.changed[own.number] = None, own
    for task in filter(None, (own, *ctx.board.by_adder.get(message.name, ()))):
        if task.state not in CLOSED:
            _cancel(ctx, task, None)


def move_ended(ctx: BoardContext, message: r.MoveEnded) -> None:
    """A task whose worker was removed is done if all its work has landed, and is cancelled if not."""
    if not (task := ctx.board.get(message.name)):
        return
    landed = message.landed
    if landed.commit:
        task.commit, task.unjudged, task.lost_tests = landed.commit, landed.unjudged, landed.lost_tests
        ctx.board.changed[task.number] = task
    if task.worker or task.state in CLOSED:
        return
    if landed.commit and task.state == "landing" and task.summary.startswith(message.summary):
        ctx.move(task, "done")
    else:
        _cancel(ctx, task, None)


def _cancel(ctx: BoardContext, first: Task, by: str | None) -> list[str]:
    falling, landing = list(ctx.board.falling_with(first)), ctx.runtime.store[LANDINGS].get(ctx.root_id)
    names_landing = landing.names_landing() if landing else set()
    late = [task.name for task in falling if task.name in names_landing]
    if late and by is not None:
        raise Refusal("task.closed", f"It is too late: the work of {late[0]} is landing at this moment.")
    # A removal cannot be refused, so `move_ended` decides for those.
    falling = [] if first.name in late else [task for task in falling if task.name not in late]
    for task in falling:
        whose = f"{by or 'the person'} cancelled it" if task is first else f"{first.name} was cancelled"
        ctx.move(task, "cancelled", whose, by)
        if task.worker:
            ctx.runtime.tell(task.worker, r.StopWork())
    return [task.name for task in falling]


def retry(ctx: BoardContext, message: r.RetryTask) -> None:
    task, runtime = _find(ctx, message.name, message.by), ctx.runtime
    worker = runtime.store.session(task.worker or "")
    _check_retry(ctx, task, worker, message)
    task.retries, task.attempts = task.retries + bool(message.by), 0
    task.harness = message.harness or task.harness
    task.model = None if message.harness else task.model
    if worker:
        text = f"Your task was {task.state}, and is tried again. The reason was:\n{task.reason}"
        ctx.move(task, "running")
        runtime.tell(worker.id, r.Retry(text, message.by, message.message, message.harness))
    else:
        brief = r.brief_of(runtime.store, ctx.root_id, task.number)
        runtime.store[r.BRIEFS].put((ctx.root_id, task.number), f"{brief}\n\n{message.message}".strip())
        ctx.move(task, "waiting")
        ctx.board.review(task)


def _check_retry(ctx: BoardContext, task: Task, worker: SessionState | None, message: r.RetryTask) -> None:
    if task.state not in ("blocked", "failed", "cancelled"):
        raise Refusal(
            "task.invalid",
            f"{task.name} is {task.state}. Only a blocked, failed or cancelled task can be retried.",
        )
    if message.by and task.retries >= tasks.AGENTS_RETRIES:
        advice = (
            f"Agents have retried {task.name} twice. Only the person can again: say what stands in the way."
        )
        raise Refusal("permission.person_required", advice)
    if task.adder and not ctx.runtime.store.is_taken(task.adder):
        raise Refusal("task.invalid", f"{task.adder}, which added {task.name}, is removed. Add a new task.")
    if worker and worker.turn and message.harness:
        raise Refusal("task.invalid", f"{task.name} is in a turn. Try again when that has ended.")
    _check_not_cancelled(map(ctx.board.get, task.after))


def _check_not_cancelled(earlier: Iterable[Task | None]) -> None:
    if gone := [task.name for task in earlier if task and task.state == "cancelled"]:
        raise Refusal(
            "task.invalid", f"{gone[0]} is cancelled, so nothing can come after it. Retry it first."
        )


def _find(ctx: BoardContext, name: str, by: str) -> Task:
    task = ctx.board.get(f"{by or ctx.root_name}/{name}") or ctx.board.get(name)
    if not task:
        raise Refusal(
            "task.not_found",
            f"No task is named {name[:200]!r}. ListTasks, or `acpmux task ls`, lists them.",
        )
    if by and not (task.adder and names.is_within(task.adder, by)):
        advice = f"{task.name} was not added by you or a descendant of yours. Ask whoever added it."
        raise Refusal("permission.person_required", advice)
    return task
