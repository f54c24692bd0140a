"""Streaming the turn that takes the person's mail: its words to stdout, its steps to stderr."""

from contextlib import suppress

from acpmux_actors.cli import output
from acpmux_actors.cli.follow import Follower
from acpmux_actors.cli.text.receipt import receipt_line
from acpmux_actors.cli.text.transcript import headline
from acpmux_actors.client import Client, Record, Refusal
from acpmux_actors.client.exchange import Exchange


def stream_reply(client: Client, name: str, exchange: Exchange, timeout: float | None) -> None:
    receipt = exchange.receipt
    if receipt.delivery != "started" or receipt.get("duplicate"):
        output.note((receipt_line(name, receipt), "dim"))

    def show(event: Record) -> None:
        said = exchange.take(event)
        if said and not output.as_json():
            output.stdout.write(said)
        is_step = said == "" and event["kind"] == "session_update"
        if is_step and output.stderr.is_terminal and (step := headline(event)):
            output.note(step)

    try:
        follower = Follower(client, client.summary(receipt.session_id), timeout)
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
        output.print_json({**answer, "text": exchange.text})
    if answer.stop_reason == "cancelled":
        raise Refusal("turn.cancelled", f"Cancelled before {name} had replied. See `acpmux tree {name}`.")
    if answer.stop_reason != "end_turn":
        output.note((f"The agent stopped early: {answer.stop_reason}.", "yellow"))
