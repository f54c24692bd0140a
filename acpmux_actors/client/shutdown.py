"""Stopping a home's daemon and knowing that it is gone, and a home that lasts for one `with` block."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from acpmux_actors.client.blocking import Client
from acpmux_actors.client.local import PATIENCE_SECONDS, LocalEndpoint
from acpmux_actors.client.record import Record
from acpmux_actors.core.errors import Refusal
from acpmux_actors.system.home import Home, without_session

if TYPE_CHECKING:
    import psutil

    from acpmux_actors.client.results import DaemonStatus

LEAVE_SECONDS = 15  # longer than a daemon waits for its hosts


def stop_daemon(endpoint: LocalEndpoint, *, keep_agents: bool = False) -> Record | None:
    """The daemon's answer, once it is gone, with its host unless agents are kept. None if neither ran."""
    from acpmux_actors.system import ending

    def running(role: str) -> "list[psutil.Process]":
        return ending.find(*endpoint.listening(role)) or ending.started_for(endpoint.home, role)

    daemons, hosts = running("daemon"), [] if keep_agents else running("host")
    if not daemons and not hosts:
        return None
    ending.resume(hosts)  # no daemon starts, or ends a turn, while its host is suspended
    answer, may_be_revived = None, not endpoint.has_daemon()
    # A host that has outlived its daemon takes orders only from another. That one also pauses the trees.
    for _ in range(2):
        if not os.path.exists(endpoint.home.store) and not endpoint.has_daemon():
            break
        try:
            answer, pids = _ask_to_stop(endpoint, keep_agents)
        except Refusal as refusal:
            if refusal.reason.startswith("permission.") or endpoint.is_agent():
                raise
            ending.kill(running("daemon"))
            if not keep_agents:
                may_be_revived = True
                continue
        else:
            daemons, hosts = ending.find(pids.pid), [] if keep_agents else ending.find(pids.host_pid)
            ending.have_exited(daemons, LEAVE_SECONDS)
        break
    if may_be_revived and not keep_agents:  # the host may have started a daemon that has yet to listen
        daemons += ending.started_for(endpoint.home, "daemon")
        hosts += ending.started_for(endpoint.home, "host")
    ending.end_all(daemons, hosts)
    return answer or Record(ok=True)


def _ask_to_stop(endpoint: LocalEndpoint, keep_agents: bool) -> "tuple[Record, DaemonStatus]":
    with Client(endpoint=endpoint) as client:
        status = client.status()
        request = client._channel.request("_acpmux/shutdown", {"keepAgents": keep_agents})
        return client.result(request, PATIENCE_SECONDS), status


@contextmanager
def scratch(config: Mapping[str, Any] | None = None, *, keep_worktrees: bool = True) -> Iterator[Client]:
    """The person's client of a new home with this `config.json`. Its daemon starts at the first call.

    Afterwards no process is left, and no file unless agents made worktrees: those may hold their work.
    """
    # Every command imports this module, and few need these.
    import shutil
    import tempfile

    home = Home(tempfile.mkdtemp(prefix="acpmux-"))
    endpoint = LocalEndpoint(home, environ=without_session(os.environ) | {"ACPMUX_HOME": home.path})
    try:
        if config:
            with open(home.config, "w", encoding="utf-8") as file:
                json.dump(dict(config), file)
        with Client(home.path, endpoint=endpoint) as client:
            yield client
    finally:
        stop_daemon(endpoint)
        worktrees = home.file("worktrees")
        if keep_worktrees and os.path.isdir(worktrees) and os.listdir(worktrees):
            print(f"The agents' worktrees are kept in {worktrees}", file=sys.stderr)
        else:
            shutil.rmtree(home.path)
