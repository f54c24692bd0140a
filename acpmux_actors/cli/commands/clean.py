"""Remove the worktrees and branches that are merged."""

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.params import connect, session_names
from acpmux_actors.cli.root import examples
from acpmux_actors.view.text import one_line


@click.command(epilog=examples("acpmux clean", "acpmux clean fix --force"))
@click.argument("name", required=False, shell_complete=session_names)
@click.option("--force", is_flag=True, help="Also remove those with unmerged work, which is then lost.")
def clean(name: str | None, force: bool) -> None:
    """Remove acpmux's worktrees and branches whose content is merged, and name each one that is kept.

    With NAME, only those of that session and its descendants. Sessions and their logs stay.
    """
    cleaned = connect().clean(name, force=force)
    if output.as_json():
        output.print_json(cleaned)
        return
    output.stdout.lines([f"removed {one_line(branch)}"] for branch in cleaned.removed)
    for kept in cleaned.kept:
        output.stdout.line(("kept ", "yellow"), one_line(f"{kept.branch}: {kept.reason}"))
        output.stdout.lines([[(f"  in {one_line(kept.path)}", "dim")]] * bool(kept.path))
    if not cleaned.removed and not cleaned.kept:
        output.note("There is nothing to clean.")
