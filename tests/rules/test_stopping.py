"""Cancelling, pausing, interrupting and removing."""

import pytest

from tests.rules.support import (
    MINUTE,
    by_turn,
    errors,
    names,
    pause_by_budget,
    prompt,
    read_only,
    refused,
    seen,
    slots,
    statuses,
    tree,
    waiting,
    wake_reasons,
)


def paused(swarm):
    return sorted(summary.name for summary in swarm.sessions() if summary.paused)


# The person's cancel


def test_a_cancel_ends_the_turn_and_pauses_the_session_until_it_is_resumed(swarm):
    swarm.new("solo", "hang")
    swarm.send("solo", "queued before")
    swarm.cancel("solo")
    assert swarm.send("solo", "news", from_agent="ci").delivery == "paused"
    swarm.lose_power()
    swarm.advance(hours=5)
    assert (swarm["solo"].outcomes, paused(swarm)) == (["interrupted"], ["solo"])
    assert swarm.wait("solo").state == "paused"

    swarm.resume("solo")
    assert (swarm["solo"].texts, paused(swarm)) == (["hang", "queued before", "news"], [])


def test_a_cancel_leaves_the_children_running_and_their_reports_wait(swarm):
    swarm.new("lead", "spawn a work 60\nhang")
    swarm.cancel("lead")
    swarm.advance(60)

    assert (swarm["lead/a"].outcomes, paused(swarm)) == (["completed"], ["lead"])
    assert (len(swarm["lead"].turns), len(waiting(swarm["lead"]))) == (1, 1)


@pytest.mark.seeds(4)
def test_cancelling_a_tree_stops_every_descendant_and_starts_nobody(swarm):
    tree(swarm, {"a": "hang", "a/b": "hang", "a/c": "hang", "idle": None}, capacity=2)
    swarm.cancel("lead", tree=True)
    swarm.advance(hours=1)

    assert paused(swarm) == names(swarm)
    assert [summary.turn_count for summary in swarm.sessions()] == [0, 1, 1, 0, 0]
    assert slots(swarm) == (0, 0)


@pytest.mark.seeds(8)
def test_cancelling_a_tree_catches_a_child_that_is_just_being_spawned(swarm):
    swarm.new("lead", "sleep 5\nspawn a hang\nhang")
    swarm.advance(5, ms=-1)
    swarm.world.clock.latency_ms = 3
    swarm.advance(ms=6 * swarm.seed)
    swarm.cancel("lead", tree=True)
    swarm.advance(60)

    assert (paused(swarm), slots(swarm)) == (names(swarm), (0, 0))


@pytest.mark.parametrize("lift", ["resume", "prompt"])
def test_lifting_a_pause_reaches_the_descendants_that_the_same_act_paused(swarm, lift):
    tree(swarm, {"earlier": "hang", "a": "hang", "a/b": "hang"})
    swarm.cancel("lead/earlier")
    swarm.cancel("lead", tree=True)
    swarm.crash_daemon()
    swarm.resume("lead") if lift == "resume" else swarm.send("lead", "go on")

    assert paused(swarm) == ["lead/earlier"]
    swarm.resume("lead", tree=True)
    assert paused(swarm) == []


def test_resuming_a_branch_leaves_the_rest_of_the_tree_paused(swarm):
    tree(swarm, {"a": None, "a/b": None, "c": None})
    swarm.cancel("lead", tree=True)
    swarm.resume("lead/a")

    assert paused(swarm) == ["lead", "lead/c"]


def test_an_agents_interrupt_does_not_lift_a_pause(swarm):
    swarm.new("solo")
    swarm.cancel("solo")

    assert swarm.send("solo", "wake up", from_agent="ci", interrupt=True).delivery == "paused"
    assert swarm["solo"].turns == []


def test_a_paused_session_cannot_spawn_and_its_waits_return_paused(swarm):
    tree(swarm, {"peer": "hang", "a": "wait 300\nspawn b hang\nwait 300"})
    pause_by_budget(swarm)

    assert errors(swarm["lead/a"]) == [None, "session.paused", None]
    assert wake_reasons(swarm["lead/a"]) == ["paused", "paused"]


def test_a_paused_parents_child_is_not_born_running_by_the_socket_either(swarm):
    tree(swarm, {"a": "hang"})
    pause_by_budget(swarm)

    with refused("session.paused"):
        swarm.client("lead/a").new("b", "hang")


def test_a_cancel_answers_open_permission_requests_as_cancelled(swarm):
    swarm.traits("solo", ignores_cancel=True)
    swarm.new("solo", "ask")
    swarm.cancel("solo")

    assert swarm.pending() == []
    assert [entry.option for entry in swarm["solo"].journal("answered")] == [None]
    assert [event.msg.by for event in swarm["solo"].events("permission_decision")] == ["cancel"]


def test_an_agent_that_ignores_a_cancel_is_ended_after_ten_seconds_and_reported_once(swarm):
    swarm.script({"lead": read_only})
    swarm.traits("lead/a", ignores_cancel=True)
    tree(swarm, {"a": "echo so far\nhang", "b": "hang"}, capacity=1)
    swarm.advance(minutes=10)
    assert swarm.send("lead/a", "hello?", from_agent="ci").delivery == "steered"
    assert swarm.now - swarm["lead/a"].summary.last_output_at == 10 * MINUTE

    swarm.cancel("lead/a")
    swarm.advance(10, ms=-1)
    assert swarm["lead/a"].journal("process_ended") == []
    swarm.advance(ms=1)
    assert len(swarm["lead/a"].journal("process_ended")) == 1
    assert statuses(swarm) == {"a": "idle", "b": "running"}
    swarm.advance(minutes=5)
    assert [(mail.outcome, mail.text) for mail in swarm["lead"].mail] == [("interrupted", "so far")]


