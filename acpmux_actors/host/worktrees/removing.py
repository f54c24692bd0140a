"""Removing a worktree that holds no work."""

import os
from collections.abc import Iterable, Iterator

from acpmux_actors.host.temporary import delete_folder
from acpmux_actors.host.worktrees import branches, changes, status, submodules, untracked
from acpmux_actors.host.worktrees.locks import taking_turns
from acpmux_actors.host.worktrees.merging import Merger
from acpmux_actors.host.worktrees.worktree import Origin, Worktree
from acpmux_actors.system.git import Git
from acpmux_actors.system.projects import is_inside, project_of


def remove(worktree: Worktree, force: bool = False, by_content: bool = True) -> str:
    """Returns why it stays, if it does."""
    worktree.discard_if_unused()
    worktree.finish_removal()
    if worktree.exists():
        if reason := _set_aside(worktree, force, by_content):
            return reason
        worktree.finish_removal()
    elif worktree.has_files():
        return "it is no longer a git worktree, and has files"
    delete_folder(worktree.readable)
    return ""


def why_kept(git: Git, branch: str, tips: Iterable[str], work: list[str], by_content: bool = True) -> str:
    """Empty if nothing would be lost. `work` is what it has besides commits, and a tip may be empty."""
    if (commits := list({*tips} - {""})) and not is_held(git, commits, branch, by_content):
        work = ["unmerged commits", *work]
    return f"it has {'; '.join(work)}" if work else ""


def is_held(git: Git, tips: list[str], branch: str, by_content: bool = True) -> bool:
    """Whether these commits of a branch are safe without it: by default, merged into one of the person's.

    A result branch also holds the work of a worktree's. If not `by_content`, any other ref must reach them.
    """
    ours = [branches.WORKTREE_PREFIX]
    if branch.startswith(branches.RESULT_PREFIX):
        ours.append(branches.RESULT_PREFIX)
    holders = [f"--exclude={branch}", "--branches"]
    if not by_content:
        return not changes.commits(git, *tips, "--not", *holders, "--remotes", "--tags")
    holders[:0] = (f"--exclude={prefix}*" for prefix in ours)
    if not changes.commits(git, *tips, "--not", *holders):
        return True
    merger, found = Merger(git), branches.listed(git)
    others = dict.fromkeys(
        found[name] for name in found if name != branch and not name.startswith(tuple(ours))
    )
    return all(any(merger.is_merged(tip, other) for other in others) for tip in tips)


def _set_aside(worktree: Worktree, force: bool, by_content: bool) -> str:
    git, origin = worktree.git, worktree.origin
    repository = git.repository()
    if os.path.exists(worktree.record("locked")):
        return "it is locked with `git worktree lock`"
    if inner := _worktree_inside(git):
        return f"it holds another worktree, {inner}"
    if force or origin.is_scratch:
        worktree.set_aside()
        return ""
    work = work_in(worktree)
    with taking_turns(repository):  # or two branches would each count on the other to keep their commits
        tips = git.commit_of("HEAD"), git.commit_of(worktree.ref)
        if reason := why_kept(git, worktree.branch, tips, work, by_content):
            return reason
        worktree.set_aside()
        worktree.unregister(git.at(repository), with_branch=True)
    return ""


def work_in(worktree: Worktree) -> list[str]:
    """Apart from its commits."""
    git, origin = worktree.git, worktree.origin
    return [*_work_in_files(git, origin), *_work_in_submodules(git, [origin.source, project_of(git.folder)])]


def _worktree_inside(git: Git) -> str | None:
    """Agents make their own in ignored folders. A submodule's, wherever it is, needs this one too."""
    with taking_turns(git.repository()):
        found = [
            path for path in _linked(git) if is_inside(os.path.dirname(path), os.path.realpath(git.folder))
        ]
    found += (path for _, inner in _all_submodules(git) for path in _linked(inner))
    return next(filter(os.path.exists, found), None)


def _linked(git: Git) -> list[str]:
    lines = git("worktree", "list", "--porcelain").split("\n")
    return [line.removeprefix("worktree ") for line in lines if line.startswith("worktree ")][1:]


def _all_submodules(git: Git) -> Iterator[tuple[str, Git]]:
    for path, inner in submodules.populated(git).items():
        yield path, inner
        yield from ((f"{path}/{below}", each) for below, each in _all_submodules(inner))


def _work_in_files(git: Git, origin: Origin) -> Iterator[str]:
    litter = status.Litter(git, origin.given)
    if changed := status.read(git, litter).work:
        yield f"uncommitted changes ({untracked.first_few(changed)})"
    folders, visible = tuple(name for name in changed if name.endswith("/")), set(changed)
    new = {
        name for name in untracked.files(git) if not litter.is_given(name) and not name.startswith(folders)
    }
    if ignored := sorted(new - visible):
        yield f"ignored files ({untracked.first_few(ignored)})"


def _work_in_submodules(git: Git, checkouts: list[str]) -> Iterator[str]:
    """A submodule's repository goes with the worktree, so its commits must be in another too."""
    for path, inner in _all_submodules(git):
        unique = set(changes.commits(inner, "--all", "--not", "--remotes"))
        for folder in (os.path.join(checkout, path) for checkout in checkouts if checkout):
            if unique and os.path.exists(os.path.join(folder, ".git")):
                answers = git.at(folder)("cat-file", "--batch-check", stdin="\n".join(unique) + "\n")
                unique = {line.split()[0] for line in answers.split("\n") if line.endswith(" missing")}
        if unique:
            yield f"unmerged commits in the submodule {path}"
