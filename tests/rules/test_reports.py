"""A parent hears once of each turn of its child, and once of each kind of trouble."""

import pytest

from tests.rules.support import MINUTE, listen, provenances, read_only, reports, seen, tree


@pytest.fixture(autouse=True)
def _quiet_parent(swarm):
    swarm.script({"lead": read_only})


def test_each_turn_sends_one_report_that_wakes_the_parent(swarm):
    tree(swarm, {"a": "echo first"})
    swarm.send("lead/a", "echo second")

    assert [(m.sender, m.outcome, m.stop_reason, m.text, m.turn) for m in swarm["lead"].mail] == [
        ("lead/a", "completed", "end_turn", "first", 1),
        ("lead/a", "completed", "end_turn", "second", 2),
    ]
    assert [each.kind for each in provenances(swarm["lead"])] == ["lane_report"] * 2


def test_a_report_goes_to_the_parent_and_no_further(swarm):
    swarm.script({"lead/a": listen})
    tree(swarm, {"a": None, "a/b": "echo done"})

    assert (swarm["lead/a"].texts, swarm["lead"].texts) == (["done"], [])


def test_a_parent_can_tell_four_poor_endings_apart_and_gets_the_partial_text(swarm):
    tree(
        swarm,
        {
            "empty": "stop end_turn",
            "long": "echo half\nstop max_tokens",
            "shy": "echo sorry\nstop refusal",
            "limited": "echo so far\nlimit 600",
        },
    )

    swarm.advance(600)  # the limit holds the parent too

    empty, long, shy, limited = swarm["lead"].mail[:4]
    assert (empty.outcome, empty.stop_reason, empty.text) == ("completed", "end_turn", "")
    assert (long.stop_reason, long.text) == ("max_tokens", "half")
    assert (shy.stop_reason, shy.text) == ("refusal", "sorry")
    assert (limited.outcome, limited.text) == ("errored", "so far")
    assert "usage limit" in limited.body


def test_a_report_says_whether_a_retry_follows(swarm):
    tree(swarm, {"passing": "fail 529 Overloaded", "lasting": "fail Bad request"})

    passing, lasting = swarm["lead"].mail
    assert "Overloaded" in passing.body and "A retry follows in 10 s" in passing.body
    assert "Bad request" in lasting.body and "No retry" in lasting.body


def test_a_report_quotes_the_text_after_the_last_tool_call(swarm):
    tree(swarm, {"a": "echo Let me look.\nwork 0\necho Found it."})

    assert swarm["lead"].texts[0].strip() == "worked 0 s\nFound it."


def test_a_report_names_the_childs_children_that_are_still_at_work(swarm):
    tree(swarm, {"a": "spawn busy hang\nspawn finished stop end_turn\nwork 1\nstop end_turn"})
    swarm.advance(1)

    [report] = reports(swarm["lead"])
    assert "lead/a/busy" in report and "lead/a/finished" not in report


@pytest.mark.parametrize("length", [32_768, 32_769, 200_000])
def test_a_long_result_keeps_its_head_and_tail_and_can_be_read_in_full(swarm, length):
    text = "HEAD" + "é" * (length - 8) + "TAIL"

    async def child(turn):
        return text

    async def lead(turn):
        pages, offset = [], 0
        while offset is not None:
            page = await turn.read("a", offset)
            pages.append(page["text"])
            offset = page["next_offset"]
        turn.note("".join(pages) == text)

    swarm.script({"lead": lead, "lead/a": child})
    tree(swarm, {"a": "go"})

    [quoted] = swarm["lead"].texts
    assert quoted.startswith("HEAD") and quoted.endswith("TAIL")
    assert quoted.count("é") <= 32_768
    assert quoted == text if length == 32_768 else "ReadAgent" in quoted
    assert swarm["lead"].notes == [True]


async def idle(turn):
    pass


async def busy(turn):
    await turn.work(60)


async def in_a_wait(turn):
    while await turn.wait(60) != "nothing_running":
        pass


@pytest.mark.seeds(4)
@pytest.mark.parametrize(
    ("parent", "steering"),
    [(idle, "injects"), (busy, "injects"), (in_a_wait, "injects"), (in_a_wait, "none"), (busy, "declines")],
)
def test_four_children_that_finish_together_give_four_results(swarm, parent, steering):
    async def child(turn):
        await turn.work(5 + turn.random.randint(0, 10) / 1000)
        return turn.name

    swarm.script({"lead": parent, "lead/*": child})
    swarm.traits("lead", steering=steering, steer_seconds=0.003)
    tree(swarm, dict.fromkeys("abcd", "go"))
    swarm.send("lead", "go")
    swarm.wait("lead", tree=True)

    assert sorted(mail.text for mail in seen(swarm["lead"], "report")) == [f"lead/{name}" for name in "abcd"]


def test_the_results_of_an_agent_without_its_tools_still_arrive(swarm):
    swarm.traits("lead/deaf", ignores_tools=True)
    tree(swarm, {"deaf": "echo done anyway", "sound": "echo done"})

    assert swarm["lead"].texts == ["done anyway", "done"]
    assert swarm["lead/deaf"].summary.tools_connected is False
    assert swarm["lead/sound"].summary.tools_connected is True


def test_the_parent_hears_once_that_a_child_cannot_start_and_once_that_its_retries_are_used_up(swarm):
    tree(swarm, {"a": None})
    swarm.kill_agent("lead/a")
    swarm.traits("lead/a", start="exits")
    swarm.send("lead/a", "echo hi", from_agent="ci")
    swarm.advance(hours=5)

    cannot_start, used_up = reports(swarm["lead"])
    assert "fails at start" in cannot_start
    assert "retries" in used_up
    assert len(swarm["lead"].turns) == 2


def test_the_parent_hears_once_of_a_silent_turn(swarm):
    swarm.configure(stall_retry_after=0)
    tree(swarm, {"a": "sleep 60\necho still here\nhang"})
    swarm.advance(minutes=21, ms=-1)
    assert reports(swarm["lead"]) == []

    swarm.advance(ms=1)
    assert "silent" in reports(swarm["lead"])[0]
    swarm.crash_daemon()
    swarm.advance(hours=5)
    assert len(reports(swarm["lead"])) == 1
    assert swarm["lead/a"].status == "running"


@pytest.mark.parametrize("activity", ["wait 500", "ask", "work 500"])
def test_waiting_or_working_is_no_stall(swarm, activity):
    swarm.configure(stall_ms=6 * MINUTE)
    swarm.script({"lead": listen})
    tree(swarm)
    swarm.send("lead", "stay")
    swarm.new("a", activity, parent="lead")
    swarm.advance(499)

    assert reports(swarm["lead"]) == []


def test_the_stall_notice_can_be_turned_off(swarm):
    swarm.configure(stall_ms=0)
    tree(swarm, {"a": "hang"})
    swarm.advance(hours=24)

    assert reports(swarm["lead"]) == []


def test_text_after_a_turn_is_logged_outside_any_result_and_told_to_the_parent_once(swarm):
    async def afterthought(turn):
        if turn.number == 1:
            turn.say_later("one more ", 1)
            turn.say_later("thing", 1.1)
        return f"result {turn.number}"

    swarm.script({"lead/a": afterthought})
    tree(swarm, {"a": "go"})
    swarm.advance(minutes=5)
    assert swarm.last("lead/a").text == "result 1"
    swarm.send("lead/a", "again")

    first, late, second = swarm["lead"].texts
    assert (first, second) == ("result 1", "result 2")
    assert "one more" in late
    assert "thing" in str(swarm["lead/a"].events("session_update"))
