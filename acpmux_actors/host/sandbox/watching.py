"""Seeing a change to the settings that sandboxed agents can write, since those run code outside later."""

import glob
import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress

from acpmux_actors.core.limits import MIB
from acpmux_actors.host.loop import Loop

LOOK_SECONDS = 2.0
_MOST_FILES = 20_000  # below one pattern
_MARKS = {".in_use", ".orphaned_at"}  # that each Claude leaves in a plugin's folder. They run nothing.


class _Pattern:
    """What the files that match it held at the last look."""

    def __init__(self, pattern: str) -> None:
        self.trees: dict[str, str] = {}  # by the stream of each agent that can write them
        self._key = os.path.basename(pattern).partition("#")[2]
        self._glob = pattern.removesuffix(f"#{self._key}")
        self._seen: dict[str, tuple[object, object]] = {}  # each file's status, and its content
        self.changes()

    def changes(self) -> list[str]:
        before, self._seen = self._seen, {}
        for path, _ in zip(self._files(), range(_MOST_FILES), strict=False):
            with suppress(OSError):  # it has just gone
                about = os.stat(path)
                status = about.st_ino, about.st_size, about.st_mtime_ns, about.st_ctime_ns
                if path in before and before[path][0] == status:
                    self._seen[path] = before[path]
                else:
                    is_small = os.path.isfile(path) and about.st_size < 16 * MIB
                    self._seen[path] = status, self._content(path) if is_small else status
        nothing = None, None
        return sorted(
            path
            for path in before.keys() | self._seen.keys()
            if before.get(path, nothing)[1] != self._seen.get(path, nothing)[1]
        )

    def _files(self) -> Iterator[str]:
        for match in glob.iglob(self._glob):
            if not os.path.isdir(match):
                yield match
            for folder, folders, names in os.walk(match):
                folders[:], names = (
                    [name for name in each if name not in _MARKS] for each in (folders, names)
                )
                links = (name for name in folders if os.path.islink(f"{folder}/{name}"))
                yield from (f"{folder}/{name}" for name in (*names, *links))

    def _content(self, path: str) -> object:
        with open(path, "rb") as file:
            data = file.read()
        if not self._key:
            return hash(data), len(data)
        values: list[object] = []

        def note(found: dict[str, object]) -> object:
            values.append(found.get(self._key))
            return found

        try:
            json.loads(data, object_hook=note)
        except (ValueError, RecursionError):
            return None
        return list(filter(None, values)) or None


class SettingsWatch:
    """`on_change` gets a tree and the files."""

    def __init__(self, loop: Loop, on_change: Callable[[str, list[str]], None]) -> None:
        self._loop = loop
        self._on_change = on_change
        self._patterns: dict[str, _Pattern] = {}

    def add(self, stream: str, tree: str, patterns: list[str]) -> None:
        if not patterns:
            return
        self._look()  # so that no tree answers for an earlier change
        for pattern in patterns:
            if pattern not in self._patterns:
                self._patterns[pattern] = _Pattern(pattern)
            self._patterns[pattern].trees[stream] = tree
        self._loop.after(LOOK_SECONDS, self._look)

    def remove(self, stream: str) -> None:
        if any(stream in each.trees for each in self._patterns.values()):
            self._look()
        for pattern, each in list(self._patterns.items()):
            each.trees.pop(stream, None)
            if not each.trees:
                del self._patterns[pattern]

    def _look(self) -> None:
        changed: dict[str, list[str]] = {}
        for each in self._patterns.values():
            files = each.changes()
            for tree in set(each.trees.values()) if files else ():
                changed.setdefault(tree, []).extend(files)
        for tree, files in changed.items():
            self._on_change(tree, files)
        if self._patterns:
            self._loop.after(LOOK_SECONDS, self._look)
