"""Inspect, steer, limit or remove one session."""

import click

from acpmux_actors.cli.commands.session import lifecycle, permissions, queue, reading, settings
from acpmux_actors.cli.root import Group, examples

_PARTS = reading, queue, permissions, settings, lifecycle


@click.group(
    cls=Group,
    commands=[verb for part in _PARTS for verb in part.verbs.commands.values()],
    epilog=examples("acpmux session info lead", "acpmux session cancel lead --tree"),
)
def session() -> None:
    """Inspect, steer, limit or remove one session. NAME may also be its id."""
