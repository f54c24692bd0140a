"""Which process is at the other end of a unix socket."""

import socket
import struct
import sys

if sys.platform == "linux":

    def _peer(sock: socket.socket) -> int:
        credentials = sock.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
        return int(struct.unpack("3i", credentials)[0])

    def _parent(pid: int) -> int:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as stat:
            state, parent, _ = stat.read(4096).rpartition(b")")[2].split(None, 2)
        if state == b"Z":
            raise ProcessLookupError(pid)
        return int(parent)

else:
    import psutil

    _SOL_LOCAL, _LOCAL_PEERPID = 0, 2

    def _peer(sock: socket.socket) -> int:
        return sock.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)

    def _parent(pid: int) -> int:
        try:
            return psutil.Process(pid).ppid()
        except psutil.NoSuchProcess:
            raise ProcessLookupError(pid) from None
        except psutil.AccessDenied:
            return 0


def peer_lineage(sock: socket.socket) -> list[int]:
    """The peer's pid, then its ancestors' pids, nearest first. Empty if the peer is already gone."""
    try:
        return lineage_of(_peer(sock))
    except OSError:
        return []


def lineage_of(first: int) -> list[int]:
    lineage: list[int] = []
    # An ancestor that exits during the walk gives its children a new parent, so the walk starts over.
    for _ in range(3):
        lineage = []
        try:
            pid = first
            while pid:
                parent = _parent(pid)
                lineage.append(pid)
                pid = parent
        except OSError:
            if lineage:
                lineage.append(pid)
                continue
        break
    return lineage


def is_host(pid: int) -> bool:
    import psutil

    try:
        return "acpmux_actors.host" in psutil.Process(pid).cmdline()
    except psutil.Error:
        return False
