"""Chooses the way to a link's host, by config.json as it is now."""

import os
from contextlib import suppress
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path

from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.settings import HostEntry, session_of
from acpmux_actors.core.state import LOCAL
from acpmux_actors.daemon.dialer.command import CommandRoute
from acpmux_actors.daemon.dialer.local import LocalRoute
from acpmux_actors.daemon.dialer.placements import Placements
from acpmux_actors.daemon.dialer.pool import Bridge, PoolRoute
from acpmux_actors.daemon.dialer.route import Route, Unreachable
from acpmux_actors.daemon.engine import Engine
from acpmux_actors.protocol.pool import Order
from acpmux_actors.system.descriptors import DescriptorLimit
from acpmux_actors.system.home import Home


def far_name(*parts: str) -> str:
    """What the other machine calls a host. Each name gets a host of its own there."""
    return sha256(os.fsencode("\0".join(parts))).hexdigest()[:16]


class Routes:
    def __init__(self, home: Home, engine: Engine, descriptors: DescriptorLimit) -> None:
        self._home, self._engine, self._descriptors = home, engine, descriptors
        self._placements = Placements(home, engine.runtime.store)
        self._bridges: dict[str, Bridge] = {}

    def to(self, link: str) -> Route:
        if link == LOCAL:
            return LocalRoute(self._home, self._descriptors)
        host, session_id = link.partition("/")[0], session_of(link)
        entry = self._entry(host)
        try:
            # The path tells a home from its copies, and the id from the same path on another machine.
            name = far_name(self._home_id, self._home.path, link)
            if entry.argv and not session_id:
                return CommandRoute(entry.argv, name)
            if entry.ray and session_id:
                is_running = bool(self._engine.links[link].run)
                state = self._engine.runtime.store.session(session_id)
                is_task = bool(state and state.work and state.work.task and not state.work.is_closed)
                order = Order(name, entry.ray, self._placements.node_for(link), is_running, is_task)
                on_placed = partial(self._placements.record, link)
                return PoolRoute(self._bridge(entry.ray.address), order, on_placed)
        except OSError as error:
            raise Unreachable(f"{error}. Check the disk's free space and the home's permissions.") from None
        raise Unreachable(
            "its entry in config.json has changed between `argv` and `ray`, and a session cannot move. "
            "Change it back, or remove the session."
        )

    def _entry(self, host: str) -> HostEntry:
        settings = self._engine.runtime.settings
        with suppress(Refusal):  # a slip in the file must not cut off running agents
            settings = self._engine.ports.read_settings()
        if host not in settings.hosts:
            raise Unreachable(
                "it is no longer under `hosts` in config.json. Put it back, or remove its sessions."
            )
        return settings.hosts[host]

    def _bridge(self, address: str) -> Bridge:
        if address not in self._bridges:
            self._placements.forget_removed()
            self._bridges[address] = Bridge(address, self._home.file(f"pool-{len(self._bridges)}.sock"))
        return self._bridges[address]

    @cached_property
    def _home_id(self) -> str:
        file = Path(self._home.file("id"))
        if not file.exists() or not file.read_text():
            with file.open("w") as new:
                print(os.urandom(16).hex(), file=new, flush=True)
                os.fsync(new)
        return file.read_text()
