"""Add a tree from a file that `export` wrote."""

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.params import connect
from acpmux_actors.cli.root import examples


@click.command(
    "import", epilog=examples("acpmux import port.acpmux.gz", "acpmux import port.acpmux.gz -n their-port")
)
@click.argument("file", type=click.Path(dir_okay=False))
@click.option("-n", "--name", metavar="NAME", help="A name for its root, in place of its own.")
@click.option(
    "--cwd", type=click.Path(exists=True, file_okay=False), help="Where it would work. By default here."
)
def import_(file: str, name: str | None, cwd: str | None) -> None:
    """Add an exported tree, and print its name.

    It is paused, with the policy ask and no check or rules, and its open tasks are blocked. A file that is
    damaged or too large changes nothing.
    """
    root = connect().import_tree(file, name, cwd=cwd)
    output.report(root, root.name)
    output.note((f"It is paused. See it with `acpmux tree {root.name}`.", "dim"))
