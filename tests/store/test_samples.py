"""Every release opens a store of every earlier format. Each sample holds what make_sample.py put there."""

import json
import shutil
import sqlite3
from contextlib import closing

import msgpack
import msgspec
import pytest

from acpmux_actors.core.mail import PromptResult
from acpmux_actors.core.state import LOCAL, Removal
from acpmux_actors.features.announcements import ANNOUNCEMENTS
from acpmux_actors.features.offers import OFFERS
from acpmux_actors.protocol.events import KINDS
from acpmux_actors.protocol.frames import Write
from acpmux_actors.store import blocks
from acpmux_actors.store.database import pack, unpack
from acpmux_actors.store.schema import FORMAT
from acpmux_actors.store.store import OPTIONS, RESULTS, Store
from tests.store import stored_fields
from tests.store.make_sample import IMAGE, SAMPLES

START = 1_800_000_000_000
A_MINUTE_IN = START + 60_000


@pytest.fixture(params=range(1, FORMAT + 1))
def sample(request):
    return SAMPLES / f"format-{request.param}.sqlite3"


@pytest.fixture
def store(sample, tmp_path):
    with closing(Store(str(shutil.copy(sample, tmp_path)))) as store:
        yield store


def waiting(store, name):
    return [mail for mail in store.mailbox(store.find(name).number) if mail.instalment is None]


def holds(now, before):
    """Whether all that was stored is still there. New fields may have joined it."""
    if isinstance(before, dict):
        return all(key in now and holds(now[key], value) for key, value in before.items())
    return now == before


def test_no_stored_field_word_or_default_has_changed():
    current, listed = stored_fields.current(), stored_fields.listed()
    changed = {name: (was, current.get(name)) for name, was in listed.items() if current.get(name) != was}
    assert changed == {}, "Existing stores hold these. Keep them, or add a format and a migration."

    new = current.keys() - listed.keys()
    known_records = {name.partition(".")[0] for name in listed}
    needed = [name for name in new if "required" in current[name] and name.partition(".")[0] in known_records]
    assert needed == [], "Existing stores lack these. Give each a default."
    assert not new, "List the new fields: python -m tests.store.stored_fields"


def test_every_record_and_event_of_a_sample_is_read_whole(store, sample):
    assert store.db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert store.db.execute("PRAGMA user_version").fetchone() == (FORMAT,)
    for table, shape in stored_fields.RECORDS.items():
        records = [record for (record,) in store.db.execute(f"SELECT record FROM {table}")]
        assert records or shape is int or sample.stem != f"format-{FORMAT}", table
        for record in records:
            assert holds(msgpack.unpackb(pack(unpack(record, shape))), msgpack.unpackb(record))
    for state in store.published():
        entries = list(store.events(state.number, 0, state.last_seq))
        assert [entry.seq for entry in entries] == list(range(1, state.last_seq + 1))
        for entry in entries:
            event = msgspec.json.decode(entry.msg, type=KINDS[entry.kind])
            assert holds(msgspec.json.decode(msgspec.json.encode(event)), json.loads(entry.msg))


def test_a_sample_has_its_running_turn_and_permission_request(store):
    busy = store.find("busy")
    assert (busy.status, busy.turn.started_at, busy.cap_ms) == ("needs_person", A_MINUTE_IN, 600_000)
    assert busy.deadlines["cap"] == A_MINUTE_IN + 600_000
    (request,) = store.permissions(busy)
    assert (json.loads(request.tool_call)["title"], request.request_id) == ("Delete the cache", b"1")
    assert [each["optionId"] for each in json.loads(request.options)] == [
        "allow-once",
        "allow-always",
        "reject-once",
    ]

    failed = store.find("failed")
    assert (failed.status, failed.choices) == ("retrying", {"model": "large"})
    assert (failed.last.outcome, failed.backoff.retry_at) == ("errored", A_MINUTE_IN + 3_600_000)


def test_a_sample_has_its_waiting_mail_of_every_class(store):
    assert [(mail.provenance.kind, mail.wake, mail.at) for mail in waiting(store, "lead")] == [
        ("subsession_message", True, A_MINUTE_IN),
        ("lane_report", True, A_MINUTE_IN),
        ("agent_message", False, A_MINUTE_IN),
        ("offer_result", True, A_MINUTE_IN),
    ]
    message, report, outside, _ = waiting(store, "lead")
    assert (message.sender, message.text) == ("lead/lane", "from the lane")
    assert (report.sender, report.provenance.outcome) == ("lead/lane", "completed")
    assert (outside.sender, outside.text, outside.prompt_id) == ("outsider", "from outside", "outside")

    person, urgent = waiting(store, "busy")
    assert (person.provenance, person.blocks) == (None, [{"type": "text", "text": "from the person"}, IMAGE])
    assert (urgent.provenance.kind, urgent.rule) == ("announcement", store[ANNOUNCEMENTS].scan()[-1].id)


