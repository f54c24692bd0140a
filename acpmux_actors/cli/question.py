"""Asking the person at the terminal."""

import os
import select
import sys
import termios
from collections.abc import Callable
from typing import Any, TypeVar

from acpmux_actors.cli.output import stderr, warn
from acpmux_actors.client import Client, Refusal, as_dict
from acpmux_actors.client.record import fields
from acpmux_actors.client.results import PendingPermission
from acpmux_actors.view import tool_calls
from acpmux_actors.view.consent import DIRTY, Consent
from acpmux_actors.view.swarm import Need
from acpmux_actors.view.text import Span, indent

Made = TypeVar("Made")

RECHECK_SECONDS = 0.25
_WORDS = {"yes": "y", "no": "n", "always": "a", "skip": "s"}


def can_ask(client: Client) -> bool:
    """Whether the person is at this terminal. A background job that read from it would be stopped."""
    if not (sys.stdin.isatty() and stderr.is_terminal) or client.is_agent:
        return False
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:  # a terminal, but not the controlling one: no job control applies
        return True


def _read(prompt: str, is_moot: Callable[[], object] = bool) -> str | None:
    """The line that is typed, or None at the end of input and once the question `is_moot()`."""
    termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed earlier is no answer to this
    stderr.write((f"{prompt}: ", "bold"))
    while not select.select([sys.stdin], [], [], RECHECK_SECONDS)[0]:
        if is_moot():
            return None
    typed = os.read(sys.stdin.fileno(), 1024).decode(errors="replace").lower()
    if typed.endswith("\n"):
        stderr.echoed_newline()
    return _WORDS.get(typed.strip(), typed.strip()) if typed else None


def choose(asked: str, answers: dict[str, str], default: str) -> str:
    """The key of an answer. Enter gives `default`, and the end of input `n`."""
    stderr.line((asked, "yellow"))
    keys = ", ".join(f"[{key.upper() if key == default else key}] {words}" for key, words in answers.items())
    while (typed := _read(keys)) and typed not in answers:
        pass
    return "n" if typed is None else typed or default


def create(
    client: Client, make: Callable[..., Made], trust: Callable[[str], object] | None = None, **options: Any
) -> Made:
    """Calls `make(**options)` until it needs no more consent, and shows the new session's notes."""
    is_attended, agreed = can_ask(client), list[Consent]()
    cwd = os.path.abspath(options.get("cwd") or "")
    consent = Consent.for_descendants(cwd, fields(**options)) if is_attended else None
    while True:
        if consent:
            asked = f"{consent.question}\n{indent(consent.listing, '  ')}"
            answer = choose(asked, consent.answers, "y" if consent.reason == DIRTY else "n")
            if answer == "n":
                raise Refusal("command.declined", "Nothing was started.")
            if consent.reason == DIRTY:
                options["with_changes"] = answer == "y"
            else:
                (trust or client.trust)(consent.directory)
            agreed.append(consent)
        try:
            made = make(**options)
            break
        except Refusal as refusal:
            if not is_attended or not (consent := Consent.asked_by(refusal)) or consent in agreed:
                raise
    for note in as_dict(made).get("notes", []):
        warn(note)
    return made


def describe(request: PendingPermission) -> list[Span]:
    return [(Need.of_request(request).line, "yellow"), "\n", *tool_calls.details(request.tool_call)]


def ask(client: Client, request: PendingPermission, gives_up: Callable[[], bool], can_skip: bool) -> None:
    """Returns once the request is answered, here or elsewhere, or skipped, or once `gives_up()`."""
    choices = [
        "[y]es",
        *["[a]lways"] * tool_calls.offers_always(request.options),
        "[n]o",
        *["[s]kip"] * can_skip,
    ]
    stderr.line()
    stderr.write(*describe(request))

    def why_moot() -> str:
        return "Not answered." if gives_up() else "" if request in client.pending() else "Answered elsewhere."

    while True:
        typed = _read(f"Allow? {', '.join(choices)}", why_moot)
        if typed is None and (why := why_moot()):
            return stderr.line((why, "dim"))
        if typed is not None and typed not in [choice[1] for choice in choices]:
            continue
        try:
            if typed in ("y", "a"):
                client.allow(request.session_id, request.permission_id, always=typed == "a")
            elif typed == "n" or not can_skip:
                client.deny(request.session_id, request.permission_id)
            else:
                stderr.line(f"Left open. {Need.of_request(request).remedy}")
        except Refusal as refusal:
            stderr.line(refusal.message)
            if typed:  # a terminal that has hung up would give the same answer for ever
                continue
        return None
