"""Mail reaches the model whole, and what is said of the work is true."""

import json

import pytest

from acpmux_actors.presets import BUILT_IN
from tests.rules.support import by_turn, seen, tree

LIMIT = BUILT_IN["scripted"].result_bytes


def size(result):
    return sum(len(block["text"].encode()) for block in result["content"])


def test_attached_mail_fits_the_agents_limit_and_the_rest_keeps_waiting(swarm):
    async def solo(turn):
        await turn.sleep(10)
        for _ in range(4 if turn.number == 1 else 0):
            result = await turn.call("WaitAgent", {"timeout_ms": 1000})
            turn.note([len(turn.take()), "more_mail" in result])

    swarm.script({"solo": solo})
    swarm.traits("solo", steering="none")
    swarm.new("solo", "go")
    texts = ["a" * (LIMIT * 2 // 3), "b" * (LIMIT * 2 // 3), "c\n" * 5000, "d"]
    for text in texts:
        swarm.send("solo", text, from_agent="ci")
    swarm.wait("solo")
    assert swarm["solo"].notes == [[2, True], [1, True], [0, True], [0, True]]
    assert by_turn(swarm["solo"]) == [["go", *texts[:2]], texts[2:]]


@pytest.mark.parametrize("unit", ["汉", "\x01", "plain "])
def test_pages_fit_the_agents_limit_in_bytes_and_add_up(swarm, unit):
    async def talker(turn):
        return f"<{unit * 30_000}>"

    async def reader(turn):
        offset, text = 0, ""
        while offset is not None and turn.text == "read":
            arguments = {"target": "a", "offset": offset}
            result = await turn.mcp("tools/call", {"name": "ReadAgent", "arguments": arguments})
            assert size(result) <= LIMIT
            page = json.loads(result["content"][0]["text"])
            offset, text = page["next_offset"], text + page["text"]
        turn.note(text)

    swarm.script({"lead": reader, "lead/a": talker})
    tree(swarm, {"a": "go"})
    swarm.wait("lead", tree=True)
    swarm.ask("lead", "read")
    assert swarm["lead"].notes[-1] == f"<{unit * 30_000}>"


def test_mail_attached_to_a_wait_that_was_dropped_in_silence_comes_again(swarm):
    async def solo(turn):
        if turn.number == 1:
            with pytest.raises(Exception, match=r"tools\.timeout"):
                await turn.call("WaitAgent", {"timeout_ms": 60_000}, timeout=1, quietly=True)
            await turn.work(30)
            await turn.list()

    swarm.script({"solo": solo})
    swarm.traits("solo", steering="none")
    swarm.new("solo")
    swarm.new("busy", "hang", parent="solo")
    swarm.send("solo", "go")
    swarm.advance(16)
    swarm.send("solo", "urgent", from_agent="ci")
    swarm.wait("solo")
    assert [(mail.text, mail.possible_repeat) for mail in swarm["solo"].mail][1:] == [("urgent", True)]


@pytest.mark.parametrize("victim", ["agent", "host"])
def test_mail_that_began_a_turn_comes_again_if_it_was_cut_before_any_output(swarm, victim):
    swarm.new("solo")
    process = swarm.world.process("solo")
    process.stdin.pause(True)
    swarm.send("solo", "go")
    swarm.kill_agent("solo") if victim == "agent" else swarm.crash_host()
    assert swarm.wait("solo").state == "done"
    assert [(mail.text, mail.possible_repeat) for mail in seen(swarm["solo"], "person")] == [("go", True)]
    assert len(swarm["solo"].turns) == 2
    assert "not run again" not in str(swarm.events("solo"))


@pytest.mark.parametrize("victim", ["agent", "host"])
def test_a_turn_whose_only_output_was_a_permission_request_is_not_run_again(swarm, victim):
    async def solo(turn):
        if turn.number == 1:
            options = [{"optionId": "yes", "name": "Yes", "kind": "allow_once"}]
            params = {"sessionId": "s", "toolCall": {"toolCallId": "deploy"}, "options": options}
            request = {"jsonrpc": "2.0", "id": "r", "method": "session/request_permission", "params": params}
            turn.raw(json.dumps(request) + "\n")
            await turn.hang()

    swarm.script({"solo": solo})
    swarm.new("solo", "deploy", policy="approve-all")
    swarm.kill_agent("solo") if victim == "agent" else swarm.crash_host()
    swarm.wait("solo")
    assert [mail.text for mail in seen(swarm["solo"], "person")] == ["deploy"]


@pytest.mark.parametrize("line", [{"level": "info"}, {"error": "disk"}, {"result": {}}, {"jsonrpc": "2.0"}])
def test_a_log_line_with_an_id_does_not_end_the_turn(swarm, line):
    async def solo(turn):
        turn.raw("".join(json.dumps({"id": number, **line}) + "\n" for number in range(10)))
        await turn.work(5)
        return "finished"

    swarm.script({"solo": solo})
    swarm.new("solo", "go")
    assert swarm.wait("solo").text == "finished"


def test_each_failure_that_no_retry_follows_wakes_the_parent(swarm):
    tree(swarm, {"a": "fail once"})
    swarm.wait("lead", tree=True)
    swarm.send("lead/a", "fail twice", from_agent="ci")
    waited = swarm.wait("lead", tree=True)
    assert "twice" in seen(swarm["lead"], "report")[-1].body
    assert [(each.name, each.reason) for each in waited.failed] == [("lead/a", "twice")]


def test_an_offers_result_waits_for_the_retry_of_its_first_turn(swarm):
    async def side(turn):
        if turn.number == 1:
            turn.overloaded()
        return "the result"

    swarm.script({"offer-*": side})
    swarm.new("solo", "offer Idea work")
    swarm.wait("solo")
    swarm.wait(swarm.accept_offer(swarm.offers()[0].offer_id).name)
    swarm.wait("solo")
    assert [mail.text for mail in seen(swarm["solo"], "offer result")] == ["the result"]


def test_announcements_are_given_again_when_the_conversation_is_lost(swarm):
    swarm.traits("solo", restore_fails=True)
    swarm.announce("freeze", "Do not push")
    swarm.new("solo", "echo one")
    swarm.wait("solo")
    swarm.kill_agent("solo")
    swarm.ask("solo", "echo two")
    assert len(seen(swarm["solo"], "announcement")) == 2


def test_a_tree_with_a_child_out_of_retries_has_failed(swarm):
    swarm.configure(auto_resume_delays_ms=[])
    tree(swarm, {"a": "fail Overloaded"})
    waited = swarm.wait("lead", tree=True)
    assert waited.state == "failed"
    assert waited.reason.startswith("lead/a is paused: its retries are used up")


@pytest.mark.parametrize("reason", ["refusal", "max_tokens", "max_turn_requests"])
def test_a_root_that_stopped_short_has_failed(swarm, reason):
    swarm.new("solo", f"stop {reason}")
    waited = swarm.wait("solo")
    assert (waited.state, waited.reason) == ("failed", reason)


@pytest.mark.parametrize(("last_words", "turns"), [("", 1), ("One more thing", 2)])
def test_a_report_with_no_news_after_a_message_costs_the_parent_no_turn(swarm, last_words, turns):
    async def lane(turn):
        turn.say("I will send it")
        await turn.send(None, "the result")
        await turn.sleep(5)
        return last_words

    swarm.script({"lead/a": lane})
    tree(swarm, {"a": "go"})
    swarm.wait("lead", tree=True)
    assert len(swarm["lead"].turns) == turns
