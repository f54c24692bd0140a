"""The daemon's process: own the home, open the store, serve until told to stop."""

import asyncio
import gc
import logging
import os
import signal
import sys
from contextlib import closing, suppress

from acpmux_actors.core.errors import Refusal
from acpmux_actors.daemon.server import Server
from acpmux_actors.store.file import StoreFile
from acpmux_actors.store.opening import open_store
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
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    try:
        with closing(open_store(home.store)) as store:  # after the loop, whose last callbacks still read it
            asyncio.run(_serve(home, store, foreground))
    except Refusal as refusal:
        if foreground:
            raise
        with suppress(BrokenPipeError):  # whoever started it has gone
            os.write(sys.stdout.fileno(), os.fsencode(refusal.message))
        return 1
    return 0


async def _serve(home: Home, store: StoreFile, foreground: bool) -> None:
    server = Server(home, store, revive=not foreground)
    await server.start()
    engine, loop = server.engine, asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, engine.stopping.begin, False)
    gc.freeze()  # or every full collection would walk the modules again
    if foreground:
        print(f"acpmux listens on {home.socket}", file=sys.stderr)
    else:
        launch.report_ready()
    await server.serve()
