"""Show what a session, a task or a whole tree has changed."""

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.params import connect, name_argument
from acpmux_actors.cli.root import examples
from acpmux_actors.view import patches


@click.command(
    epilog=examples("acpmux diff fix --stat", "acpmux diff fix/parser", "acpmux diff fix src/parser.py")
)
@name_argument
@click.argument("paths", nargs=-1, type=click.Path(readable=False))
@click.option("--stat", is_flag=True, help="Only list the files, with how much of each changed.")
@click.option("--unlanded", is_flag=True, help="Leave out what has landed.")
def diff(name: str, paths: tuple[str, ...], stat: bool, unlanded: bool) -> None:
    """Show what a session or task has changed: landed, committed or neither. For a root, its tree's result.

    PATHS are files or folders, from the repository's top. On a terminal it goes through your PAGER.
    """
    found = connect().diff(name, patch=not stat, paths=paths, unlanded=unlanded)
    if output.as_json():
        return output.print_json(found)
    if not found.files:
        where = " in those paths, which count from the repository's top" * bool(paths)
        return output.note(f"{found.name} has changed nothing{where}.")
    output.page(patches.stat_lines(found) if stat else patches.patch_lines(found.patch or ""))
    for caution in patches.cautions(found):
        output.warn(caution)
    return None
