"""The home's folder, its config.json and its store."""

import os
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from acpmux_actors.cli.doctor.finding import Finding
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.limits import MIB
from acpmux_actors.core.settings import Settings
from acpmux_actors.daemon.config import ConfigFile
from acpmux_actors.store.file import damaged_copy
from acpmux_actors.store.opening import open_store
from acpmux_actors.store.schema import FORMAT
from acpmux_actors.system import launch
from acpmux_actors.system.home import Home

LEAST_FREE_BYTES = 256 * MIB
ELSEWHERE = "set ACPMUX_HOME to another folder"


def check_config(home: Home) -> tuple[Settings, Finding]:
    """Also gives the settings for the other checks, which are the defaults if the file is bad."""
    try:
        settings = ConfigFile(home.config).read()
    except Refusal as refusal:
        remedy = "Until it is corrected or removed no session starts, and agents are checked without it."
        return Settings(), Finding("config", "problem", refusal.message, remedy)
    detail = (
        f"{home.config} is valid" if os.path.exists(home.config) else "no config.json, so the defaults apply"
    )
    return settings, Finding("config", "ok", detail)


def check_home(home: Home) -> Finding:
    nearest = next(path for path in (Path(home.path), *Path(home.path).parents) if os.path.exists(path))
    if not nearest.is_dir() or not os.access(nearest, os.R_OK | os.W_OK | os.X_OK):
        detail = f"{nearest} is not a folder that you can write to"
        return Finding("home", "problem", detail, f"Change that, or {ELSEWHERE}.")
    for path in filter(os.path.exists, (home.path, home.store, home.socket, home.link_socket)):
        if os.stat(path).st_mode & 0o077:
            remedy = f"Run `chmod go-rwx {shlex.quote(path)}`."
            return Finding("home", "problem", f"{path} is open to other users", remedy)
    free = shutil.disk_usage(nearest).free
    detail, facts = f"{home.path} has {_size(free)} free", {"freeBytes": free}
    if free < LEAST_FREE_BYTES:
        return Finding("home", "problem", detail, "Make room: a full disk refuses new mail.", facts)
    return Finding("home", "ok", f"{detail}, and is owner-only", facts=facts)


def check_store(home: Home) -> tuple[Finding, int]:
    """Also gives the number of sessions that a daemon would set to work, if it were started now."""
    if not os.path.exists(home.store):
        return Finding("store", "ok", "none yet"), 0
    try:
        unfinished, verdict, is_in_use = _inspect(home)
        size = sum(map(os.path.getsize, filter(os.path.exists, (home.store, f"{home.store}-wal"))))
    except Refusal as refusal:
        return Finding("store", "problem", refusal.message, "Until then no daemon starts."), 0
    except (OSError, sqlite3.Error) as error:
        remedy = f"Check its permissions, restore it from a backup, or {ELSEWHERE}."
        return Finding("store", "problem", f"{home.store} cannot be read: {error}", remedy), 0
    facts = {"format": None if is_in_use else FORMAT, "bytes": size}  # the daemon may be an older one
    if verdict != "ok":
        detail = f"{home.store} is damaged ({' '.join(verdict.split())})"
        return Finding("store", "problem", detail, "Run `acpmux daemon restart --repair`."), unfinished
    if os.path.exists(copy := damaged_copy(home.store)):
        detail, remedy = "it was repaired, and a log may have a gap", f"Delete the damaged file, {copy}."
        return Finding("store", "note", detail, remedy, facts), unfinished
    detail = "in use" if is_in_use else f"format {FORMAT}"
    return Finding("store", "ok", f"{detail}, {_size(size)}", facts=facts), unfinished


def _inspect(home: Home) -> tuple[int, str, bool]:
    """Opens the store as a daemon would, and also reads every page. Gives SQLite's verdict on them."""
    lock = launch.try_lock(home.lock)
    if lock is None:
        # A running daemon shuts others out, but its file can be read. What it writes meanwhile looks like
        # damage, though not the same twice.
        uri = Path(home.store).as_uri() + "?immutable=1"
        verdicts = {_verdict(sqlite3.connect(uri, uri=True)) for _ in range(2)}
        return 0, verdicts.pop() if len(verdicts) == 1 else "ok", True
    try:
        store = open_store(home.store)
        return sum(state.at_work for state in store.live()), _verdict(store.db), False
    finally:
        os.close(lock)


def _verdict(db: sqlite3.Connection) -> str:
    with closing(db):
        try:
            return str(db.execute("PRAGMA quick_check(1)").fetchone()[0])
        except sqlite3.DatabaseError as error:
            return str(error)


def _size(size: int) -> str:
    return f"{size / 1024 / MIB:,.1f} GiB" if size >= 1024 * MIB else f"{size / MIB:,.1f} MiB"
