"""The limit on open files."""

import errno
import os
import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_MOST = 1 << 16 if sys.platform == "linux" else 10_240
_RESERVED = 8
_HEADROOM = 32


class DescriptorLimit:
    """Many descriptors for a daemon or a host, and the user's own limit for what it starts."""

    def __init__(self) -> None:
        self._original = soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        self._raised = max(soft, _MOST if hard == resource.RLIM_INFINITY else min(hard, _MOST)), hard
        self.most = self._raised[0]
        self._reserve()

    def pipes(self, count: int) -> list[tuple[int, int]]:
        """Refuses to use the last descriptors, which the host needs to end agents and accept a daemon."""
        made = [os.pipe() for _ in range(count)]
        if made[-1][1] < self.most - _HEADROOM:
            return made
        for reading, writing in made:
            os.close(reading)
            os.close(writing)
        raise OSError(errno.EMFILE, "too many open files; raise `ulimit -n`, or lower maxIdleAgents")

    @contextmanager
    def original_limit(self) -> Iterator[None]:
        """For starting a process. Setting the limit in the child instead would rule out vfork."""
        for fd in self._reserved:
            os.close(fd)
        resource.setrlimit(resource.RLIMIT_NOFILE, self._original)
        try:
            yield
        finally:
            self._reserve()

    def _reserve(self) -> None:
        """Holds a few low numbers, for subprocess to use while the lower limit is in force."""
        resource.setrlimit(resource.RLIMIT_NOFILE, self._raised)
        self._reserved = [os.open(os.devnull, os.O_RDONLY) for _ in range(_RESERVED)]
