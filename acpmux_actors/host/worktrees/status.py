"""What a checkout has that is not committed, and how much of that is somebody's work."""

import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from acpmux_actors.host.worktrees import hidden, records, untracked
from acpmux_actors.system.git import Git, Version

# A file's versions in a conflict: 1 is the ancestor's, 2 is the checkout's own and 3 is the other side's.
Stages = dict[int, Version]
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}


class Status(NamedTuple):
    head: str
    branch: str  # "" if it is on none
    work: list[str]  # a repository among them ends in a slash
    unstaged: list[str]  # those of them that the index does not have as they are
    deleted: list[str]  # likewise, and gone
    staged_litter: list[str]
    unmerged: dict[str, Stages]
    edited_submodules: list[str]


class Litter:
    """Knows the files that are nobody's work: those in caches, and those still as they were given."""

    def __init__(self, git: Git, given: Mapping[str, list[int]]) -> None:
        self._git = git
        self._given = given
        self._caches: dict[str, str] = {"": ""}

    def is_given(self, name: str) -> bool:
        if name.endswith("/"):
            inside = [each for each in untracked.files_below(self._git.folder, name) if "/.git/" not in each]
            return any(each in self._given for each in inside) and all(map(self.is_given, inside))
        return name in self._given and self._given[name] == untracked.fingerprint(self._git, name)

    def among(self, new_files: Iterable[str], commit: str) -> set[str]:
        """A folder that `commit` has is the project's own, whatever it looks like. Bytecode never is."""
        caches = {name: self._cache_of(name) for name in new_files}
        doubtful = sorted({each for each in caches.values() if each and not each.endswith("__pycache__")})
        tracked = set(
            self._git.entries("ls-tree", "--name-only", commit, "--", *doubtful) if doubtful else ()
        )
        return {
            name for name, cache in caches.items() if (cache and cache not in tracked) or self.is_given(name)
        }

    def within(self, submodule: str) -> "Litter":
        below = f"{submodule}/"
        given = {
            name.removeprefix(below): each for name, each in self._given.items() if name.startswith(below)
        }
        return Litter(self._git.at(submodule), given)

    def _cache_of(self, name: str) -> str:
        """The outermost cache that holds it, or that it is a link to."""
        name = name.rstrip("/")
        if name not in self._caches:
            outer = self._cache_of(os.path.dirname(name))
            self._caches[name] = outer or (name if untracked.is_cache(f"{self._git.folder}/{name}") else "")
        return self._caches[name]


def read(git: Git, litter: Litter) -> Status:
    """It includes the edits that git has been told to overlook."""
    options = "--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all"
    with hidden.shown(git) as index:
        entries = git.entries("status", *options, "--ignore-submodules=none", **index)
    about = dict(entry[2:].split(" ", 1) for entry in entries if entry[0] == "#")
    head, branch = about["branch.oid"], about["branch.head"]
    status = Status(
        "" if head == "(initial)" else head, "" if branch == "(detached)" else branch, [], [], [], [], {}, []
    )
    rows = [entry.split(" ", _FIELDS_BEFORE_PATH[entry[0]]) for entry in entries if entry[0] != "#"]
    new = [row[-1] for row in rows if row[0] == "?" or (row[0] == "1" and row[3] == "000000")]
    dropped = litter.among(new, status.head) if status.head else set()
    for kind, *fields, path in rows:
        if path in dropped:
            status.staged_litter.extend([path] if kind == "1" else [])
            continue
        if kind == "u":
            versions = enumerate(map(Version, fields[2:5], fields[6:9]), 1)
            status.unmerged[path] = {stage: version for stage, version in versions if int(version.mode)}
        elif kind == "1" and fields[1][0] == "S":
            if fields[1][2:] != ".." and read(git.at(path), litter.within(path)).work:
                status.edited_submodules.append(path)
            elif fields[1][1] == "." and fields[0] == ".M":
                continue
        elif kind == "1" and fields[0][0] == "." and litter.is_given(path):
            continue
        status.work.append(path)
        if kind != "1" or fields[0][1] != ".":
            (status.deleted if kind == "1" and fields[0][1] == "D" else status.unstaged).append(path)
    return status._replace(work=list(dict.fromkeys(status.work)))


def merging_in(git_dir: str) -> list[str]:
    """The commits whose merge has stopped half way."""
    return records.text(f"{git_dir}/MERGE_HEAD").split()


def operation_under_way(git_dir: str) -> str:
    """The git command that has stopped half way, if any but a merge has."""
    signs = {
        "rebase-merge": "rebase",
        "rebase-apply/applying": "am",
        "rebase-apply": "rebase",
        "REVERT_HEAD": "revert",
        "CHERRY_PICK_HEAD": "cherry-pick",
        "sequencer": "cherry-pick",
        "BISECT_START": "bisect",
    }
    return next((name for sign, name in signs.items() if os.path.exists(f"{git_dir}/{sign}")), "")


def how_to_end(operation: str) -> str:
    return "`git bisect reset`" if operation == "bisect" else f"`git {operation} --continue` or `--abort`"
