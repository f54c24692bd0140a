"""Searching the logs."""

import pytest

from acpmux_actors.features import search
from acpmux_actors.store import packing, stretches
from acpmux_actors.store.blocks import MAGIC


def found(client, text, *under, **options):
    matches = client.search(text, *under, **options)
    return [(each.name, each.where, each.before + each.text + each.after) for each in matches]


def test_prompts_replies_commands_and_output_are_found_once_each_with_their_line(swarm):
    async def work(turn):
        turn.update("tool_call", toolCallId="1", title="Run", rawInput={"command": "pytest -k Quince"})
        for status in ("in_progress", "completed"):
            content = [{"type": "content", "content": {"type": "text", "text": "ok\nFAILED quince.py\nend"}}]
            turn.update("tool_call_update", toolCallId="1", status=status, content=content)
        return "The quince test fails."

    swarm.script({"a": work})
    swarm.new("a")
    swarm.ask("a", "Fix QUINCE")

    assert found(swarm, "quince") == [
        ("a", "reply", "The quince test fails."),
        ("a", "output", "FAILED quince.py"),
        ("a", "command", "pytest -k Quince"),
        ("a", "prompt", "Fix QUINCE"),
    ]
    assert found(swarm, "toolCallId") == found(swarm, "q.ince") == []
    (match,) = swarm.search("quince", limit=1)
    assert swarm.events("a", match.seq - 1)[0].msg["content"]["text"] == "The quince test fails."


@pytest.mark.parametrize("text", ['say "a\\b"', "Größe/日本語", "plain"])
@pytest.mark.parametrize("stretch", [1, 4, 1024])
def test_text_is_found_wherever_chunks_and_calls_divide_it(swarm, monkeypatch, text, stretch):
    monkeypatch.setattr(stretches, "STRETCH_EVENTS", stretch)
    monkeypatch.setattr(search, "CALL_BYTES", 1)

    async def stutter(turn):
        for letter in f"So: {text}":
            turn.say(letter)
            await turn.sleep(1)

    swarm.script({"a": stutter})
    swarm.new("a")
    swarm.ask("a", "go")

    assert [each.text for each in swarm.search(text.lower())] == [text]


def test_a_search_keeps_to_a_subtree_and_an_agents_to_what_it_may_read(swarm, monkeypatch):
    monkeypatch.setattr(search, "CALL_SESSIONS", 2)
    for name in ("mine", "secret", "open"):
        swarm.new(name, shared=name == "open")
        swarm.send(name, "quince", wake=False)
    swarm.new("kid", "hang", parent="mine")

    assert [each[0] for each in found(swarm, "quince")] == ["open", "secret", "mine"]
    assert [each[0] for each in found(swarm, "quince", "secret")] == ["secret"]
    assert [each[0] for each in found(swarm.client("mine/kid"), "quince")] == ["open", "mine"]


def test_text_is_found_once_in_a_packed_log_also_where_two_blocks_meet(swarm, monkeypatch):
    monkeypatch.setattr(packing, "BLOCK_ROWS", 3)
    monkeypatch.setattr(packing, "LEAST_BLOCK_BYTES", 1)

    async def spell(turn):
        for chunk in ["filler " * 2000 + "\n", *"a quince pie"]:
            turn.say(chunk)
            await turn.sleep(1)

    swarm.script({"a": spell})
    swarm.new("a", "go")
    swarm.wait("a")
    swarm.advance(1)
    assert all(row.startswith(MAGIC) for (row,) in swarm.world.disk.execute("SELECT entries FROM events"))
    assert [(name, where) for name, where, _ in found(swarm, "quince")] == [("a", "reply")]


def test_nothing_is_missed_or_found_twice_if_the_log_is_packed_between_two_calls(swarm, monkeypatch):
    monkeypatch.setattr(stretches, "STRETCH_EVENTS", 4)
    monkeypatch.setattr(search, "CALL_BYTES", 1)
    swarm.new("a")
    for _ in range(5):
        swarm.ask("a", "echo quince")
    page = swarm.call("_acpmux/search", text="quince")
    count = len(page["matches"])
    swarm.ask("a", f"echo {'x' * 100_000}")
    swarm.advance(60)
    while cursor := page["next"]:
        count += len((page := swarm.call("_acpmux/search", text="quince", cursor=cursor))["matches"])
    assert count == 10


def test_output_is_found_as_a_transcript_shows_it(swarm):
    async def work(turn):
        turn.update(
            "tool_call", toolCallId="1", status="failed", rawOutput="\x1b[31mFAILED\x1b[0m a.py   \r\n"
        )
        for piece in "b.py::test_b ", "\x1b[31mFAI", "LED\x1b[0m\n":  # as Codex streams it
            turn.update("tool_call_update", toolCallId="2", _meta={"terminal_output_delta": {"data": piece}})
            await turn.sleep(1)

    swarm.script({"a": work})
    swarm.new("a")
    swarm.ask("a", "go")

    assert found(swarm, "failed a.py") == [("a", "output", "FAILED a.py")]
    assert found(swarm, "test_b failed") == [("a", "output", "b.py::test_b FAILED")]


@pytest.mark.parametrize(
    ("said", "wanted"),
    [("ПРИВЕТ, Мир", "привет, мИР"), ("ΣΟΦΟΣ", "σοφος"), ("İzmir", "İZMIR"), ('"title": 1', "title")],
)
def test_case_is_ignored_in_any_script(swarm, said, wanted):
    async def work(turn):
        turn.update("tool_call", toolCallId="1", rawOutput=said)

    swarm.script({"a": work})
    swarm.new("a")
    swarm.ask("a", "go")

    assert found(swarm, wanted) == [("a", "output", said)]


@pytest.mark.parametrize("word", ["session", "update", "tool", "call", "title", "message", "type"])
def test_a_word_that_only_frames_events_has_none_of_them_decoded(swarm, monkeypatch, word):
    async def work(turn):
        turn.update("tool_call", toolCallId="1", title="Run " * 100)
        return "Done."

    swarm.script({"a": work})
    swarm.new("a")
    swarm.ask("a", "go")
    monkeypatch.delattr(search.Wanted, "find")

    assert found(swarm, word) == []
