"""A merge in a worktree that has conflicts: which of them are left, and applying its author's choices."""

import os
import re
from collections import Counter
from collections.abc import Mapping

from msgspec import Struct

from acpmux_actors.core.work import Side
from acpmux_actors.host.worktrees import bytecode, records, submodules
from acpmux_actors.host.worktrees.merging import Merger
from acpmux_actors.host.worktrees.status import Stages, Status, merging_in
from acpmux_actors.host.worktrees.worktree import OPEN_CONFLICT, Worktree
from acpmux_actors.protocol.jobs import MOST_FILES, Conflict
from acpmux_actors.system.git import SUBMODULE, Git, Version

_MARKER = re.compile(rb"^(<{7}|>{7}|\|{7})[<>|]*(?: .*)?\r?$|^(={7})\r?$", re.MULTILINE)
_PROSE = (".md", ".rst", ".txt", ".adoc")  # where a line of seven = may underline a heading
_STAGE_OF = {"mine": 2, "theirs": 3}
_GITS_FILES = ("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE")


class _Sides(Struct):
    head: str
    tip: str


def begin(worktree: Worktree, head: str, tip: str, conflicts: Mapping[str, Stages], message: str) -> None:
    """Leaves the worktree as `git merge` would, once its files have the markers."""
    records.save(worktree.record(OPEN_CONFLICT), _Sides(head, tip))
    worktree.git.stage(dict.fromkeys(conflicts))
    lines = (
        f"{each.mode} {each.hash} {stage}\t{path}\0"
        for path in conflicts
        for stage, each in conflicts[path].items()
    )
    worktree.git("update-index", "-z", "--index-info", stdin="".join(lines))
    records.write(worktree.record("MERGE_MSG"), f"{message}\n")
    records.write(worktree.record("MERGE_HEAD"), f"{tip}\n")


class OpenConflicts:
    """Those of acpmux's last merge, whatever the agent has done with git since, and of the agent's own."""

    def __init__(self, worktree: Worktree, status: Status) -> None:
        self._worktree = worktree
        self._git = git = worktree.git
        merging = merging_in(worktree.git_dir)
        self.parents = [commit for commit in merging if not git.is_ancestor(commit, status.head)]
        ours = records.load(worktree.record(OPEN_CONFLICT), _Sides)
        self.exist = bool(ours or merging or status.unmerged)
        self._stages = dict(status.unmerged)
        self._need_choice = set(status.unmerged)  # unless they turn out to have had markers
        self._marked_in: dict[str, str] = {}  # a path -> the tree that has it as the merge left it
        sides = [_Sides(status.head, commit) for commit in self.parents if not ours or commit != ours.tip]
        for each in [*sides, ours] if ours and git.commit_of(ours.head) else sides:
            merged = Merger(git).merge(each.head, each.tip)
            self._stages |= merged.conflicts
            self._marked_in |= dict.fromkeys(merged.conflicts, merged.tree)
            is_concluded = git.is_ancestor(each.head, status.head) and git.is_ancestor(each.tip, status.head)
            if each is ours and (each.tip in merging or is_concluded):
                self._need_choice |= merged.conflicts.keys()
        self._chosen: dict[str, Version | None] = {}

    def unresolved(self, keep: Mapping[str, Side]) -> list[Conflict]:
        found = []
        for path, stages in self._stages.items():
            if self._has_markers(path, self._read(path)):
                found.append(Conflict(path, True))
            elif path in self._need_choice and stages.keys() & {2, 3} and not self._had_markers(path):
                side = keep.get(path.encode(errors="backslashreplace").decode())
                if not side and len(found) < MOST_FILES:
                    found.append(Conflict(path, False, self._copy(path, "mine"), self._copy(path, "theirs")))
                elif side and side != "file":
                    self._chosen[path] = stages.get(_STAGE_OF[side])
        return found[:MOST_FILES]

    def apply_choices(self) -> bool:
        """Returns whether there were any."""
        git = self._git
        git.stage(self._chosen)
        for path, version in self._chosen.items():
            if not version:
                if not os.path.isdir(file := f"{git.folder}/{path}"):
                    records.delete(file)
            elif version.mode == SUBMODULE:
                submodules.check_out(git.at(self._worktree.origin.source), git, path, version.hash)
            else:
                git("checkout-index", "--force", "--index", "--", path)
        bytecode.forget(git, self._chosen)
        return bool(self._chosen)

    def close(self) -> None:
        records.delete(*map(self._worktree.record, (*_GITS_FILES, OPEN_CONFLICT)))

    def _had_markers(self, path: str) -> bool:
        versions = [self._stages[path].get(stage) for stage in _STAGE_OF.values()]
        if not all(version and version.mode.startswith("100") for version in versions):
            return False
        if tree := self._marked_in.get(path):
            return self._has_markers(path, _content(self._git, "blob", f"{tree}:{path}"))
        return not any(b"\0" in self._blob(version) for version in versions)

    def _has_markers(self, path: str, content: bytes) -> bool:
        """More lines that look like markers than the two sides have between them."""
        if not (found := _markers(path, content)):
            return False
        base, mine, theirs = (
            _markers(path, self._blob(self._stages[path].get(stage))) for stage in (1, 2, 3)
        )
        return bool(found - (mine | theirs | (mine + theirs - base)))

    def _blob(self, version: Version | None) -> bytes:
        return _content(self._git, "blob", version.hash) if version and version.mode != SUBMODULE else b""

    def _read(self, path: str) -> bytes:
        if not os.path.isfile(file := f"{self._git.folder}/{path}") or os.path.islink(file):
            return b""
        with open(file, "rb") as opened:
            return opened.read()

    def _copy(self, path: str, side: str) -> str:
        if not (version := self._stages[path].get(_STAGE_OF[side])):
            return ""
        os.makedirs(os.path.dirname(copy := f"{self._worktree.readable}/{side}/{path}"), exist_ok=True)
        with open(copy, "wb") as file:
            if version.mode == SUBMODULE:
                file.write(f"A submodule, at {version.hash}\n".encode())
            else:
                file.write(_content(self._git, "--filters", f"--path={path}", version.hash))
        os.chmod(copy, 0o700 if version.mode == "100755" else 0o600)
        return copy


def _content(git: Git, *arguments: str) -> bytes:
    return os.fsencode(git.run(("cat-file", *arguments))[1])


def _markers(path: str, content: bytes) -> Counter[bytes]:
    return Counter(
        found[1] or found[2] for found in _MARKER.finditer(content) if found[1] or not path.endswith(_PROSE)
    )
