"""Taking a checkout's files from one tree to another, losing nothing that is not committed."""

import os
from collections import defaultdict
from collections.abc import Iterator

from acpmux_actors.host.worktrees import bytecode, untracked
from acpmux_actors.host.worktrees.status import Litter
from acpmux_actors.system.git import SUBMODULE, SYMLINK, Git, Version
from acpmux_actors.system.projects import upward


class Switch:
    """It touches only the files in which the trees differ, so other edits stay, staged or not."""

    def __init__(self, git: Git, old: str, new: str) -> None:
        self._git = git
        self._old = old
        self._new = new
        self.changed = git.differences("diff-tree", old, new)
        self._staged = {
            path: change.new for path, change in git.differences("diff-index", "--cached", old).items()
        }

    def in_the_way(self, was_cut_short: bool, also: str = "", litter: Litter | None = None) -> list[str]:
        """The files that it would overwrite, and that neither tree holds, nor the commit `also`."""
        git = self._git
        harmless: defaultdict[str, set[Version | None]] = defaultdict(set)
        spare = git.differences("diff-tree", self._old, also) if also else {}
        for path, change in self.changed.items():  # a file may be there under a name in another case
            harmless[path.casefold()] |= {*change, spare.get(path, change).new}
        found = [
            path
            for path, version in self._staged.items()
            if (version not in harmless[path.casefold()] if path in self.changed else self._collides(path))
            and not (was_cut_short and version is None)
        ]
        files, added = [], []
        for path, change in self.changed.items():
            if not change.old:
                added += self._files_where_folders_go(path)
            if not untracked.is_folder(f"{git.folder}/{path}"):
                files += [path] if self._exists(path) else []
            elif change.new and change.new.mode != SUBMODULE:
                added += (each for each in self._all_below(path) if each not in self.changed)
        for path, version in self._on_disk(files).items():
            if not self._is_one_of(path, version, harmless[path.casefold()]):
                new = self.changed[path].new
                if not (was_cut_short and new and self._is_partly_written(path, new)):
                    added.append(path)
        return sorted({*found, *added} - (litter.among(added, self._old) if litter else set()))

    def apply(self) -> None:
        """Overwrites whatever is in the way. It can be repeated."""
        self._git.stage({path: self.changed[path].old for path in self._staged.keys() & self.changed.keys()})
        self._git("read-tree", "--reset", "-u", self._old, self._new)
        bytecode.forget(self._git, self.changed)

    def _collides(self, staged: str) -> bool:
        """Whether a file that only the index has lies where the new tree has a file above it."""
        return any((change := self.changed.get(above)) and change.new for above in list(upward(staged))[1:])

    def _exists(self, path: str) -> bool:
        return os.path.lexists(f"{self._git.folder}/{path}") and not any(self._files_above(path))

    def _files_above(self, path: str) -> Iterator[str]:
        for above in upward(os.path.dirname(path)):
            if (
                above
                and os.path.lexists(full := f"{self._git.folder}/{above}")
                and not untracked.is_folder(full)
            ):
                yield above

    def _files_where_folders_go(self, path: str) -> list[str]:
        return [above for above in self._files_above(path) if above not in self.changed]

    def _all_below(self, folder: str) -> Iterator[str]:
        for entry in os.scandir(f"{self._git.folder}/{folder}"):
            name = f"{folder}/{entry.name}"
            yield from self._all_below(name) if entry.is_dir(follow_symlinks=False) else [name]

    def _on_disk(self, paths: list[str]) -> dict[str, Version]:
        git, versions, plain = self._git, {}, []
        for path in paths:
            if os.path.islink(full := f"{git.folder}/{path}"):
                versions[path] = Version(SYMLINK, git("hash-object", "--stdin", stdin=os.readlink(full)))
            elif os.path.isfile(full):
                plain.append(path)
            else:  # such as a pipe, which git would wait on
                versions[path] = Version("", "")
        quoted = "".join(
            '"{}"\n'.format(path.translate({34: '\\"', 92: "\\\\", 10: "\\n"})) for path in plain
        )
        hashes = git("hash-object", "--stdin-paths", stdin=quoted).split() if plain else []
        for path, blob in zip(plain, hashes, strict=True):
            versions[path] = Version(
                "100755" if os.stat(f"{git.folder}/{path}").st_mode & 0o100 else "100644", blob
            )
        return versions

    def _is_one_of(self, path: str, version: Version, known: set[Version | None]) -> bool:
        if version in known or version.mode in ("", SYMLINK):
            return version in known
        # Git may keep line endings as they were committed, and may not trust the disk's modes.
        hashes = {version.hash, self._git("hash-object", "--no-filters", "--", path)}
        modes = {each.mode for each in known if each and each.hash in hashes}
        return version.mode in modes or (
            bool(modes) and self._git("config", "--bool", "--default=true", "core.fileMode") == "false"
        )

    def _is_partly_written(self, path: str, new: Version) -> bool:
        if new.mode == SUBMODULE or not os.path.isfile(full := f"{self._git.folder}/{path}"):
            return False
        whole = os.fsencode(self._git.run(("cat-file", "--filters", f"--path={path}", new.hash))[1])
        with open(full, "rb") as file:
            return whole.startswith(file.read(len(whole) + 1))
