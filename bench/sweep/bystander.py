"""A client that keeps asking the daemon for next to nothing, to see how long others hold it up.

It is a process of its own, so that the sweep's parsing of a large answer does not count.
"""

import select
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic

REST_SECONDS = 0.015
REQUEST = b'{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}\n'


@contextmanager
def standing_by(daemon: socket.socket) -> Iterator[list[float]]:
    """After the block, the list has the longest wait in milliseconds."""
    argv, pipe, longest = [sys.executable, "-S", __file__, str(daemon.fileno())], subprocess.PIPE, []
    with daemon, subprocess.Popen(argv, stdin=pipe, stdout=pipe, pass_fds=[daemon.fileno()]) as child:
        assert child.stdout
        child.stdout.readline()
        try:
            yield longest
        finally:
            longest.append(float(child.communicate()[0]))


def _stand_by(daemon: socket.socket) -> float:
    """Until stdin ends, or the daemon does."""
    longest, answers = 0.0, daemon.makefile("rb")
    with suppress(ConnectionError):
        while not select.select([0], [], [], REST_SECONDS)[0]:
            start = monotonic()
            daemon.sendall(REQUEST)
            if not answers.readline():
                break
            longest = max(longest, monotonic() - start)
    return longest * 1000


if __name__ == "__main__":
    print(flush=True)
    print(_stand_by(socket.socket(fileno=int(sys.argv[1]))))
