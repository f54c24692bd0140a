"""Retire, Clean and FindUnmerged."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress

from acpmux_actors.core.masking import Masker
from acpmux_actors.host.helpers import IN_USE
from acpmux_actors.host.jobs.clones import SandboxedClone
from acpmux_actors.host.paths import worktree_path
from acpmux_actors.host.temporary import delete_folder
from acpmux_actors.host.worktrees import branches, locks, removing
from acpmux_actors.host.worktrees.worktree import Worktree, delete_branch, git_in
from acpmux_actors.protocol.jobs import Clean, Cleaned, FindUnmerged, Kept, Unmerged
from acpmux_actors.system.git import Git, GitError
from acpmux_actors.system.home import Home


def remove(worktree: Worktree, force: bool = False, by_content: bool = True) -> str:
    """Either kind. Returns why it stays, if it does."""
    if clone := SandboxedClone.of(worktree):
        return clone.remove(force, by_content)
    return removing.remove(worktree, force, by_content)


def retire(worktree: Worktree, in_use: Collection[str]) -> Cleaned:
    if reason := IN_USE if worktree.branch in in_use else remove(worktree):
        return Cleaned([], [Kept(worktree.branch, worktree.path, reason)])
    return Cleaned([worktree.branch], [])


def clean(home: Home, job: Clean, env: Mapping[str, str], in_use: Collection[str]) -> Cleaned:
    """The result branches go last, since they hold the work of their tasks' branches."""
    cleaned, wanted = Cleaned([], []), job.worktrees | dict.fromkeys(job.scratch, "") | job.results
    repositories = {}
    for checkout in filter(None, set(wanted.values())):  # now, since a checkout may be about to go
        with suppress(GitError):
            repositories[checkout] = Git(git_in(checkout, env).repository(), env)
    for name, checkout in wanted.items():
        path = "" if name in job.results else worktree_path(home, name)
        try:
            if name in in_use:
                reason: str | None = IN_USE
            elif name in job.results:
                reason = _remove_branch(repositories.get(checkout) or git_in(checkout, env), name, job.force)
            else:
                reason = _remove_worktree(Worktree(home, name, env), repositories.get(checkout), job)
        except (GitError, OSError) as error:
            reason = Masker(env).text(str(error))
        if reason:
            cleaned.kept.append(Kept(name, path if os.path.exists(path) else "", reason))
        elif reason is not None:
            cleaned.removed.append(name)
    return cleaned


def find_unmerged(home: Home, job: FindUnmerged, env: Mapping[str, str]) -> Unmerged:
    reasons = {}
    for name, checkout in (job.worktrees | job.results).items():
        try:
            git = git_in(checkout, env)
            head, work = _work_in(Worktree(home, name, env)) if name in job.worktrees else ("", [])
            tips = [head, git.commit_of(f"refs/heads/{name}")]
            if head and not git.commit_of(head):  # only a private clone has it
                tips, work = [], ["unmerged commits", *work]
            if reason := removing.why_kept(git, name, tips, work):
                reasons[name] = reason
        except (GitError, OSError) as error:
            reasons[name] = Masker(env).text(str(error))
    return Unmerged(reasons)


def _work_in(worktree: Worktree) -> tuple[str, list[str]]:
    """Its HEAD, and what it has besides commits."""
    if clone := SandboxedClone.of(worktree):
        found = clone.ask({"type": "FindWork"}, [])[0]
        return found["head"], found["work"]
    if worktree.exists():
        return worktree.git.commit_of("HEAD"), removing.work_in(worktree)
    return "", ["files"] * worktree.has_files()


def _remove_worktree(worktree: Worktree, repository: Git | None, job: Clean) -> str | None:
    """Why it stays; "" if it was removed; None if there was nothing to remove."""
    was_there = worktree.has_files()
    if worktree.branch in job.scratch:
        (SandboxedClone.of(worktree) or worktree).destroy()
        delete_folder(worktree.readable)
    elif reason := remove(worktree, job.force):
        return reason
    if repository and not was_there:
        with locks.taking_turns(repository.repository()):
            worktree.unregister(repository, with_branch=False)
        return _remove_branch(repository, worktree.branch, job.force)
    return "" if was_there else None


def _remove_branch(git: Git, name: str, force: bool) -> str | None:
    with locks.taking_turns(repository := git.repository()):
        commit, checkout = branches.find(git, name)
        if checkout:
            return f"it is checked out in {checkout}"
        if commit and not force and not removing.is_held(git, [commit], name):
            return "it has unmerged commits"
        if name.startswith(branches.RESULT_PREFIX):
            locks.clear(f"{repository}/{branches.candidates_ref(name)}")
            delete_branch(git, name, branches.candidates_ref(name))
        elif commit:
            delete_branch(git, name)
        return "" if commit else None
