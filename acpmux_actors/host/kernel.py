"""What Linux offers the host, and the nearest thing on macOS."""

import sys
from contextlib import suppress

if sys.platform == "linux":
    import ctypes
    import fcntl

    _libc = ctypes.CDLL(None)
    _PR_SET_CHILD_SUBREAPER = 36

    def adopt_orphans() -> bool:
        """Asks to become the parent of every orphan among this process's descendants."""
        return not _libc.prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))

    def resize_pipe(fd: int, size: int) -> None:
        with suppress(OSError):
            fcntl.fcntl(fd, fcntl.F_SETPIPE_SZ, size)

else:

    def adopt_orphans() -> bool:
        return False

    def resize_pipe(fd: int, size: int) -> None:
        """Pipes grow by themselves here."""
