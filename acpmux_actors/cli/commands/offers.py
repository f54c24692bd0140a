"""List and answer the work that agents offer."""

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.params import connect
from acpmux_actors.cli.question import create
from acpmux_actors.cli.root import Group, examples
from acpmux_actors.view.swarm import Need
from acpmux_actors.view.text import indent

id_argument = click.argument("offer_id", metavar="ID")


@click.group(
    cls=Group, invoke_without_command=True, epilog=examples("acpmux offers", "acpmux offers accept ID")
)
@click.pass_context
def offers(ctx: click.Context) -> None:
    """List the side work that agents offer, or answer an offer."""
    if ctx.invoked_subcommand:
        return
    for offer in output.listing("offers", connect().offers(), "No offer is open."):
        need = Need.of_offer(offer)
        output.stdout.lines(
            [[(need.line, "bold")], [indent(offer.prompt, "  > ")], [(f"  {need.remedy}", "dim")]]
        )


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
