"""Being told that a folder's files may have been deleted or moved."""

import os
import sys
from collections.abc import Callable

# A descriptor that becomes readable, and what to call so that it no longer is.
Watch = tuple[int, Callable[[], object]]

SETTLE_SECONDS = 0.2  # before a file is made again, so that `rm -r` of the whole folder can finish

if sys.platform == "linux":
    import ctypes

    _MOVED, _DELETED, _MOVED_ITSELF = 0xC0, 0x200, 0x800

    def watch_folder(path: str) -> Watch | None:
        """None if the user has no watch left."""
        libc = ctypes.CDLL(None)
        if (fd := libc.inotify_init1(os.O_CLOEXEC)) < 0:
            return None
        libc.inotify_add_watch(fd, os.fsencode(path), _MOVED | _DELETED | _MOVED_ITSELF)
        return fd, lambda: os.read(fd, 1 << 16)

else:
    import select

    def watch_folder(path: str) -> Watch | None:
        queue, flags = select.kqueue(), select.KQ_EV_ADD | select.KQ_EV_CLEAR
        changes = select.KQ_NOTE_WRITE | select.KQ_NOTE_DELETE | select.KQ_NOTE_RENAME
        queue.control([select.kevent(os.open(path, os.O_RDONLY), select.KQ_FILTER_VNODE, flags, changes)], 0)
        return queue.fileno(), lambda: queue.control(None, 1, 0)
