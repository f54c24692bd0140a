"""Removing a worktree that holds no work."""

import os
from collections.abc import Iterator

from acpmux_actors.host.temporary import delete_folder
from acpmux_actors.host.worktrees import changes, submodules, untracked
from acpmux_actors.host.worktrees.worktree import Origin, Worktree, taking_turns
from acpmux_actors.system.git import Git
from acpmux_actors.system.projects import is_inside, project_of


def remove(worktree: Worktree) -> str:
    """Returns why it stays, if it does."""
    git = Git(worktree.path)
    worktree.discard_if_unused(git)
    delete_folder(worktree.aside)
    if not worktree.exists():
        return "it is no longer a git worktree, and has files" if worktree.has_files() else ""
    git_dir, repository = git.git_dir(), git.repository()
    origin = Origin.load(git_dir)
    git.env |= origin.env
    if os.path.exists(os.path.join(git_dir, "locked")):
        return "it is locked with `git worktree lock`"
    if inner := _worktree_inside(git):
        return f"it holds another worktree, {inner}"
    reasons = [
        *_work_in_files(git, origin),
        *_work_in_submodules(git, [origin.source, project_of(git.folder)]),
    ]
    with taking_turns(repository):  # or two branches would each count on the other to keep their commits
        tips = ["HEAD", worktree.ref] if worktree.has_branch(git) else ["HEAD"]
        others = [f"--exclude={worktree.branch}", "--branches", "--remotes", "--tags"]
        if changes.commits(git, *tips, "--not", *others):
            reasons.insert(0, "unmerged commits")
        if reasons:
            return f"it has {'; '.join(reasons)}"
        os.rename(worktree.path, worktree.aside)  # so that no interruption leaves half of it
        worktree.unregister(git.at(repository), with_branch=True)
    delete_folder(worktree.aside)
    return ""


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
    new = {
        name for name in untracked.files(git) if origin.given.get(name) != untracked.fingerprint(git, name)
    }
    visible = {name for name in git.untracked() if name in new or name.endswith("/")}
    if changed := git.edited() + sorted(visible):
        yield f"uncommitted changes ({untracked.first_few(changed)})"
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
