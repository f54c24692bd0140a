"""The store's database, in memory. It outlives each daemon, can fill up, and can lose power."""

import sqlite3
from collections.abc import Callable
from typing import Any

from acpmux_actors.harness.virtual.hooks import Hooks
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
        elif sql in ("COMMIT", "ROLLBACK"):
            self._commit() if sql == "COMMIT" else self._undo()
            sql = ""
        elif sql.startswith("PRAGMA") and "=" in sql:  # none matters in memory, or may run in a transaction
            if "synchronous" in sql:
                self._syncs = "FULL" in sql
            sql = ""
        return super().execute(sql, parameters)

    def _commit(self) -> None:
        self.hooks.reach("before commit")
        if self.is_full or self.failing_commits:
            self.failing_commits = max(0, self.failing_commits - 1)
            error = sqlite3.OperationalError("database or disk is full")
            error.sqlite_errorcode = sqlite3.SQLITE_FULL
            raise error
        self.unsynced += 1
        if self._syncs or self.unsynced >= WRITEBACK_COMMITS:
            self._sync()

    def _undo(self) -> None:
        super().execute(f"ROLLBACK TO commit{self.unsynced}")
        super().execute(f"RELEASE commit{self.unsynced}")

    def _sync(self) -> None:
        self.commit()
        self.unsynced = 0


class WatchedStore(Store):
    on_commit: Callable[[], None]

    def commit(self, durable: bool = True) -> bool:
        if has_written := super().commit(durable):
            self.on_commit()
        return has_written
