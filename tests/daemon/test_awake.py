"""The process that keeps the machine awake, with a fake in wakepy's place."""

import asyncio

import pytest

from acpmux_actors.daemon import awake
from tests.rig.waiting import until

FAKE = """
import contextlib, os, types

@contextlib.contextmanager
def running(on_fail):
    print("held", file=open(os.environ["RECORD"], "a"))
    yield types.SimpleNamespace(active=os.environ["ALLOWED"] == "yes")
    print("let go", file=open(os.environ["RECORD"], "a"))

keep = types.SimpleNamespace(running=running)
"""


@pytest.fixture
def record(tmp_path, monkeypatch):
    (tmp_path / "wakepy.py").write_text(FAKE)
    (tmp_path / "record").touch()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("RECORD", str(tmp_path / "record"))
    monkeypatch.setattr(awake, "DELAY_S", 0)
    return lambda: (tmp_path / "record").read_text().splitlines()


def test_it_holds_while_it_is_wanted(record, monkeypatch):
    async def twice():
        keeper = awake.KeepAwake()
        for lines in range(1, 5):
            keeper.set(lines % 2 == 1)
            await asyncio.to_thread(until, lambda lines=lines: len(record()) == lines)

    monkeypatch.setenv("ALLOWED", "yes")
    asyncio.run(twice())
    assert record() == ["held", "let go"] * 2


def test_a_system_that_refuses_is_asked_once(record, monkeypatch, caplog):
    async def twice():
        keeper = awake.KeepAwake()
        keeper.set(True)
        await asyncio.to_thread(until, lambda: "does not let" in caplog.text)
        keeper.set(False)
        before = asyncio.all_tasks()
        keeper.set(True)
        return asyncio.all_tasks() - before

    monkeypatch.setenv("ALLOWED", "no")
    caplog.set_level("INFO", "acpmux")
    assert (asyncio.run(twice()), record()) == (set(), ["held", "let go"])
