"""Logs written out by hand, with times in seconds."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from acpmux_actors.client import Record
from acpmux_actors.view.timeline import history, picture
from acpmux_actors.view.timeline.activity import Doing, Period, _flatten

ROOT = [(0, "created", {}), (0, "capacity_set", {"capacity": 1})]


def record(value):
    return json.loads(json.dumps(value), object_pairs_hook=Record)


def read(logs, top="lead", now=1000, last=None, **summary):
    """`summary` holds fields of the last session's."""
    logs = {"lead": ROOT} | logs
    members = [Record(name=name, status="idle", usage=Record(turns=0, cost=None), tree=None) for name in logs]
    members[-1].update(summary)
    events = {
        name: [record({"at": at * 1000, "kind": kind, "msg": msg}) for at, kind, msg in log]
        for name, log in logs.items()
    }
    return history.of_logs(top, members, events.items(), now * 1000, last and last * 1000)


def bars(row):
    return [(each.start // 1000, each.end // 1000, each.doing.name.lower()) for each in row.stretches]


def turn(start, end, *inside, waited=None, outcome="completed", **result):
    return [
        (start, "slot_taken", {"waitedSince": (start if waited is None else waited) * 1000}),
        (start, "turn_started", {}),
        *inside,
        (end, "turn_result", {"outcome": outcome, **result}),
        (end, "slot_released", {}),
    ]


def mail(at, kind=None, steer=False, **source):
    return at, "user_message", {"steer": steer, "_meta": {"provenance": kind and {"kind": kind, **source}}}


def test_a_turn_is_split_by_what_held_it_up():
    asked = [
        (20, "permission_request", {"permissionId": "a", "toolCall": {}}),
        (25, "permission_request", {"permissionId": "b", "toolCall": {}}),
        (30, "permission_decision", {"permissionId": "a"}),
        (40, "permission_decision", {"permissionId": "b"}),
    ]
    stall = [(50, "stalled", {"text": ""}), (70, "session_update", {})]
    past = read({"lead/a": turn(10, 90, *asked, *stall, waited=5)})
    assert bars(past.rows[1]) == [
        (5, 10, "waiting_for_slot"),
        (10, 20, "working"),
        (20, 30, "asking"),
        (30, 40, "asking"),
        (40, 50, "working"),
        (50, 70, "stalled"),
        (70, 90, "working"),
    ]


def test_a_delay_ends_at_its_retry_and_a_pause_at_its_resume():
    log = [
        *turn(0, 10, outcome="errored", error="limit", retryAt=50_000),
        *turn(60, 70, (65, "paused", {"text": "cancelled"}), waited=50, outcome="interrupted"),
        (90, "resumed", {}),
    ]
    assert bars(read({"lead/a": log}).rows[1]) == [
        (0, 10, "failed"),
        (10, 50, "backing_off"),
        (50, 60, "waiting_for_slot"),
        (60, 70, "interrupted"),
        (70, 90, "paused"),
    ]


def test_the_delay_after_a_failed_start_ends_with_the_next_try():
    log = [
        (0, "slot_taken", {"waitedSince": 0}),
        (5, "start_failed", {"text": "no login"}),
        (5, "slot_released", {}),
        (20, "slot_taken", {"waitedSince": 15_000}),
        *turn(22, 30)[1:],
    ]
    assert bars(read({"lead/a": log}).rows[1]) == [
        (0, 5, "starting"),
        (5, 15, "backing_off"),
        (15, 20, "waiting_for_slot"),
        (20, 22, "starting"),
        (22, 30, "working"),
    ]


def test_a_notice_marks_the_cap_and_only_opening_mail_makes_a_digest():
    capped = [mail(0), mail(5, "lane_report", steer=True), mail(30, "turn_cap", steer=True, capMs=20_000)]
    digest = [
        mail(40),
        mail(40, "briefing"),
        mail(40, "lane_report"),
        mail(40, "subsession_message"),
        mail(45, "lane_report", True),
    ]
    row = read({"lead/a": turn(0, 40, *capped) + turn(40, 80, *digest)}).rows[1]
    assert bars(row) == [(0, 20, "working"), (20, 40, "past_cap"), (40, 80, "working")]
    assert (row.notices, row.digests) == ([30_000], [(40_000, 2)])


def test_slots_are_counted_over_the_whole_tree_even_for_a_part_of_it():
    logs = {
        "lead": [*ROOT, (30, "capacity_set", {"capacity": 2})],
        "lead/a": turn(0, 50),
        "lead/b": [(5, "created", {}), *turn(30, 40, waited=10)],
    }
    past = read(logs, top="lead/b")
    assert [row.name for row in past.rows] == ["lead/b"]
    assert past.loads == [(5000, 10_000, 1, 1, 0), (10_000, 30_000, 1, 1, 1), (30_000, 40_000, 2, 2, 0)]


def test_what_is_going_on_lasts_until_now_and_last_keeps_only_the_end():
    logs = {"lead/old": turn(0, 10), "lead/a": turn(10, 0)[:2], "lead/b": [(20, "created", {})]}
    past = read(logs, now=100, last=30, status="waits_for_slot", waitingSince=20_000)
    assert [bars(row) for row in past.rows] == [
        [],
        [(70, 100, "working")],
        [(70, 100, "waiting_for_slot")],
    ]
    assert past.loads == [(70_000, 100_000, 1, 1, 1)]


def test_the_size_of_the_picture_does_not_grow_with_the_number_of_turns():
    def size(turns):
        log = [event for number in range(turns) for event in turn(2 * number, 2 * number + 1)]
        return len(picture.draw(read({"lead/a": log})))

    assert size(8000) < 1.5 * size(2000)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.builds(Period, st.integers(0, 30), st.integers(0, 30), st.sampled_from(Doing))))
def test_each_moment_goes_to_exactly_the_weightiest_thing_then(layers):
    flat = _flatten(layers)
    for at in range(30):
        covering = sorted(each.doing for each in layers if each.start <= at < each.end)
        assert [each.doing for each in flat if each.start <= at < each.end] == covering[-1:]


def test_checks_landings_and_cost_are_drawn():
    work = [
        (10, "check_started", {"number": 1, "commit": "abc", "changes": ["lead/a"]}),
        (20, "check_finished", {"number": 1, "passes": False, "isGood": False, "code": 1, "log": "log"}),
        (20, "sent_back", {"name": "lead/a", "reason": "no", "broken": ["test_x"]}),
        (40, "check_started", {"number": 2, "commit": "def", "changes": ["lead/a"]}),
        (50, "check_finished", {"number": 2, "passes": True, "isGood": True, "code": 0, "log": "log"}),
        (50, "landed", {"name": "lead/a", "commit": "def", "summary": "Mend x"}),
    ]
    usage = Record(turns=2, tokens=None, cost=1.5, costIsEstimate=False, costIsPartial=False)
    past = read({"lead": ROOT + work, "lead/a": turn(1, 9)}, usage=usage)
    assert [each[:3] for each in past.checks] == [(10_000, 20_000, False), (40_000, 50_000, True)]
    svg = picture.draw(past)
    for expected in "sent back: it breaks test_x", "landed as def: Mend x", "check 1 runs on a, and fails":
        assert expected in svg
    assert svg.count("$1.50") == 2


def test_a_question_that_waits_after_its_turn_does_not_stretch_the_picture():
    logs = {"lead/a": turn(0, 10)}
    assert read(logs, status="needs_person", turn=None).end == 10_000
    assert read(logs, status="needs_person", turn=Record(startedAt=0)).end == 1_000_000
