"""The sessions, their mail and logs, and the links' numbers. A feature declares its own `Table`."""

import sqlite3
from collections import defaultdict
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, groupby
from typing import Any, NamedTuple

import msgpack
import msgspec
from msgspec.structs import replace

from acpmux_actors.core import names
from acpmux_actors.core.landing import LandingState
from acpmux_actors.core.mail import Mail, PromptResult
from acpmux_actors.core.process import Permission
from acpmux_actors.core.retry import UsageLimit
from acpmux_actors.core.state import SessionState, TreeState
from acpmux_actors.core.usage import ModelPrices
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol import acp, jsonrpc, link
from acpmux_actors.protocol.events import Entry
from acpmux_actors.store import blocks
from acpmux_actors.store.database import Database, Table, Unwritten, one_by_one, pack, unpack
from acpmux_actors.store.erasing import REMOVED
from acpmux_actors.store.schema import key, key_range

TREES = Table("trees", TreeState, "id", hot=True)
LIMITS = Table("limits", UsageLimit, "harness", "host", cached=True)
PRICES = Table("prices", ModelPrices, "model")
LANDINGS = Table("landings", LandingState, "root_id")
MAILBOX = Table("mailbox", Mail, "key")  # without the bodies, which outlast it
BODIES = Table("bodies", list[Json], "key", as_json=True)
RESULTS = Table("results", PromptResult, "session", "prompt_id")
OPTIONS = Table("options", Json, "session", as_json=True)  # an agent's modes, models and config options
PERMISSIONS = Table("permissions", Permission, "session", "id")
PACKED = Table("packed", int, "session")  # the seq up to which a log is in blocks
PART_PACKED = Table("part_packed", int, "session")  # the sessions whose packing the next daemon must finish

BLOCK_BYTES, BLOCK_ROWS = 1 << 20, 2048  # before compression
LARGE_ROW_BYTES = 4 * BLOCK_BYTES
LEAST_BLOCK_BYTES = 1 << 13
MID_TURN_BYTES = 4 * BLOCK_BYTES  # a shorter burst is packed after its turn, when nobody waits for it
SHORT_TURNS_BYTES = 1 << 16  # that they add up to before they are packed, which then slows few of them
RESOLVED_NAMES = 256
AT_WORK = 2  # in the column `live`
# "0" follows "/" in ASCII, so this range of the name index is exactly one subtree.
_BELOW = "name > ?1 || '/' AND name < ?1 || '0'"


def liveness(state: SessionState) -> int:
    """A root is never asked for by whether it is at work, so its turns need not change the index."""
    return AT_WORK if state.parent_id and state.at_work else state.is_live


def _sound_entries(packed: bytes) -> list[Any]:
    """SQLite does not notice damage to the last page of a long row. JSON never holds a zero byte."""
    with suppress(ValueError, TypeError, msgpack.UnpackException):
        entries = msgpack.unpackb(packed)
        if not any(0 in msg for _, msg, *_ in entries):
            return list(entries)
    return []


class _StoredEntry(msgspec.Struct, array_like=True, gc=False):
    kind: str
    msg: bytes
    mail_id: int = 0


_stored_entries = msgspec.msgpack.Decoder(list[_StoredEntry]).decode


class Sifted(NamedTuple):
    entries: list[Entry]
    read_to: int  # a seq
    size: int  # of all that was looked through


class LinkChange(msgspec.Struct):
    run: str
    sent: int
    received: int
    acknowledged: int = 0
    is_new_run: bool = False
    outbox: list[tuple[int, bytes]] = []


@dataclass(slots=True)
class _Unpacked:
    """What a log has gained since it was last packed."""

    rows: int = 0
    size: int = 0
    before_turn: int = 0

    def add(self, size: int, ends_turn: bool) -> bool:
        """Returns whether it is time to pack it."""
        self.rows, self.size = self.rows + 1, self.size + size
        if not ends_turn:
            return self.size >= MID_TURN_BYTES or self.rows >= BLOCK_ROWS
        in_turn, self.before_turn = self.size - self.before_turn, self.size
        return in_turn >= LEAST_BLOCK_BYTES or self.size >= SHORT_TURNS_BYTES


