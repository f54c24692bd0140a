"""Where a repository's branches are, and who has one checked out."""

import glob
import os
from typing import NamedTuple

from acpmux_actors.host.worktrees import records
from acpmux_actors.system.git import Git

RESULT_PREFIX = "acpmux/"
WORKTREE_PREFIX = "acpmux-"
_BUSY_SIGNS = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")


class BranchState(NamedTuple):
    commit: str  # "" if there is no such branch
    checked_out_in: str  # a rebase or a bisect of it counts


def find(git: Git, branch: str) -> BranchState:
    """Call it while taking turns."""
    ref, repository = f"refs/heads/{branch}", git.repository()
    commit = checkout = ""
    for row in git("for-each-ref", "--format=%(refname) %(objectname) %(worktreepath)%00", ref).split("\0"):
        if row.lstrip("\n").startswith(f"{ref} "):
            _, commit, checkout = row.split(" ", 2)
    if not os.path.lexists(f"{checkout}/.git") or not checkout:  # it is bare, or was deleted
        checkout = ""
    for git_dir in (repository, *glob.glob(f"{glob.escape(repository)}/worktrees/*")):
        if any(records.text(f"{git_dir}/{sign}") in (ref, branch) for sign in _BUSY_SIGNS):
            pointer = records.text(f"{git_dir}/gitdir")
            checkout = os.path.dirname(os.path.normpath(os.path.join(git_dir, pointer)))
    return BranchState(commit, checkout)


def listed(git: Git) -> dict[str, str]:
    """Each branch's commit, with the newest first."""
    rows = git(
        "for-each-ref", "--sort=-committerdate", "--format=%(refname:strip=2) %(objectname)", "refs/heads"
    )
    return dict(row.split(" ") for row in rows.split("\n") if row)


def current(git: Git) -> str:
    return git.run(("symbolic-ref", "--quiet", "HEAD"), codes=(0, 1))[1].strip().removeprefix("refs/heads/")


def candidates_ref(branch: str) -> str:
    """Its log keeps the commits that were built for a result branch from `git gc`."""
    return f"refs/acpmux/built/{branch}"
