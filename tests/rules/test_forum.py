"""Announcements and offers."""

import pytest

from tests.rules.support import (
    listen,
    names,
    provenances,
    read_only,
    refused,
    seen,
    tree,
)


def announcements(member):
    return [mail.text.splitlines()[-1] for mail in seen(member, "announcement")]


def test_each_session_gets_the_current_text_of_each_key_once_with_its_next_turn(swarm):
    swarm.new("early")
    swarm.announce("style", "use tabs")
    swarm.announce("style", "use spaces")
    swarm.announce("main", "main is open")
    swarm.new("late")
    assert swarm["early"].turns == []

    for name in ("early", "late"):
        swarm.send(name, "one")
        swarm.lose_power()
        swarm.send(name, "two")
        assert sorted(announcements(swarm[name])) == ["main is open", "use spaces"]
    assert provenances(swarm["early"])[1].kind == "announcement"


def test_a_new_text_for_a_key_is_delivered_again(swarm):
    swarm.announce("main", "main is frozen")
    swarm.new("solo", "one")
    swarm.announce("main", "main is open")
    swarm.send("solo", "two")

    assert announcements(swarm["solo"]) == ["main is frozen", "main is open"]


def test_a_retired_announcement_is_not_delivered(swarm):
    swarm.new("solo", "work 60")
    swarm.announce("main", "main is frozen", urgent=False)
    swarm.retire("main")
    swarm.ask("solo", "next")

    assert (announcements(swarm["solo"]), swarm.rules()) == ([], [])


def test_an_urgent_announcement_also_steers_into_every_running_turn_and_wakes_nobody(swarm):
    swarm.script({"*": listen})
    tree(swarm, {"a": "go"})
    swarm.new("other", "go")
    swarm.announce("main", "main is frozen", urgent=True)
    swarm.announce("calm", "can wait")

    assert announcements(swarm["lead/a"]) == announcements(swarm["other"]) == ["main is frozen"]
    assert swarm["lead"].turns == []
    swarm.send("other", "end", steer=True)
    swarm.send("other", "again")
    assert announcements(swarm["other"]) == ["main is frozen", "can wait"]


def test_an_urgent_announcement_that_cannot_steer_starts_no_turn_and_gives_way_to_a_newer_text(swarm):
    swarm.traits("solo", steering="none")
    swarm.new("solo", "work 60")
    swarm.announce("main", "main is frozen", urgent=True)
    swarm.wait("solo")
    swarm.announce("main", "main is open")
    assert len(swarm["solo"].turns) == 1

    swarm.send("solo", "next")
    assert announcements(swarm["solo"]) == ["main is open"]


def test_an_agents_announcement_stays_in_its_tree_and_bears_its_name(swarm):
    tree(swarm, {"a": "hang"})
    swarm.client("lead/a").announce("api", "/clear")
    swarm.send("lead", "hello")
    swarm.new("other", "hello")

    assert [mail.sender for mail in seen(swarm["lead"], "announcement")] == ["lead/a"]
    assert announcements(swarm["other"]) == []
    assert [(rule.key, rule.from_agent, rule.tree) for rule in swarm.rules()] == [("api", "lead/a", "lead")]


def test_an_agent_cannot_replace_or_retire_the_persons_announcement(swarm):
    swarm.announce("main", "main is frozen")
    swarm.new("lead", "hang")
    agent = swarm.client("lead")

    with refused("permission.person_required"):
        agent.announce("main", "main is open")
    with refused("permission.person_required"):
        agent.retire("main")
    assert [rule.text for rule in swarm.rules()] == ["main is frozen"]


def test_two_trees_can_use_the_same_key(swarm):
    for name in ("one", "two"):
        swarm.new(name, "hang")
        swarm.client(name).announce("api", f"the rule of {name}")
    swarm.new("a", "hello", parent="one")

    assert announcements(swarm["one/a"]) == ["the rule of one"]


# Offers


def test_an_offer_starts_nothing_until_the_person_accepts(swarm):
    swarm.new("lead", "offer chore echo swept")
    swarm.lose_power()
    swarm.advance(hours=5)

    [offer] = swarm.offers()
    assert (offer.name, offer.title, offer.prompt) == ("lead", "chore", "echo swept")
    assert swarm["lead"].calls[0].result == {"offerId": offer.offer_id}
    swarm.dismiss_offer(offer.offer_id)
    assert (swarm.offers(), names(swarm), len(swarm["lead"].turns)) == ([], ["lead"], 1)


