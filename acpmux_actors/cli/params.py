"""Arguments and options that several commands share."""

import fcntl
import re
import sys
import termios
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

import click

from acpmux_actors.cli import output
from acpmux_actors.client import Client, Refusal
from acpmux_actors.client.request import encode
from acpmux_actors.client.verbs import BOM

Function = TypeVar("Function", bound=Callable[..., Any])

LONGEST_SECONDS = 1e9
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400}
_LENGTH = r"([0-9]*\.?[0-9]+) ?(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?) ?"
_MULTIPLES = {"": 1, "k": 10**3, "m": 10**6}


def whole_number(least: int) -> Callable[[str], int]:
    """A type for counts that JSON can hold, such as 40, 500k or 1.5M."""

    def number(given: str) -> int:
        plain = re.sub(r"(?<=[0-9])[,_](?=[0-9]{3}(?![0-9]))", "", str(given).lower())
        if not (match := re.fullmatch(r"(-?[0-9]{1,30})(?:\.([0-9]{1,3})(?=[km]))?([km]?)", plain)):
            raise click.BadParameter("give a whole number, such as 40, 500k or 2M.")
        whole, decimals, unit = match.groups("")
        value: int = int(whole + decimals) * _MULTIPLES[unit] // 10 ** len(decimals)
        if not least <= value < 2**53:
            raise click.BadParameter(f"give {least} or more." if value < least else "give a smaller number.")
        return value

    return number


POSITIVE = whole_number(1)


def dollars(given: str) -> float:
    """A type for sums of money, such as 20, 0.50 or $20."""
    if re.fullmatch(r"\$?([0-9]{1,9}(\.[0-9]{1,6})?|\.[0-9]{1,6})", given) and (
        value := float(given.lstrip("$"))
    ):
        return value
    raise click.BadParameter("give a number of US dollars above 0, such as 20 or 0.50.")


def seconds(given: str, plain_unit: str = "s") -> float:
    """A type for lengths of time."""
    has_units = re.fullmatch(f"(?:{_LENGTH})+", given.lower())
    parts = re.findall(_LENGTH, given.lower()) if has_units else [(given, plain_unit)]
    with suppress(ValueError):
        value: float = sum(
            float(number) * (_SECONDS.get(unit) or _SECONDS[unit[0]]) for number, unit in parts
        )
        if 0 <= value <= LONGEST_SECONDS:
            return value
    plain = "seconds" if plain_unit == "s" else "minutes"
    raise click.BadParameter(f"give a number of {plain}, 0 or more, or a time such as 90s, 20m, 8h or 2d.")


def cap_ms(given: str) -> int:
    """A type for turn caps."""
    from acpmux_actors.core.turn_cap import LONGEST_CAP_MINUTES

    if not 60 <= (length := seconds(given, "m")) <= 60 * LONGEST_CAP_MINUTES:
        raise click.BadParameter(f"give 1 to {LONGEST_CAP_MINUTES} minutes.")
    return round(length * 1000)


def command_line(given: str) -> str:
    """A type for shell commands. An unset variable must not pass for no check."""
    if not given.strip():
        raise click.BadParameter("give a shell command.")
    return given


def connect() -> Client:
    """A client that lasts as long as the command."""
    return click.get_current_context().with_resource(Client())


def completing(
    names: Callable[[Client, str], Iterable[str]],
) -> Callable[[click.Context, object, str], list[str]]:
    """A completion that asks the daemon, if one is running. `names` also gets the NAME typed so far."""

    def complete(ctx: click.Context, param: object, typed: str) -> list[str]:
        try:
            with Client(start=False) as client:
                found = names(client, ctx.params.get("name") or "")
                return [name for name in found if name.lower().startswith(typed.lower())]
        except Refusal:
            return []

    return complete


session_names = completing(lambda client, _: (summary.name for summary in client.sessions()))
name_argument = click.argument("name", shell_complete=session_names)
tree_option = click.option("--tree", is_flag=True, help="Include all its descendants.")
stdin_option = click.option("--stdin", is_flag=True, help="Append stdin to TEXT.")


def timeout_option(effect: str) -> Callable[[Function], Function]:
    return click.option("--timeout", type=seconds, metavar="TIME", help=f"{effect} Seconds, or as in 20m.")


def message(text: str | None, stdin: bool = False) -> str:
    """The TEXT argument, and then stdin if that is asked for, by the option or by TEXT as `-`."""
    pieces = [] if text == "-" else [text]
    if stdin or text == "-":
        pieces.append(sys.stdin.buffer.read().decode("utf-8-sig", errors="surrogateescape"))
    elif "stdin" in click.get_current_context().params:
        mention_unread_input()
    whole = "\n\n".join(filter(None, pieces))
    if not whole.removeprefix(BOM).strip():
        raise click.UsageError("There is nothing to send. Give TEXT, or - to read it from stdin.")
    encode(whole)  # which refuses it, if need be, before anything is started
    return whole


def mention_unread_input() -> None:
    """It is not read unasked, which would swallow the rest of a `while read` loop."""

    def mention() -> bool:
        waiting = bytearray(4)
        with suppress(OSError):  # as for /dev/null
            fcntl.ioctl(sys.stdin, termios.FIONREAD, waiting)
        if is_unread := any(waiting) and not sys.stdin.isatty():
            output.warn("The input on stdin was not read. Add --stdin to append it to TEXT.")
        return is_unread

    if not mention():
        click.get_current_context().call_on_close(mention)  # its writer may be slower than our start


def at_most_one(**given: object) -> None:
    """Refuses options that contradict each other."""
    names = [f"--{name.replace('_', '-')}" for name, value in given.items() if value]
    if len(names) > 1:
        raise click.UsageError(f"Give only one of {' and '.join(names)}.")
