"""A tree whose work lands, and the orders that make the agent a worker."""

import json
from collections.abc import Callable
from typing import Any

from bench.rig.checks import check
from bench.rig.repository import Repository
from bench.rig.subjects import Acpmux

FINISH = 'tool Finish {"summary": "Done"}'
CHANGED = "_acpmux/tasks_changed"
Json = dict[str, Any]


def task(name: str, *after: str, brief: str = "") -> Json:
    """By default it writes a file of its own name."""
    return {"name": name, "brief": brief or f"clock\nwrite {name} ok\n{FINISH}", "after": after}


def adding(tasks: list[Json]) -> str:
    return f"tool AddTasks {json.dumps({'tasks': tasks})}"


class Board:
    def __init__(self, acpmux: Acpmux, repository: Repository, name: str, **options: object) -> None:
        self._acpmux, self._peer, self.name = acpmux, acpmux.peer, name
        self.branch = f"acpmux/{name}"
        self.id = acpmux.new(name, repository.path, **{"check": "true"} | options)

    def add(self, tasks: list[Json]) -> None:
        self._peer.call("_acpmux/add_tasks", sessionId=self.id, tasks=tasks)

    def listing(self) -> Json:
        return dict(self._peer.call("_acpmux/tasks", sessionId=self.id))

    def until(self, holds: Callable[[Json], object]) -> None:
        """It reads the listing again after each change, so it is for small boards."""
        watcher = self._acpmux.connect()
        watcher.call("_acpmux/watch")
        while not holds(self.listing()):
            watcher.until(lambda: watcher.heard.pop(CHANGED, None))
        self._acpmux.hang_up([watcher])

    def wait(self, state: str = "done") -> None:
        while (waited := self._peer.call("_acpmux/wait", sessionId=self.id, tree=True, timeoutMs=30_000))[
            "state"
        ] == "timeout":
            pass
        check(waited["state"] == state, f"the tree ended as {waited['state']}: {waited.get('reason')}")
