"""The paths that a host shares with its helpers, and with whoever starts it for another machine."""

import os

from acpmux_actors.system.home import Home

REMOTE_HOMES = "~/.acpmux-actors-host"


def remote_home(folder: str, name: str) -> Home:
    return Home(os.path.join(folder, f"{name}-host"))


def tether_socket(home: Home) -> str:
    """A remote host leaves when a connection to this closes, and closes it by leaving."""
    return home.file("tether.sock")


def worktree_path(home: Home, branch: str) -> str:
    return os.path.join(home.file("worktrees"), branch)


def mirror_path(home: Home, name: str) -> str:
    """A tree's repository on another machine. It has commits, and no files."""
    return os.path.join(home.file("mirrors"), name)


def mirror_record(mirror: str) -> str:
    return f"{mirror}.json"


def unused_marker(home: Home, branch: str) -> str:
    """Exists from before a worktree is made until an agent runs in it: until then it holds nobody's work."""
    return worktree_path(home, f".{branch}.unused")


def recovered_folder(home: Home, branch: str) -> str:
    """Has the files that were in the place of a deleted worktree. Only the person deletes it."""
    return readable_folder(home, f"recovered/{branch}")


def readable_folder(home: Home, worktree: str = "") -> str:
    """What agents may read of a home: a check's logs, and the two versions of a file in conflict."""
    return os.path.join(home.file("landing"), worktree)
