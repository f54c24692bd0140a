"""Serve the host link on stdio, on another machine."""

import click

from acpmux_actors.cli.root import examples
from acpmux_actors.host.paths import REMOTE_HOMES


@click.command(
    epilog=examples('in config.json: {"hosts": {"box": {"argv": ["ssh", "box", "acpmux", "host"]}}}')
)
@click.option(
    "--home",
    type=click.Path(file_okay=False),
    default=REMOTE_HOMES,
    show_default=True,
    help="Where hosts keep their files. Each daemon gets a folder of its own in it.",
)
def host(home: str) -> int:
    """Serve the host link on stdio. A daemon on another machine runs this to place agents here."""
    from acpmux_actors.host.stdio import serve_stdio

    return serve_stdio(home)
