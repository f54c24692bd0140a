"""A log is the same after its rows have been packed into blocks, and takes far less room."""

import sqlite3
from random import Random

import pytest

from acpmux_actors.protocol.events import Entry
from acpmux_actors.store import blocks, packing
from acpmux_actors.store import store as store_module
from acpmux_actors.store.schema import PAGE_BYTES
from acpmux_actors.store.store import Store


def rows_of(swarm):
    return [row for (row,) in swarm.world.disk.execute("SELECT entries FROM events")]


@pytest.mark.parametrize("seed", range(5))
def test_any_part_of_a_log_reads_the_same_however_it_is_packed(seed, monkeypatch):
    random, store, log = Random(seed), Store(sqlite3.connect(":memory:", isolation_level=None)), []
    for name, value in {
        "BLOCK_BYTES": 900,
        "BLOCK_ROWS": 7,
        "LEAST_BLOCK_BYTES": 200,
        "LARGE_ROW_BYTES": 1500,
    }.items():
        monkeypatch.setattr(packing, name, value)
    monkeypatch.setattr("acpmux_actors.store.store.LARGE_ROW_BYTES", 1500)
    monkeypatch.setattr(store, "has_session", bool)
    for step in range(80):
        at = 1000 + step - random.randrange(5)  # a clock may be set back
        for _ in range(random.randint(1, 4)):
            log.append(Entry(len(log) + 1, at, "note", b"x" * random.choice((1, 1, 1, 50, 300, 2000)), 0))
            store.append(1, log[-1])
        store.commit()
        reader = store.events(
            1, after := random.randrange(len(log)), until := random.randint(after, len(log))
        )
        begun = [each for each in [next(reader, None)] if each]
        store.to_pack[1] = None
        while random.random() < 0.7 and packing.pack_slice(store):
            store.commit()
        assert [*begun, *reader] == log[after:until]
    assert list(store.events(1, 0, len(log))) == log
    assert store.db.execute("SELECT count(*) FROM events").fetchone()[0] < 70


@pytest.fixture
def long_log(monkeypatch):
    store = Store(sqlite3.connect(":memory:", isolation_level=None))
    monkeypatch.setattr(store, "has_session", bool)
    for seq in range(1, 301):
        store.append(1, Entry(seq, 0, "note", b"x" * 100_000, 0))
        store.commit()
    return store


def test_packing_that_a_daemon_left_half_done_is_finished_by_the_next(long_log):
    packing.pack_slice(long_log)
    long_log.commit()
    long_log.to_pack.clear()
    packing.find_unpacked(long_log)
    while packing.pack_slice(long_log):
        long_log.commit()
    assert long_log.pragma("page_count") * PAGE_BYTES < packing.BLOCK_BYTES
    packing.find_unpacked(long_log)
    assert not long_log.to_pack


def test_space_is_given_back_while_a_long_log_is_packed(long_log):
    while packing.pack_slice(long_log):
        long_log.commit()
        assert long_log.pragma("freelist_count") * PAGE_BYTES < 2 * packing.MOST_FREE_BYTES


@pytest.mark.virtual
def test_output_that_is_sent_again_for_each_line_is_stored_about_once(swarm):
    lines = [f"{Random(number).random()} passed\n" for number in range(400)]

    async def tests(turn):
        for count in range(len(lines)):
            turn.update("tool_call_update", toolCallId="t", rawOutput="".join(lines[: count + 1]))
            await turn.sleep(0.01)

    swarm.script({"solo": tests})
    swarm.new("solo", "go")
    swarm.wait("solo")
    swarm.advance(1)
    assert sum(map(len, rows_of(swarm))) < 4 * len("".join(lines))
    swarm.crash_daemon()
    outputs = [each.msg.raw_output for each in swarm.events("solo") if "rawOutput" in each.msg]
    assert outputs == ["".join(lines[: count + 1]) for count in range(len(lines))]


@pytest.mark.virtual
def test_a_log_that_was_never_packed_is_at_the_next_start(swarm, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(store_module._Unpacked, "add", lambda *_: False)
        swarm.new("solo", "stream 3 " + "word " * 2000)
        said = swarm.wait("solo").text
    assert not any(row.startswith(blocks.MAGIC) for row in rows_of(swarm))
    swarm.crash_daemon()
    swarm.advance(10)
    assert [row[:4] for row in rows_of(swarm)] == [blocks.MAGIC]
    assert swarm.last("solo").text == said


@pytest.mark.virtual
def test_a_damaged_block_costs_only_its_own_events(swarm):
    swarm.new("solo")
    for word in ("first ", "second "):
        swarm.ask("solo", "stream 3 " + word * 2000)
    swarm.advance(1)
    first = rows_of(swarm)[0]
    swarm.world.disk.execute(
        "UPDATE events SET entries = ? WHERE entries = ?", (first[:-9] + bytes(9), first)
    )
    said = str(swarm.events("solo"))
    assert "second" in said and "first" not in said
