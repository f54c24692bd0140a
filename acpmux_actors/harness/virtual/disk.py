"""The store's database, in memory. It outlives each daemon, can fill up, and can lose power."""

import sqlite3
from typing import Any, Literal

from acpmux_actors.actors.batch import Batch
from acpmux_actors.harness.virtual.hooks import Hooks
from acpmux_actors.store.changes import Changes
from acpmux_actors.store.store import Store

WRITEBACK_COMMITS = 64  # a kernel writes unsynced pages out by itself sooner or later


class Disk(sqlite3.Connection):
    """Each of the store's transactions is a savepoint, and only an fsync really commits them."""

    def __init__(self, hooks: Hooks) -> None:
        super().__init__(":memory:", isolation_level=None)
        self.is_full = False
        self.failing_commits = 0  # this many of the next ones fail
        self.unsynced = 0
        self.hooks = hooks
        self._syncs = True

    def lose_power(self, surviving: int = 0) -> None:
        """Drops the commits since the last fsync, but for the `surviving` oldest."""
        if surviving < self.unsynced:
            super().execute(f"ROLLBACK TO commit{surviving}")
        self._sync()

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        if sql == "BEGIN":
            sql = f"SAVEPOINT commit{self.unsynced}"
        elif sql.startswith("PRAGMA") and "=" in sql:  # none matters in memory, or may run in a transaction
            if "synchronous" in sql:
                self._syncs = "FULL" in sql
            sql = ""
        return super().execute(sql, parameters)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> Literal[False]:
        if kind:
            self._undo()
            return False
        try:
            self.hooks.reach("before commit")
            if self.is_full or self.failing_commits:
                self.failing_commits = max(0, self.failing_commits - 1)
                raise sqlite3.OperationalError("database or disk is full")
        except BaseException:
            self._undo()
            raise
        self.unsynced += 1
        if self._syncs or self.unsynced >= WRITEBACK_COMMITS:
            self._sync()
        return False

    def _undo(self) -> None:
        super().execute(f"ROLLBACK TO commit{self.unsynced}")
        super().execute(f"RELEASE commit{self.unsynced}")

    def _sync(self) -> None:
        self.commit()
        self.unsynced = 0


class WatchedStore(Store):
    def __init__(self, disk: Disk) -> None:
        super().__init__(disk)
        self._hooks = disk.hooks

    def commit(self, changes: Changes) -> None:
        super().commit(changes)
        assert isinstance(changes, Batch)
        for hook in self._hooks.commits:
            hook(changes)
        self._hooks.reach("after commit")
