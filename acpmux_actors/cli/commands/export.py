"""Write a tree's sessions, tasks and logs to a file."""

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.params import connect, name_argument
from acpmux_actors.cli.root import examples
from acpmux_actors.view.text import count, one_line


@click.command(epilog=examples("acpmux export port -o port.acpmux.gz"))
@name_argument
@click.option(
    "-o", "--output", "path", required=True, type=click.Path(dir_okay=False), help="The file to write."
)
def export(name: str, path: str) -> None:
    """Write a tree's sessions, tasks and logs to a file, for `acpmux import`.

    It has no environment, check, rules or worktrees. Secrets of the environment are masked in the logs.
    """
    done = connect().export_tree(name, path)
    what = f"{count(done.sessions, 'session')} and {count(done.tasks, 'task')}"
    output.report(done, f"exported {done.name}, with {what}, to {one_line(path)}")
