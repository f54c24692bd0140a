"""The cases for agent tools, which a real agent process calls through the real relay."""

from collections.abc import Callable
from functools import partial
from typing import Any

from acpmux_actors.daemon.schema import TOOLS
from bench.sweep.case import MAILBOX, MESSAGE, POSTS, REPLY, TREE, Case
from bench.sweep.stage import Stage

NAMES = list(TOOLS)


def tool(name: str, given: str, arguments: Callable[[Stage], dict[str, Any]], caller: str = "lead") -> Case:
    return Case("tool", name, given, lambda stage: partial(stage.tool, caller, name, arguments(stage)))


CASES = [
    tool("Agent", TREE, lambda stage: {"name": stage.name(), "message": "echo hi"}),
    tool("Agent", MESSAGE, lambda stage: {"name": stage.name(), "message": stage.text}),
    tool("SendMessage", MAILBOX, lambda _: {"message": "One more finding"}, caller="lead/worker"),
    tool("SendMessage", MESSAGE, lambda stage: {"target": "sink", "message": stage.text}),
    tool("WaitAgent", MAILBOX, lambda _: {"timeout_ms": 0}),
    tool("InterruptAgent", TREE, lambda stage: {"target": stage.busy()}),
    tool("ListAgents", TREE, lambda _: {}),
    tool("ReadAgent", REPLY, lambda _: {"target": "talker"}),
    tool("OfferSession", POSTS, lambda _: {"title": "Tidy up", "prompt": "echo tidy"}),
]