def test_a_cancel_while_the_agent_starts_keeps_the_mail_and_frees_the_slot(swarm):
    tree(swarm, {"a": None}, capacity=1)
    swarm.kill_agent("lead/a")
    swarm.traits("lead/a", start_seconds=20)
    swarm.send("lead/a", "echo hi")
    assert (swarm["lead/a"].status, slots(swarm)) == ("starting", (1, 0))

    swarm.cancel("lead/a")
    swarm.advance(60)
    assert (swarm["lead/a"].mail, waiting(swarm["lead/a"]), slots(swarm)) == ([], ["echo hi"], (0, 0))


# InterruptAgent


def test_interrupting_ends_one_turn_lists_who_still_works_below_and_pauses_nothing(swarm):
    tree(swarm, {"a": "hang", "a/b": "hang", "a/idle": None})
    swarm.send("lead", "interrupt a")

    result = swarm["lead"].calls[0].result
    assert (result["status"], result["descendants"]) == ("running", ["lead/a/b"])
    assert statuses(swarm) == {"a": "idle", "a/b": "running", "a/idle": "idle"}
    assert [mail.outcome for mail in seen(swarm["lead"], "report")] == ["interrupted"]
    assert paused(swarm) == []


@pytest.mark.parametrize("target", ["lead", "lead/a", "lead/ab", "other"])
def test_an_agent_interrupts_only_its_descendants(swarm, target):
    tree(swarm, {"a": None, "ab": "hang"})
    swarm.send("lead", "hang")
    swarm.new("other", "hang")
    swarm.send("lead/a", f"interrupt {target}\nhang")

    assert errors(swarm["lead/a"]) == ["permission.person_required"]
    assert {summary.status for summary in swarm.sessions()} == {"running"}


@pytest.mark.parametrize("waker", ["report", "person", "new mail"])
def test_after_an_interrupt_waiting_messages_are_kept_but_no_longer_wake(swarm, waker):
    tree(swarm, {"a": "hang", "a/b": "work 60"})
    swarm.send("lead", "send a steered, unread")
    swarm.send("lead/a", "waiting", from_agent="ci", steer=False)
    swarm.send("lead", "interrupt a")
    swarm.crash_daemon()
    assert (swarm["lead/a"].status, waiting(swarm["lead/a"])) == ("idle", ["steered, unread", "waiting"])

    if waker == "report":
        swarm.advance(60)
    else:
        swarm.send("lead/a", "hello", from_agent=None if waker == "person" else "ci")
    assert {"steered, unread", "waiting"} < set(by_turn(swarm["lead/a"])[1])


@pytest.mark.parametrize("mail", ["report", "person"])
def test_a_report_or_prompt_that_already_waits_still_wakes_an_interrupted_session(swarm, mail):
    tree(swarm, {"a": "hang", "a/b": None})
    swarm.send("lead/a/b" if mail == "report" else "lead/a", "echo hi")
    swarm.send("lead", "interrupt a")

    assert swarm["lead/a"].outcomes == ["interrupted", "completed"]


def test_interrupting_a_session_that_waits_for_a_slot_takes_it_out_of_line(swarm):
    tree(swarm, {"holder": "work 60", "a": None}, capacity=1)
    swarm.send("lead", "send a hang\ninterrupt a")
    swarm.advance(60)

    assert swarm["lead"].calls[1].result["status"] == "waits_for_slot"
    assert (swarm["lead/a"].turns, waiting(swarm["lead/a"])) == ([], ["hang"])


# Removal


@pytest.mark.seeds(3)
@pytest.mark.parametrize("ignores_cancel", [False, True])
def test_removing_a_subtree_settles_it_fails_its_prompts_and_frees_its_slots(swarm, ignores_cancel):
    swarm.script({"lead": read_only})
    swarm.traits("lead/a*", ignores_cancel=ignores_cancel)
    tree(swarm, {"a": "hang", "a/b": "ask\nhang", "next": "hang"}, capacity=2)
    connection = swarm.raw()
    request = prompt(connection, "lead/a/b", "queued")
    swarm.remove("lead/a", tree=True)

    assert "removed" in connection.answer(request).error.message
    assert (statuses(swarm), slots(swarm), swarm.pending()) == ({"next": "running"}, (1, 0), [])
    assert [(mail.sender, mail.outcome) for mail in swarm["lead"].mail] == [("lead/a", "interrupted")]
    assert sorted(process.agent.name for process in swarm.world.processes()) == ["lead", "lead/next"]


def test_a_session_with_children_is_removed_only_with_its_tree(swarm):
    tree(swarm, {"a": "hang"})

    with refused("session.has_children"):
        swarm.remove("lead")
    assert statuses(swarm) == {"a": "running"}


def test_a_removed_name_starts_afresh(swarm):
    swarm.new("solo", "hang")
    swarm.send("solo", "old", prompt_id="p")
    swarm.remove("solo")
    swarm.new("solo")

    assert swarm.ask("solo", "recall", prompt_id="p").text == "nothing"


def test_stopping_the_daemon_cancels_and_pauses_the_trees_at_work_and_no_others(swarm):
    tree(swarm, {"a": "hang", "idle": None})
    swarm.new("quiet", "echo done")
    swarm.call("_acpmux/shutdown")
    swarm.advance(1)
    assert swarm.world.processes() == []

    assert paused(swarm) == ["lead", "lead/a", "lead/idle"]
    assert swarm["lead/a"].outcomes == ["interrupted"]
    swarm.resume("lead")
    assert paused(swarm) == []
