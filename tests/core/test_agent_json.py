import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acpmux_actors.protocol import acp, jsonrpc


def chunk(text, kind="agent_message_chunk", **fields):
    update = {"sessionUpdate": kind, "content": {"type": "text", "text": text}, **fields}
    line = {"jsonrpc": "2.0", "method": "session/update", "params": {"sessionId": "s", "update": update}}
    return json.dumps(line).encode() + b"\n"


def read(data):
    return list(acp.read_lines(acp.join_chunks(data)))


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.sampled_from(["\ud83d", "\ude00", "\\", "\\ud83d", "u", "😀", "é", '"'])).map("".join))
def test_half_an_emoji_becomes_a_replacement_character_and_nothing_else_changes(text):
    expected = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    assert "".join(update.text for update in read(chunk(text) + chunk("!"))) == expected + "!"


def test_invalid_utf8_costs_only_its_own_character():
    updates = read(chunk("a?b").replace(b"?", b"\xff") + chunk("c") + chunk("d"))
    assert [update.text for update in updates] == ["a\ufffdb", "cd"]


def test_only_chunks_of_one_message_are_joined():
    data = chunk("a") + chunk("b") + chunk("c", "agent_thought_chunk") + chunk("d", messageId="2")
    data += chunk("e", messageId="2", _meta={"kept": True})
    updates = [json.loads(update.json) for update in read(data)]
    assert [update["content"]["text"] for update in updates] == ["ab", "c", "d", "e"]
    assert updates[-1]["_meta"] == {"kept": True}


@pytest.mark.parametrize(
    "line",
    [
        b"Starting up...",
        b"[1, 2]",
        b'{"method": 7}',
        b'{"method": "session/update"}',
        b'{"method": "session/update", "params": {"update": {"sessionUpdate": "agent_message_chunk"}}}',
        b'{"params": ' + b"[" * 100_000,
    ],
    ids=lambda line: line[:30].decode(),
)
def test_a_line_that_is_not_acp_is_noise_and_its_neighbours_are_kept(line):
    before, noise, after = read(
        chunk("") + chunk("a") + line + b"\n" + b'{"jsonrpc": "2.0", "id": 1, "result": {}}\n'
    )
    assert (before.text, noise) == ("a", acp.Noise(line))
    assert isinstance(after, jsonrpc.RpcMessage)
