"""Which checkout and which project a directory belongs to. That is read from files, so nothing runs."""

import json
import os
from collections.abc import Iterator
from typing import NamedTuple

from acpmux_actors.system.clones import clone_around, listing_of, record_of
from acpmux_actors.system.git import Git, GitError

_POINTER_BYTES = 8192


class Checkout(NamedTuple):
    top: str
    git_dir: str
    repository: str  # the git directory that all of its worktrees share

    def shares_repository(self, other: "Checkout") -> bool:
        # Any folder's `.git` can claim a repository. One that lies in a checkout says whose it is.
        return self.repository == other.repository and (
            "/.git/" not in f"{self.repository}/" or project_of(self.top) == project_of(other.top)
        )


class CloneRecord(NamedTuple):
    repository: str  # the person's, whose objects it borrows
    checkout: str  # the person's, that it or its first ancestor was made from
    parent: str = ""  # the clone that it was made from


def read_clone_record(clone: str) -> CloneRecord | None:
    try:
        return CloneRecord(*json.loads(_pointer(record_of(clone))))
    except (ValueError, TypeError):
        return None


def is_inside(path: str, folder: str) -> bool:
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def upward(path: str) -> Iterator[str]:
    """An absolute path, then each folder above it."""
    yield path
    while path != (path := os.path.dirname(path)):
        yield path


def checkouts_around(real_path: str) -> Iterator[Checkout]:
    """The nearest comes first."""
    clone = clone_around(real_path)
    for top in upward(real_path):
        if top == clone and (lender := _repository_that_lends_to(top)):
            yield Checkout(top, os.path.join(top, ".git"), lender)
        elif os.access(entry := os.path.join(top, ".git"), os.F_OK):
            git_dir = os.path.realpath(os.path.join(top, _pointer(entry).removeprefix("gitdir: ") or entry))
            yield Checkout(top, git_dir, _repository_that_lists(top, git_dir) or git_dir)


def checkout_of(directory: str) -> Checkout | None:
    return next(checkouts_around(os.path.realpath(directory)), None)


def project_of(directory: str, home: str | None = None) -> str:
    """The real path of the main checkout, for its worktrees and submodules too; else of the directory.

    The worktrees of a bare repository belong to that repository's own directory. A home that is a
    repository, as for dotfiles, is not the project of the folders in it.
    """
    project, seen = os.path.realpath(directory), set()
    if (nearest := checkout_of(project)) and nearest.top == os.path.realpath(home or os.path.expanduser("~")):
        return project
    while (checkout := next(around := checkouts_around(project), None)) and checkout not in seen:
        seen.add(checkout)
        if checkout.repository != checkout.git_dir:
            project = checkout.repository
        elif (outer := next(around, None)) and is_inside(checkout.git_dir, outer.repository):
            project = outer.top
        else:
            break
    return checkout.top if checkout else project


def is_within(real_path: str, folder: str) -> bool:
    """Whether a path is inside a folder, or inside the same place in another checkout of its repository."""
    folder = os.path.realpath(folder)
    if is_inside(real_path, folder):
        return True
    there = next(checkouts_around(folder), None)
    return there is not None and any(
        is_inside(real_path, here.top + folder.removeprefix(there.top)) and here.shares_repository(there)
        for here in checkouts_around(real_path)
    )


def uncommitted(directory: str) -> list[str]:
    """The tracked files with edits in a directory's checkout, from its top. Empty if git cannot say."""
    if not (checkout := checkout_of(directory)):
        return []
    git = Git(checkout.top)
    try:
        edited = git.edited()
        return [] if edited and git.is_bare() else edited
    except GitError:
        return []


def _pointer(path: str) -> str:
    """The path that one of git's small files holds; empty if there is no such file."""
    try:
        if not os.path.isfile(path):  # opening a pipe would block
            return ""
        with open(path, "rb") as file:
            return os.fsdecode(file.read(_POINTER_BYTES).partition(b"\0")[0].rstrip(b"\r\n"))
    except OSError:
        return ""


def _repository_that_lends_to(clone: str) -> str | None:
    if not (record := read_clone_record(clone)):
        return None
    listed = _pointer(listing_of(clone, repository := str(record.repository)))
    return repository if listed and os.path.realpath(listed) == clone else None


def _repository_that_lists(top: str, git_dir: str) -> str | None:
    """A folder is a linked worktree only on the repository's own word, which a download cannot forge."""
    repository, kind = os.path.split(os.path.dirname(git_dir))
    if kind != "worktrees" or not os.path.isdir(os.path.join(repository, "objects")):
        return None
    listed = os.path.dirname(os.path.join(git_dir, _pointer(os.path.join(git_dir, "gitdir"))))
    return repository if top != git_dir and os.path.realpath(listed) == top else None
