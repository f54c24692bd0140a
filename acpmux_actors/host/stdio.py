"""`acpmux host`: the link on stdio, for a daemon on another machine.

The daemon first sends one line, which names its host here. So daemons that share a machine never meet.
"""

import os
import re
import socket
import sys

from acpmux_actors.host import paths
from acpmux_actors.host.claim import HostUnavailable, in_local_use, is_remote
from acpmux_actors.host.relay import carry
from acpmux_actors.system import launch
from acpmux_actors.system.home import Home, connect

_NAME_BYTES = 16


def serve_stdio(folder: str) -> int:
    """Returns an exit code once either end closes. The host is detached, so it and its agents stay."""
    try:
        home = paths.remote_home(folder, _read_name())
        connection = _reach_host(home)
        if not is_remote(home):  # a Hello from elsewhere would end its agents
            raise in_local_use(home)
    except (HostUnavailable, OSError) as error:
        print(f"acpmux host: {error}", file=sys.stderr)
        return 1
    carry(connection)
    return 0


def _read_name() -> str:
    line = b""
    while not os.isatty(0) and len(line) <= _NAME_BYTES and (byte := os.read(0, 1)):
        line += byte
    if not re.fullmatch(b"[0-9a-f]+\n", line):
        raise HostUnavailable(
            "no daemon is on stdin. Put this command in the `argv` of a `hosts` entry in config.json, "
            "with stdin passed on (-i) and no terminal (no -t)"
        )
    return line.decode().strip()


def _reach_host(home: Home) -> socket.socket:
    try:
        return connect(home.link_socket)
    except OSError:
        if complaint := launch.complaint(launch.spawn("host", home, "--remote")):
            raise HostUnavailable(complaint) from None
    return connect(home.link_socket)
