"""Giving a worktree the submodules that its source has, with no network.

Each gets a repository of its own. In a linked worktree of the source's, `git submodule update` would
point the source's at the wrong directory.
"""

import os
import shutil
from contextlib import suppress

from acpmux_actors.host.temporary import delete_folder
from acpmux_actors.host.worktrees import bytecode, locks
from acpmux_actors.system.git import Git

_OF_ONE_CHECKOUT = {"modules", "worktrees", "index", "logs", "config.worktree"}


def populated(git: Git) -> dict[str, Git]:
    return {path: git.at(path) for path in git.submodules() if _is_checkout(git, path)}


def populate(source: Git, target: Git) -> None:
    for path, commit in target.submodules().items():
        check_out(source, target, path, commit)


def check_out(source: Git, target: Git, path: str, commit: str) -> None:
    """Puts one submodule at a commit, whatever edits it has. One that the source lacks stays empty."""
    original, copy = source.at(path), target.at(path)
    if not _is_checkout(target, path):
        if not _is_checkout(source, path) or not os.path.isdir(copy.folder):
            return
        git_dir = os.path.join(target.git_dir(), "modules", path)
        if not os.path.exists(git_dir):
            delete_folder(unfinished := f"{git_dir}.new")
            _copy_repository(original.repository(), unfinished)
            os.rename(unfinished, git_dir)
        target("config", "--file", os.path.join(git_dir, "config"), "core.worktree", copy.folder)
        with open(os.path.join(copy.folder, ".git"), "w", errors="surrogateescape") as pointer:
            pointer.write(f"gitdir: {git_dir}\n")
    if not copy.commit_of(commit):
        is_near = _is_checkout(source, path) and original.commit_of(commit)
        copy("fetch", "--quiet", "--no-recurse-submodules", original.folder if is_near else "origin", commit)
    locks.clear(f"{copy.git_dir()}/index", f"{copy.git_dir()}/HEAD")
    copy("update-ref", "--no-deref", "HEAD", commit)
    bytecode.forget(copy, copy.differences("diff-index", commit))
    copy("reset", "--hard", "--quiet")
    populate(original, copy)


def remove(inner: Git) -> None:
    """For one that the project no longer has. Its untracked files stay, and so does its repository."""
    for each in populated(inner).values():
        remove(each)
    for name in [*inner.entries("ls-files"), ".git"]:
        with suppress(OSError):  # it is gone, or its folder holds more
            os.unlink(path := os.path.join(inner.folder, name))
            os.removedirs(os.path.dirname(path))


def _is_checkout(git: Git, path: str) -> bool:
    return os.path.exists(os.path.join(git.folder, path, ".git"))


def _copy_repository(source: str, target: str) -> None:
    def unwanted(folder: str, names: list[str]) -> list[str]:
        own = _OF_ONE_CHECKOUT if folder == source else ()
        return [name for name in names if name in own or name.endswith((".lock", ".ipc"))]

    def copy(file: str, to: str) -> None:
        try:
            if file.startswith((f"{source}/objects/", f"{source}/lfs/objects/")):  # which never change
                return os.link(file, to)
        except OSError:
            pass  # it is on another disk
        shutil.copy2(file, to)
        return None

    shutil.copytree(source, target, symlinks=True, ignore=unwanted, copy_function=copy)
