"""Creating a session, with whatever the person at the terminal must decide first."""

import os
from collections.abc import Callable
from typing import Any

from acpmux_actors.cli import output, question
from acpmux_actors.cli.text.consent import DIRTY, Consent
from acpmux_actors.cli.text.spans import one_line
from acpmux_actors.client import Client, Record, Refusal


def create(
    client: Client,
    make: Callable[..., Record],
    trust: Callable[[str], object] | None = None,
    **options: Any,
) -> Record:
    """Calls `make(**options)` until it needs no more consent. It gives a summary, whose notes are shown."""

    def agree(consent: Consent) -> None:
        listing = "".join(f"\n  {one_line(file)}" for file in consent.listing)
        default = "y" if consent.reason == DIRTY else "n"
        answer = question.choose(one_line(consent.question) + listing, consent.answers, default)
        if answer == "n":
            raise Refusal("command.declined", "Nothing was started.")
        if consent.reason == DIRTY:
            options["with_changes"] = answer == "y"
        else:
            (trust or client.trust)(consent.directory)

    can_ask, asked = question.can_ask(client), []
    if can_ask and (consent := Consent.for_descendants(os.path.abspath(options.get("cwd") or ""), options)):
        agree(consent)
    while True:
        try:
            summary = make(**options)
            break
        except Refusal as refusal:
            if not can_ask or not (consent := Consent.asked_by(refusal)) or consent in asked:
                raise
        asked.append(consent)
        agree(consent)
    for note in summary.get("notes", []):
        output.warn(note)
    return summary
