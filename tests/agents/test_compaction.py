"""The briefing comes again when an agent has compacted its conversation, and only then."""

import json
from itertools import dropwhile

import pytest

from acpmux_actors import Refusal
from tests.agents import user as files
from tests.agents.model import HttpError
from tests.agents.steps import shell, tool
from tests.agents.watching import messages

BRIEFING = "the coordinator of a tree"
WINDOWS = {"claude": 1_000_000, "codex": 258_400, "opencode": 200_000, "gemini": 1_048_576}
FILLER = "An earlier message of some length. " * 500


@pytest.fixture
def lead(user, model, request, harness):
    """Its model counts tokens as a real one does."""
    settings = json.loads(user.files[files.OPENCODE])
    settings["provider"]["scripted"]["models"]["first"]["limit"] = {"context": 200_000, "output": 8_000}
    user.write(files.OPENCODE, json.dumps(settings))
    model.count_tokens = lambda request: len(json.dumps(request.body)) // 4
    client = request.getfixturevalue("client")
    client.new("a", harness=harness, coordinator=True, policy="approve-all")
    client.ask("a", model.script())
    return client


def briefings(client):
    return sum(BRIEFING in mail.text for mail in messages(client, "a", "user_message"))


def test_ordinary_turns_bring_no_second_briefing(lead, model):
    lead.ask("a", FILLER + model.script(tool("ListAgents"), shell("seq 3000"), FILLER))
    with pytest.raises(Refusal, match="malformed"):
        lead.ask("a", model.script(tool("ListAgents"), HttpError(400, {"message": "It is malformed"})))
    for _ in range(2):
        lead.ask("a", model.script(tool("ListAgents")))
    assert briefings(lead) == 1


@pytest.mark.parametrize("harness", ["claude", "codex", "opencode"])  # Gemini has no such command over ACP
def test_the_turn_after_the_persons_compact_has_the_briefing(lead, model):
    lead.ask("a", model.script())
    lead.ask("a", "/compact")
    assert briefings(lead) == 1
    lead.ask("a", script := model.script(tool("ListAgents")))
    lead.ask("a", model.script(tool("ListAgents")))
    assert BRIEFING in script.requests[0].heard
    assert briefings(lead) == 2


def test_a_turn_that_fills_the_context_gets_the_briefing_as_it_goes_on(lead, model, harness):
    count = model.count_tokens

    def work(request):
        """Its first reply says that the context is full. Then it works until it is briefed."""
        if request is script.requests[0]:
            model.count_tokens = lambda each: WINDOWS[harness] - 100 if each is request else count(each)
            return tool("ListAgents")
        since = dropwhile(lambda item: not (item[0] and "ListTasks" in item[1]), request.items)
        is_briefed = any(BRIEFING in text for _, text in since)
        return "briefed" if is_briefed else tool("ListTasks", offset=len(script.requests))

    lead.ask("a", FILLER + model.script())
    script = model.script(*[work] * 6)
    assert lead.ask("a", script).text.endswith("briefed")
    lead.ask("a", model.script(tool("ListAgents")))
    assert briefings(lead) == 2
