"""`acpmux offers`."""

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.creating import create
from acpmux_actors.cli.group import Group, examples
from acpmux_actors.cli.params import connect
from acpmux_actors.cli.text.spans import indent, one_line
from acpmux_actors.client import Record

id_argument = click.argument("offer_id", metavar="ID")


def how_to_decide(offer: Record) -> str:
    return f"Answer with `acpmux offers accept {offer.offer_id}`, or dismiss."


@click.group(
    cls=Group, invoke_without_command=True, epilog=examples("acpmux offers", "acpmux offers accept ID")
)
@click.pass_context
def offers(ctx: click.Context) -> None:
    """List the side work that agents offer, or answer an offer."""
    if ctx.invoked_subcommand:
        return
    waiting = connect().offers()
    if output.as_json():
        output.print_json({"offers": waiting})
        return
    for offer in waiting:
        output.stdout.line(f"{offer.name} offers: ", (one_line(offer.title), "bold"))
        output.stdout.line(indent(offer.prompt, "  > "))
        output.stdout.line((f"  {how_to_decide(offer)}", "dim"))
    if not waiting:
        output.note("No offer is open.")


@offers.command(epilog=examples("acpmux offers accept ID"))
@id_argument
def accept(offer_id: str) -> None:
    """Run the work in a new root, and print its name."""
    client = connect()
    result = create(client, lambda: client.accept_offer(offer_id))
    output.report(result, result.name)


@offers.command(epilog=examples("acpmux offers dismiss ID"))
@id_argument
def dismiss(offer_id: str) -> None:
    """Turn the offer down."""
    output.report(connect().dismiss_offer(offer_id), f"dismissed {offer_id}")
