"""Agents' questions for the person."""

import json

import pytest

from tests.rules.support import notified, refused, reports, slots, tree
from tests.rules.work import add, done, notices, states

pytestmark = pytest.mark.virtual

COLOUR = {
    "type": "string",
    "description": "Which colour?",
    "oneOf": [{"const": "r", "title": "Red"}, {"const": "b"}],
}
SIZES = {"type": "array", "description": "Which sizes?", "items": {"anyOf": [{"const": "S"}, {"const": "L"}]}}


def eliciting(swarm, properties):
    async def script(turn):
        if turn.number == 1:
            return json.dumps(await turn.elicit("Choose", properties))
        return None

    swarm.script({"lead": script})
    swarm.new("lead", "go")


def test_a_quiet_tree_with_a_question_needs_the_person_and_the_answer_is_their_mail(swarm):
    async def asker(turn):
        if turn.number == 1:
            await turn.ask_person("Which of @secrets?", "Postgres", "SQLite")

    swarm.script({"lead/a": asker})
    tree(swarm, {"a": "go"})
    swarm.crash_daemon()
    waited = done(swarm)
    assert (waited.state, slots(swarm), swarm["lead/a"].status) == ("needs_person", (0, 0), "needs_person")
    assert "Which of" in waited.reason and "asked the person" in reports(swarm["lead"])[0]
    assert [each.title for each in notified(swarm, "needs_person")] == ["Which of @secrets?"]
    assert swarm.answer("lead/a", "2").answer == "SQLite"
    assert done(swarm).state == "done"
    answer = swarm["lead/a"].mail[-1]
    assert answer.from_person and answer.text.endswith("SQLite") and "@secrets" not in answer.text
    with refused("question.not_found"):
        swarm.answer("lead/a", "again")


def test_an_agent_that_goes_on_after_asking_ends_no_wait(swarm):
    swarm.new("lead", "question which?\nwork 60")
    assert swarm.wait("lead", until_person=True, timeout=30).state == "timeout"
    swarm.answer("lead", "that one")
    assert swarm.wait("lead").state == "done"
    assert swarm["lead"].mail[-1].via == "steer"


def test_a_task_that_waits_for_an_answer_is_not_reminded(swarm):
    tree(swarm)
    add(swarm, {"a": "question which?"})
    assert (done(swarm).state, states(swarm), notices(swarm, "a")) == ("needs_person", {"a": "running"}, [])
    swarm.answer("lead/a", "this\nfinish")
    assert done(swarm).state == "done"


def test_a_repeated_question_is_one_and_a_flood_is_refused(swarm):
    swarm.new("lead", "\n".join(f"question q{n // 2}" for n in range(102)))
    assert len(swarm.questions()) == 50
    assert [call.error for call in swarm["lead"].calls][-2:] == ["question.too_many"] * 2


def test_an_agent_cannot_answer(swarm):
    swarm.new("lead", "question may I?")
    with refused("permission.person_required"):
        swarm.client("lead").answer("lead", "yes")


@pytest.mark.parametrize(
    ("properties", "answers", "result"),
    [
        ({"c": COLOUR}, ["red"], {"action": "accept", "content": {"c": "r"}}),
        (
            {"c": COLOUR, "c_custom": {"type": "string"}},
            ["teal"],
            {"action": "accept", "content": {"c_custom": "teal"}},
        ),
        (
            {"c": COLOUR, "s": SIZES},
            ["2", "s, 2"],
            {"action": "accept", "content": {"c": "b", "s": ["S", "L"]}},
        ),
        ({"n": {"type": "integer"}}, ["7"], {"action": "accept", "content": {"n": 7}}),
        ({}, ["yes"], {"action": "accept", "content": {}}),
        ({}, ["no"], {"action": "decline"}),
        ({"c": COLOUR}, [None], {"action": "decline"}),
    ],
)
def test_an_agents_own_form_is_filled_in_across_a_restart(swarm, properties, answers, result):
    eliciting(swarm, properties)
    assert swarm.wait("lead", until_person=True).state == "needs_person"
    for answer in answers:
        swarm.advance(hours=2)
        swarm.crash_daemon()
        swarm.answer("lead", answer)
    assert json.loads(swarm.wait("lead").text) == result
    assert not swarm["lead"].events("stalled")


def test_an_answer_that_the_form_cannot_take_leaves_the_question_open(swarm):
    eliciting(swarm, {"c": COLOUR})
    with refused("question.invalid_answer"):
        swarm.answer("lead", "teal")
    assert [(each.only_options, each.text) for each in swarm.questions()] == [(True, "Choose\nWhich colour?")]


def test_answers_go_as_mail_once_the_agent_that_asked_has_died(swarm):
    eliciting(swarm, {"c": COLOUR, "s": SIZES})
    swarm.answer("lead", "Red")
    swarm.kill_agent("lead")
    swarm.answer("lead", "L")
    assert swarm.wait("lead").state == "done"
    assert all(f"My answer: {each}" in "".join(swarm["lead"].texts) for each in ("Red", "L"))


def test_a_cancel_takes_the_question_that_the_turn_waited_for(swarm):
    eliciting(swarm, {"c": COLOUR})
    swarm.cancel("lead")
    assert (swarm.questions(), swarm["lead"].outcomes) == ([], ["interrupted"])
