"""Print a session's last reply."""

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.params import connect, name_argument
from acpmux_actors.cli.root import examples


@click.command(epilog=examples("acpmux last lead", "acpmux last lead/review > review.md"))
@name_argument
def last(name: str) -> None:
    """Print a session's last reply in full."""
    reply = connect().last(name)
    if output.as_json():
        output.print_json(reply)
        return
    output.print_reply(reply.text)
    if reply.turn_id is None:
        output.note(f"{name} has not finished a turn yet. Wait for one with `acpmux wait {name}`.")
    elif reply.outcome in ("errored", "interrupted"):
        output.note(f"That turn ended as {reply.outcome}. See `acpmux session tail {name}`.")
