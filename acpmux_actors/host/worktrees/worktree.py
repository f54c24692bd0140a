"""One worktree of a home: where it is, what is recorded about it, and deleting it."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from acpmux_actors.host.paths import unused_marker, worktree_path
from acpmux_actors.host.temporary import delete_folder
from acpmux_actors.system.git import Failure, Git
from acpmux_actors.system.home import Home


class Origin(NamedTuple):
    """What removal needs to know of the making. It is kept in the worktree's git directory."""

    source: str
    env: dict[str, str]  # how git finds the person's settings and filters
    given: dict[str, list[int]]  # the fingerprint of each untracked file that it had before any agent ran

    def save(self, git_dir: str) -> None:
        with open(os.path.join(git_dir, "acpmux.json"), "w") as file:
            json.dump(self._asdict(), file)

    @staticmethod
    def load(git_dir: str) -> "Origin":
        try:
            with open(os.path.join(git_dir, "acpmux.json")) as file:
                return Origin(**json.load(file))
        except (FileNotFoundError, ValueError, TypeError):  # then every file counts as work
            return Origin("", {}, {})


@contextmanager
def taking_turns(repository: str) -> Iterator[None]:
    """A git command fails when it meets a worktree that another is still making."""
    descriptor = os.open(repository, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


class Worktree:
    def __init__(self, home: Home, branch: str) -> None:
        if not branch or "/" in branch or branch[0] in ".-":
            raise Failure(f"{branch!r} cannot name a worktree; use letters, digits, '_' and '-'")
        self.branch = branch
        self.ref = f"refs/heads/{branch}"
        self.path = worktree_path(home, branch)
        self.aside = worktree_path(home, f".{branch}.removed")
        self._marker = unused_marker(home, branch)

    def exists(self) -> bool:
        return os.path.isfile(os.path.join(self.path, ".git"))

    def has_files(self) -> bool:
        return os.path.isdir(self.path) and bool(os.listdir(self.path))

    def has_branch(self, git: Git) -> bool:
        return git.succeeds("rev-parse", "--verify", self.ref)

    def mark_unused(self, repository: str, has_new_branch: bool) -> None:
        os.makedirs(os.path.dirname(self.path), mode=0o700, exist_ok=True)
        with open(self._marker, "w", errors="surrogateescape") as marker:
            marker.write(f"{'new' if has_new_branch else 'old'} {repository}")

    def discard_if_unused(self, git: Git) -> None:
        try:
            with open(self._marker, errors="surrogateescape") as marker:
                age, _, repository = marker.read().partition(" ")
        except FileNotFoundError:
            return
        delete_folder(self.path)
        if os.path.isdir(repository):
            with taking_turns(repository):
                self.unregister(git.at(repository), with_branch=age == "new")
        os.unlink(self._marker)

    def unregister(self, repository: Git, with_branch: bool) -> None:
        """Makes git forget this worktree, if it knows it, once its directory is gone."""
        with suppress(Failure):
            repository("worktree", "remove", "--force", "--force", self.path)
        if with_branch:
            with suppress(Failure):  # it was never made, or somebody has checked it out
                repository("branch", "-D", self.branch)
