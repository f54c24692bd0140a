"""Watch and steer the sessions, live."""

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.params import session_names
from acpmux_actors.cli.root import examples
from acpmux_actors.client import Client
from acpmux_actors.core.names import root_of


@click.command(epilog=examples("acpmux top", "acpmux top lead/review"))
@click.argument("name", required=False, shell_complete=session_names)
def top(name: str | None) -> int:
    """Watch and steer the sessions, live. With NAME, only that session's tree.

    Press ? for the keys. Quitting leaves the agents at work.
    """
    if not output.can_draw():
        raise click.UsageError("The live view needs a terminal, and has no JSON. Use `acpmux tree` instead.")
    with Client() as client:
        client.status()  # starts the daemon while an error can still be printed
        first = client.summary(name) if name else None

    from acpmux_actors.cli.top.dashboard import Top

    app = Top(client.home, root_of(first.name), first.session_id) if first else Top(client.home)
    app.run()
    return app.return_code or 0
