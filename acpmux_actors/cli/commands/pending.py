"""List the open permission requests."""

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.params import connect
from acpmux_actors.cli.question import describe
from acpmux_actors.cli.root import examples
from acpmux_actors.view.swarm import Need
from acpmux_actors.view.text import duration, now_ms


@click.command(epilog=examples("acpmux pending", "acpmux session allow lead/tests"))
def pending() -> None:
    """List the permission requests that wait for you, each with its command or diff."""
    requests = connect().pending()
    for request in output.listing("pending", requests, "No permission request is open."):
        footer = f"  Asked {duration(now_ms() - request.at)} ago. {Need.of_request(request).remedy}\n"
        output.stdout.write("" if request is requests[0] else "\n", *describe(request), (footer, "dim"))
