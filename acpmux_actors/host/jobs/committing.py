"""Committing all of an agent's work on its worktree's branch, or saying what keeps some of it out."""

import os
import re

from acpmux_actors.host.worktrees import branches, hidden, records
from acpmux_actors.host.worktrees.merging import Merger
from acpmux_actors.host.worktrees.status import Litter, Status, how_to_end, operation_under_way
from acpmux_actors.host.worktrees.worktree import Worktree
from acpmux_actors.system.git import SUBMODULE, Git, GitError

_NESTED = (
    "{0} is a git repository of its own, so its files cannot be committed. Delete {0}/.git and run "
    "`git rm --cached --ignore-unmatch {0}` to include them, or move it out, or add it to .gitignore."
)
_IN_SUBMODULE = "the submodule {0} has {1}, which cannot land here. Undo that, or say that you are blocked."


def require_all_work_at_head(worktree: Worktree, status: Status, base: str) -> None:
    git = worktree.git
    if operation := operation_under_way(worktree.git_dir):
        raise GitError(f"a {operation} is under way in {worktree.path}; end it with {how_to_end(operation)}")
    if not status.head:
        raise GitError(
            f"{worktree.path} is on a branch with no commits; go back with `git switch {worktree.branch}`"
        )
    for branch, commit in _branches_left_behind(worktree, status).items():
        if not any(Merger(git).is_merged(commit, holder) for holder in {status.head, base}):
            drop = f"git branch -f {branch} HEAD" if branch == worktree.branch else f"git branch -D {branch}"
            raise GitError(
                f"the branch {branch} has commits that HEAD lacks, which would be left out. "
                f"Bring them in with `git merge {branch}`, or drop them with `{drop}`."
            )
    for line in records.text(f"{git.repository()}/logs/refs/stash").split("\n")[::-1]:
        if re.search(rf"\t(WIP on|On) {re.escape(worktree.branch)}:", line):
            stash = line.split()[1][:12]  # its number may be the person's stash by the time this is read
            raise GitError(
                f"the stash {stash} holds work that would be left out. Pop it or drop it. Others share the "
                f"list, so first find its number with `git stash list --format='%gd %H' | grep {stash}`."
            )


def _branches_left_behind(worktree: Worktree, status: Status) -> dict[str, str]:
    """Its own, if it is on another; and any whose last commit was made in this worktree."""
    log = records.text(worktree.record("logs/HEAD"))
    visited = set(re.findall(r"\tcheckout: moving from (\S+) to ", log))
    if not visited and status.branch == worktree.branch:
        return {}
    made_here = set(re.findall(r"(?m)^\w+ (\w+) [^\t]*\t(?:commit|cherry-pick|revert|am|rebase)", log))
    return {
        name: commit
        for name, commit in branches.listed(worktree.git).items()
        if name != status.branch and (name == worktree.branch or (name in visited and commit in made_here))
    }


def commit_all(worktree: Worktree, status: Status, merging: list[str], base: str, message: str) -> str:
    """Returns the commit at which the worktree's branch then is."""
    git = worktree.git
    for path in status.work:
        if path.endswith("/"):
            raise GitError(_NESTED.format(path.rstrip("/")))
    for path in status.edited_submodules:
        raise GitError(_IN_SUBMODULE.format(path, "uncommitted changes"))
    hidden.reveal(git, status.unstaged)
    git.stage(dict.fromkeys(status.staged_litter + status.deleted))
    git.stage_files(status.unstaged)
    tree = git("write-tree")
    parted = git.merge_base(base, status.head, *merging) or status.head
    changed = git.differences("diff-tree", parted, tree)
    added = [path for path, change in changed.items() if not change.old]
    if litter := Litter(git, worktree.origin.given).among(added, parted):  # which the agent itself committed
        git.stage(dict.fromkeys(litter))
        tree = git("write-tree")
    for path, change in changed.items():
        if change.new and change.new.mode == SUBMODULE and path not in litter:
            _require_shared(git, worktree.origin.source, path, change.new.hash)
    commit = status.head
    if merging or tree != git.tree_of(commit):
        commit = git.commit(
            tree, [commit, *merging], message.strip() or "Commit the work that was left uncommitted"
        )
    put_branch_at(worktree, status, commit)
    return commit


def put_branch_at(worktree: Worktree, status: Status, commit: str) -> None:
    """Any other branch that the agent has switched to stays where it is."""
    git = worktree.git
    if status.branch != worktree.branch:
        # HEAD goes first, so that a repeat finds no work left behind.
        git("update-ref", "--no-deref", "-m", "acpmux", "HEAD", commit)
        git("update-ref", "-m", "acpmux", worktree.ref, commit)
        git("symbolic-ref", "HEAD", worktree.ref)
    elif commit != status.head:
        git("update-ref", "-m", "acpmux", worktree.ref, commit, status.head)


def _require_shared(git: Git, source: str, path: str, commit: str) -> None:
    """Other worktrees, and the person, must be able to get the commit that a submodule is at."""
    listed = git.run(("config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$"), codes=(0, 1))[1]
    if f"\n{path}\0" not in listed:
        raise GitError(_NESTED.format(path))
    inner, persons = git.at(path), git.at(os.path.join(source, path))
    if not os.path.exists(f"{inner.folder}/.git") or (
        os.path.exists(f"{persons.folder}/.git") and persons.commit_of(commit)
    ):
        return
    if inner("rev-list", "--max-count=1", commit, "--not", "--remotes"):
        raise GitError(_IN_SUBMODULE.format(path, "commits that exist only here"))
