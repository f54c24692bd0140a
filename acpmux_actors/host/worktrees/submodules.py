"""Giving a worktree the submodules that its source has, with no network.

Each gets a repository of its own. In a linked worktree of the source's, `git submodule update` would
point the source's at the wrong directory.
"""

import os
import shutil

from acpmux_actors.system.git import Git

_OF_ONE_CHECKOUT = {"modules", "worktrees", "index", "logs", "config.worktree"}


def populated(git: Git) -> dict[str, Git]:
    return {path: git.at(path) for path in git.submodules() if _is_checkout(git, path)}


def populate(source: Git, target: Git) -> None:
    for path, commit in target.submodules().items():
        if _is_checkout(source, path) and os.path.isdir(os.path.join(target.folder, path)):
            original, copy = source.at(path), target.at(path)
            git_dir = os.path.join(target.git_dir(), "modules", path)
            _copy_repository(original.repository(), git_dir)
            with open(os.path.join(copy.folder, ".git"), "w", errors="surrogateescape") as pointer:
                pointer.write(f"gitdir: {git_dir}\n")
            target("config", "--file", os.path.join(git_dir, "config"), "core.worktree", copy.folder)
            if not copy.succeeds("cat-file", "-e", commit):  # the source's is behind
                copy("fetch", "--quiet", "origin", commit)
            copy("update-ref", "--no-deref", "HEAD", commit)
            copy("reset", "--hard", "--quiet")
            populate(original, copy)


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
