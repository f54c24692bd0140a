"""A tree's board, and what has happened to it since the tree last came to rest."""

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.core.state import SessionState
from acpmux_actors.core.tasks import GOING, STUCK, Board, Task
from acpmux_actors.core.vocabulary import TaskState
from acpmux_actors.features.work import records as r
from acpmux_actors.features.work.board.standings import Standings
from acpmux_actors.protocol.events import TaskMoved

REASON_CHARS = 4_000


class BoardContext:
    def __init__(self, runtime: Runtime, root: SessionState) -> None:
        self.runtime, self.address = runtime, r.BOARD + root.id
        self.root_id, self.root_name = root.id, root.name
        self.board = Board(runtime.store[r.TASKS].scan(root.id))
        self.lands = runtime.store.tree(root.id).worktrees
        self.standings = Standings(runtime, root, self.board)
        self.stuck: set[str] = set()  # adders with a task that has just become blocked or failed
        self.moved: set[str] = set()  # adders with a task that has stopped, other than by their own act
        self.rested: set[str] = set()  # sessions that may have nothing left to wait for
        self.has_news = False
        self.doubt_workers()  # a tree that has just been loaded cannot tell who has come to rest

    def doubt_workers(self) -> None:
        self.rested.update(task.name for task in self.board.tasks.values() if task.state == "running")

    def move(self, task: Task, state: TaskState, reason: str | None = None, by: str | None = None) -> None:
        runtime = self.runtime
        if task.state in (*GOING, "waiting") and state not in GOING and by != task.adder:
            self.moved.add(task.adder)
        self.board.move(task, state)
        task.reason = reason and reason[:REASON_CHARS]
        runtime.tell(self.root_id, m.Log("task_moved", TaskMoved(task.name, state, task.reason)))
        if state in STUCK:
            self.stuck.add(task.adder)
            runtime.notify(
                "task_failed", self.root_id, self.root_name, task=task.name, state=state, reason=task.reason
            )
        if task.worker and state in ("done", "failed"):
            runtime.tell(task.worker, r.CloseWork(is_done=state == "done"))
