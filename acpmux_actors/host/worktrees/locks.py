"""Taking turns in a repository, and going on after a git that was killed while it held a lock."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from acpmux_actors.host.worktrees import records

STALE_SECONDS = 1.0  # a living git holds a lock for less


@contextmanager
def taking_turns(repository: str) -> Iterator[None]:
    """A git command fails when it meets a worktree that another is still making."""
    descriptor = os.open(repository, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def clear(*files: str) -> None:
    """Removes the locks of files that are acpmux's to write, unless their holder lets go in a moment."""
    deadline = time.monotonic() + STALE_SECONDS
    for lock in (f"{file}.lock" for file in files):
        with suppress(FileNotFoundError, NotADirectoryError):
            while time.time() - os.stat(lock).st_mtime < STALE_SECONDS and time.monotonic() < deadline:
                time.sleep(0.01)
            if os.path.basename(lock) == "packed-refs.lock":  # git will not write over its holder's draft
                records.delete(lock.removesuffix("lock") + "new")
            os.unlink(lock)


@contextmanager
def writing(note: str, *files: str) -> Iterator[None]:
    """For files that the person's git writes too, whose locks are acpmux's only if it was cut short.

    The note exists meanwhile, and stays if the writing does not finish.
    """
    if os.path.exists(note):
        clear(*files)
    elif held := next((file for file in files if _is_held(f"{file}.lock")), None):
        raise FileExistsError(
            f"another git is at work; let it finish, or if there is none, delete {held}.lock"
        )
    with open(note, "w"):
        yield
    os.unlink(note)


def _is_held(lock: str) -> bool:
    deadline = time.monotonic() + STALE_SECONDS
    while os.path.exists(lock):
        if time.monotonic() > deadline:
            return True
        time.sleep(0.01)
    return False
