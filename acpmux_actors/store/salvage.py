"""Copying a store whose damage lies in its logs, without the rows that cannot be read."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

import msgspec

from acpmux_actors.core.mail import text_block
from acpmux_actors.store.schema import BULK, PAGE_BYTES

HALVINGS = 12  # of the keys between two damaged places, in search of the sound rows among them
LOST_TEXT = "(acpmux lost the text of this message, because its store was damaged.)"

Row = tuple[Any, ...]


def copy_readable(db: sqlite3.Connection, path: str) -> None:
    """Raises DatabaseError if any other table is damaged, since no session or mail may be lost."""
    with closing(sqlite3.connect(path)) as copy:
        (found,) = db.execute("PRAGMA user_version").fetchone()
        copy.execute(f"PRAGMA page_size = {PAGE_BYTES}")
        copy.execute("PRAGMA auto_vacuum = INCREMENTAL")
        copy.execute(f"PRAGMA user_version = {found}")
        listed = "SELECT type, name, sql FROM sqlite_master WHERE sql NOT NULL ORDER BY type DESC"
        for kind, name, sql in db.execute(listed).fetchall():
            copy.execute(sql)
            if kind == "table":
                rows = (
                    _readable(db, name, 0, 1 << 62) if name in BULK else db.execute(f"SELECT * FROM {name}")
                )
                width = len(copy.execute(f"PRAGMA table_info({name})").fetchall())
                copy.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * width)})", rows)
        lost = msgspec.json.encode([text_block(LOST_TEXT)])
        copy.execute("INSERT OR IGNORE INTO bodies SELECT key, ? FROM mailbox", (lost,))
        copy.commit()


def _readable(
    db: sqlite3.Connection, table: str, low: int, high: int, halvings: int = HALVINGS
) -> Iterator[Row]:
    """Reads inward from both ends as far as it can, then tries each half of what is left."""
    column = BULK[table][0]
    for order in ("ASC", "DESC"):
        sql = f"SELECT * FROM {table} WHERE {column} BETWEEN ? AND ? ORDER BY {column} {order} LIMIT 1"
        with suppress(sqlite3.DatabaseError):
            while row := db.execute(sql, (low, high)).fetchone():
                if not low <= row[0] <= high:
                    raise sqlite3.DatabaseError
                low, high = (row[0] + 1, high) if order == "ASC" else (low, row[0] - 1)
                yield row
            return
    if halvings and low < high:
        middle = (low + high) // 2
        yield from _readable(db, table, low, middle, halvings - 1)
        yield from _readable(db, table, middle + 1, high, halvings - 1)
