"""SQLite, as a batch sees it: reads include the batch's writes, which are committed together or not at all.

A write waits in memory, so that a record that changes often in one batch is packed once. It goes into the
open transaction when its table is next read. A read returns a copy, so changing that changes nothing.
"""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import copy
from typing import Any, Generic, TypeVar

import msgspec

from acpmux_actors.store import blocks, schema

K = TypeVar("K")
R = TypeVar("R")

TABLES: "list[Table[Any]]" = []
_DISK_ERRORS = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)

HOT_RECORDS = 64


pack = msgspec.msgpack.Encoder().encode


def unpack(data: bytes, shape: type[R]) -> R:
    return msgspec.msgpack.decode(data, type=shape)


def is_disk_fault(error: BaseException) -> bool:
    """Whether the same batch may succeed later."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _DISK_ERRORS


def is_damage(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_CORRUPT


class Table(Generic[R]):
    """One kind of record, by the columns of its key. Declaring it is enough: the store makes what is missing.

    A `cached` table is small, has frozen records, and is scanned far more often than it changes.
    The last few records of a `hot` table stay decoded, and `get` gives a shallow copy of one.
    """

    def __init__(
        self,
        name: str,
        record: type[R],
        *key: str,
        as_json: bool = False,
        cached: bool = False,
        hot: bool = False,
    ) -> None:
        self.name, self.record, self.key, self.cached = name, record, key, cached
        self.hot = hot
        self.column = "json" if as_json else "record"
        self.encode: Callable[[Any], bytes] = msgspec.json.encode if as_json else pack
        self.decode: Callable[[bytes], R] = (
            (msgspec.json if as_json else msgspec.msgpack).Decoder(record).decode
        )
        TABLES.append(self)


class Unwritten(dict[K, R]):
    """The latest value for each key, until `write` has put it into the transaction."""

    def __init__(self, database: "Database", write: Callable[[dict[K, R]], object]) -> None:
        self._database, self._write = database, write
        database.unwritten.append(self)

    def flush(self) -> None:
        if self:
            self._database.begin()
            self._write(self)
            self.clear()


def one_by_one(write: Callable[[K, R], object]) -> Callable[[dict[K, R]], None]:
    def write_all(values: dict[K, R]) -> None:
        for key, value in values.items():
            write(key, value)

    return write_all


class Rows(Generic[R]):
    """A table in one database. A key of several columns is a tuple."""

    def __init__(self, database: "Database", table: Table[R]) -> None:
        self._database, self._table = database, table
        self._unwritten: Unwritten[Any, R | None] = Unwritten(database, self._write)
        self._select = f"SELECT {table.column} FROM {table.name}"
        self._where = " AND ".join(f"{column} = ?" for column in table.key)
        self._upsert = f"INSERT OR REPLACE INTO {table.name} VALUES ({'?, ' * len(table.key)}?)"
        self._delete = f"DELETE FROM {table.name} WHERE {self._where}"
        self._order = f"ORDER BY {', '.join(table.key)}"
        self._cache: list[R] | None = None
        self._hot: dict[object, R | None] = {}

    def forget(self) -> None:
        self._cache = None
        self._hot.clear()

    def put(self, key: object, record: R | None) -> None:
        self._unwritten[key], self._cache = record, None
        if self._table.hot:
            if len(self._hot) >= HOT_RECORDS:
                self._hot.clear()
            self._hot[key] = record

    def delete(self, key: object) -> None:
        self.put(key, None)

    def get(self, key: object) -> R | None:
        if key in self._hot:
            return copy(self._hot[key])
        return next(self._read(f"WHERE {self._where}", _columns(key)), None)

    def scan(self, first: object = None, last: object = None) -> list[R]:
        """In the order of the keys: all, or those whose first column is `first`, or from that to `last`."""
        if first is None and self._cache is not None:
            return self._cache
        if first is not None:
            return list(self.each(first, last))
        records = list(self._read(self._order, ()))
        self._cache = records if self._table.cached else None
        return records

    def each(self, first: object, last: object = None) -> Iterator[R]:
        """What `scan` would give now, but decoded only as it is asked for."""
        return self._read(f"WHERE {self._table.key[0]} BETWEEN ? AND ? {self._order}", (first, last or first))

    def count(self, first: object) -> int:
        sql = f"SELECT count(*) FROM {self._table.name} WHERE {self._table.key[0]} = ?"
        return int(self._database.query(self._unwritten, sql, first)[0][0])

    def clear(self, first: object, last: object = None) -> None:
        """Deletes what `scan` would give."""
        self.flush()
        self._database.begin()
        sql = f"DELETE FROM {self._table.name} WHERE {self._table.key[0]} BETWEEN ? AND ?"
        self._database.db.execute(sql, (first, last or first))
        self.forget()

    def flush(self) -> None:
        self._unwritten.flush()

    def _read(self, clause: str, values: tuple[object, ...]) -> Iterator[R]:
        rows = self._database.query(self._unwritten, f"{self._select} {clause}", *values)
        return (self._table.decode(data) for (data,) in rows)

    def _write(self, records: dict[Any, R | None]) -> None:
        db, encode = self._database.db, self._table.encode
        rows = ((*_columns(key), encode(record)) for key, record in records.items() if record is not None)
        if gone := [_columns(key) for key, record in records.items() if record is None]:
            db.executemany(self._delete, gone)
        if len(gone) < len(records):
            db.executemany(self._upsert, rows)


def _columns(key: object) -> tuple[object, ...]:
    return key if isinstance(key, tuple) else (key,)


class Database:
    def __init__(self, path: str | sqlite3.Connection) -> None:
        self.has_shrunk = False  # inside, and not yet on the disk
        self.unwritten: list[Unwritten[Any, Any]] = []
        self.arriving: set[int] = set()  # the sessions of imports under way, whose rows are not to be erased
        self._rows: dict[Table[Any], Rows[Any]] = {table: Rows(self, table) for table in TABLES}
        self.open(sqlite3.connect(path, isolation_level=None) if isinstance(path, str) else path)

    def open(self, db: sqlite3.Connection) -> None:
        self.db = db
        db.execute("PRAGMA locking_mode = EXCLUSIVE")  # one daemon owns a home, so skip per-commit locks
        db.execute("PRAGMA fullfsync = ON")
        db.execute("PRAGMA secure_delete = FAST")  # zeroing freed pages would write as much as is deleted
        schema.migrate(db)
        db.create_function("block_content", 1, blocks.content)
        db.execute(f"PRAGMA wal_autocheckpoint = {schema.LOG_PAGES}")
        db.execute(f"PRAGMA journal_size_limit = {schema.LOG_BYTES}")
        for table in TABLES:
            key = ", ".join(table.key)
            columns = f"{key}, {table.column} BLOB NOT NULL, PRIMARY KEY ({key})"
            db.execute(f"CREATE TABLE IF NOT EXISTS {table.name} ({columns}) WITHOUT ROWID")
        self._is_open = False
        self._syncs: bool | None = None

    def __getitem__(self, table: Table[R]) -> Rows[R]:
        return self._rows[table]

    def query(self, writes: Unwritten[Any, Any], sql: str, *values: object) -> list[Any]:
        """`writes` are those to the table that it reads."""
        writes.flush()
        return self.db.execute(sql, values).fetchall()

    def begin(self, durable: bool = True) -> None:
        """SQLite must know beforehand whether to fsync, so a batch that reads its own writes does."""
        if not self._is_open:
            if durable != self._syncs:
                self.db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                self._syncs = durable
            self.db.execute("BEGIN")
            self._is_open = True

    def commit(self, durable: bool = True) -> bool:
        """Returns whether there was anything to commit. After an error, call `roll_back`."""
        if not self._is_open and not any(self.unwritten):
            return False
        self.begin(durable)
        for writes in filter(None, self.unwritten):
            writes.flush()
        self.db.execute("COMMIT")
        self._is_open = False
        return True

    def roll_back(self) -> None:
        for writes in self.unwritten:
            writes.clear()
        for rows in self._rows.values():
            rows.forget()
        if self._is_open:
            self._is_open = False
            with suppress(sqlite3.OperationalError):  # some errors have rolled it back already
                self.db.execute("ROLLBACK")

    def pragma(self, name: str) -> int:
        return int(self.db.execute(f"PRAGMA {name}").fetchone()[0])

    def shrink(self) -> None:
        """The file gets shorter only when the write-ahead log is folded into it."""
        with suppress(sqlite3.OperationalError):
            self.db.execute("PRAGMA wal_checkpoint")
            self.has_shrunk = False

    def repair(self) -> bool:
        """Tries to get rid of damage, between two batches. Only a file can have any."""
        return False

    def close(self) -> None:
        self.db.close()