class Store(Database):
    def __init__(self, path: str | sqlite3.Connection) -> None:
        super().__init__(path)
        self._sessions: Unwritten[str, SessionState] = Unwritten(self, one_by_one(self._write_session))
        self._events: Unwritten[int, list[Entry]] = Unwritten(self, one_by_one(self._write_events))
        self.links: Unwritten[str, LinkChange] = Unwritten(self, one_by_one(self._write_link))
        self._relisted: dict[str, int] = {}  # liveness when put, since a write may come in mid-change
        self.to_pack: dict[int, None] = {}  # sessions, by number
        self._unpacked: dict[int, _Unpacked] = defaultdict(_Unpacked)
        self.resolve = lru_cache(RESOLVED_NAMES)(self._resolve)  # asked for every message
        (last_number,) = self.db.execute("SELECT coalesce(max(number), 0) FROM sessions").fetchone()
        self._last_number = max([last_number, *self[REMOVED].scan()])

    def roll_back(self) -> None:
        super().roll_back()
        self.resolve.cache_clear()

    # Sessions

    def next_number(self) -> int:
        self._last_number += 1
        return int(self._last_number)

    def put_session(self, state: SessionState, relisted: bool = True) -> None:
        """`relisted`: it is new, newly published, or has changed its `liveness` or its directory."""
        self._sessions[state.id] = state
        if relisted:
            self._relisted[state.id] = liveness(state)

    def _write_session(self, session_id: str, state: SessionState) -> None:
        if session_id not in self._relisted:  # naming an indexed column would rewrite its index
            self.db.execute("UPDATE sessions SET record = ? WHERE number = ?", (pack(state), state.number))
            return
        live, (worktree, _) = self._relisted.pop(session_id), names.worktree_of(state.cwd) or (None, None)
        self.db.execute(
            "INSERT INTO sessions VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) "
            "ON CONFLICT (number) DO UPDATE SET published = ?4, live = ?5, record = ?6",
            (state.number, state.id, state.name, not state.creation, live, pack(state), worktree),
        )
        if state.work:  # no other session changes its directory
            sql = "UPDATE sessions SET worktree = ?1 WHERE number = ?2 AND worktree IS NOT ?1"
            self.db.execute(sql, (worktree, state.number))

    def remove_session(self, state: SessionState) -> None:
        self._sessions.pop(state.id, None)
        self._events.pop(state.number, None)
        self[MAILBOX].clear(*key_range(state.number))
        self[RESULTS].clear(state.number)
        self[PERMISSIONS].clear(state.number)
        self[OPTIONS].delete(state.number)
        self[PACKED].delete(state.number)
        self._unpacked.pop(state.number, None)
        self[TREES].delete(state.id)
        self[REMOVED].put(state.number, state.number)
        self.db.execute("DELETE FROM sessions WHERE number = ?", (state.number,))
        self.resolve.cache_clear()

    def _select(self, where: str, *values: object) -> Iterator[SessionState]:
        rows = self.query(self._sessions, f"SELECT record FROM sessions WHERE {where}", *values)
        return (unpack(record, SessionState) for (record,) in rows)

    def _names(self, where: str, *values: object) -> list[tuple[str, str]]:
        return self.query(self._sessions, f"SELECT id, name FROM sessions WHERE {where}", *values)

    def session(self, session_id: str) -> SessionState | None:
        return next(self._select("id = ?", session_id), None)

    def _resolve(self, target: str, parent: str | None = None) -> tuple[str, str]:
        """The id and name of a published session, by id, name, or name under `parent`."""
        attempts = [("name", f"{parent}/{target}")] if parent else []
        for column, value in [*attempts, ("id", target), ("name", target)]:
            if rows := self._names(f"{column} = ? AND published", value):
                return rows[0]
        raise names.not_found(target, (name for _, name in self._names("published")))

    def find(self, target: str) -> SessionState:
        return next(self._select("id = ?", self.resolve(target)[0]))

    def has_session(self, number: int) -> bool:
        return bool(self._names("number = ?", number))

    def is_taken(self, name: str) -> bool:
        return bool(self._names("name = ?", name))

    def taken(self, wanted: list[str]) -> list[str]:
        """The names among these that sessions have."""
        listed = msgspec.json.encode(wanted).decode()
        return [name for _, name in self._names("name IN (SELECT value FROM json_each(?))", listed)]

    def published(self, top: str | None = None) -> Iterator[SessionState]:
        """Oldest first, so parents come before their children."""
        if top is None:
            return self._select("published ORDER BY number")
        return self._select(f"(name = ?1 OR {_BELOW}) AND published ORDER BY number", top)

    def packed(self, top: str | None) -> list[tuple[str, bytes, bytes | None]]:
        """The name and record of each of `published`, and a root's tree, so that a change can be told."""
        self[TREES].flush()
        within = f"AND (name = ?1 OR {_BELOW})" if top else "AND ?1 IS NULL"
        columns = "name, sessions.record, trees.record FROM sessions LEFT JOIN trees USING (id)"
        return self.query(self._sessions, f"SELECT {columns} WHERE published {within} ORDER BY number", top)

    def newest(self, top: str | None, at_most: int, limit: int) -> list[tuple[int, str, str]]:
        """The numbers, ids and names of published sessions, from the number `at_most` down."""
        within = f"AND (name = ?1 OR {_BELOW})" if top else ""
        sql = f"SELECT number, id, name FROM sessions WHERE published AND number <= ?2 {within}"
        return self.query(self._sessions, f"{sql} ORDER BY number DESC LIMIT ?3", top, at_most, limit)

    def live(self, top: str | None = None) -> Iterator[SessionState]:
        if top is None:
            return self._select("live")
        within = self._select("live AND name >= ?1 AND name < ?1 || '0'", top)
        return (state for state in within if names.is_within(state.name, top))

    def working_in(self, worktree: str) -> Iterator[SessionState]:
        """One at a time, oldest first, since a whole tree may share a worktree."""
        where, number = "worktree = ? AND number > ? ORDER BY number LIMIT 1", 0
        while state := next(self._select(where, worktree, number), None):
            yield state
            number = state.number

    def at_work_below(self, name: str) -> list[str]:
        return [
            name for _, name in self._names(f"live AND live = {AT_WORK} AND published AND {_BELOW}", name)
        ]

    def below(self, name: str, limit: int = -1) -> list[tuple[str, str]]:
        """The ids and names of descendants, published or not."""
        return self._names(f"{_BELOW} LIMIT ?2", name, limit)

    def has_written_below(self, name: str) -> bool:
        """Unlike other reads it writes nothing first, so it misses a session made since the last of them."""
        return bool(self.db.execute(f"SELECT 1 FROM sessions WHERE {_BELOW} LIMIT 1", (name,)).fetchone())

    def last_below(self, name: str, before: str, limit: int) -> list[tuple[str, str]]:
        """As `below`, but backwards from a name, so that each comes before its parent."""
        where = "name > ?1 || '/' AND name < ?2 ORDER BY name DESC LIMIT ?3"
        return self._names(where, name, before, limit)

    def tree(self, root_id: str) -> TreeState:
        if not (tree := self[TREES].get(root_id)):
            raise names.not_found(root_id, ())
        return tree

    def limit_on(self, harness: str, host: str | None, now: int) -> UsageLimit | None:
        """`harness` may have its model after a slash."""
        for limit in self[LIMITS].scan():
            if limit.until > now and (limit.harness, limit.host) == (harness.partition("/")[0], host):
                return limit
        return None

    def permissions(self, state: SessionState) -> list[Permission]:
        """Its open requests, oldest first."""
        found = self[PERMISSIONS].scan(state.number) if state.open_permissions else []
        return sorted(found, key=lambda permission: permission.order)

    def permission(self, state: SessionState, permission_id: str) -> Permission | None:
        return self[PERMISSIONS].get((state.number, permission_id)) if state.open_permissions else None

    # Mail

    def put_mail(self, session: int, mail_id: int, mail: Mail | None) -> None:
        self[MAILBOX].put(key(session, mail_id), mail and replace(mail, blocks=[]))

    def mailbox(self, session: int) -> Iterator[Mail]:
        for mail in self[MAILBOX].scan(*key_range(session)):
            mail.blocks = self.body(session, mail.id)
            yield mail

    def body(self, session: int, mail_id: int) -> list[Json]:
        return self[BODIES].get(key(session, mail_id)) or []

    # Logs

    def append(self, session: int, entry: Entry) -> None:
        self._events.setdefault(session, []).append(entry)

    def put_log(self, session: int, entries: list[Entry]) -> None:
        """Events of any age. Those of one row have one time, and follow each other."""
        self.begin()
        for _, row in groupby(enumerate(entries), lambda each: (each[1].at, each[1].seq - each[0])):
            self._write_events(session, [entry for _, entry in row])

    def _write_events(self, session: int, entries: list[Entry]) -> None:
        last, packed = entries[-1], pack([(each.kind, each.msg, each.mail_id) for each in entries])
        row = key(session, last.seq), last.at
        if len(packed) <= LARGE_ROW_BYTES:
            self.db.execute("INSERT OR REPLACE INTO events VALUES (?, ?, ?)", (*row, packed))
        else:  # SQLite would copy it twice
            self.db.execute("INSERT OR REPLACE INTO events VALUES (?, ?, zeroblob(?))", (*row, len(packed)))
            with self.db.blobopen("events", "entries", row[0]) as blob:
                blob.write(packed)
        if self._unpacked[session].add(len(packed), "turn_result" in [each.kind for each in entries]):
            self.to_pack[session] = None
            del self._unpacked[session]

    def events(self, session: int, after: int, until: int) -> Iterator[Entry]:
        """Reads a few rows at a time, so that a slow reader holds no transaction open."""
        sql = "SELECT last_key, at, entries FROM events WHERE last_key BETWEEN ? AND ? LIMIT 16"
        while after < until and (rows := self.query(self._events, sql, *key_range(session, after))):
            for last_key, at, packed in chain.from_iterable(map(blocks.split, rows)):
                if (last := last_key - key(session, 0)) > after:
                    entries = _sound_entries(packed)
                    for seq, fields in enumerate(entries, last - len(entries) + 1):
                        if after < seq <= until:
                            yield Entry(seq, at, *fields)
                if last >= until:
                    return
            after = rows[-1][0] - key(session, 0)

    def sift(self, session: int, after: int, kinds: Container[str]) -> Iterator[Sifted]:
        """The events of some kinds, from one block at a time. Damaged ones are left out, as by `events`."""
        sql = "SELECT last_key, at, entries FROM events WHERE last_key BETWEEN ? AND ? LIMIT 1"
        zero = key(session, 0)
        while rows := self.query(self._events, sql, *key_range(session, after)):
            found, size = [], 0
            for last_key, at, packed in blocks.split(rows[0]):
                size += len(packed)
                try:
                    entries = _stored_entries(packed) if last_key - zero > after else []
                except ValueError:
                    continue
                for seq, each in enumerate(entries, last_key - zero - len(entries) + 1):
                    if each.kind in kinds and seq > after and 0 not in each.msg:
                        found.append(Entry(seq, at, each.kind, each.msg, each.mail_id))
            yield Sifted(found, after := rows[0][0] - zero, size)

    def last_event_at(self, session: int) -> int | None:
        sql = "SELECT at FROM events WHERE last_key BETWEEN ? AND ? ORDER BY last_key DESC LIMIT 1"
        return next((int(at) for (at,) in self.query(self._events, sql, *key_range(session))), None)

    def updates(self, session: int, first: int, last: int) -> Iterator[acp.Update]:
        """One that cannot be read must not keep its session from loading."""
        for entry in self.events(session, first - 1, last):
            if entry.kind == "session_update":
                with suppress(*jsonrpc.BAD_JSON):
                    yield acp.read_update(entry.msg)

    def reply(self, state: SessionState) -> str:
        """The final message of the last turn."""
        last = state.last
        updates = self.updates(state.number, last.text_from, last.text_to) if last and last.text_from else ()
        return "".join(each.text for each in updates)

    # Links. Their numbers are read once, when the daemon first uses one.

    def _write_link(self, name: str, change: LinkChange) -> None:
        if change.is_new_run:
            self.db.execute("DELETE FROM outbox WHERE link = ?", (name,))
        elif change.acknowledged:
            self.db.execute("DELETE FROM outbox WHERE link = ? AND number <= ?", (name, change.acknowledged))
        for number, frame in change.outbox:
            self.db.execute("INSERT OR REPLACE INTO outbox VALUES (?, ?, ?)", (name, number, frame))
        row = name, change.run, change.sent, change.received
        self.db.execute("INSERT OR REPLACE INTO links VALUES (?, ?, ?, ?)", row)

    def links_with_unsent_frames(self) -> list[str]:
        return [name for (name,) in self.db.execute("SELECT DISTINCT link FROM outbox")]

    def link(self, name: str) -> tuple[str, link.Window]:
        row = self.db.execute("SELECT run, sent, received FROM links WHERE name = ?", (name,)).fetchone()
        run, sent, received = row or ("", 0, 0)
        window = link.Window(sent, received)
        for number, frame in self.db.execute("SELECT number, frame FROM outbox WHERE link = ?", (name,)):
            window.unacknowledged.append((number, link.unpack(frame).frame))
        return run, window
