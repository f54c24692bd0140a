"""Uncommitted edits, about which the person must choose before a tree that makes worktrees starts."""

from collections.abc import Mapping

from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal

DIRTY = "worktree.dirty"


def refusal(cwd: str, options: Mapping[str, object]) -> Refusal | None:
    """A tree inherits the choice, and nobody is there to make it when its agents spawn."""
    if not (cwd and options.get("worktrees")) or {"withChanges", "host", "parent"} & options.keys():
        return None
    from acpmux_actors.system.projects import uncommitted

    if not (files := uncommitted(cwd)):
        return None
    advice = (
        f"{cwd} has uncommitted edits ({names.listed(files, 5)}), which the tree's worktrees would not have. "
        "Commit them, or choose: --with-changes or --from-head (`with_changes`: true or false)."
    )
    return Refusal(DIRTY, advice, directory=cwd, files=files)
