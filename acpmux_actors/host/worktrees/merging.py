"""Merging commits without a checkout, and without letting any setting choose a side."""

import re
from functools import cached_property
from typing import NamedTuple

from acpmux_actors.host.worktrees.status import Stages
from acpmux_actors.system.git import Git, GitError, Version

_OLDEST_GIT = (2, 38)  # which has `merge-tree --write-tree`
_PLAIN_DRIVER = "git merge-file -q --marker-size=%L -L HEAD -L base -L theirs %A %O %B || exit 1"
_SETTINGS = ("merge.default=text", "merge.directoryRenames=conflict", "merge.renormalize=false")
_SQUASHES_TRIED = 50
_PATHS_IN_ARGV = 200


class MergeResult(NamedTuple):
    tree: str  # with conflict markers; "" if the two share no history
    is_clean: bool
    conflicts: dict[str, Stages]


def require_recent_git(git: Git) -> None:
    version = git("version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        raise GitError(
            f"landing needs git {_OLDEST_GIT[0]}.{_OLDEST_GIT[1]} or later, and this is {version}; upgrade it"
        )


class Merger:
    def __init__(self, git: Git) -> None:
        self._git = git

    def merge(self, ours: str, theirs: str) -> MergeResult:
        arguments = "merge-tree", "--write-tree", "-z", "--no-messages", ours, theirs
        try:
            code, output = self._git.run(arguments, settings=self._settings, codes=(0, 1))
        except GitError:
            require_recent_git(self._git)
            if self._git.merge_base(ours, theirs):
                raise
            return MergeResult("", False, {})
        tree, *entries = output.split("\0")
        if not tree:
            raise GitError(f"the repository at {self._git.folder} lacks the commit {theirs} or {ours}")
        conflicts: dict[str, Stages] = {}
        for about, _, path in (entry.partition("\t") for entry in entries if entry):
            mode, blob, stage = about.split()
            conflicts.setdefault(path, {})[int(stage)] = Version(mode, blob)
        return MergeResult(tree, not code, conflicts)

    def adds_nothing(self, commit: str, to: str) -> bool:
        merged = self.merge(to, commit)
        return merged.is_clean and merged.tree == self._git.tree_of(to)

    def is_merged(self, commit: str, into: str) -> bool:
        """Whether all its content is there, or was: by a merge, by cherry-picks or by a squash."""
        git = self._git
        if not (base := git.merge_base(commit, into)):
            return False
        if base == commit or self.adds_nothing(commit, into):
            return True
        files = git.entries("diff-tree", "-r", "--name-only", base, commit)[:_PATHS_IN_ARGV]
        since = git(
            "rev-list", "--reverse", f"{commit}..{into}", "--", *(f":(literal){name}" for name in files)
        ).split()
        if not since:
            return False
        unpicked = git("rev-list", "--cherry-pick", "--right-only", "--no-merges", f"{into}...{commit}")
        if not unpicked and not self._has_edits_in_merges(f"{into}..{commit}"):
            return True
        return any(self.adds_nothing(commit, earlier) for earlier in since[:_SQUASHES_TRIED])

    def _has_edits_in_merges(self, commits: str) -> bool:
        options = "--merges", "--remerge-diff", "--no-ext-diff", "--no-textconv", "--format="
        return bool(self._git.run(("log", *options, commits, "--"), settings=self._settings)[1].strip())

    @cached_property
    def _settings(self) -> list[str]:
        """Every merge driver, and `union`, becomes git's usual merge of text."""
        listed = self._git.run(
            ("config", "-z", "--name-only", "--get-regexp", r"^merge\..*\.driver$"), codes=(0, 1)
        )[1]
        drivers = {"merge.union.driver", *filter(None, listed.split("\0"))}
        return [*_SETTINGS, *(f"{driver}={_PLAIN_DRIVER}" for driver in sorted(drivers))]
