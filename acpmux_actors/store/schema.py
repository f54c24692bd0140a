"""The tables, and the steps that bring any earlier format up to this one."""

import json
import sqlite3

import msgpack

from acpmux_actors.core import names

# Mail and events are keyed by `session number << SEQ_BITS | seq`, so that a session's rows lie together
# and need no index. Records are msgpack.
SEQ_BITS = 36

PAGE_BYTES = 2048  # a commit changes a few bytes in each of several tables, and writes whole pages
LOG_PAGES = 3000  # the write-ahead log is folded into the file, and used again, at this length
LOG_BYTES = LOG_PAGES * (PAGE_BYTES + 64)

# The tables that grow with a session's history, each with the columns of its key and its content.
BULK = {"events": ("last_key", "entries"), "bodies": ("key", "json")}

# MIGRATIONS[n] takes format n to n + 1. A released step never changes.
MIGRATIONS = [
    """
    CREATE TABLE sessions (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        name TEXT NOT NULL UNIQUE COLLATE NOCASE,
        published INTEGER NOT NULL,
        live INTEGER NOT NULL,
        record BLOB NOT NULL
    );
    CREATE INDEX live_sessions ON sessions (name) WHERE live;
    CREATE TABLE trees (id TEXT PRIMARY KEY, record BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE mailbox (key INTEGER PRIMARY KEY, record BLOB NOT NULL);
    CREATE TABLE bodies (key INTEGER PRIMARY KEY, json BLOB NOT NULL);
    CREATE TABLE results (
        session INTEGER, prompt_id TEXT, record BLOB NOT NULL, PRIMARY KEY (session, prompt_id)
    ) WITHOUT ROWID;
    CREATE TABLE events (last_key INTEGER PRIMARY KEY, at INTEGER NOT NULL, entries BLOB NOT NULL);
    CREATE TABLE options (session INTEGER PRIMARY KEY, json BLOB NOT NULL);
    CREATE TABLE announcements (id INTEGER PRIMARY KEY, record BLOB NOT NULL);
    CREATE TABLE offers (id TEXT PRIMARY KEY, record BLOB NOT NULL);
    CREATE TABLE links (
        name TEXT PRIMARY KEY, run TEXT NOT NULL, sent INTEGER NOT NULL, received INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE outbox (
        link TEXT, number INTEGER, frame BLOB NOT NULL, PRIMARY KEY (link, number)
    ) WITHOUT ROWID;
    """,
    """
    CREATE TABLE permissions (session, id, record BLOB NOT NULL, PRIMARY KEY (session, id)) WITHOUT ROWID;
    INSERT INTO permissions
        SELECT number, value, permission_of_format_2(record, value, key + 1)
        FROM sessions, json_each(permission_ids_of_format_1(record));
    ALTER TABLE sessions ADD COLUMN worktree TEXT;
    CREATE INDEX worktree_sessions ON sessions (worktree) WHERE worktree NOT NULL;
    UPDATE sessions SET record = session_of_format_2(record), worktree = worktree_of_format_1(record);
    UPDATE trees SET record = tree_of_format_2(record);
    """,
]
FORMAT = len(MIGRATIONS)


def key(session: int, seq: int) -> int:
    return session << SEQ_BITS | seq


def key_range(session: int, after: int = 0) -> tuple[int, int]:
    """For `BETWEEN`: the keys of a session that are past seq `after`."""
    return key(session, 0) + after + 1, key(session + 1, 0) - 1


class NewerFormat(Exception):
    def __init__(self, found: int) -> None:
        super().__init__(
            f"it has format {found}, and this acpmux reads formats up to {FORMAT}. "
            "Upgrade acpmux-actors, or set ACPMUX_HOME to another folder"
        )


def format_of(db: sqlite3.Connection) -> int:
    (found,) = db.execute("PRAGMA user_version").fetchone()
    if found > FORMAT:
        raise NewerFormat(found)
    return int(found)


def migrate(db: sqlite3.Connection) -> None:
    found = format_of(db)
    db.execute(f"PRAGMA page_size = {PAGE_BYTES}")
    if not found:
        db.execute("PRAGMA auto_vacuum = INCREMENTAL")
    db.execute("PRAGMA journal_mode = WAL")
    db.create_function("permission_ids_of_format_1", 1, _permission_ids_of_format_1)
    db.create_function("permission_of_format_2", 3, _permission_of_format_2)
    db.create_function("session_of_format_2", 1, _session_of_format_2)
    db.create_function("worktree_of_format_1", 1, _worktree_of_format_1)
    db.create_function("tree_of_format_2", 1, _tree_of_format_2)
    for number, script in enumerate(MIGRATIONS[found:], found + 1):
        db.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT")


def _permission_ids_of_format_1(session: bytes) -> str:
    return json.dumps(list(msgpack.unpackb(session).get("permissions", ())))


def _permission_of_format_2(session: bytes, permission_id: str, order: int) -> bytes:
    permission = msgpack.unpackb(session)["permissions"][permission_id]
    return msgpack.Packer().pack(permission | {"id": permission_id, "order": order})


def _session_of_format_2(record: bytes) -> bytes:
    """A pause gets its cause and a worktree its record. What its turns have cost is unknown."""
    causes = {"the daemon": "stop", "its retries": "retries", "the tree": "budget", "loop guard": "loop"}
    session = msgpack.unpackb(record)
    if pause := session.get("paused"):
        pause["cause"] = next((causes[each] for each in causes if pause["reason"].startswith(each)), "cancel")
    is_made = session.get("creation", {"has_worktree": True}).pop("has_worktree", False)
    if session.get("branch"):
        session["work"] = {"has_worktree": True} if is_made else {"source": session["cwd"]}
    if permissions := session.pop("permissions", None):
        session["open_permissions"] = len(permissions)
    if session.get("turn_count"):
        session["meter"] = {"has_gap": True}
    session.get("removal", {}).pop("children", None)
    return msgpack.Packer().pack(session)


def _worktree_of_format_1(session: bytes) -> str | None:
    worktree = names.worktree_of(msgpack.unpackb(session)["cwd"])
    return worktree[0] if worktree else None


def _tree_of_format_2(record: bytes) -> bytes:
    tree = msgpack.unpackb(record)
    if tree.get("turns"):
        tree["cost"] = {"incomplete": 1}
    return msgpack.Packer().pack(tree)
