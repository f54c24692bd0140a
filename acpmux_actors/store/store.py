"""The database, and the one transaction that writes to it."""

import sqlite3
from collections.abc import Mapping
from functools import cache
from typing import Any

import msgspec

from acpmux_actors.core.state import SessionState
from acpmux_actors.store import schema
from acpmux_actors.store.archive import Archive
from acpmux_actors.store.changes import Changes, LinkChange
from acpmux_actors.store.records import key, key_range, pack, packer


class CommitFailed(Exception):
    """The disk, not the batch, is at fault: the same batch may succeed later."""


@cache
def _upsert(table: str, columns: int) -> str:
    return f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * columns)})"


class Store(Archive):
    def __init__(self, path: str | sqlite3.Connection) -> None:
        super().__init__(sqlite3.connect(path, isolation_level=None) if isinstance(path, str) else path)
        self.db.execute("PRAGMA locking_mode = EXCLUSIVE")  # one daemon owns a home, so skip per-commit locks
        self.db.execute("PRAGMA fullfsync = ON")
        schema.migrate(self.db)
        self.db.execute(f"PRAGMA wal_autocheckpoint = {schema.LOG_PAGES}")
        self.db.execute(f"PRAGMA journal_size_limit = {schema.LOG_BYTES}")
        self._durable: bool | None = None
        (self._last_number,) = self.db.execute("SELECT coalesce(max(number), 0) FROM sessions").fetchone()

    def next_number(self) -> int:
        self._last_number += 1
        return int(self._last_number)

    def close(self) -> None:
        self.db.close()

    def commit(self, changes: Changes) -> None:
        if changes.durable != self._durable:
            self.db.execute(f"PRAGMA synchronous = {'FULL' if changes.durable else 'NORMAL'}")
            self._durable = changes.durable
        try:
            with self.db:
                self.db.execute("BEGIN")
                self._write(changes)
        except sqlite3.OperationalError as error:
            raise CommitFailed(str(error)) from error
        if changes.relisted or changes.removed:
            self.resolve.cache_clear()
        if changes.announcements:
            self.announcements.cache_clear()

    def _write(self, changes: Changes) -> None:
        for state in changes.sessions.values():
            self._write_session(state, state.id in changes.relisted)
        for number, entries in changes.events.items():
            packed = packer.pack([entry[2:] for entry in entries])
            self._put("events", (key(number, entries[-1].seq), entries[-1].at, packed))
        for at, blocks in changes.bodies.items():
            self._put("bodies", (at, msgspec.json.encode(blocks)))
        headers = {at: mail and msgspec.structs.replace(mail, blocks=[]) for at, mail in changes.mail.items()}
        self._put_or_delete("mailbox", "key", headers)
        for prompt, result in changes.results.items():
            self._put("results", (*prompt, pack(result)))
        for number, options in changes.options.items():
            self._put("options", (number, msgspec.json.encode(options)))
        self._put_or_delete("trees", "id", changes.trees)
        self._put_or_delete("announcements", "id", changes.announcements)
        self._put_or_delete("offers", "id", changes.offers)
        for name, link in changes.links.items():
            self._write_link(name, link)
        for state in changes.removed:
            self._remove(state)

    def _put(self, table: str, row: tuple[Any, ...]) -> None:
        self.db.execute(_upsert(table, len(row)), row)

    def _put_or_delete(self, table: str, column: str, records: Mapping[Any, Any]) -> None:
        for at, record in records.items():
            if record is None:
                self._delete(table, f"{column} = ?", (at,))
            else:
                self._put(table, (at, pack(record)))

    def _delete(self, table: str, where: str, values: tuple[Any, ...]) -> None:
        self.db.execute(f"DELETE FROM {table} WHERE {where}", values)

    def _write_session(self, state: SessionState, relisted: bool) -> None:
        if not relisted:  # naming an indexed column would rewrite its index, changed or not
            self.db.execute("UPDATE sessions SET record = ? WHERE number = ?", (pack(state), state.number))
            return
        self.db.execute(
            "INSERT INTO sessions VALUES (?1, ?2, ?3, ?4, ?5, ?6) "
            "ON CONFLICT (number) DO UPDATE SET published = ?4, live = ?5, record = ?6",
            (state.number, state.id, state.name, not state.creation, state.is_live, pack(state)),
        )

    def _write_link(self, name: str, link: LinkChange) -> None:
        if link.is_new_run:
            self._delete("outbox", "link = ?", (name,))
        elif link.acknowledged:
            self._delete("outbox", "link = ? AND number <= ?", (name, link.acknowledged))
        for number, frame in link.outbox:
            self._put("outbox", (name, number, frame))
        self._put("links", (name, link.run, link.sent, link.received))

    def _remove(self, state: SessionState) -> None:
        for table, column in (("mailbox", "key"), ("bodies", "key"), ("events", "last_key")):
            self._delete(table, f"{column} BETWEEN ? AND ?", key_range(state.number))
        for table, column in (("results", "session"), ("options", "session"), ("sessions", "number")):
            self._delete(table, f"{column} = ?", (state.number,))
        self._delete("trees", "id = ?", (state.id,))