def test_a_sample_has_its_pause_budget_and_finished_prompt(store):
    lead = store.find("lead")
    assert (lead.paused.reason, lead.coordinator, lead.choices) == (
        "the person cancelled it",
        True,
        {"mode": "plan"},
    )
    assert store.find("lead/lane").parent_id == lead.id
    tree = store.tree(lead.id)
    assert (tree.capacity, tree.max_turns, tree.turns, tree.max_tokens, tree.tokens) == (
        3,
        50,
        2,
        90_000,
        120,
    )
    assert (lead.tokens, lead.meter.cost.incomplete, tree.cost.known) == (100, 1, 0)
    assert tree.cost.incomplete
    assert store[RESULTS].get((lead.number, "finished")) == PromptResult(lead.last.id, "end_turn")
    assert "héllo 🙂" in store.reply(lead)
    assert store[OPTIONS].get(lead.number)["modes"]["currentModeId"] == "plan"


@pytest.mark.parametrize(
    ("reason", "cause"),
    [
        ("the person cancelled it", "cancel"),
        ("the daemon was stopped", "stop"),
        ("its retries are used up: the tree is on fire", "retries"),
        ("the tree has used its budget of 5 turns", "budget"),
        ("loop guard: 200 messages and reports in a row, with no other work", "loop"),
    ],
)
def test_a_pause_of_format_1_gets_its_cause(tmp_path, reason, cause):
    path = str(shutil.copy(SAMPLES / "format-1.sqlite3", tmp_path))
    with closing(sqlite3.connect(path)) as db, db:
        lead = msgpack.unpackb(db.execute("SELECT record FROM sessions WHERE name = 'lead'").fetchone()[0])
        lead["paused"]["reason"] = reason
        db.execute("UPDATE sessions SET record = ? WHERE name = 'lead'", (msgpack.packb(lead),))
    with closing(Store(path)) as store:
        assert (store.find("lead").paused.reason, store.find("lead").paused.cause) == (reason, cause)


def test_format_1_learns_who_works_in_a_worktree_and_goes_on_with_a_removal(tmp_path):
    path, worktree = str(shutil.copy(SAMPLES / "format-1.sqlite3", tmp_path)), "/h/worktrees/acpmux-lead-1"
    with closing(sqlite3.connect(path)) as db, db:
        lead = msgpack.unpackb(db.execute("SELECT record FROM sessions WHERE name = 'lead'").fetchone()[0])
        lead |= {"cwd": f"{worktree}/src", "removal": {"askers": [], "children": ["s-1"]}}
        db.execute("UPDATE sessions SET record = ? WHERE name = 'lead'", (msgpack.packb(lead),))
    with closing(Store(path)) as store:
        assert [(each.name, each.removal) for each in store.working_in(worktree)] == [
            ("lead", Removal(askers=[]))
        ]


def test_a_sample_has_its_announcements_and_offer(store):
    assert [
        (each.key, each.text, each.urgent, each.author, each.at) for each in store[ANNOUNCEMENTS].scan()
    ] == [
        ("style", "Use tabs.", False, None, START),
        ("branch", "Work on main.", False, "lead", START),
        ("freeze", "Do not merge.", True, None, A_MINUTE_IN),
    ]
    assert [(each.name, each.title, each.prompt) for each in store[OFFERS].scan()] == [
        ("lead", "open", "echo later")
    ]


def test_a_sample_has_its_unacknowledged_frame(store):
    _, window = store.link(LOCAL)
    (frame,) = [frame for _, frame in window.unacknowledged if isinstance(frame, Write)]
    assert (window.unacknowledged[-1][0], frame.stream) == (window.sent, store.find("unsent").process.stream)
    assert json.loads(frame.data)["params"]["prompt"][0] == {"type": "text", "text": "go"}


def test_a_real_daemon_goes_on_from_a_sample_as_after_a_reboot(site, sample):
    shutil.copy(sample, site.home / "store.sqlite3")

    assert site.client.wait("busy").state == "paused"  # its environment is gone
    site.client.resume("busy")
    assert site.client.wait("busy").state == "done"
    assert site.outcomes("busy") == ["interrupted", "completed"]
    assert [each.body for each in site.journal("busy", "mail") if each.kind == "person"] == [
        "from the person\n[image]"
    ]
    assert site.client.pending() == []

    again = site.client.start_exchange("lead", "anything", prompt_id="finished")
    assert again.receipt.duplicate and site.client.result(again.answer).stop_reason == "end_turn"
    assert site.client.info("lead").paused == "the person cancelled it"
    site.client.resume("lead")
    assert site.client.wait("lead").state == "done"
    kinds = [each.kind for each in site.journal("lead", "mail")]
    assert [kind for kind in kinds if kind not in ("announcement", "earlier conversation")] == [
        "message",
        "report",
        "outside message",
        "offer result",
    ]


def test_the_newest_sample_has_a_packed_log():
    assert blocks.MAGIC in (SAMPLES / f"format-{FORMAT}.sqlite3").read_bytes()
