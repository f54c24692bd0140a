"""Tracked files whose edits git overlooks, as they are marked assume-unchanged or skip-worktree."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from acpmux_actors.system.git import Git


def files(git: Git) -> list[str]:
    """Without those that a sparse checkout leaves out."""
    return [
        entry[2:]
        for entry in git.entries("ls-files", "-v")
        if entry[0] == "h" or (entry[0] in "Ss" and os.path.lexists(f"{git.folder}/{entry[2:]}"))
    ]


def reveal(git: Git, names: Collection[str]) -> None:
    """For files that are about to be committed or overwritten, which git would not do to marked ones."""
    if names:
        _unmark(git, sorted({*names} & {*files(git)}))


def _unmark(git: Git, names: list[str], **variables: str) -> None:
    if listed := "".join(f"{name}\0" for name in names):
        for option in ("--no-assume-unchanged", "--no-skip-worktree"):  # git heeds one at a time
            git("update-index", option, "-z", "--stdin", stdin=listed, **variables)


@contextmanager
def shown(git: Git) -> Iterator[dict[str, str]]:
    """The variables with which git sees their edits. The checkout's own index keeps its marks."""
    if not (names := files(git)):
        yield {}
        return
    with tempfile.TemporaryDirectory() as folder:
        variables = {"GIT_INDEX_FILE": shutil.copy2(f"{git.git_dir()}/index", folder)}
        _unmark(git, names, **variables)
        yield variables
