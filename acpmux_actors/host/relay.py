"""An agent's MCP server: `python -I -S relay.py SOCKET STREAM` copies bytes between stdio and the host.

Agents wait for it as they start, so it imports only modules written in C.
"""

import _socket
import _thread
import posix
import sys


def _copy(source: int, target: int) -> None:
    try:
        while data := memoryview(posix.read(source, 1 << 16)):
            while data:
                data = data[posix.write(target, data) :]
    except OSError:
        return


def carry(connection: _socket.socket) -> None:
    """Copies both ways until the connection ends, which the host sees to once stdin has."""

    def upward() -> None:
        _copy(0, connection.fileno())
        try:
            connection.shutdown(_socket.SHUT_WR)
        except OSError:
            return

    # A thread for each direction, so that neither waits while the other is full.
    _thread.start_new_thread(upward, ())
    _copy(connection.fileno(), 1)


def main(path: str, stream: str) -> None:
    folder, _, name = path.rpartition("/")
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        posix.chdir(folder)  # the whole path may not fit in a socket address
        connection.connect(name)
        connection.sendall(stream.encode() + b"\n")
    except OSError as error:
        sys.exit(f"acpmux: no host answers at {path} ({error.strerror})")
    carry(connection)


if __name__ == "__main__":
    main(*sys.argv[1:])
