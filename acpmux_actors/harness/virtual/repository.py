"""The virtual world's one git repository. It merges whole files: two edits of one file always conflict."""

import heapq
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from hashlib import sha1
from typing import NamedTuple

from acpmux_actors.system.projects import is_inside

Files = dict[str, str]  # the text at each path

MARKER = "<<<<<<< "


class Commit(NamedTuple):
    id: str
    parents: tuple[str, ...]
    files: Files
    message: str
    number: int  # greater than its parents'


class CheckRun(NamedTuple):
    code: int
    output: str = ""
    tests: Mapping[str, bool] | None = None  # its JUnit report: whether each passed
    seconds: float = 1


@dataclass
class VirtualWorktree:
    path: str
    files: Files
    merging: str = ""  # the commit that is being merged in
    conflicts: list[str] = field(default_factory=list)


class Repository:
    """The person's checkout is on `main`. Each check's command is a key of `checks`."""

    def __init__(self, path: str) -> None:
        self.commits: dict[str, Commit] = {}
        self.branches = {"main": self.make((), {}, "Start")}
        self.checkout = VirtualWorktree(path, {})
        self.worktrees: dict[str, VirtualWorktree] = {}  # acpmux's, by branch
        self.checked_out: dict[str, str] = {}  # the branches that somebody has checked out elsewhere
        self.checks: dict[str, Callable[[Files], CheckRun]] = {}
        self.checked: list[tuple[str, CheckRun]] = []  # each run that ended, with its commit
        self.on_move: list[Callable[[str, str, str], object]] = []  # the branch, from where, and to where

    # For tests

    def commit(self, changes: Mapping[str, str | None], branch: str = "main", message: str = "Edit") -> str:
        """As the person. None deletes a file."""
        self.move(branch, self.make((self.branches[branch],), edited(self.files(branch), changes), message))
        if branch == "main":
            self.checkout.files = edited(self.checkout.files, changes)
        return self.branches[branch]

    def files(self, name: str) -> Files:
        """Of a branch or a commit."""
        return dict(self[name].files)

    def log(self, name: str) -> list[Commit]:
        """By first parents, oldest first."""
        commits = [self[name]]
        while commits[-1].parents:
            commits.append(self[commits[-1].parents[0]])
        return commits[::-1]

    # git

    def __getitem__(self, name: str) -> Commit:
        return self.commits[self.branches.get(name, name)]

    def make(self, parents: tuple[str, ...], files: Files, message: str) -> str:
        number = len(self.commits)
        commit = Commit(sha1(str(number).encode()).hexdigest(), parents, dict(files), message, number)
        self.commits[commit.id] = commit
        return commit.id

    def move(self, branch: str, commit: str) -> None:
        old, self.branches[branch] = self.branches.get(branch, ""), commit
        for listener in self.on_move:
            listener(branch, old, commit)

    def worktree_at(self, directory: str) -> tuple[str, VirtualWorktree]:
        """With its branch. Any directory that is in no worktree is in the person's checkout."""
        found = (each for each in self.worktrees.items() if is_inside(directory, each[1].path))
        return next(found, ("main", self.checkout))

    def ancestors(self, name: str) -> Iterator[Commit]:
        """With itself, newest first."""
        pending, seen = [(-self[name].number, self[name].id)], set[str]()
        while pending:
            yield (commit := self[heapq.heappop(pending)[1]])
            for parent in set(commit.parents) - seen:
                seen.add(parent)
                heapq.heappush(pending, (-self[parent].number, parent))

    def merge_base(self, one: str, other: str) -> Commit:
        left, right = self.ancestors(one), self.ancestors(other)
        a, b = next(left), next(right)
        while a.id != b.id:
            a, b = (next(left), b) if a.number > b.number else (a, next(right))
        return a

    def contains(self, name: str, other: str) -> bool:
        return self.merge_base(name, other).id == self[other].id

    def merge(self, ours: str, theirs: str) -> tuple[Files, list[str]]:
        """The files, and those of them that conflict. Where one side deleted, the other's text stays."""
        base, mine, other = self.merge_base(ours, theirs).files, self[ours].files, self[theirs].files
        changes = {path: other.get(path) for path in differing(base, other)}
        conflicts = [path for path in changes if mine.get(path) not in (base.get(path), changes[path])]
        for path in conflicts:
            both = f"{MARKER}mine\n{mine.get(path)}\n=======\n{other.get(path)}\n>>>>>>> theirs\n"
            changes[path] = both if path in mine and path in other else mine.get(path, other.get(path))
        return edited(mine, changes), conflicts


def edited(files: Files, changes: Mapping[str, str | None]) -> Files:
    return {path: text for path, text in {**files, **changes}.items() if text is not None}


def differing(one: Files, other: Files) -> list[str]:
    return sorted({path for path, _ in one.items() ^ other.items()})


def content_of(files: Files) -> str:
    return sha1(repr(sorted(files.items())).encode()).hexdigest()
