"""Bring a tree's landed work into your branch."""

import click

from acpmux_actors.cli import merging, output
from acpmux_actors.cli.params import connect, name_argument
from acpmux_actors.cli.root import examples
from acpmux_actors.view.board import open_tasks
from acpmux_actors.view.text import some


@click.command(epilog=examples("acpmux merge fix", "acpmux merge fix --squash", "acpmux merge fix/review"))
@name_argument
@click.option("--squash", is_flag=True, help="Make it one commit.")
@click.option(
    "--force", is_flag=True, help="Merge though the check fails, tests were lost, or dropped commits return."
)
def merge(name: str, squash: bool, force: bool) -> None:
    """Bring a root's result into the branch that it started from. For another session, merge its branch.

    If your branch has moved, the two are checked together first. Uncommitted and ignored files are never
    overwritten, and a conflict changes nothing.
    """
    client = connect()
    session = client.summary(name)
    merged = merging.merge(client, session.session_id, squash=squash, force=force)
    output.report(merged, merging.describe(merged))
    if not session.parent and (left := open_tasks(client.tasks(session.session_id))):
        output.warn(f"Not done, so not merged: {some([task.name for task in left])}.")
    elif output.stdout.is_terminal:
        output.note((f"Remove its worktrees and branches with `acpmux clean {session.name}`.", "dim"))
