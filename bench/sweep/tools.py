"""The cases for agent tools, which a real agent process calls through the real relay."""

from collections.abc import Callable
from functools import partial
from typing import Any

from acpmux_actors.daemon.schema import TOOLS
from bench.sweep.case import BOARD, MAILBOX, MESSAGE, POSTS, REPLY, TREE, Case
from bench.sweep.stage import Stage

NAMES = list(TOOLS)


def tool(name: str, given: str, arguments: Callable[[Stage], dict[str, Any]], caller: str = "lead") -> Case:
    return Case("tool", name, given, lambda stage: partial(stage.tool, caller, name, arguments(stage)))


def on_board(name: str, arguments: Callable[[Stage], dict[str, Any]]) -> Case:
    return Case("tool", name, BOARD, lambda stage: partial(stage.tool, stage.board, name, arguments(stage)))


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
    tool("AskPerson", TREE, lambda stage: {"question": f"Keep {stage.name()}?"}),
    on_board("AddTasks", lambda stage: {"tasks": stage.tasks(1, "first")}),
    on_board("UpdateTask", lambda stage: {"name": stage.cancelled_task(), "action": "retry"}),
    on_board("ListTasks", lambda _: {}),
    on_board("Finish", lambda _: {"summary": "Done"}),
]
