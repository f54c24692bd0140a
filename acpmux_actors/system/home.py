"""The files of a home. Every command imports this, so it imports next to nothing."""

import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

SOCKET_PATH_BYTES = 100  # sun_path holds 104 bytes on macOS and 108 on Linux
_SHORT_FOLDER_CHARS = 70


class Home:
    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        chosen = path or os.environ.get("ACPMUX_HOME") or "~/.acpmux-actors"
        self.path = os.path.realpath(os.path.expanduser(chosen))
        self.config = self.file("config.json")
        self.trusted = self.file("trusted.json")
        self.store = self.file("store.sqlite3")
        self.socket = self.file("acpmux.sock")
        self.lock = self.file("daemon.lock")
        self.log = self.file("daemon.log")
        self.link_socket = self.file("link.sock")

    def file(self, name: str) -> str:
        return os.path.join(self.path, name)

    def create(self) -> None:
        os.makedirs(self.path, mode=0o700, exist_ok=True)
        os.chmod(self.path, 0o700)


def identity(path: str) -> tuple[int, int] | None:
    """Tells the file that is at a path from any other that was there before."""
    try:
        stat = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return stat.st_dev, stat.st_ino


def without_session(environ: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in environ.items() if not key.startswith("ACPMUX_SESSION_")}


@contextmanager
def _short(path: str) -> Iterator[str]:
    """The same socket by a path that fits in a socket address."""
    if len(os.fsencode(path)) <= SOCKET_PATH_BYTES:
        yield path
        return
    import tempfile

    usual = tempfile.gettempdir()  # in a sandbox, the only one
    with tempfile.TemporaryDirectory(dir=usual if len(usual) < _SHORT_FOLDER_CHARS else "/tmp") as scratch:
        os.symlink(os.path.dirname(path), f"{scratch}/home")
        yield f"{scratch}/home/{os.path.basename(path)}"


def connect(path: str) -> socket.socket:
    sock = socket.socket(socket.AF_UNIX)
    try:
        with _short(path) as address:
            sock.connect(address)
    except OSError:
        sock.close()
        raise
    return sock


def listen(path: str) -> socket.socket:
    """An owner-only listening socket. The caller holds the lock that makes any old one stale."""
    if os.path.lexists(path):
        os.unlink(path)
    sock = socket.socket(socket.AF_UNIX)
    with _short(path) as address:
        sock.bind(address)
    os.chmod(path, 0o600)
    sock.listen(socket.SOMAXCONN)
    return sock
