"""Adding, cancelling and retrying tasks."""

from typing import Annotated, Literal

from msgspec import Meta

from acpmux_actors.actors import hooks, jobs
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mailbox import check_text_size
from acpmux_actors.core.state import SessionState, TreeState
from acpmux_actors.core.tasks import MOST_OPEN, PERSON, Task
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.features.work import board
from acpmux_actors.features.work import records as r
from acpmux_actors.protocol import wire
from acpmux_actors.protocol.jobs import Inspect
from acpmux_actors.protocol.tools import Arguments
from acpmux_actors.store.store import LANDINGS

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
    if parent.removal or (adder and (own := r.task_of(call.store, parent)) and own.state == "cancelled"):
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
