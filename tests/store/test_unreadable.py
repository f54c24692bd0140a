"""A store that this release cannot read is refused with the cause and the remedy, and left as it is."""

import shutil
import sqlite3
from contextlib import closing
from functools import partial

import pytest

from acpmux_actors.core.errors import Refusal
from acpmux_actors.store.opening import open_store
from acpmux_actors.store.schema import FORMAT
from tests.store.make_sample import SAMPLES


@pytest.fixture
def path(site):
    return shutil.copy(SAMPLES / f"format-{FORMAT}.sqlite3", site.home / "store.sqlite3")


def edit(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def assert_refused_untouched(site, path, *words):
    def files():
        found = [path, *site.home.glob("store.sqlite3-wal")]
        return {each.name: each.read_bytes() for each in found if each.stat().st_size}

    before = files()
    for command in (["ls"], ["daemon", "run"]):
        complaint = site.acpmux(*command, code=1).stderr
        assert str(path) in complaint
        assert all(word in complaint.replace(str(site.home), "") for word in words), complaint
    assert files() == before


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_a_newer_format_is_refused(site, path, journal):
    edit(path, f"PRAGMA journal_mode = {journal}; PRAGMA user_version = {FORMAT + 1}")
    assert_refused_untouched(site, path, f"format {FORMAT + 1}", "Upgrade")


def test_a_newer_format_is_refused_with_the_log_that_its_killed_daemon_left(site, path):
    live = shutil.copy(path, site.folder)
    with closing(sqlite3.connect(live)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
        shutil.copy(f"{live}-wal", site.home)
    assert_refused_untouched(site, path, f"format {FORMAT + 1}", "Upgrade")


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database\n" * 100,
        lambda data: data[: len(data) // 2],
        lambda data: data[:8192] + b"\xff" * (len(data) - 8192),
    ],
    ids=["overwritten", "cut short", "bad pages"],
)
def test_a_damaged_file_is_called_damaged(site, path, damage):
    path.write_bytes(damage(path.read_bytes()))
    assert_refused_untouched(site, path, "damaged", "ACPMUX_HOME")


def test_a_damaged_record_is_called_damaged(site, path):
    edit(path, "UPDATE sessions SET record = substr(record, 1, 50) WHERE name = 'busy'")
    assert_refused_untouched(site, path, "damaged", "ACPMUX_HOME")


def test_a_store_that_another_program_has_open_is_refused(path, monkeypatch):
    with closing(sqlite3.connect(path)) as viewer:
        viewer.executescript("PRAGMA journal_mode = WAL; SELECT * FROM sessions")
        monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, timeout=0))
        with pytest.raises(Refusal, match="Close the other program"):
            open_store(str(path))
