"""List the sessions."""

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.params import connect
from acpmux_actors.cli.root import examples
from acpmux_actors.view import spending, words
from acpmux_actors.view.reading import read_boards
from acpmux_actors.view.swarm import SwarmState
from acpmux_actors.view.text import now_ms

HEADER = ["NAME", "STATUS", "HARNESS", "MODE", "TURNS", "COST", "MAIL", "CHANGES", "LATEST"]
SPARE = ["TURNS", "CHANGES", "MODE", "HARNESS"]
NO_SESSIONS = 'No sessions yet. Start one with `acpmux run "TASK"` or `acpmux new`.'


@click.command(epilog=examples("acpmux ls", "acpmux ls --json | jq -r '.sessions[].name'"))
def ls() -> None:
    """List the sessions, each before its children."""
    client = connect()
    swarm, now = SwarmState(client.sessions()), now_ms()
    if not output.as_json():
        read_boards(client, swarm)
    rows = [
        [
            (summary.name, "bold"),
            swarm.status_line(summary, now),
            words.harness(summary),
            words.mode(summary),
            str(summary.turn_count),
            spending.cost(summary.usage),
            words.mail(summary),
            words.changes(summary),
            swarm.latest(summary),
        ]
        for summary in output.listing("sessions", swarm.listed(), NO_SESSIONS)
    ]
    output.print_table(HEADER, rows, SPARE)
