"""FindStart, Build and Move."""

import os
import re
from itertools import count

from acpmux_actors.host.jobs import diffs
from acpmux_actors.host.worktrees import branches, changes, locks
from acpmux_actors.host.worktrees.merging import Merger, require_recent_git
from acpmux_actors.host.worktrees.worktree import require_identity
from acpmux_actors.protocol.jobs import MOST_FILES, Build, Built, FindStart, Merged, Move, Moved, StartFound
from acpmux_actors.system.git import Git, GitError
from acpmux_actors.system.projects import checkout_of

_FLUSHES_AT_ONCE = 8  # a disk commits those that arrive together in one go


def find_start(git: Git, job: FindStart) -> StartFound:
    require_recent_git(git)
    if not (commit := git.commit_of(job.commit or "HEAD")):
        raise GitError(
            f"the repository at {git.folder} has "
            + (f"no commit {job.commit}" if job.commit else "no commits; commit once")
        )
    require_identity(git)
    if job.with_changes and not job.commit and not git.is_bare():
        commit = changes.snapshot(git)
    taken = {"/".join(name.casefold().split("/")[:2]) for name in branches.listed(git)}
    if (blocking := branches.RESULT_PREFIX.rstrip("/")) in taken:
        raise GitError(
            f"git cannot have branches below {blocking}/ beside the branch {blocking}; "
            "rename that with `git branch -m`"
        )
    plain = re.sub(r"[^\w.-]|^\.|\.(?=\.|lock$|$)", "-", job.name.removeprefix(branches.RESULT_PREFIX))
    names = (branches.RESULT_PREFIX + plain + (f"-{number}" if number > 1 else "") for number in count(1))
    free, here = next(name for name in names if name.casefold() not in taken), checkout_of(job.checkout)
    is_linked = here and here.repository != here.git_dir
    main = here.repository.removesuffix("/.git") if here and is_linked else ""
    return StartFound(free, commit, branches.current(git), main)


def build(git: Git, job: Build) -> Built:
    if (branch_at := git.commit_of(f"refs/heads/{job.branch}")) != job.tip:
        return Built(branch_at)
    merger, merges = Merger(git), []
    commit, tree = job.tip, git.tree_of(job.tip)
    for change, message in job.changes:
        merged = merger.merge(commit, change)
        if not merged.is_clean:
            merges.append(Merged("conflict", files=list(merged.conflicts)[:MOST_FILES]))
        elif merged.tree == tree and not _brings_commits_of(git, job.target, change, commit):
            merges.append(Merged("contained"))
        else:
            changed = diffs.files_between(git, "--find-renames", tree, merged.tree)
            files = diffs.paths_of(changed)
            commit, tree = git.commit(merged.tree, [commit, change], message), merged.tree
            merges.append(Merged("merged", commit, files[:MOST_FILES], diffs.size_of(changed)))
    if commit != job.tip:
        locks.clear(f"{git.repository()}/{branches.candidates_ref(job.branch)}")
        git("update-ref", "--create-reflog", branches.candidates_ref(job.branch), commit)
    return Built(branch_at, commit, tree, merges)


def _brings_commits_of(git: Git, branch: str, change: str, tip: str) -> bool:
    head = branch and git.commit_of(f"refs/heads/{branch}")
    shared = head and git.merge_base(change, head)
    return bool(shared) and not git.is_ancestor(shared, tip)


def move(git: Git, job: Move) -> Moved:
    ref, repository = f"refs/heads/{job.branch}", git.repository()
    with locks.taking_turns(repository):
        commit, checkout = branches.find(git, job.branch)
    if job.old != job.new and commit == job.new:
        return Moved(commit)
    if job.old == job.new or checkout or commit not in ("", job.old):
        return Moved(commit, checkout)
    _flush_objects(git, job.new, f"^{job.old}" if job.old else "--not --branches")
    locks.clear(f"{repository}/{ref}")
    try:
        git.run(("update-ref", "-m", "acpmux: land", ref, job.new, commit), settings=["core.fsync=reference"])
    except GitError:
        if (now := git.commit_of(ref)) == commit:
            raise
        return Moved(now)
    _flush(os.path.dirname(f"{repository}/{ref}"))
    return Moved(job.new)


def _flush_objects(git: Git, commit: str, known: str) -> None:
    """Git flushes its packs, but not the objects that it keeps in a file each."""
    from concurrent.futures import ThreadPoolExecutor

    objects = f"{git.repository()}/objects"
    hashes = git("rev-list", "--objects", "--no-object-names", commit, *known.split(), "--").split()
    files = [path for each in hashes if os.path.exists(path := f"{objects}/{each[:2]}/{each[2:]}")]
    with ThreadPoolExecutor(_FLUSHES_AT_ONCE) as pool:
        list(pool.map(_flush, [*files, *{os.path.dirname(file) for file in files}, objects]))


def _flush(path: str) -> None:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except (FileNotFoundError, NotADirectoryError):  # git has packed it
        return
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
