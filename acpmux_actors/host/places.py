"""Where a branch's worktree is, for both the host and its git helper."""

import os

from acpmux_actors.system.home import Home


def is_inside(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def worktree_path(home: Home, branch: str) -> str:
    return os.path.join(home.file("worktrees"), branch)


def unused_marker(home: Home, branch: str) -> str:
    """Exists from before a worktree is made until an agent runs in it: until then it holds nobody's work."""
    return worktree_path(home, f".{branch}.unused")
