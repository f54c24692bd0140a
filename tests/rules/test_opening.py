"""Lending a conversation to the agent's own program."""

import pytest

from acpmux_actors import Refusal
from acpmux_actors.protocol.frames import PYTHON


@pytest.fixture(autouse=True)
def like_claude(swarm):
    swarm.configure(harnesses={"like": {"argv": [PYTHON], "preset": "claude"}}, defaultHarness="like")


def test_no_process_has_the_conversation_until_it_is_taken_back_and_mail_waits(swarm):
    swarm.new("a", "echo begun\nhang")
    assert swarm.release("a").argv[1:3] == ["--cli", "--resume"]
    assert swarm.send("a", "echo later").delivery == "paused"
    swarm.crash_daemon()
    assert (swarm.info("a").pid, swarm.info("a").turn_count) == (None, 1)
    with pytest.raises(Refusal, match="open already"):
        swarm.release("a")

    swarm.take_back("a")

    assert (swarm.wait("a").text, swarm.info("a").paused) == ("later", None)


def test_a_turn_that_was_cut_short_for_it_is_taken_up_again(swarm):
    swarm.new("a", "echo begun\nhang")
    swarm.release("a")
    swarm.take_back("a")
    assert "took this conversation over" in swarm["a"].mail[-2].body


def test_an_earlier_pause_stays_and_resume_ends_an_opening_that_was_cut_short(swarm):
    swarm.new("a", "echo hi")
    swarm.cancel("a")
    swarm.release("a")
    swarm.take_back("a")
    assert swarm.info("a").paused == "the person cancelled it"
    swarm.release("a")
    swarm.resume("a")
    assert swarm.ask("a", "echo back").text == "back"


@pytest.mark.parametrize(
    ("text", "options", "why"),
    [(None, {}, "no conversation"), ("echo hi", {"harness": "scripted"}, "no terminal program")],
)
def test_what_cannot_be_opened_is_left_as_it_is(swarm, text, options, why):
    swarm.new("a", text, **options)
    with pytest.raises(Refusal, match=why):
        swarm.release("a")
    assert swarm.info("a").paused is None
