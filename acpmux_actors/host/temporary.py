"""A private temporary directory for each tree."""

import os
import threading
from collections.abc import Mapping
from contextlib import suppress

from acpmux_actors.system.projects import is_inside

_BASE_BYTES = 60  # programs make sockets below it, whose whole path has about 100


class TemporaryFolders:
    def __init__(self, records: str) -> None:
        self.records = records  # a link to each, by which the next host finds those of one that died
        self._folders: dict[str, str] = {}

    def of(self, tree: str) -> str | None:
        """None if it has none; or none any more, and then its name may be somebody else's."""
        folder = self._folders.get(tree)
        return folder if folder and _is_ours(folder) else None

    def provide(self, tree: str, env: Mapping[str, str]) -> str | None:
        if folder := self.of(tree):
            return folder
        home = os.path.realpath(env.get("HOME") or os.path.expanduser("~"))
        bases = [os.path.realpath(base) for base in (env.get("TMPDIR", ""), "/tmp") if os.path.isabs(base)]
        for base in sorted(bases, key=lambda base: (is_inside(base, home), len(base) > _BASE_BYTES)):
            folder = os.path.join(base, f"acpmux-{os.urandom(5).hex()}")
            with suppress(OSError):  # then the next base is tried
                os.mkdir(folder, 0o700)
                self._folders[tree] = folder
                with suppress(OSError):  # a full disk is no reason to do without
                    os.symlink(folder, self._record(folder))
                return folder
        return None

    def forget(self, tree: str) -> None:
        if folder := self._folders.pop(tree, None):  # it may hold a whole build, and agents cannot wait
            threading.Thread(target=self._delete, args=[folder]).start()

    def clear(self) -> None:
        folders, self._folders = set(self._folders.values()), {}
        with suppress(OSError):  # the home may be gone
            for name in os.listdir(self.records):
                with suppress(OSError):
                    folders.add(os.readlink(os.path.join(self.records, name)))
        for folder in folders:
            self._delete(folder)

    def _record(self, folder: str) -> str:
        return os.path.join(self.records, os.path.basename(folder))

    def _delete(self, folder: str) -> None:
        if os.path.basename(folder).startswith("acpmux-") and _is_ours(folder):
            delete_folder(folder)
        with suppress(OSError):
            os.unlink(self._record(folder))


def delete_folder(path: str) -> None:
    """As much as can be deleted, even below read-only folders such as Go makes."""
    import shutil

    shutil.rmtree(path, ignore_errors=True)
    if os.path.isdir(path) and not os.path.islink(path):
        for parent, folders, _ in os.walk(path):
            for folder in (os.path.join(parent, name) for name in (".", *folders)):
                if not os.path.islink(folder):
                    with suppress(OSError):
                        os.chmod(folder, 0o700)
        shutil.rmtree(path, ignore_errors=True)


def _is_ours(folder: str) -> bool:
    try:
        return os.lstat(folder).st_uid == os.geteuid() and not os.path.islink(folder)
    except OSError:
        return False
