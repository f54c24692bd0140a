"""`acpmux host`: the link on stdio, for a daemon on another machine."""

import socket
import sys

from acpmux_actors.host.claim import Unavailable, in_local_use, is_remote
from acpmux_actors.host.relay import carry
from acpmux_actors.system import launch
from acpmux_actors.system.home import Home, connect


def serve_stdio(home: Home) -> int:
    """Returns an exit code once either end closes. The host is detached, so it and its agents stay."""
    try:
        connection = _reach_host(home)
        if not is_remote(home):  # a Hello from elsewhere would end its agents
            raise in_local_use(home)
    except (Unavailable, OSError) as error:
        print(f"acpmux host: {error}", file=sys.stderr)
        return 1
    carry(connection)
    return 0


def _reach_host(home: Home) -> socket.socket:
    try:
        return connect(home.link_socket)
    except OSError:
        if complaint := launch.complaint(launch.spawn("host", home, "--remote")):
            raise Unavailable(complaint) from None
    return connect(home.link_socket)
