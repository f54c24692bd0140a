"""Let agents start in a project that has settings for them."""

import os

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.params import at_most_one, connect
from acpmux_actors.cli.root import examples
from acpmux_actors.client.verbs import project
from acpmux_actors.system.home import Home
from acpmux_actors.view.text import one_line


@click.command(epilog=examples("acpmux trust", "acpmux trust ~/src/app --revoke", "acpmux trust --list"))
@click.argument("directory", metavar="[DIR]", type=click.Path(file_okay=False), required=False)
@click.option("--revoke", is_flag=True, help="Trust it no longer. Agents that run there go on.")
@click.option("--list", "is_listing", is_flag=True, help="List the trusted projects.")
def trust(directory: str | None, revoke: bool, is_listing: bool) -> None:
    """Let agents start in a project, and so run the commands that its settings for them name.

    DIR is any directory of it, by default this one. Its worktrees are trusted with it.
    """
    at_most_one(revoke=revoke, list=is_listing)
    if is_listing and directory:
        raise click.UsageError("--list takes no DIR.")
    directory = directory and os.path.expanduser(directory)
    if directory and not revoke and not os.path.isdir(directory) and not _has_other_hosts():
        raise click.UsageError(f"{one_line(directory)} does not exist. Name a directory of the project.")
    client = connect()
    if not is_listing:
        top = project(directory or ".")
        left = client.revoke_trust(top) if revoke else client.trust(directory or ".")
        output.report({"directories": left}, f"{'no longer ' * revoke}trusted: {one_line(top)}")
    else:
        if_none = "No project is trusted. Trust this one with `acpmux trust`."
        output.stdout.lines(
            [one_line(each)] for each in output.listing("directories", client.trusted(), if_none)
        )


def _has_other_hosts() -> bool:
    from acpmux_actors.daemon.config import ConfigFile

    return bool(ConfigFile(Home().file("config.json")).read().hosts)
