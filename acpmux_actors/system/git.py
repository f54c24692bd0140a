"""Running git on one checkout, whatever the environment and the repository's settings say."""

import os
import re
import subprocess
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import ClassVar, NamedTuple

from acpmux_actors.system.clones import clone_around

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
    "gc.auto=0",
    "maintenance.auto=false",
    "log.showSignature=false",
)
SUBMODULE = "160000"  # the mode of one
SYMLINK = "120000"
HASH = re.compile(r"[0-9a-f]{40,64}")
COPIED_FILES = ("info/exclude", "info/attributes", "shallow")  # of a git directory, to a clone or a mirror


class GitError(Exception):
    """Says what went wrong, for people."""


class Version(NamedTuple):
    """What a tree or an index has at one path."""

    mode: str
    hash: str


class FileChange(NamedTuple):
    old: Version | None
    new: Version | None


def start_program(
    argv: list[str], cwd: str, env: Mapping[str, str], *, is_git: bool
) -> "subprocess.Popen[bytes]":
    """Starts every program that runs in a checkout: git, a setup and a check.

    The last two get no input, one pipe for all their output, and a session by which to find what they start.
    """
    return subprocess.Popen(
        argv,
        cwd=cwd,
        env=env,
        stdin=subprocess.PIPE if is_git else subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE if is_git else subprocess.STDOUT,
        start_new_session=not is_git,
    )


class Git:
    """It runs no hook and never prompts. In the top of a checkout, it acts on that checkout's files alone."""

    is_confined: ClassVar = False  # this process is in a sandbox, so git may run what an agent configured

    def __init__(self, folder: str, env: Mapping[str, str] = os.environ, *, pinned: bool = True) -> None:
        self.folder = os.path.abspath(folder)
        self.env = {name: value for name, value in env.items() if name not in REDIRECTIONS}
        self._pinned = pinned

    def __call__(self, *arguments: str, stdin: str = "", **variables: str) -> str:
        return self.run(arguments, stdin, variables)[1].removesuffix("\n")

    def run(
        self,
        arguments: Iterable[str],
        stdin: str = "",
        variables: Mapping[str, str] = {},
        settings: Iterable[str] = (),
        codes: Collection[int] = (0,),
    ) -> tuple[int, str]:
        """Its exit code, which is one of `codes`, and its output."""
        if not self.is_confined and (clone := clone_around(self.folder)):
            raise GitError(
                f"{clone} is a sandboxed session's, and git there could run what its agent wrote. "
                "Use your own checkout."
            )
        command, *rest = arguments
        argv = ["git", "-C", self.folder, "--no-optional-locks"]
        argv += (word for setting in (*_SETTINGS, *settings) for word in ("-c", setting))
        env = {**self.env, **variables, "GIT_TERMINAL_PROMPT": "0"}
        if self._pinned:
            argv.append("--work-tree=." if os.path.lexists(f"{self.folder}/.git") else "--git-dir=.")
            env["GIT_CEILING_DIRECTORIES"] = os.path.dirname(self.folder)
        try:
            process = start_program([*argv, command, *rest], "/", env, is_git=True)
        except FileNotFoundError:
            raise GitError("git was not found on PATH; install it") from None
        output, errors = process.communicate(os.fsencode(stdin))
        if process.returncode not in codes:
            said = errors.decode(errors="replace").strip() or f"exit code {process.returncode}"
            raise GitError(f"`git {command}` failed in {self.folder}: {said}")
        return process.returncode, os.fsdecode(output)

    def at(self, folder: str) -> "Git":
        """The same git in another checkout or git directory, which may be relative to this one."""
        return Git(os.path.join(self.folder, folder), self.env)

    def succeeds(self, *arguments: str) -> bool:
        try:
            self(*arguments)
        except GitError:
            return False
        return True

    def entries(self, command: str, *arguments: str, **variables: str) -> list[str]:
        return self(command, "-z", *arguments, **variables).split("\0")[:-1]

    def git_dir(self) -> str:
        return self._directories[0]

    def repository(self) -> str:
        """The git directory that all of its worktrees share."""
        return os.path.realpath(os.path.join(self.folder, self._directories[1]))

    @cached_property
    def _directories(self) -> list[str]:
        return self("rev-parse", "--absolute-git-dir", "--git-common-dir").split("\n")

    def commit_of(self, name: str) -> str:
        """Empty if there is none."""
        arguments = "rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}"
        return self.run(arguments, codes=(0, 1))[1].strip()

    def tree_of(self, commit: str) -> str:
        return self("rev-parse", "--verify", f"{commit}^{{tree}}")

    def empty_tree(self) -> str:
        return self("hash-object", "-t", "tree", "--stdin")

    def is_ancestor(self, commit: str, of: str) -> bool:
        return commit == of or not self.run(("merge-base", "--is-ancestor", commit, of), codes=(0, 1))[0]

    def merge_base(self, commit: str, *others: str) -> str:
        """Empty if they share no history."""
        return self.run(("merge-base", commit, *others), codes=(0, 1))[1].strip()

    def commit(self, tree: str, parents: Iterable[str], message: str, **variables: str) -> str:
        """It moves no branch."""
        options = (word for parent in parents for word in ("-p", parent))
        text = message.replace("\0", "").strip() + "\n"
        return self("commit-tree", "--no-gpg-sign", *options, tree, stdin=text, **variables)

    def differences(self, command: str, *arguments: str) -> dict[str, FileChange]:
        """What `diff-tree` or `diff-index` finds."""
        fields = iter(self.entries(command, "-r", "--raw", "--ignore-submodules=none", *arguments, "--"))
        found = {}
        for about, path in zip(fields, fields, strict=True):
            old_mode, new_mode, old, new, _ = about[1:].split()
            found[path] = FileChange(
                Version(old_mode, old) if int(old_mode) else None,
                Version(new_mode, new) if int(new_mode) else None,
            )
        return found

    def stage(self, versions: Mapping[str, Version | None]) -> None:
        """Sets entries of the index, and touches no file."""
        if gone := "".join(f"{path}\0" for path, version in versions.items() if not version):
            self("update-index", "--force-remove", "-z", "--stdin", stdin=gone)
        if lines := "".join(f"{each.mode} {each.hash}\t{path}\0" for path, each in versions.items() if each):
            self("update-index", "-z", "--index-info", stdin=lines)

    def stage_files(self, names: Iterable[str], **variables: str) -> None:
        """As they are on disk, even if ignored or gone. A repository, which ends in a slash, is left out."""
        if listed := "".join(f"{name}\0" for name in names if not name.endswith("/")):
            self("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=listed, **variables)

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
        links = (entry.split("\t", 1) for entry in self.entries("ls-files", "-s") if entry[:6] == SUBMODULE)
        return {path: about.split()[1] for about, path in links}
