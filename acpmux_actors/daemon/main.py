"""The daemon's process: own the home, open the store, serve until told to stop."""

import os
import sys
from contextlib import suppress

from acpmux_actors.core.errors import Refusal
from acpmux_actors.system import launch
from acpmux_actors.system.home import Home


def run(home: Home, foreground: bool = False) -> int:
    """In the background, stdout is the pipe on which whoever started the daemon waits."""
    home.create()
    if launch.try_lock(home.lock) is None:
        if foreground:
            raise Refusal(
                "daemon.running", f"A daemon already owns {home.path}. `acpmux daemon stop` ends it."
            )
        return 0
    if not os.path.exists(home.link_socket):
        with suppress(OSError):  # if this host fails, the dialer starts another and hears why
            launch.spawn("host", home)
    from acpmux_actors.daemon import server  # only now, so that the host loads at the same time

    try:
        server.run(home, foreground)
    except Refusal as refusal:
        if foreground:
            raise
        with suppress(BrokenPipeError):  # whoever started it has gone
            os.write(sys.stdout.fileno(), os.fsencode(refusal.message))
        return 1
    return 0
