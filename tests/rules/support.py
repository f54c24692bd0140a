"""Scripts and views that the rule tests share. An agent with no script follows the commands in its mail."""

import json
from contextlib import contextmanager

import pytest

from acpmux_actors.core.errors import Refusal
from acpmux_actors.harness import ToolError

SECOND, MINUTE, HOUR = 1_000, 60_000, 3_600_000
MIB = 1 << 20


async def listen(turn):
    """Sees each steer as it comes, and stays in its turn until it is told "end"."""
    while (await turn.receive()).text != "end":
        pass
    turn.take()


async def read_only(turn):
    """Ends its turn at once, whatever the mail says."""


async def failure_of(call):
    """For a script: the error of a tool call that should fail."""
    try:
        await call
    except ToolError as error:
        return {"reason": error.reason, "message": error.message}
    return None


@contextmanager
def refused(reason):
    with pytest.raises(Refusal) as caught:
        yield caught
    assert caught.value.reason == reason, caught.value.message


def tree(swarm, children=(), /, **options):
    """An idle root, `lead`, and below it each path of `children` with its first message, if any."""
    swarm.new("lead", **options)
    for path, text in dict(children).items():
        parent, _, name = f"lead/{path}".rpartition("/")
        swarm.new(name, text, parent=parent)


def pause_by_budget(swarm):
    """Unlike a cancel, this leaves the turns of `lead`'s tree running."""
    swarm.set_budget("lead", turns=1)
    swarm.send("lead", "one turn too many", from_agent="ci")


def names(swarm):
    return sorted(summary.name for summary in swarm.sessions())


def statuses(swarm):
    """Of the sessions below `lead`, by their path from it."""
    return {each.name.removeprefix("lead/"): each.status for each in swarm.sessions("lead") if each.parent}


def slots(swarm):
    """In `lead`'s tree: how many are in use, and how many sessions wait for one."""
    state = swarm.set_capacity("lead")
    return state.active, state.waiting


def most_turns_at_once(swarm):
    """Below the roots, by the agents' own account."""
    running, most = set(), 0
    for entry in swarm.journal:
        if "/" in (entry["name"] or "") and entry["event"] == "turn_started":
            running.add(entry["name"])
        elif entry["event"] in ("turn_ended", "exit"):
            running.discard(entry["name"])
        most = max(most, len(running))
    return most


def seen(member, kind):
    return [mail for mail in member.mail if mail.kind == kind]


def by_turn(member):
    """The texts that the agent saw, turn by turn."""
    turns = {}
    for mail in member.mail:
        turns.setdefault(mail.turn, []).append(mail.text)
    return list(turns.values())


def waiting(member):
    """The texts in its mailbox."""
    return [mail.text for mail in member.summary.queue]


def reports(member):
    """Every report that was addressed to it: those it has seen, then those that wait."""
    queued = [mail.text for mail in member.summary.queue if mail.kind == "lane_report"]
    return [mail.body for mail in seen(member, "report")] + queued


def provenances(member):
    """Of each mail that went to the agent; None for the person's."""
    return [event.msg.get("_meta", {}).get("provenance") for event in member.events("user_message")]


def wake_reasons(member):
    return [call.result["reason"] for call in member.calls if call.tool == "WaitAgent" and call.result]


def errors(member):
    return [call.error for call in member.calls]


def notified(swarm, event):
    return [each for each in swarm.notified if each.event == event]


def prompt(connection, session, text, **options):
    """Sends `session/prompt` on a raw connection, and returns the request's id."""
    blocks = [{"type": "text", "text": text}]
    return connection.request("session/prompt", sessionId=session, prompt=blocks, _meta={"acpmux": options})


def at_once(wire, *requests):
    """Their ids count from 0."""
    lines = (json.dumps({"id": at, "method": each[0], "params": each[1]}) for at, each in enumerate(requests))
    wire.send("".join(f"{line}\n" for line in lines).encode())
