"""`acpmux host`."""

import click

from acpmux_actors.cli.group import examples
from acpmux_actors.system.home import Home


@click.command(
    epilog=examples('in config.json: {"hosts": {"box": {"argv": ["ssh", "box", "acpmux", "host"]}}}')
)
@click.option(
    "--home",
    type=click.Path(file_okay=False),
    envvar="ACPMUX_HOME",
    default="~/.acpmux-actors-host",
    help="Where the host keeps its files: ACPMUX_HOME if set, else ~/.acpmux-actors-host.",
)
def host(home: str) -> int:
    """Serve the host link on stdio. A daemon on another machine runs this to place agents here."""
    from acpmux_actors.host.stdio import serve_stdio

    return serve_stdio(Home(home))
