"""Asking the person at the terminal."""

import os
import select
import sys
import termios
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from acpmux_actors.cli.output import stderr, warn
from acpmux_actors.client import Client, Refusal, as_dict, results
from acpmux_actors.client.results import PendingPermission
from acpmux_actors.view import asks
from acpmux_actors.view.consent import DIRTY, Consent
from acpmux_actors.view.swarm import Need
from acpmux_actors.view.text import Span, indent

Made = TypeVar("Made")

RECHECK_SECONDS = 0.25
LINE_BYTES = 4096  # the most that a terminal takes
_WORDS = {"yes": "y", "no": "n", "always": "a", "tree": "t", "why": "w", "skip": "s"}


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
    typed = os.read(sys.stdin.fileno(), LINE_BYTES).decode(errors="replace")
    if typed.endswith("\n"):
        stderr.echoed_newline()
    return typed.strip() if typed else None


def _key(typed: str) -> str:
    return _WORDS.get(typed.lower(), typed.lower())


def choose(asked: str, answers: dict[str, str], default: str) -> str:
    """The key of an answer. Enter gives `default`, and the end of input `n`."""
    stderr.line((asked, "yellow"))
    keys = ", ".join(f"[{key.upper() if key == default else key}] {words}" for key, words in answers.items())
    while (typed := _read(keys)) and _key(typed) not in answers:
        pass
    return "n" if typed is None else _key(typed) or default


def create(
    client: Client, make: Callable[..., Made], trust: Callable[[str], object] | None = None, **options: Any
) -> Made:
    """Calls `make(**options)` until it needs no more consent, and shows the new session's notes."""
    is_attended, agreed = can_ask(client), list[Consent]()
    while True:
        try:
            made = make(**options)
            break
        except Refusal as refusal:
            if not is_attended or not (consent := Consent.asked_by(refusal)) or consent in agreed:
                raise
        asked = f"{consent.question}\n{indent(consent.listing, '  ')}"
        answer = choose(asked, consent.answers, "y" if consent.reason == DIRTY else "n")
        if answer == "n":
            raise Refusal("command.declined", "Nothing was started.")
        if consent.reason == DIRTY:
            options["with_changes"] = answer == "y"
        else:
            (trust or client.trust)(consent.directory)
        agreed.append(consent)
    for note in as_dict(made).get("notes", []):
        warn(note)
    return made


def describe(need: Need, numbered: bool = False) -> list[Span]:
    """A permission request or a question. With `numbered`, for an answer that is typed here."""
    return [(need.title, "yellow"), "\n", *need.details(numbered)]


def ask(client: Client, need: Need, gives_up: Callable[[], bool], can_skip: bool) -> bool:
    """Whether it has been answered, here or elsewhere. If not, it was skipped or `gives_up()`."""
    form: _PermissionForm | _QuestionForm
    if need.request:
        form = _PermissionForm(client, need.request)
    else:
        assert need.question
        form = _QuestionForm(client, need.question)
    stderr.line()
    stderr.write(*describe(need, numbered=True))
    while True:
        typed = _read(form.prompt(can_skip), lambda: gives_up() or not form.is_open())
        if typed is None and (gives_up() or not form.is_open()):
            stderr.line(("Not answered." if gives_up() else "Answered elsewhere.", "dim"))
            return not gives_up()
        if can_skip and (typed is None or form.skips(typed)):
            stderr.line(f"Left open. {need.remedy}")
            return False
        try:
            if form.answer(typed):
                return True
        except Refusal as refusal:
            stderr.line(refusal.message)
            if typed is None:  # a terminal that has hung up would give the same answer for ever
                return False


class _PermissionForm(NamedTuple):
    client: Client
    request: PendingPermission

    def prompt(self, can_skip: bool) -> str:
        lasting = ["[a]lways"] * bool(self.request.always) + ["for the [t]ree"] * bool(self.request.rules)
        return f"Allow? {', '.join(['[y]es', *lasting, '[w]hy not', '[n]o', *['[s]kip'] * can_skip])}"

    def is_open(self) -> bool:
        return any(each.permission_id == self.request.permission_id for each in self.client.pending())

    def skips(self, typed: str) -> bool:
        return _key(typed) == "s"

    def answer(self, typed: str | None) -> bool:
        client, request, key = self.client, self.request, "n" if typed is None else _key(typed)
        which, own = (request.session_id, request.permission_id), dict(enumerate(request.options, 1))
        if key == "y" or (key == "a" and request.always) or (key == "t" and request.rules):
            client.allow(*which, always=key == "a", tree=key == "t")
        elif key == "n":
            client.deny(*which)
        elif key == "w" and (reason := _read("Deny, and tell the agent", lambda: not self.is_open())):
            client.deny(*which, reason=reason)
        elif key.isdecimal() and int(key) in own:
            client.respond(*which, own[int(key)]["optionId"])
        else:
            return False
        return True


class _QuestionForm(NamedTuple):
    client: Client
    question: results.questions.OpenQuestion

    def prompt(self, can_skip: bool) -> str:
        return f"Type {asks.how_to_answer(self.question)} (Enter {'skips' if can_skip else 'declines'})"

    def is_open(self) -> bool:
        return any(each.question_id == self.question.question_id for each in self.client.questions())

    def skips(self, typed: str) -> bool:
        return not typed

    def answer(self, typed: str | None) -> bool:
        self.client.answer(self.question.session_id, typed or None, self.question.question_id)
        return True
