"""Being a home's only host."""

import os
import time

from acpmux_actors.system import launch
from acpmux_actors.system.home import Home, connect

_LOCK = "host.lock"
_REMOTE = b"remote"
_PATIENCE_SECONDS = 20.0  # longer than any host takes to start or to leave


class HostUnavailable(Exception):
    """Why this home cannot have the host that was asked for."""


def claim(home: Home, remote: bool) -> int | None:
    """The host's lock; or None, once another host that holds it listens."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (lock := launch.try_lock(home.file(_LOCK))) is None:
        try:
            connect(home.link_socket).close()
        except OSError:
            if time.monotonic() > deadline:
                raise HostUnavailable(
                    f"a host holds {home.file(_LOCK)} but does not answer; end it"
                ) from None
            time.sleep(0.01)
            home.create()  # a remote host takes it along
        else:
            return None
    # A remote host stands in for the daemon on its socket, so it needs the daemon's lock too.
    if remote and launch.try_lock(home.lock) is None:
        raise in_local_use(home)
    os.ftruncate(lock, 0)
    if remote:
        os.write(lock, _REMOTE)
    return lock


def is_remote(home: Home) -> bool:
    with open(home.file(_LOCK), "rb") as lock:
        return lock.read() == _REMOTE


def in_local_use(home: Home) -> HostUnavailable:
    return HostUnavailable(
        f"a daemon was started in {home.path}; end it with `acpmux daemon stop`, with ACPMUX_HOME set to that"
    )