def test_an_accepted_offer_runs_as_agent_mail_in_a_new_root_like_its_offerer(swarm):
    swarm.configure(harnesses={"second": {"preset": "scripted"}})
    tree(swarm, policy="deny-all")
    swarm.new("a", "offer chore echo swept", parent="lead", harness="second", cwd="/project/src")
    side = swarm.info(swarm.accept_offer(swarm.offers()[0].offer_id).session_id)

    assert (side.parent, side.harness, side.cwd, side.policy) == (None, "second", "/project/src", "deny-all")
    assert [(mail.kind, mail.sender) for mail in swarm[side.name].mail] == [("outside message", "lead/a")]


@pytest.mark.parametrize("restart", [False, True])
def test_only_the_first_turns_reply_returns_to_the_offerer(swarm, restart):
    swarm.new("lead", "offer chore sleep 5; echo swept")
    offer_id = swarm.offers()[0].offer_id
    side = swarm.info(swarm.accept_offer(offer_id).session_id).name
    if restart:
        swarm.crash_daemon()
    swarm.ask(side, "echo and more")

    assert [(mail.sender, mail.text) for mail in seen(swarm["lead"], "offer result")] == [(side, "swept")]
    assert provenances(swarm["lead"])[-1].kind == "offer_result"
    with refused("offer.not_found"):
        swarm.accept_offer(offer_id)


def test_an_offer_whose_root_cannot_start_stays_open(swarm):
    swarm.new("lead", "offer chore echo swept")
    [offer] = swarm.offers()
    swarm.traits("*", start="exits")

    with refused("start.failed"):
        swarm.accept_offer(offer.offer_id)
    assert (swarm.offers(), names(swarm)) == ([offer], ["lead"])


def test_an_offer_accepted_twice_at_once_runs_once(swarm):
    swarm.new("lead", "offer chore hang")
    swarm.traits("*", start_seconds=5)
    connection, offer_id = swarm.raw(), swarm.offers()[0].offer_id
    requests = [
        connection.request("_acpmux/offer_respond", offerId=offer_id, outcome="accepted") for _ in "ab"
    ]

    assert ["result" in connection.answer(request) for request in requests] == [True, False]
    assert len(names(swarm)) == 2


def test_side_work_outlives_a_removed_offerer(swarm):
    swarm.new("lead", "offer chore work 60")
    side = swarm.accept_offer(swarm.offers()[0].offer_id).session_id
    swarm.remove("lead")
    swarm.script({"lead": read_only})
    swarm.new("lead")

    assert swarm.wait(side).state == "done"
    assert swarm["lead"].turns == []


def test_an_announcement_does_not_crowd_a_large_task_out_of_its_turn(swarm):
    swarm.raw().call("_acpmux/forum/announce", key="style", text="use tabs")
    swarm.new("solo")
    swarm.send("solo", "x" * 140_000, from_agent="ci")
    swarm.wait("solo")
    assert [(mail.kind, mail.turn) for mail in swarm["solo"].mail] == [
        ("announcement", 1),
        ("outside message", 1),
    ]


def test_announcements_are_bounded_together_so_that_no_prompt_is_huge(swarm):
    swarm.new("solo")
    for poster in (swarm, swarm.client("solo")):
        for number in range(4):
            poster.announce(f"{poster is swarm}{number}", "x" * 12_000)
        with refused("message.too_large"):
            poster.announce("one more", "x" * 12_000)
    swarm.announce("True0", "y" * 12_000)
    swarm.send("solo", "echo go")
    assert len(seen(swarm["solo"], "announcement")) == 8


def test_a_retired_announcement_that_is_sent_now_starts_no_turn(swarm):
    swarm.traits("solo", steering="none")
    swarm.new("solo", "hang")
    swarm.announce("main", "main is frozen", urgent=True)
    swarm.cancel("solo")
    swarm.resume("solo")
    (waiting,) = swarm.info("solo").queue
    swarm.retire("main")
    swarm.send_now("solo", waiting.prompt_id)
    assert (swarm.wait("solo").state, swarm["solo"].outcomes) == ("failed", ["interrupted"])
    assert swarm.info("solo").queue == []
