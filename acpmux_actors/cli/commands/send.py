"""Send mail to a session."""

import sys
from contextlib import suppress
from typing import Any

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.attachments import attach_option, with_files
from acpmux_actors.cli.params import (
    at_most_one,
    connect,
    message,
    name_argument,
    stdin_option,
    timeout_option,
)
from acpmux_actors.cli.root import examples
from acpmux_actors.client import Client, Refusal, as_dict
from acpmux_actors.client.exchange import Exchange
from acpmux_actors.client.results import Event
from acpmux_actors.view import words


@click.command(
    epilog=examples(
        'acpmux send lead "How far along are you?"',
        'acpmux send lead --steer --no-wait "Leave the docs alone"',
        'acpmux send lead --attach screenshot.png "The button is cut off"',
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
@attach_option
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
    content = with_files(text, options.pop("attached"))
    client = connect()
    if no_wait or no_wake or options["from_agent"] is not None or client.is_agent:
        receipt = client.send(name, content, wake=not no_wake, **options)
        output.report(receipt, words.receipt(name, receipt))
    else:
        _stream_reply(client, name, client.start_exchange(name, content, **options), timeout)


def _stream_reply(client: Client, name: str, exchange: Exchange, timeout: float | None) -> None:
    """The words of the turn that takes the mail go to stdout, and its tool calls to stderr."""
    from acpmux_actors.cli.follow import Follower  # a receipt needs neither
    from acpmux_actors.view.transcript import LogReader

    receipt, reader = exchange.receipt, LogReader()
    if receipt.delivery != "started" or as_dict(receipt).get("duplicate"):
        output.note((words.receipt(name, receipt), "dim"))

    def show(event: Event) -> None:
        said = exchange.take(event)
        if said and not output.as_json():
            output.stdout.write(said)
        if said == "" and output.stderr.is_terminal and (step := reader.read(event)) and step.kind == "tool":
            output.note((step.text, step.style))

    try:
        session = client.summary(receipt.session_id)
        follower, reader.cwd = Follower(client, session, timeout), session.cwd
        client.attach(receipt.session_id, exchange.cursor)
        for event in follower.events(exchange.answer):
            show(event)
        if exchange.answer.done and not exchange.ended:  # the answer overtook the log
            with suppress(Refusal):
                for event in client.iter_events(receipt.session_id, exchange.cursor):
                    show(event)
    finally:
        output.stdout.end_line()

    if not exchange.answer.done:
        raise Refusal("timeout", f"No reply within {timeout:g} s. The mail stays; see `acpmux wait {name}`.")
    answer = client.result(exchange.answer)
    if output.as_json():
        output.print_json({**as_dict(answer), "text": exchange.text})
    if answer.stop_reason == "cancelled":
        raise Refusal("turn.cancelled", f"Cancelled before {name} had replied. See `acpmux tree {name}`.")
    if answer.stop_reason != "end_turn":
        output.note((f"The agent stopped early: {answer.stop_reason}.", "yellow"))
