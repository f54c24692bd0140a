"""Follow a session as it works."""

import click

from acpmux_actors.cli.follow import RECENT_EVENTS, Follower, print_log
from acpmux_actors.cli.params import connect, name_argument
from acpmux_actors.cli.root import examples


@click.command(epilog=examples("acpmux attach lead", "acpmux attach lead/review --json | jq .kind"))
@name_argument
def attach(name: str) -> None:
    """Show a session's recent transcript and follow it. Ctrl-C only detaches.

    On a terminal, the permission requests of its whole tree are asked here.
    """
    client = connect()
    session = client.summary(name)
    print_log(client, session, max(0, session.last_seq - RECENT_EVENTS), Follower(client, session))
