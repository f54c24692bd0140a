"""The host's git helper: a short-lived process that reads one frame on stdin.

It answers a Spawn with Started, whose `cwd` is where the agent is to run, or with Exited.
"""

import fcntl
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from acpmux_actors.host.family import MARK
from acpmux_actors.host.places import is_inside, unused_marker, worktree_path
from acpmux_actors.protocol.frames import Exited, RemoveWorktree, Spawn, Started
from acpmux_actors.protocol.link import pack, unpack
from acpmux_actors.system.home import Home

# Set inside git hooks; they would point every command at the hook's repository.
_REDIRECTIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


class Failure(Exception):
    """Says what went wrong, for people."""


class Location(NamedTuple):
    repository: str  # the git directory that all of its worktrees share
    subdirectory: str  # empty, or ending in a slash


def git(folder: str, *arguments: str) -> str:
    env = {name: value for name, value in os.environ.items() if name not in _REDIRECTIONS}
    try:
        done = subprocess.run(
            ["git", "-C", folder, *arguments], stdin=subprocess.DEVNULL, capture_output=True, env=env
        )
    except FileNotFoundError:
        raise Failure("git was not found on PATH; install it") from None
    if done.returncode:
        raise Failure(done.stderr[-2048:].decode(errors="replace").strip())
    return os.fsdecode(done.stdout).removesuffix("\n")


def succeeds(folder: str, *arguments: str) -> bool:
    try:
        git(folder, *arguments)
    except Failure:
        return False
    return True


def locate(folder: str) -> Location:
    repository = os.path.realpath(os.path.join(folder, git(folder, "rev-parse", "--git-common-dir")))
    return Location(repository, git(folder, "rev-parse", "--show-prefix"))


def is_within(folder: str, allowed: str) -> bool:
    if is_inside(os.path.realpath(folder), os.path.realpath(allowed)):
        return True
    try:
        here, there = locate(folder), locate(allowed)
    except Failure:
        return False
    return here.repository == there.repository and here.subdirectory.startswith(there.subdirectory)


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
        self._branch = branch
        self._ref = f"refs/heads/{branch}"
        self._path = worktree_path(home, branch)
        self._marker = unused_marker(home, branch)

    def prepare(self, source: str, setup: list[str] | None, env: dict[str, str]) -> str:
        """Returns the directory in the worktree that corresponds to `source`."""
        try:
            location = locate(source)
        except Failure as error:
            raise Failure(
                f"a worktree needs a git repository, and {source} is not in one ({error}). "
                "Run `git init` and commit there, or do without a worktree."
            ) from None
        self._discard_if_unused()
        if not self._exists():
            self._create(source, location.repository)
            if setup:
                self._set_up(setup, env)
        cwd = os.path.normpath(os.path.join(self._path, location.subdirectory))
        os.makedirs(cwd, exist_ok=True)  # git does not carry a directory with no tracked file
        return cwd

    def remove(self) -> None:
        self._discard_if_unused()
        if self._exists():
            repository = locate(self._path).repository
            with taking_turns(repository):
                if not self._holds_work() and not self._holds_a_worktree():
                    git(repository, "--git-dir=.", "worktree", "remove", self._path)
                    self._delete_branch(repository)

    def _exists(self) -> bool:
        return os.path.isfile(os.path.join(self._path, ".git"))

    def _has_branch(self, folder: str) -> bool:
        return succeeds(folder, "rev-parse", "--verify", self._ref)

    def _create(self, source: str, repository: str) -> None:
        if not succeeds(source, "rev-parse", "--verify", "HEAD"):
            raise Failure(f"the repository at {source} has no commits to make a worktree from; commit once")
        if os.path.isdir(self._path) and os.listdir(self._path):
            raise Failure(f"{self._path} is in the way of a new worktree; move or delete it")
        os.makedirs(os.path.dirname(self._path), mode=0o700, exist_ok=True)
        with taking_turns(repository):
            is_new = not self._has_branch(source)
            with open(self._marker, "w", errors="surrogateescape") as marker:
                marker.write(f"{'new' if is_new else 'old'} {repository}")
            if is_new:
                git(source, "worktree", "add", "--quiet", "-b", self._branch, self._path, "HEAD")
            else:
                self._unregister(repository)
                git(source, "worktree", "add", "--quiet", self._path, self._branch)

    def _set_up(self, setup: list[str], env: dict[str, str]) -> None:
        name = f"worktreeSetup (`{shlex.join(setup)}`)"
        env = env | {"PWD": self._path, MARK: os.environ[MARK]}
        try:
            code = subprocess.call(
                setup, stdin=subprocess.DEVNULL, stdout=sys.stderr, cwd=self._path, env=env
            )
        except OSError as error:
            raise Failure(f"{name} could not run: {error.strerror}; fix it in config.json") from None
        if code:
            raise Failure(f"{name} exited with code {code}; fix it, or change it in config.json")

    def _holds_work(self) -> bool:
        changes = git(self._path, "status", "--porcelain", "--untracked-files=normal")
        tips = ["HEAD", self._ref] if self._has_branch(self._path) else ["HEAD"]
        others = [f"--exclude={self._branch}", "--branches", "--remotes", "--tags"]
        return bool(changes or git(self._path, "rev-list", "-n1", *tips, "--not", *others, "--"))

    def _holds_a_worktree(self) -> bool:
        """Agents make their own in ignored folders, whose files git neither reports nor spares."""
        inside = os.path.join(os.path.realpath(self._path), "")
        return f"\nworktree {inside}" in git(self._path, "worktree", "list", "--porcelain")

    def _discard_if_unused(self) -> None:
        try:
            with open(self._marker, errors="surrogateescape") as marker:
                age, _, repository = marker.read().partition(" ")
        except FileNotFoundError:
            return
        shutil.rmtree(self._path, ignore_errors=True)
        if os.path.isdir(repository):
            with taking_turns(repository):
                self._unregister(repository)
                if age == "new":
                    self._delete_branch(repository)
        os.unlink(self._marker)

    def _unregister(self, repository: str) -> None:
        """Makes git forget this worktree, if it knows it, once its directory is gone."""
        with suppress(Failure):
            git(repository, "--git-dir=.", "worktree", "remove", "--force", "--force", self._path)

    def _delete_branch(self, repository: str) -> None:
        with suppress(Failure):  # it was never made, or somebody has checked it out
            git(repository, "--git-dir=.", "branch", "-D", self._branch)


def place(home: Home, spawn: Spawn) -> Started | Exited:
    if spawn.within and not any(is_within(spawn.cwd, allowed) for allowed in spawn.within):
        detail = f"{spawn.cwd} is outside {spawn.within[0]}; choose a directory in it or in a worktree of it"
        return Exited(spawn.stream, "cwd.outside", detail, 0)
    if spawn.branch is None:
        return Started(spawn.stream, 0, spawn.cwd, [])
    try:
        cwd = Worktree(home, spawn.branch).prepare(spawn.cwd, spawn.setup, spawn.env)
    except (Failure, OSError) as error:
        return Exited(spawn.stream, "start.failed", str(error), 0)
    return Started(spawn.stream, 0, cwd, [])


def main() -> None:
    home, request = Home(sys.argv[1]), unpack(sys.stdin.buffer.read()).frame
    if isinstance(request, Spawn):
        sys.stdout.buffer.write(pack(place(home, request)))
    elif isinstance(request, RemoveWorktree):
        try:
            Worktree(home, request.branch).remove()
        except Failure as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
