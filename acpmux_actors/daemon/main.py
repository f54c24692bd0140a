"""The daemon's process: own the home, open the store, serve until told to stop."""

import asyncio
import logging
import os
import signal
import sqlite3
import sys

from acpmux_actors.core.errors import Refusal
from acpmux_actors.daemon.server import Server
from acpmux_actors.store.schema import NewerFormat
from acpmux_actors.store.store import Store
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
        asyncio.run(_serve(home, foreground))
    except Refusal as refusal:
        if foreground:
            raise
        print(refusal.message)
        return 1
    return 0


async def _serve(home: Home, foreground: bool) -> None:
    store = _open_store(home)
    try:
        server = Server(home, store, revive=not foreground)
        await server.start()
        engine, loop = server.engine, asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, engine.stopping.begin, False)
        if foreground:
            print(f"acpmux listens on {home.socket}", file=sys.stderr)
        else:
            launch.report_ready()
        await server.serve()
    finally:
        store.close()


def _open_store(home: Home) -> Store:
    try:
        os.close(os.open(home.store, os.O_RDWR | os.O_CREAT, 0o600))  # SQLite copies this mode to its log
        return Store(home.store)
    except NewerFormat as error:
        raise Refusal("store.newer", f"Cannot open {home.store}: {error}.") from None
    except (OSError, sqlite3.Error) as error:
        advice = (
            "Check the disk's free space and the file's permissions, or set ACPMUX_HOME to another folder."
        )
        raise Refusal("store.failed", f"Cannot open {home.store}: {error}. {advice}") from None
