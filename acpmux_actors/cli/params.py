"""Arguments and options that several commands share."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from acpmux_actors.client import Client, Refusal

Function = TypeVar("Function", bound=Callable[..., Any])

LONGEST_TIMEOUT = 1e9


def whole_number(least: int) -> Callable[[str], int]:
    """A type for numbers that JSON can hold. `click.IntRange` would print that bound in --help."""

    def number(text: str) -> int:
        value: int = click.INT(text)
        if not least <= value < 2**53:
            raise click.BadParameter(f"give {least} or more." if value < least else "give a smaller number.")
        return value

    return number


POSITIVE = whole_number(1)


def connect() -> Client:
    """A client that lasts as long as the command."""
    return click.get_current_context().with_resource(Client())


def session_names(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    try:
        with Client(start=False) as client:
            names = [summary.name for summary in client.sessions()]
    except Refusal:
        return []
    return [name for name in names if name.lower().startswith(typed.lower())]


def _seconds(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 <= value <= LONGEST_TIMEOUT:
        raise click.BadParameter("give a number of seconds, 0 or more.")
    return value


name_argument = click.argument("name", shell_complete=session_names)
tree_option = click.option("--tree", is_flag=True, help="Include all its descendants.")


def timeout_option(effect: str) -> Callable[[Function], Function]:
    return click.option("--timeout", type=float, callback=_seconds, metavar="SECONDS", help=effect)


def message(text: str | None) -> str:
    """The TEXT argument. Stdin stands in for `-`, and for a missing one unless it is a terminal."""
    if text == "-" or (text is None and not sys.stdin.isatty()):
        text = sys.stdin.buffer.read().decode(errors="surrogateescape")
    if not text or text.isspace():
        raise click.UsageError("There is nothing to send. Give TEXT, or - to read it from stdin.")
    return text


def at_most_one(**given: object) -> None:
    """Refuses options that contradict each other."""
    names = [f"--{name.replace('_', '-')}" for name, value in given.items() if value]
    if len(names) > 1:
        raise click.UsageError(f"Give only one of {' and '.join(names)}.")
