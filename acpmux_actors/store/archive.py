"""Every query. It sees what has been committed, and nothing of the batch in progress."""

import sqlite3
from collections.abc import Iterator
from functools import lru_cache

import msgpack
import msgspec

from acpmux_actors.core import names
from acpmux_actors.core.mail import Mail, PromptResult
from acpmux_actors.core.state import Announcement, Offer, SessionState, TreeState
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol import acp, link
from acpmux_actors.protocol.events import Entry
from acpmux_actors.store.records import key, key_range, unpack

RESOLVED_NAMES = 256

# "0" follows "/" in ASCII, so this range of the name index is exactly one subtree.
_BELOW = "name > ?1 || '/' AND name < ?1 || '0'"


class Archive:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        # Asked for every message and every turn, and changed by few commits, which clear them.
        self.resolve = lru_cache(RESOLVED_NAMES)(self._resolve)
        self.announcements = lru_cache(4)(self._announcements)

    def _sessions(self, where: str, *args: object) -> Iterator[SessionState]:
        rows = self.db.execute(f"SELECT record FROM sessions WHERE {where}", args).fetchall()
        return (unpack(record, SessionState) for (record,) in rows)

    def session(self, session_id: str) -> SessionState | None:
        return next(self._sessions("id = ?", session_id), None)

    def _resolve(self, target: str, parent: str | None = None) -> tuple[str, str]:
        """The id and name of a published session, by id, name, or name under `parent`."""
        attempts = [("name", f"{parent}/{target}")] if parent else []
        for column, value in [*attempts, ("id", target), ("name", target)]:
            query = f"SELECT id, name FROM sessions WHERE {column} = ? AND published"
            if row := self.db.execute(query, (value,)).fetchone():
                return row[0], row[1]
        known = self.db.execute("SELECT name FROM sessions WHERE published")
        raise names.not_found(target, (name for (name,) in known))

    def find(self, target: str, parent: str | None = None) -> SessionState:
        return next(self._sessions("id = ?", self.resolve(target, parent)[0]))

    def is_taken(self, name: str) -> bool:
        return bool(self.db.execute("SELECT 1 FROM sessions WHERE name = ?", (name,)).fetchone())

    def published(self, top: str | None = None) -> Iterator[SessionState]:
        """Oldest first, so parents come before their children."""
        if top is None:
            return self._sessions("published ORDER BY number")
        return self._sessions(f"(name = ?1 OR {_BELOW}) AND published ORDER BY number", top)

    def live(self, top: str | None = None) -> Iterator[SessionState]:
        if top is None:
            return self._sessions("live")
        within = self._sessions("live AND name >= ?1 AND name < ?1 || '0'", top)
        return (state for state in within if names.is_within(state.name, top))

    def mentioning(self, text: str) -> Iterator[SessionState]:
        """Those whose record holds this text anywhere, which spares decoding all the others."""
        return self._sessions("instr(record, ?)", text.encode())

    def at_work_below(self, name: str) -> list[str]:
        below = self._sessions(f"live AND published AND {_BELOW}", name)
        return [state.name for state in below if state.at_work]

    def below(self, name: str) -> list[tuple[str, str]]:
        """The ids and names of all descendants, published or not."""
        return self.db.execute(f"SELECT id, name FROM sessions WHERE {_BELOW}", (name,)).fetchall()

    def tree(self, root_id: str) -> TreeState | None:
        row = self.db.execute("SELECT record FROM trees WHERE id = ?", (root_id,)).fetchone()
        return unpack(row[0], TreeState) if row else None

    def mailbox(self, session: int) -> Iterator[Mail]:
        """CROSS JOIN makes SQLite start from the mailbox, and not from every body there has been."""
        query = "SELECT record, json FROM mailbox CROSS JOIN bodies USING (key) WHERE key BETWEEN ? AND ?"
        for record, body in self.db.execute(query, key_range(session)):
            mail = unpack(record, Mail)
            mail.blocks = msgspec.json.decode(body)
            yield mail

    def body(self, session: int, mail_id: int) -> list[Json]:
        row = self.db.execute("SELECT json FROM bodies WHERE key = ?", (key(session, mail_id),)).fetchone()
        return msgspec.json.decode(row[0], type=list[Json]) if row else []

    def result(self, session: int, prompt_id: str) -> PromptResult | None:
        query = "SELECT record FROM results WHERE session = ? AND prompt_id = ?"
        row = self.db.execute(query, (session, prompt_id)).fetchone()
        return unpack(row[0], PromptResult) if row else None

    def events(self, session: int, after: int, until: int) -> Iterator[Entry]:
        """Reads a few rows at a time, so that a slow reader holds no transaction open."""
        query = "SELECT last_key, at, entries FROM events WHERE last_key BETWEEN ? AND ? LIMIT 16"
        while after < until and (rows := self.db.execute(query, key_range(session, after)).fetchall()):
            for last_key, at, packed in rows:
                entries, last = msgpack.unpackb(packed), last_key - key(session, 0)
                for seq, fields in enumerate(entries, last - len(entries) + 1):
                    if after < seq <= until:
                        yield Entry(seq, at, *fields)
                after = last

    def updates(self, session: int, first: int, last: int) -> Iterator[acp.Update]:
        entries = self.events(session, first - 1, last)
        return (acp.read_update(entry.msg) for entry in entries if entry.kind == "session_update")

    def reply(self, state: SessionState) -> str:
        """The final message of the last turn."""
        if not state.last or not state.last.text_from:
            return ""
        return "".join(
            each.text for each in self.updates(state.number, state.last.text_from, state.last.text_to)
        )

    def options(self, session: int) -> Json:
        """The agent's `modes`, `models` and `configOptions`, as it last gave them."""
        row = self.db.execute("SELECT json FROM options WHERE session = ?", (session,)).fetchone()
        return msgspec.json.decode(row[0], type=Json) if row else {}

    def _announcements(self, after: int = 0) -> list[Announcement]:
        rows = self.db.execute("SELECT record FROM announcements WHERE id > ?", (after,))
        return [unpack(record, Announcement) for (record,) in rows]

    def offers(self) -> list[Offer]:
        return [unpack(record, Offer) for (record,) in self.db.execute("SELECT record FROM offers")]

    def links_with_unsent_frames(self) -> list[str]:
        return [name for (name,) in self.db.execute("SELECT DISTINCT link FROM outbox")]

    def link(self, name: str) -> tuple[str, link.Window]:
        row = self.db.execute("SELECT run, sent, received FROM links WHERE name = ?", (name,)).fetchone()
        run, sent, received = row or ("", 0, 0)
        window = link.Window(sent, received)
        for number, frame in self.db.execute("SELECT number, frame FROM outbox WHERE link = ?", (name,)):
            window.unacknowledged.append((number, link.unpack(frame).frame))
        return run, window
