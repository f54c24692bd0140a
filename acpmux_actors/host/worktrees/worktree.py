"""One worktree of a home: where it is, its git, what is recorded about it, and deleting it."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from itertools import count

from msgspec import Struct

from acpmux_actors.host.paths import readable_folder, recovered_folder, unused_marker, worktree_path
from acpmux_actors.host.temporary import delete_folder
from acpmux_actors.host.worktrees import locks, records
from acpmux_actors.system.clones import record_of
from acpmux_actors.system.git import Git, GitError
from acpmux_actors.system.home import Home
from acpmux_actors.system.projects import checkout_of

LAST_TIP = "acpmux-tip"  # the record of the last tip that a worktree was given
OPEN_CONFLICT = "acpmux-conflict.json"  # and that of a merge whose conflicts have yet to be handed in
_ANY_EXIT = range(256)  # but not an end by a signal, which leaves locks


class Origin(Struct):
    """How a worktree was made. Without this record, every file in it counts as work."""

    source: str = ""
    env: dict[str, str] = {}  # how git finds the person's settings and filters
    given: dict[str, list[int]] = {}  # the fingerprint of each uncommitted file, before any agent ran
    start: str = ""
    checkouts: list[str] = []  # its source, and those that its source came from
    is_scratch: bool = False


def git_in(directory: str, env: Mapping[str, str]) -> Git:
    """At the top of the checkout, or in the bare repository, that a directory belongs to."""
    git = Git(directory, env, pinned=False)
    try:
        git_dir = git.git_dir()
    except GitError as error:
        raise GitError(
            f"{directory} is not in a repository that git can use ({error}). "
            "Run `git init` and commit there, or do without a worktree."
        ) from None
    checkout = checkout_of(directory)
    return git.at(checkout.top if checkout and checkout.git_dir == git_dir else git_dir)


def require_identity(git: Git) -> None:
    if not all(git.succeeds("var", f"GIT_{role}_IDENT") for role in ("AUTHOR", "COMMITTER")):
        raise GitError(
            f"git has no identity to commit with in {git.folder}. Set one with "
            "`git config --global user.name NAME` and `git config --global user.email ADDRESS`."
        )


def delete_branch(git: Git, branch: str | None, *other_refs: str) -> None:
    """Call it while taking turns. Git refuses a branch that is checked out."""
    repository = git.repository()
    locks.clear(f"{repository}/refs/heads/{branch}")
    with locks.writing(f"{repository}/acpmux-deleting", f"{repository}/packed-refs", f"{repository}/config"):
        for ref in other_refs:
            git("update-ref", "-d", ref)
        if branch:
            git.run(("branch", "-D", branch), codes=_ANY_EXIT)


class Worktree:
    def __init__(self, home: Home, branch: str, env: Mapping[str, str]) -> None:
        if not branch or "/" in branch or branch[0] in ".-":
            raise GitError(f"{branch!r} cannot name a worktree; use letters, digits, '_' and '-'")
        self.home = home
        self.branch = branch
        self.env = env
        self.ref = f"refs/heads/{branch}"
        self.path = worktree_path(home, branch)
        self.readable = readable_folder(home, branch)
        self._aside = worktree_path(home, f".{branch}.removed")
        self._marker = unused_marker(home, branch)

    @staticmethod
    def around(home: Home, directory: str, env: Mapping[str, str]) -> "Worktree | None":
        below = os.path.relpath(os.path.realpath(directory), os.path.realpath(worktree_path(home, "")))
        return None if below.startswith(".") else Worktree(home, below.partition("/")[0], env)

    @cached_property
    def git(self) -> Git:
        return Git(self.path, {**self.env, **self.origin.env})

    @cached_property
    def origin(self) -> Origin:
        return records.load(self.record("acpmux.json"), Origin) or Origin()

    @property
    def git_dir(self) -> str:
        if not self.exists() or not (checkout := checkout_of(self.path)):
            raise GitError(f"{self.path} is not a git worktree any more")
        return checkout.git_dir

    def record(self, name: str) -> str:
        """The path of a file about it, which git deletes with it."""
        return os.path.join(self.git_dir, name)

    def save(self, origin: Origin) -> None:
        records.save(self.record("acpmux.json"), origin)
        self.origin = origin

    def exists(self) -> bool:
        entry = os.path.join(self.path, ".git")
        return os.path.isfile(f"{entry}/HEAD" if os.path.exists(record_of(self.path)) else entry)

    def has_files(self) -> bool:
        return os.path.isdir(self.path) and bool(os.listdir(self.path))

    def make_way(self) -> None:
        """If it has been deleted, whatever has been written in its place since is kept elsewhere."""
        if self.exists() or self.is_unused() or not os.path.isdir(self.path):
            return
        if self.has_files():
            os.makedirs(folder := recovered_folder(self.home, self.branch), mode=0o700, exist_ok=True)
            numbered = (f"{folder}/{number}" for number in count(1))
            shutil.move(self.path, next(each for each in numbered if not os.path.lexists(each)))
        else:
            os.rmdir(self.path)

    def add(self, source: Git, start: str | None, is_scratch: bool) -> None:
        """Gives it a git directory, and no file yet."""
        repository = source.repository()
        with locks.taking_turns(repository):
            self.mark_unused(repository, has_new_branch=bool(start) and not is_scratch)
            self.unregister(source, with_branch=False)
            locks.clear(os.path.join(repository, self.ref))
            how = ["--detach"] if is_scratch else ["-b", self.branch] if start else []
            source("worktree", "add", "--quiet", "--no-checkout", *how, self.path, start or self.branch)

    def clear_locks(self) -> None:
        """For when no agent is at work in it."""
        branch = os.path.join(self.git.repository(), self.ref)
        locks.clear(self.record("index"), self.record("HEAD"), branch)

    def mark_unused(self, repository: str, has_new_branch: bool) -> None:
        os.makedirs(os.path.dirname(self.path), mode=0o700, exist_ok=True)
        with open(self._marker, "w", errors="surrogateescape") as marker:
            marker.write(f"{'new' if has_new_branch else 'old'} {repository}")

    def is_unused(self) -> bool:
        return os.path.exists(self._marker)

    def mark_used(self) -> None:
        os.unlink(self._marker)

    def discard_if_unused(self) -> None:
        try:
            with open(self._marker, errors="surrogateescape") as marker:
                age, _, repository = marker.read().partition(" ")
        except FileNotFoundError:
            return
        delete_folder(self.path)
        if os.path.isdir(repository):
            with locks.taking_turns(repository):
                self.unregister(Git(repository, self.env), with_branch=age == "new")
        os.unlink(self._marker)

    def destroy(self) -> None:
        """For a scratch worktree, whatever state it is in."""
        self.discard_if_unused()
        self.finish_removal()
        if os.path.lexists(self.path):
            self.set_aside()
            self.finish_removal()

    def set_aside(self) -> None:
        """The one step that removes it. `finish_removal` does the rest, however often that is cut short."""
        os.rename(self.path, self._aside)

    def finish_removal(self) -> None:
        if (
            os.path.isfile(f"{self._aside}/.git")
            and not self.exists()
            and (aside := checkout_of(self._aside))
        ):
            repository = os.path.dirname(os.path.dirname(aside.git_dir))
            if os.path.isdir(f"{repository}/objects"):
                with locks.taking_turns(repository):
                    self.unregister(Git(repository, self.env), with_branch=True)
            os.unlink(f"{self._aside}/.git")
        delete_folder(self._aside)

    def unregister(self, repository: Git, with_branch: bool) -> None:
        """Makes git forget this worktree, once its directory is gone. Git itself could not, if half made."""
        pointer = os.path.realpath(f"{self.path}/.git")
        with suppress(FileNotFoundError):
            for entry in os.scandir(os.path.join(repository.repository(), "worktrees")):
                listed = records.text(f"{entry.path}/gitdir")
                is_listed = listed and os.path.realpath(os.path.join(entry.path, listed)) == pointer
                if is_listed or (not listed and entry.name == self.branch):
                    delete_folder(entry.path)
        if with_branch:
            delete_branch(repository, self.branch)
