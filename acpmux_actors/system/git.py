"""Running git on one checkout, whatever the environment and the repository's settings say."""

import os
import subprocess
from collections.abc import Mapping

# `git rev-parse --local-env-vars`, less the two that only carry settings. Git sets these for its hooks.
REDIRECTIONS = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_CONFIG",
        "GIT_DIR",
        "GIT_GRAFT_FILE",
        "GIT_IMPLICIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_INTERNAL_SUPER_PREFIX",
        "GIT_NO_REPLACE_OBJECTS",
        "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX",
        "GIT_REPLACE_REF_BASE",
        "GIT_SHALLOW_FILE",
        "GIT_WORK_TREE",
    }
)
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=",
    "core.splitIndex=false",
    "submodule.recurse=false",
)
_OPTIONS = ("--no-optional-locks", *(word for setting in _SETTINGS for word in ("-c", setting)))


class Failure(Exception):
    """Says what went wrong, for people."""


class Git:
    """It runs no hook. In the top of a checkout, it acts on that checkout's files and no others."""

    def __init__(self, folder: str, env: Mapping[str, str] = os.environ, *, pinned: bool = True) -> None:
        self.folder = folder
        self.env = {name: value for name, value in env.items() if name not in REDIRECTIONS}
        self._pinned = pinned

    def __call__(self, *arguments: str, stdin: str = "", **variables: str) -> str:
        argv = ["git", "-C", self.folder, *_OPTIONS]
        if self._pinned:
            argv.append("--work-tree=." if os.path.lexists(f"{self.folder}/.git") else "--git-dir=.")
            variables["GIT_CEILING_DIRECTORIES"] = os.path.dirname(self.folder)
        try:
            done = subprocess.run(
                [*argv, *arguments], input=os.fsencode(stdin), capture_output=True, env=self.env | variables
            )
        except FileNotFoundError:
            raise Failure("git was not found on PATH; install it") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip() or f"exit code {done.returncode}"
            raise Failure(f"`git {arguments[0]}` failed in {self.folder}: {said}")
        return os.fsdecode(done.stdout).removesuffix("\n")

    def at(self, folder: str) -> "Git":
        """The same git in another checkout or git directory, which may be relative to this one."""
        return Git(os.path.join(self.folder, folder), self.env)

    def succeeds(self, *arguments: str) -> bool:
        try:
            self(*arguments)
        except Failure:
            return False
        return True

    def entries(self, command: str, *arguments: str) -> list[str]:
        return self(command, "-z", *arguments).split("\0")[:-1]

    def git_dir(self) -> str:
        return self("rev-parse", "--absolute-git-dir")

    def repository(self) -> str:
        """The git directory that all of its worktrees share."""
        return os.path.realpath(os.path.join(self.folder, self("rev-parse", "--git-common-dir")))

    def is_bare(self) -> bool:
        return Git(self.folder, self.env, pinned=False)("rev-parse", "--is-bare-repository") == "true"

    def edited(self) -> list[str]:
        """The tracked files that differ from HEAD, staged or not."""
        options = "--porcelain", "--no-renames", "--untracked-files=no", "--ignore-submodules=untracked"
        return [entry[3:] for entry in self.entries("status", *options)]

    def untracked(self) -> list[str]:
        """Without those that are ignored. A repository among them ends in a slash."""
        return self.entries("ls-files", "--others", "--exclude-standard")

    def submodules(self) -> dict[str, str]:
        """The commit that the index has for each one's path."""
        links = (entry.split("\t", 1) for entry in self.entries("ls-files", "-s") if entry[:6] == "160000")
        return {path: about.split()[1] for about, path in links}
