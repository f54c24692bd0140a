"""Opens a home's store, or says why not and what to do."""

import os
import sqlite3
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from acpmux_actors.core.errors import Refusal
from acpmux_actors.store.file import StoreFile
from acpmux_actors.store.schema import NewerFormat, format_of
from acpmux_actors.system import launch
from acpmux_actors.system.home import Home

ELSEWHERE = "or set ACPMUX_HOME to another folder"
IF_DAMAGED = f"Restore a backup, move the file away to start afresh, {ELSEWHERE}."


def open_store(path: str) -> StoreFile:
    try:
        if os.path.exists(path + "-wal"):
            _check_format_read_only(path)
        os.close(os.open(path, os.O_RDWR | os.O_CREAT, 0o600))  # SQLite copies this mode to its log
        with ExitStack() as on_failure:
            store = StoreFile(
                path, on_failure.enter_context(closing(sqlite3.connect(path, isolation_level=None)))
            )
            list(store.live())
            store.make_shrinkable()
            on_failure.pop_all()
    except NewerFormat as error:
        raise Refusal("store.newer", f"Cannot open {path}: {error}.") from None
    except (OSError, sqlite3.OperationalError) as error:
        advice = f"Check the disk's free space and the file's permissions, {ELSEWHERE}."
        if isinstance(error, sqlite3.OperationalError) and error.sqlite_errorname.startswith("SQLITE_BUSY"):
            advice = "Close the other program that has it open, such as a database viewer."
        raise Refusal("store.failed", f"Cannot open {path}: {error}. {advice}") from None
    except (sqlite3.DatabaseError, ValueError) as error:
        raise Refusal("store.damaged", f"{path} is damaged ({error}). {IF_DAMAGED}") from None
    store.lay_out_log()
    return store


def _check_format_read_only(path: str) -> None:
    """A writer would fold a newer daemon's log into its file. This needs room, so a full disk skips it."""
    uri = Path(path).as_uri() + "?mode=ro"
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(uri, uri=True)) as db:
        format_of(db)


def repair_store(home: Home) -> None:
    home.create()
    if (lock := launch.try_lock(home.lock)) is None:
        raise Refusal("daemon.running", "Another command has started the daemon meanwhile. Try again.")
    try:
        with closing(open_store(home.store)) as store:
            if not store.repair():
                raise Refusal("store.damaged", f"{home.store} could not be repaired. {IF_DAMAGED}")
    finally:
        os.close(lock)
