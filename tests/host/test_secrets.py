import json
import math
import random

import pytest

from acpmux_actors.core.masking import Masker
from acpmux_actors.host.masking import MaskedStream
from acpmux_actors.protocol.frames import Opened, Write
from tests.host.rig import python, shell

SECRET = 'ghp_0123/456"789é'
STARS = "*" * len(SECRET)
ENV = {"GH_PAT": SECRET, "ACPMUX_SESSION_TOKEN": "the-token"}
RESULT = b'{"jsonrpc":"2.0","id":1,"result":{"stopReason":"end_turn"}}\n'


def update(**fields):
    message = {"jsonrpc": "2.0", "method": "session/update", "params": {"sessionId": "s", "update": fields}}
    return json.dumps(message).encode() + b"\n"


def piece(channel, text):
    if channel.startswith("agent"):
        return update(sessionUpdate=channel, content={"type": "text", "text": text})
    return update(
        sessionUpdate="tool_call_update", toolCallId=channel, _meta={"terminal_output_delta": {"data": text}}
    )


def said(text):
    return piece("agent_message_chunk", text)


def texts(data):
    found = {}
    for line in data.splitlines():
        fields = json.loads(line).get("params", {}).get("update", {})
        text = fields.get("content", {}).get("text") or fields.get("_meta", {}).get(
            "terminal_output_delta", {}
        ).get("data")
        if text:
            channel = fields.get("toolCallId") or fields["sessionUpdate"]
            found[channel] = found.get(channel, "") + text
    return found


@pytest.mark.parametrize("seed", range(4))
def test_streamed_text_is_masked_as_the_whole_would_be_however_it_is_cut(seed):
    chance, masker = random.Random(seed), Masker(ENV)
    words = [SECRET, "ghp_01 ", "g", "postgres://u:p@ss@db ", "http://h:80 ", ":", " text ", "é\n"]
    for _ in range(100):
        channels = [chance.choice(["agent_message_chunk", "agent_thought_chunk"]), "one", "two"]
        whole = {name: "".join(chance.choices(words, k=6)) for name in channels[: chance.randint(1, 3)]}
        rest, lines = dict(whole), []
        while names := [name for name in rest if rest[name]]:
            name, size = chance.choice(names), chance.randint(1, 9)
            lines += [piece(name, rest[name][:size]), *[update(sessionUpdate="usage_update")] * (size == 1)]
            rest[name] = rest[name][size:]
        lines.append(RESULT)
        stream, output, count = MaskedStream(masker), b"", len(lines)
        while lines:
            size = chance.randint(1, 5)
            output, lines = output + stream.feed(b"".join(lines[:size]), 0), lines[size:]
        assert texts(output) == {name: masker.text(text) for name, text in whole.items()}
        assert output.endswith(RESULT) and output.count(b"\n") == count and stream.deadline is None


def test_streamed_text_that_only_begins_as_a_secret_does_is_left():
    stream, lines = MaskedStream(Masker(ENV)), [*map(said, SECRET[:14] + " and so on"), RESULT]
    assert b"".join(stream.feed(line, 0) for line in lines) == b"".join(lines)


def test_ordinary_text_passes_at_once_or_within_a_moment_and_unchanged():
    stream = MaskedStream(Masker(ENV))
    assert stream.feed(said("hello"), 0) == said("hello")
    assert stream.feed(said("a dog"), 0) == b""
    assert stream.deadline <= 0.05 and stream.release(stream.deadline) == said("a dog")
    call = update(sessionUpdate="tool_call", toolCallId="a")
    assert stream.feed(said("a dog") + call, 1) == said("a dog") + call


@pytest.mark.parametrize(("cut", "shown"), [(2, "gh"), (14, "")])
def test_a_pause_in_a_secret_shows_its_first_letters_at_most(cut, shown):
    stream = MaskedStream(Masker(ENV))
    output = (
        stream.feed(said(SECRET[:cut]), 0) + stream.release(math.inf) + stream.feed(said(SECRET[cut:]), 9)
    )
    assert texts(output) == {"agent_message_chunk": shown.ljust(len(SECRET), "*")}


def test_an_agents_output_is_masked_and_none_of_it_stays_behind(link):
    link.start("a", ["cat"], env=ENV)
    link.send(Write("a", said(SECRET[:6]) + said(SECRET[6:]) + f"noise {SECRET}\n".encode() + said("a dog")))
    joined, noise, last = link.lines("a", 3)
    assert texts(f"{joined}\n{last}") == {"agent_message_chunk": f"{STARS}a dog"}
    assert noise == f"noise {STARS}"
    assert link.run("b", ["printf", "%s", said("ghp_").decode()], env=ENV)[0] == said("ghp_").decode()


def test_what_the_setup_prints_is_masked(link, repo):
    setup = shell('echo "$GH_PAT" https://me:pw@example.com; exit 1')
    detail = link.run("a", ["true"], env=ENV, branch="lane", setup=setup)[1].detail
    assert detail.endswith(f"{STARS} https://me:**@example.com") and "pw@" not in detail


@pytest.mark.parametrize(("door", "token"), [("relay.sock", "*********"), ("acpmux.sock", "the-token")])
def test_an_agents_connections_are_masked_but_for_the_token_that_a_command_presents(rig, door, token):
    def request(token, text):
        return {
            "method": "initialize",
            "params": {"_meta": {"callerSession": {"token": token}}, "text": text},
        }

    rig.start_host("--remote")
    link = rig.link()
    sent = "a\n" * (door == "relay.sock") + json.dumps(request("the-token", f"{SECRET} the-token")) + "\n"
    code = f"from socket import *; s = socket(AF_UNIX); s.connect({door!r}); s.send({sent.encode()}); input()"
    link.start("a", python(code), env=ENV, cwd=rig.home.path)
    assert json.loads(link.lines(link.take(Opened).stream)[0]) == request(token, f"{STARS} *********")
