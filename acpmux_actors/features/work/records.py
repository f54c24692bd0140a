"""What the task board, the landing queue and the workers share: tables, addresses and messages."""

from acpmux_actors.actors.batch import News
from acpmux_actors.actors.messages import Message
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.core.checks import Tests
from acpmux_actors.core.landing import MergeRequest
from acpmux_actors.core.mail import Asker
from acpmux_actors.core.state import SessionState
from acpmux_actors.core.tasks import Task
from acpmux_actors.core.vocabulary import TaskState
from acpmux_actors.core.work import Finish, LandedChange
from acpmux_actors.protocol.wire import NOTIFICATIONS, Gone
from acpmux_actors.store.database import Table
from acpmux_actors.store.store import Store

TASKS = Table("tasks", Task, "root_id", "number")
TASK_NUMBERS = Table("task_numbers", int, "root_id", "name")  # by name in lower case
BRIEFS = Table("briefs", str, "root_id", "number")
TESTS = Table("tests", Tests, "root_id", "commit_id")  # of the tip, of good runs, and under FAILED
LANDED = Table("landed", LandedChange, "root_id", "change_id")
FAILED = "failed"  # each test that has failed on a tip
BRIEF = "brief"  # how the id of the mail with a task's brief begins

BOARD = "tasks:"  # followed by the root's id, as is the next
LANDING = "landing:"
TASKS_CHANGED = "_acpmux/tasks_changed"
NOTIFICATIONS[TASKS_CHANGED] = Gone


def tasks_changed(runtime: Runtime, root_id: str, root_name: str) -> News:
    return News(
        TASKS_CHANGED,
        lambda who: {"sessionId": root_id} if who.may_reach(runtime.store, root_name) else None,
    )


def has_board(store: Store, root_id: str) -> bool:
    return BOARD + root_id in store.tree(root_id).helpers


def task_of(store: Store, worker: SessionState) -> Task | None:
    return store[TASKS].get((worker.root_id, worker.work.task)) if worker.work and worker.work.task else None


def brief_of(store: Store, root_id: str, task: int) -> str:
    return store[BRIEFS].get((root_id, task)) or ""


def pause_of(store: Store, task: Task) -> str | None:
    """Why its worker is paused, if it is running."""
    worker = store.session(task.worker) if task.worker and task.state == "running" else None
    return worker.paused.reason if worker and worker.paused else None


# To a TaskBoard


class Add(Message, frozen=True):
    tasks: list[tuple[Task, str]]  # each with its brief; `after` has short names


class CancelTask(Message, frozen=True):
    name: str
    by: str


class RetryTask(Message, frozen=True):
    name: str
    by: str
    message: str
    harness: str | None


class HasOpenTasks(Message, frozen=True):
    adder: str


class WorkerSays(Message, frozen=True):
    name: str
    state: TaskState | None
    values: dict[str, object] = {}  # for fields of its Task


class Hold(Message, frozen=True):
    """The tasks that the adder added in this turn wait for its work to land. With no turn, they go on."""

    adder: str
    turn_id: str | None


class Unblock(Message, frozen=True):
    name: str


class WorkerRemoved(Message, frozen=True):
    name: str


class MoveEnded(Message, frozen=True):
    """For a change that was withdrawn too late: its author has finished again, or has been removed."""

    name: str
    summary: str
    landed: "ChangeLanded"  # with no commit if the branch did not move


# To a Landing


class OpenBranch(Message, frozen=True):
    fork_of: str = ""  # the id of a root


class Submit(Message, frozen=True):
    author: str
    name: str
    commit: str
    summary: str
    is_last_attempt: bool


class Withdraw(Message, frozen=True):
    author: str


class Look(Message, frozen=True):
    """Somebody wants the tree's outcome, which depends on where the result branch really is."""


class CheckChanged(Message, frozen=True):
    pass


class MergeForPerson(Message, frozen=True):
    request: MergeRequest
    asker: Asker


class ForgetMerge(Message, frozen=True):
    ticket: str


class CleanedUp(Message, frozen=True):
    is_gone: bool  # the result branch, so the next work starts another


# To a Session


class Finishing(Message, frozen=True):
    finish: Finish


class ChangeLanded(Message, frozen=True):
    commit: str | None  # None if the result had it all already
    unjudged: bool = False
    lost_tests: list[str] = []


class SendBack(Message, frozen=True):
    why: str
    conflicts: list[str] = []
    broken: list[str] = []


class FirstOutput(Message, frozen=True):
    """The check has run on the starting commit."""


class Refund(Message, frozen=True):
    """The last attempt failed through no fault of its own."""


class StopWork(Message, frozen=True):
    pass


class CloseWork(Message, frozen=True):
    is_done: bool


class Retry(Message, frozen=True):
    text: str
    by: str
    message: str
    harness: str | None  # that takes the task over


class Remind(Message, frozen=True):
    text: str
    for_failing_tip: bool = False
    counts: bool = True  # as its one reminder


class Lend(Message, frozen=True):
    """This job is cleaning its worktree, so its agent ends and no turn starts. A Landing gets it too."""

    job: str


class Summarise(Message, frozen=True):
    text: str
    wake: bool = True
