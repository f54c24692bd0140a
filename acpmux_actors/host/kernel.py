"""What Linux offers the host, and the nearest thing on macOS."""

import os
import sys
from contextlib import suppress

from acpmux_actors.host.loop import Callback, Loop

if sys.platform == "linux":
    import ctypes
    import fcntl

    _libc = ctypes.CDLL(None)
    _PR_SET_CHILD_SUBREAPER = 36
    _IN_ATTRIB = 4  # a change in the number of links is one

    def adopt_orphans() -> bool:
        """Asks to become the parent of every orphan among this process's descendants."""
        return not _libc.prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))

    def resize_pipe(fd: int, size: int) -> None:
        with suppress(OSError):
            fcntl.fcntl(fd, fcntl.F_SETPIPE_SZ, size)

    def on_unlink(loop: Loop, fd: int, callback: Callback) -> None:
        """Calls back when an open file may have been deleted."""
        watcher = _libc.inotify_init1(os.O_CLOEXEC)
        if watcher >= 0:  # a user has only so many
            _libc.inotify_add_watch(watcher, b"/proc/self/fd/%d" % fd, _IN_ATTRIB)
            loop.on_readable(watcher, lambda: (os.read(watcher, 4096), callback()))

else:
    import select

    def adopt_orphans() -> bool:
        return False

    def resize_pipe(fd: int, size: int) -> None:
        """Pipes grow by themselves here."""

    def on_unlink(loop: Loop, fd: int, callback: Callback) -> None:
        watcher = select.kqueue()
        flags = select.KQ_EV_ADD | select.KQ_EV_CLEAR
        watcher.control([select.kevent(fd, select.KQ_FILTER_VNODE, flags, select.KQ_NOTE_DELETE)], 0)
        loop.on_readable(watcher.fileno(), lambda: (watcher.control(None, 1, 0), callback()))
