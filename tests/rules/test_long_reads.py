"""A read of much is done in slices, and others are served between them."""

import itertools

import pytest

from acpmux_actors.features import long_reads, reading
from acpmux_actors.store import packing
from tests.rules.support import at_once, prompt

READS = {
    "_acpmux/sessions": {},
    "_acpmux/watch": {},
    "session/list": {},
    "_acpmux/info": {"sessionId": "lead"},
    "_acpmux/events": {"sessionId": "lead", "kinds": ["queued"]},
    "_acpmux/export": {"sessionId": "lead"},
    "_acpmux/old_trees": {"olderThanMs": 0},
    "_acpmux/wait": {"sessionId": "lead", "tree": True},
    "_acpmux/prune": {"sessionId": "lead", "olderThanMs": 60_000},
}


@pytest.fixture
def slice_finely(swarm, monkeypatch):
    swarm.new("lead", "echo one")
    for name in "abcdef":
        swarm.new(name, parent="lead")
        swarm.new(name, "echo two")
        swarm.send("lead", name, wake=False)
    swarm.advance(1)

    def begin():
        monkeypatch.setattr(long_reads, "SLICE_ITEMS", 2)
        monkeypatch.setattr(reading, "SHARE_BYTES", 1)
        monkeypatch.setattr(reading, "SHARE_SESSIONS", 2)

    return begin


@pytest.mark.parametrize("method", READS)
def test_a_later_request_is_answered_first_and_the_answer_is_the_same(swarm, slice_finely, method):
    whole, wire = swarm.call(method, **READS[method]), swarm.raw()
    slice_finely()
    at_once(wire, (method, READS[method]), ("_acpmux/status", {}))
    assert wire.answer(0).result == whole
    assert [each.id for each in wire.messages] == [1, 0]


@pytest.mark.parametrize("method", READS)
@pytest.mark.parametrize("failures", [1, 2])
def test_a_batch_that_fails_meanwhile_does_not_lose_the_answer(swarm, slice_finely, method, failures):
    whole, wire = swarm.call(method, **READS[method]), swarm.raw()
    slice_finely()
    swarm.fail_commits(failures)
    at_once(wire, (method, READS[method]), ("_acpmux/forum/announce", {"key": "style", "text": "Indent."}))
    assert wire.answer(0).result == whole


def test_it_is_answered_while_work_waits_for_room_on_the_disk(swarm, slice_finely):
    swarm.send("a", "sleep 5")
    slice_finely()
    with swarm.full_disk():
        swarm.advance(10)
        began = swarm.now
        assert len(swarm.sessions()) == 13
        assert swarm.now - began <= 2000


def test_a_wait_whose_end_is_rolled_back_tells_of_the_end_that_is_stored(swarm, slice_finely):
    swarm.send("lead/a", "sleep 5\necho done")
    wire = swarm.raw()
    waiting = wire.request("_acpmux/wait", sessionId="lead/a", tree=True)
    swarm.new("one", parent="lead/a")
    slice_finely()
    with swarm.full_disk():
        swarm.advance(10)
        assert wire.messages == []
    assert wire.answer(waiting).result.text == "done"


@pytest.mark.parametrize("slices", range(1, 5))
def test_a_tree_that_gets_work_while_prune_reads_it_is_kept(swarm, slice_finely, slices):
    swarm.ask("lead", "take the mail")
    swarm.advance(hours=2)
    wire, seen = swarm.raw(), itertools.count()
    slice_finely()

    def prompt_meanwhile(address, message):
        if address == long_reads.ADDRESS and next(seen) == slices:
            prompt(wire, "lead", "hang")

    swarm.world.hooks.messages.append(prompt_meanwhile)
    pruned = wire.call("_acpmux/prune", sessionId="lead", olderThanMs=3_600_000).result
    assert pruned.kept_because == "it has not been quiet for that long"
    assert swarm["lead"].status == "running"


def test_a_watch_misses_nothing_that_happens_while_it_is_read(swarm, slice_finely):
    wire = swarm.raw()
    slice_finely()
    at_once(
        wire,
        ("_acpmux/watch", {}),
        ("_acpmux/set_capacity", {"sessionId": "lead", "capacity": 7}),
        ("_acpmux/cancel", {"sessionId": "lead/a"}),
        ("_acpmux/remove", {"sessionId": "f"}),
    )
    known = {each.session_id: each for each in wire.answer(0).result.sessions}
    known |= {each.session_id: each for each in wire.received("_acpmux/session_changed")}
    for gone in wire.received("_acpmux/session_removed"):
        known.pop(gone.session_id, None)
    assert [*known.values()] == swarm.sessions()
    assert (len(known), swarm.info("lead").tree.capacity) == (12, 7)


def test_a_trees_events_come_whole_and_once_from_rows_and_from_blocks(swarm, slice_finely, monkeypatch):
    monkeypatch.setattr(packing, "BLOCK_ROWS", 3)
    monkeypatch.setattr(packing, "LEAST_BLOCK_BYTES", 1)
    for text in "x" * 20_000, "y", "z":
        swarm.ask("lead/c", f"echo {text}")
    swarm.advance(1)
    kinds, logs = ["created", "turn_result", "session_update"], {}
    slice_finely()
    for part in swarm.tree_events("lead", kinds):
        logs.setdefault(part.session_id, []).extend(part.events)
    for member in swarm.sessions("lead"):
        wanted = [each for each in swarm.events(member.name) if each.kind in kinds]
        assert logs.pop(member.session_id) == [[each.seq, each.at, each.kind, each.msg] for each in wanted]
    assert not logs
