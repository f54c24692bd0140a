"""Putting a permission request to the person at the terminal."""

import os
import select
import sys
import termios
from collections.abc import Callable

from acpmux_actors.cli.output import note, stderr
from acpmux_actors.cli.text import permission
from acpmux_actors.cli.text.spans import Span
from acpmux_actors.client import Client, Record, Refusal

RECHECK_SECONDS = 0.25


def can_ask(client: Client) -> bool:
    """Whether the person is at this terminal. A background job that read from it would be stopped."""
    if not (sys.stdin.isatty() and stderr.is_terminal) or client.is_agent:
        return False
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:  # a terminal, but not the controlling one: no job control applies
        return True


def choose(asked: str, answers: dict[str, str], default: str) -> str:
    """The key of an answer. Enter gives `default`, and the end of input `n`."""
    stderr.line((asked, "yellow"))
    keys = ", ".join(f"[{key.upper() if key == default else key}] {words}" for key, words in answers.items())
    while True:
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
        stderr.write((f"{keys}: ", "bold"))
        typed = os.read(sys.stdin.fileno(), 1024).decode(errors="replace")
        if typed.endswith("\n"):
            stderr.echoed_newline()
        answer = (typed.strip().lower() or default) if typed else "n"
        if (answer := {"yes": "y", "no": "n"}.get(answer, answer)) in answers:
            return answer


def describe(request: Record) -> list[Span]:
    heading = f"{request.name} asks permission: {permission.title(request.tool_call)}"
    return [(heading, "yellow"), "\n", *permission.details(request.tool_call)]


def how_to_answer(request: Record) -> str:
    return f"Answer with `acpmux session allow {request.name} {request.permission_id}`, or deny."


def point_out(request: Record, with_command: bool = True) -> None:
    note(*describe(request), how_to_answer(request) if with_command else "There is no terminal to ask at.")


def ask(client: Client, request: Record, gives_up: Callable[[], bool], can_skip: bool) -> None:
    """Returns once the request is answered, here or elsewhere, or skipped, or once `gives_up()`."""
    always = any(option.get("kind") == "allow_always" for option in request.options)
    choices = ["[y]es", *["[a]lways"] * always, "[n]o", *["[s]kip"] * can_skip]
    stderr.line()
    stderr.write(*describe(request))
    while True:
        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed earlier is no answer to this
        stderr.write((f"Allow? {', '.join(choices)}: ", "bold"))
        while not select.select([sys.stdin], [], [], RECHECK_SECONDS)[0]:
            if gives_up():
                return stderr.line(("Not answered.", "dim"))
            if request not in client.pending():
                return stderr.line(("Answered elsewhere.", "dim"))
        typed = os.read(sys.stdin.fileno(), 1024).decode(errors="replace")
        if typed.endswith("\n"):
            stderr.echoed_newline()
        try:
            match typed.strip().lower() if typed else "skip" if can_skip else "no":
                case "y" | "yes":
                    client.allow(request.session_id, request.permission_id)
                case "a" | "always" if always:
                    client.allow(request.session_id, request.permission_id, always=True)
                case "n" | "no":
                    client.deny(request.session_id, request.permission_id)
                case "s" | "skip" if can_skip:
                    stderr.line(f"Left open. {how_to_answer(request)}")
                case _:
                    continue
        except Refusal as refusal:
            stderr.line(refusal.message)
            if typed:  # a terminal that has hung up would give the same answer for ever
                continue
        return None
