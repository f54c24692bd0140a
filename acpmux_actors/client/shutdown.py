"""Stopping a home's daemon and knowing that it is gone, and a home that lasts for one `with` block."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from acpmux_actors.client.blocking import Client
from acpmux_actors.client.local import PATIENCE_SECONDS, LocalEndpoint
from acpmux_actors.client.record import Record
from acpmux_actors.core.errors import Refusal
from acpmux_actors.system.home import Home, without_session


def stop_daemon(endpoint: LocalEndpoint, *, keep_agents: bool = False) -> Record | None:
    """The daemon's answer, once it is gone, with its host unless agents are kept. None if neither ran."""
    # A host that has outlived its daemon takes orders only from another.
    if not endpoint.has_daemon() and (keep_agents or not endpoint.has_host()):
        return None
    from acpmux_actors.system import ending

    with Client(endpoint=endpoint) as client:
        status = client.status()
        answer: Record = client.call("_acpmux/shutdown", keepAgents=keep_agents)
    for process in ending.find(status.pid, None if keep_agents else status.host_pid):
        if not ending.have_exited([process], PATIENCE_SECONDS):
            raise Refusal(
                "daemon.stop_failed", f"Process {process.pid} has not exited. See {endpoint.home.log}."
            )
    return answer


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
