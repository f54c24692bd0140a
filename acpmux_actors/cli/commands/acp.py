"""Serve ACP on stdio, for an editor."""

from typing import Any

import click

from acpmux_actors.cli.editor.bridge import serve
from acpmux_actors.cli.new_options import new_options
from acpmux_actors.cli.root import examples


@click.command(epilog=examples("acpmux acp", "acpmux acp -m codex --coordinator --capacity 4 --worktrees"))
@new_options
def acp(**options: Any) -> None:
    """Serve ACP on stdio. An editor runs this as its agent, and gets a tree for each thread.

    The options apply to every new thread. The trees work on after the editor has quit.
    """
    serve(options)
