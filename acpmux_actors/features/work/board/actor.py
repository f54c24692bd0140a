"""The TaskBoard actor: it routes each message, then stores the tasks that have changed."""

from collections.abc import Callable
from typing import Any

from acpmux_actors.actors import jobs
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.runtime import Actor, Runtime
from acpmux_actors.core.state import SessionState
from acpmux_actors.core.tasks import GOING
from acpmux_actors.features.work import records as r
from acpmux_actors.features.work.board import editing, workers
from acpmux_actors.features.work.board.context import BoardContext

HANDLERS: dict[type, Callable[[BoardContext, Any], object]] = {
    r.Add: editing.add,
    jobs.Done: editing.inspected,
    r.HasOpenTasks: editing.has_open,
    r.Hold: editing.hold,
    r.CancelTask: editing.cancel,
    r.WorkerRemoved: editing.removed,
    r.MoveEnded: editing.move_ended,
    r.RetryTask: editing.retry,
    m.SlotFree: workers.slot_free,
    m.Answered: workers.answered,
    r.WorkerSays: workers.worker_says,
    r.Unblock: workers.unblock,
    m.AtRest: workers.at_rest,
}


class TaskBoard(Actor, kind="tasks"):
    def __init__(self, runtime: Runtime, root: SessionState) -> None:
        super().__init__(runtime, r.BOARD + root.id)
        self.context = BoardContext(runtime, root)

    @classmethod
    def load(cls, runtime: Runtime, address: str) -> None:
        if root := runtime.store.session(address.removeprefix(r.BOARD)):
            cls.start(runtime, root)

    @property
    def is_dormant(self) -> bool:
        board = self.context.board
        return not any(board.has(adder, GOING) for adder in board.counts)

    def on_receive(self, message: m.Message) -> object:
        runtime, ctx = self.runtime, self.context
        if not runtime.store.session(ctx.root_id):  # the tree has gone in this very step
            return None
        result = HANDLERS[type(message)](ctx, message)
        for number, task in ctx.board.changed.items():
            runtime.store[r.TASKS].put((ctx.root_id, number), task)
            ctx.standings.touched.add(task.adder)
            ctx.has_news = runtime.batch.durable = True
        ctx.board.changed.clear()
        ctx.standings.update()
        if (ctx.has_news or ctx.rested) and not isinstance(message, m.AtRest):
            runtime.tell(m.TREE + ctx.root_id, m.Consult())
        return result
