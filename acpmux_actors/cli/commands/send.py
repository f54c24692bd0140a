"""`acpmux send`."""

import sys
from typing import Any

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.group import examples
from acpmux_actors.cli.params import (
    at_most_one,
    connect,
    message,
    name_argument,
    stdin_option,
    timeout_option,
)
from acpmux_actors.cli.text.receipt import receipt_line


@click.command(
    epilog=examples(
        'acpmux send lead "How far along are you?"',
        'acpmux send lead --steer --no-wait "Leave the docs alone"',
        "git diff | acpmux send lead/review -",
        'acpmux send lead --from ci --prompt-id build-81 "The build is red"',
    )
)
@name_argument
@click.argument("text", required=False)
@click.option("--steer/--no-steer", default=None, help="Put it into the running turn, or let it wait.")
@click.option("--steer-only", is_flag=True, help="Fail if it cannot go into the running turn.")
@click.option("--interrupt", is_flag=True, help="End the running turn, and go first.")
@click.option("--no-wait", is_flag=True, help="Print the receipt, and do not wait for the reply.")
@click.option("--no-wake", is_flag=True, help="Start no turn: it goes in with the next. Prints the receipt.")
@click.option("--from", "from_agent", metavar="SENDER", help="Send it as agent mail under this name.")
@click.option("--prompt-id", metavar="ID", help="Mail with the same id is delivered only once.")
@stdin_option
@timeout_option("Stop waiting for the reply. The mail stays.")
def send(
    name: str,
    text: str | None,
    stdin: bool,
    no_wait: bool,
    no_wake: bool,
    timeout: float | None,
    **options: Any,
) -> None:
    """Send mail to a session, and stream the reply. TEXT as - is read from stdin.

    Your mail waits for the running turn to end. Mail from an agent, or with --from, steers into it and
    prints a receipt. Ctrl-C only detaches.
    """
    at_most_one(no_steer=options["steer"] is False, steer_only=options["steer_only"])
    text = message(text, stdin or (text is None and not sys.stdin.isatty()))
    client = connect()
    if no_wait or no_wake or options["from_agent"] is not None or client.is_agent:
        receipt = client.send(name, text, wake=not no_wake, **options)
        output.report(receipt, receipt_line(name, receipt))
    else:
        from acpmux_actors.cli.reply import stream_reply  # a receipt needs none of its imports

        stream_reply(client, name, client.start_exchange(name, text, **options), timeout)
