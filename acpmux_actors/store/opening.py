"""Opens a home's store, or says why not and what to do."""

import os
import sqlite3
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from acpmux_actors.core.errors import Refusal
from acpmux_actors.store.schema import LOG_BYTES, NewerFormat, format_of
from acpmux_actors.store.store import Store

ZEROS_BYTES = 1 << 16
ELSEWHERE = "or set ACPMUX_HOME to another folder"


def open_store(path: str) -> Store:
    try:
        if os.path.exists(path + "-wal"):
            _check_format_read_only(path)
        os.close(os.open(path, os.O_RDWR | os.O_CREAT, 0o600))  # SQLite copies this mode to its log
        with ExitStack() as on_failure:
            store = Store(on_failure.enter_context(closing(sqlite3.connect(path, isolation_level=None))))
            list(store.live())
            on_failure.pop_all()
    except NewerFormat as error:
        raise Refusal("store.newer", f"Cannot open {path}: {error}.") from None
    except (OSError, sqlite3.OperationalError) as error:
        advice = f"Check the disk's free space and the file's permissions, {ELSEWHERE}."
        raise Refusal("store.failed", f"Cannot open {path}: {error}. {advice}") from None
    except (sqlite3.DatabaseError, ValueError) as error:
        advice = f"Restore a backup, move the file away to start afresh, {ELSEWHERE}."
        raise Refusal("store.damaged", f"{path} is damaged ({error}). {advice}") from None
    _lay_out_log(path + "-wal")
    return store


def _lay_out_log(path: str) -> None:
    """An fsync that grows a file takes twice as long as one that overwrites. SQLite ignores the zeros."""
    with suppress(OSError), open(path, "ab", buffering=0) as log:
        for _ in range(log.tell(), LOG_BYTES - ZEROS_BYTES, ZEROS_BYTES):
            log.write(bytes(ZEROS_BYTES))
        os.fsync(log.fileno())


def _check_format_read_only(path: str) -> None:
    """A writer would fold a newer daemon's log into its file. This needs room, so a full disk skips it."""
    uri = Path(path).as_uri() + "?mode=ro"
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(uri, uri=True)) as db:
        format_of(db)
