"""A store in a file of a home, which can be written anew, and can be deleted behind the daemon's back."""

import logging
import os
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import suppress

from acpmux_actors.core.limits import MIB
from acpmux_actors.store.schema import LOG_BYTES
from acpmux_actors.store.store import Store
from acpmux_actors.system.home import identity

ZEROS_BYTES = 1 << 16
SPARE_BYTES = 32 * MIB  # that a copy of the store must leave free

log = logging.getLogger("acpmux")


def damaged_copy(path: str) -> str:
    return f"{path}.damaged"


class StoreFile(Store):
    def __init__(self, path: str, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self.path = path
        self._files = self._identities()
        self._is_beyond_repair = False

    def is_in_place(self) -> bool:
        """Whether the next daemon would find what is committed now. A deleted log is made again."""
        if (found := self._identities()) != self._files:
            if found[0] != self._files[0]:
                return False
            self.close()  # which folds the log into the file
            self._reopen()
        return True

    def _reopen(self) -> None:
        self.open(sqlite3.connect(self.path, isolation_level=None))
        self.lay_out_log()

    def _identities(self) -> tuple[object, ...]:
        return identity(self.path), identity(f"{self.path}-wal")

    def lay_out_log(self) -> None:
        """An fsync that grows a file takes twice as long as one that overwrites. SQLite ignores the zeros."""
        with suppress(OSError), open(f"{self.path}-wal", "ab", buffering=0) as file:
            for _ in range(file.tell(), LOG_BYTES - ZEROS_BYTES, ZEROS_BYTES):
                file.write(bytes(ZEROS_BYTES))
            os.fsync(file.fileno())
        self._files = self._identities()

    def make_shrinkable(self) -> None:
        """A file of format 1 cannot give space back until it has been written anew, which waits for room."""
        if not self.pragma("auto_vacuum"):
            self.db.execute("PRAGMA auto_vacuum = INCREMENTAL")
            self._rewrite(lambda path: self.db.execute("VACUUM INTO ?", (path,)))

    def repair(self) -> bool:
        from acpmux_actors.store.salvage import copy_readable

        def salvage(path: str) -> None:
            self._is_beyond_repair = True
            copy_readable(self.db, path)
            self._is_beyond_repair = False

        if self._is_beyond_repair or not self._rewrite(salvage, keep_as=damaged_copy(self.path)):
            return False
        log.warning(
            "Part of a log in the store was damaged, and is left out. See %s", damaged_copy(self.path)
        )
        return True

    def _rewrite(self, write: Callable[[str], object], keep_as: str = "") -> bool:
        """Whenever the daemon dies in this, the store is either the old file or the new."""
        new = f"{self.path}.new"
        try:
            pages, free, size = map(self.pragma, ("page_count", "freelist_count", "page_size"))
            if shutil.disk_usage(self.path).free < (pages - free) * size + SPARE_BYTES:
                raise OSError("the disk has no room for a copy")
            self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # the new file must not meet the old log
            with open(new, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                write(new)
                os.fsync(file.fileno())
            if keep_as:
                with suppress(FileNotFoundError):
                    os.unlink(keep_as)
                os.link(self.path, keep_as)
        except (OSError, sqlite3.Error) as error:
            log.warning("The store could not be written anew: %s", error)
            with suppress(OSError):
                os.unlink(new)
            self.lay_out_log()
            return False
        self.close()
        os.replace(new, self.path)
        self._reopen()
        return True
