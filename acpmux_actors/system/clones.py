"""Recognising the private clones of sandboxed sessions, by a file beside each that its agent cannot write."""

import os
import re


def record_of(clone: str) -> str:
    folder, name = os.path.split(clone)
    return os.path.join(folder, f".{name}.clone")


def listing_of(clone: str, repository: str) -> str:
    """The file in which a repository says that the clone is its own."""
    return os.path.join(repository, "acpmux-clones", os.path.basename(clone))


def clone_around(path: str) -> str | None:
    """The top of the clone that a path is in, or goes through, wherever links in that lead."""
    for spelled in (os.path.abspath(path), os.path.realpath(path)):
        for found in re.finditer(r"/worktrees(?=(/[^/]+))", spelled):
            if os.path.isfile(record_of(top := spelled[: found.end(1)])):
                return top
    return None
