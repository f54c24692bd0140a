"""The script of an agent that has no other: it follows the commands in its mail, one a line."""

import json
import re
from collections.abc import Callable
from typing import Any

from acpmux_actors.harness.agent.mail import ReceivedMail
from acpmux_actors.harness.agent.tools import ToolError
from acpmux_actors.harness.agent.turn import Turn

_SECONDS = r"(\d+(?:\.\d+)?)"
_ORDERS = ("person", "message", "outside message")  # other mail only informs


async def follow(turn: Turn) -> None:
    async for mail in turn.inbox():
        orders = [_parse(line) for line in mail.body.splitlines()] if mail.kind in _ORDERS else []
        if not any(orders):
            _say(turn, _acknowledge(mail))
        for action, arguments in filter(None, orders):
            try:
                outcome = action(turn, *arguments)
                _say(turn, await outcome if hasattr(outcome, "__await__") else outcome)
            except ToolError as error:
                _say(turn, str(error))


def _acknowledge(mail: ReceivedMail) -> str:
    if mail.from_person:
        return f"You said: {mail.text}"
    return f"{mail.kind.capitalize()} from {mail.sender or 'acpmux'}: {mail.text}"


def _parse(line: str) -> tuple[Callable[..., Any], tuple[Any, ...]] | None:
    word, _, rest = line.strip().partition(" ")
    if word in COMMANDS and (found := re.fullmatch(COMMANDS[word][0], rest.strip())):
        return COMMANDS[word][1], tuple(filter(None, found.groups()))
    return None


def _say(turn: Turn, outcome: object) -> None:
    if outcome is not None:
        text = outcome if isinstance(outcome, str) else json.dumps(outcome)
        turn.say("\n" + text if turn.said else text)


def _lines(text: str) -> str:
    """In a message for another agent, "; " starts a new line, and ";; " leaves a "; " for the next."""
    return re.sub(r";(;*) ", lambda found: f"{found[1]} " if found[1] else "\n", text)


async def _sleep(turn: Turn, seconds: str) -> None:
    await turn.sleep(float(seconds))


async def _work(turn: Turn, seconds: str) -> str:
    await turn.work(float(seconds))
    return f"worked {seconds} s"


async def _ask(turn: Turn, title: str = "Edit a file") -> str:
    return "allowed" if await turn.ask(title) else "denied"


async def _sh(turn: Turn, command: str) -> str:
    if (ran := await turn.sh(command)) is None:
        return "denied"
    code, output = ran
    return output + (f"exit {code}" if code else "")


async def _spawn(turn: Turn, name: str, message: str) -> str:
    return f"spawned {(await turn.spawn(name, _lines(message)))['name']}"


async def _call(turn: Turn, tool: str, arguments: str = "{}") -> object:
    try:
        return await turn.call(tool, json.loads(arguments))
    except json.JSONDecodeError as error:
        return f"The arguments are not JSON: {error}"


def _write(turn: Turn, path: str, text: str = "") -> None:
    turn.files[path] = f"{_lines(text)}\n"


async def _task(turn: Turn, name: str, brief: str) -> str:
    await turn.add_tasks({"name": name, "brief": _lines(brief)})
    return f"added {name}"


def _stream(turn: Turn, count: str, text: str | None = None) -> None:
    for number in range(int(count)):
        turn.say(f"{number} " if text is None else text)


def _use_tokens(turn: Turn, count: str) -> None:
    turn.tokens = int(count)


def _recall(turn: Turn) -> str:
    return "\n".join(text for role, text in turn.history[:-1] if role == "user") or "nothing"


# Each word, the pattern of its arguments, and what it does. What that returns is said.
COMMANDS: dict[str, tuple[str, Callable[..., Any]]] = {
    "echo": ("(.*)", lambda turn, text=None: text),
    "think": ("(.+)", Turn.think),
    "stream": (r"(\d+)(?: (.+))?", _stream),
    "sleep": (_SECONDS, _sleep),
    "work": (_SECONDS, _work),
    "hang": ("", Turn.hang),
    "ask": ("(.*)", _ask),
    "sh": ("(.+)", _sh),
    "spawn": (r"(\S+) (.+)", _spawn),
    "send": (r"(\S+) (.+)", lambda turn, to, text: turn.send(None if to == ".." else to, _lines(text))),
    "wait": (f"{_SECONDS}?", lambda turn, seconds=0: turn.wait(float(seconds))),
    "interrupt": (r"(\S+)", Turn.interrupt),
    "list": ("", Turn.list),
    "read": (r"(\S+)", Turn.read),
    "offer": (r"(\S+) (.+)", lambda turn, title, prompt: turn.offer(title, _lines(prompt))),
    "question": ("(.+)", Turn.ask_person),
    "task": (r"(\S+) (.+)", _task),
    "write": (r"(\S+)(?: (.+))?", _write),
    "finish": ("(.*)", Turn.finish),
    "blocked": ("(.+)", lambda turn, why: turn.finish(why, blocked=True)),
    "call": (r"(\w+)(?: (\{.*))?", _call),
    "recall": ("", _recall),
    "choices": ("", lambda turn: turn.choices),
    "tokens": (r"(\d+)", _use_tokens),
    "cost": (r"(\d+(?:\.\d+)?)", lambda turn, dollars: turn.spend(float(dollars))),
    "context": (r"(\d+)(?: (\S+))?", lambda turn, used, model=None: turn.call_model(int(used), model)),
    "stop": ("(max_tokens|max_turn_requests|refusal|cancelled|end_turn)", Turn.stop),
    "fail": ("(.*)", Turn.fail),
    "limit": (f"{_SECONDS}?", lambda turn, seconds=0: turn.usage_limit(float(seconds))),
    "exit": (r"(\d*)", lambda turn, code=1: turn.exit(int(code), "the script said exit")),
}
