"""Past each limit the sender gets a refusal that names it."""

import pytest

from acpmux_actors.core import limits
from tests.rules.support import (
    MIB,
    errors,
    failure_of,
    names,
    prompt,
    refused,
    tree,
)


def test_a_line_of_more_than_64_mib_is_refused_and_the_connection_goes_on(swarm):
    connection = swarm.raw()
    connection.send(b" " * (64 * MIB + 1) + b"\n")
    error = connection.answer(None).error

    assert error.data.reason == "frame.too_large" and "64 MiB" in error.message
    assert "result" in swarm.raw().call("_acpmux/status")


def test_an_agents_line_of_more_than_64_mib_fails_its_turn_alone(swarm):
    async def huge(turn):
        turn.raw(b"x" * (64 * MIB + 1) + b"\n")
        await turn.hang()

    swarm.script({"lead/a": huge})
    tree(swarm, {"b": "hang", "a": "go"})

    assert "64 MiB" in swarm["lead/a"].turns[0].result.error
    assert swarm["lead/b"].status == "running"


def test_an_agents_message_may_have_one_mib_and_the_persons_more(swarm):
    swarm.new("solo", "hang")
    swarm.send("solo", "é" * (MIB // 2), from_agent="ci", steer=False)
    swarm.send("solo", "x" * (MIB + 1))

    with refused("message.too_large") as failure:
        swarm.send("solo", "é" * (MIB // 2) + "x", from_agent="ci")
    assert "1 MiB" in failure.value.message
    assert swarm["solo"].summary.queued == 2


def test_the_message_limit_holds_for_every_tool_and_for_announcements(swarm):
    text = "x" * (MIB + 1)

    async def wordy(turn):
        for call in (turn.send("a", text), turn.spawn("b", text), turn.offer("title", text)):
            await failure_of(call)

    swarm.script({"lead": wordy})
    tree(swarm, {"a": None})
    swarm.send("lead", "go")

    assert errors(swarm["lead"]) == ["message.too_large"] * 3
    assert names(swarm) == ["lead", "lead/a"]
    with refused("message.too_large"):
        swarm.client("lead").announce("key", text)


def test_a_mailbox_takes_10000_items_and_still_takes_reports_and_daemon_mail(swarm):
    tree(swarm, {"a": "work 60"})
    swarm.send("lead", "offer chore echo swept")
    swarm.cancel("lead")
    connection = swarm.raw()
    with swarm.racing():
        for number in range(10_000):
            prompt(connection, "lead", "x", fromAgent="ci", promptId=str(number), attach=False)

    with refused("queue.full") as failure:
        swarm.send("lead", "one more", from_agent="ci")
    assert "10,000" in failure.value.message
    swarm.accept_offer(swarm.offers()[0].offer_id)
    swarm.advance(60)
    assert swarm.sessions("lead")[0].queued == 10_002


def test_a_mailbox_is_bounded_in_bytes_and_has_room_again_when_mail_leaves(swarm, monkeypatch):
    assert limits.MAILBOX_BYTES == 256 * MIB
    monkeypatch.setattr("acpmux_actors.core.mailbox.MAILBOX_BYTES", 2500)
    swarm.new("solo", "hang")
    first = swarm.send("solo", "x" * 1000)
    swarm.send("solo", "x" * 1000)

    with refused("queue.full"):
        swarm.send("solo", "x" * 1000)
    swarm.unsend("solo", first.prompt_id)
    assert swarm.send("solo", "x" * 1000).delivery == "queued"


@pytest.mark.parametrize("name", ["a", "x" * 64, "A_b-c.9", "_", "9"])
def test_a_name_has_up_to_64_letters_digits_and_a_few_marks(swarm, name):
    assert swarm.new(name).name == name


def test_any_other_name_is_refused_to_the_person_and_to_an_agent(swarm):
    bad = ["", "x" * 65, "-a", ".a", "..", "a b", "a/b", "a\n", "é", "a*"]

    async def lead(turn):
        for name in bad:
            await failure_of(turn.spawn(name, "hang"))

    swarm.script({"lead": lead})
    swarm.new("lead", "go")
    assert errors(swarm["lead"]) == ["name.invalid"] * len(bad)
    for name in bad:
        with refused("name.invalid"):
            swarm.new(name)


def test_names_are_matched_without_case(swarm):
    swarm.new("Lead", "spawn Tests hang\nspawn tests hang\nsend TESTS hello\nsend lead/tests hello")

    assert errors(swarm["Lead"]) == [None, "name.taken", None, None]
    assert swarm.info("lead/TESTS").name == "Lead/Tests"
    with refused("name.taken"):
        swarm.new("LEAD")


@pytest.mark.seeds(3)
def test_of_two_roots_created_at_once_under_one_name_the_second_is_refused(swarm):
    connection = swarm.raw()
    with swarm.racing():
        meta = {"acpmux": {"name": "twin"}}
        requests = [connection.request("session/new", cwd="/project", _meta=meta) for _ in "ab"]
    first, second = map(connection.answer, requests)

    assert ("result" in first, second.error.data.reason) == (True, "name.taken")


def test_a_deeply_nested_block_is_refused(swarm):
    swarm.new("solo")
    nested = []
    for _ in range(100):
        nested = [nested]
    block = {"type": "text", "text": "", "_meta": nested}
    answer = swarm.raw().call("session/prompt", sessionId="solo", prompt=[block])
    assert "64 levels" in answer.error.message


def test_an_agent_s_mail_keeps_nothing_but_its_text(swarm):
    swarm.new("solo", "hang")
    block = {"type": "text", "text": "x", "_meta": {"padding": "y" * 2 * MIB}}
    options = {"acpmux": {"fromAgent": "ci", "steer": False}}
    swarm.raw().request("session/prompt", sessionId="solo", prompt=[block], _meta=options)
    assert [(mail.text, mail.size) for mail in swarm["solo"].summary.queue] == [("x", 1)]


@pytest.mark.slow
def test_a_big_tree_is_listed_in_pages(swarm):
    names = [f"lead/{number:064}" for number in range(700)]

    async def lists(turn):
        offset = 0
        while offset is not None:
            turn.note(page := await turn.call("ListAgents", {"offset": offset}))
            offset = page.get("next_offset")

    swarm.script({"lead": lists})
    swarm.new("lead")
    for name in names:
        swarm.new(name.removeprefix("lead/"), parent="lead")
    swarm.ask("lead", "go")
    pages = swarm["lead"].notes
    assert len(pages) > 1 and all(len(str(page)) < 64_000 for page in pages)
    assert [agent["name"] for page in pages for agent in page["agents"]] == ["lead", *names]
