"""Stopping a home's daemon and knowing that it is gone, and a home that lasts for one `with` block."""

import json
import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from acpmux_actors.client.blocking import Client
from acpmux_actors.client.local import PATIENCE_SECONDS, POLL_SECONDS, LocalEndpoint
from acpmux_actors.client.record import Record
from acpmux_actors.core.errors import Refusal
from acpmux_actors.system.home import Home, without_session


def stop_daemon(endpoint: LocalEndpoint, *, keep_agents: bool = False) -> Record | None:
    """The daemon's answer, once it is gone, with its host unless agents are kept. None if neither ran."""
    # A host that has outlived its daemon takes orders only from another.
    if not endpoint.has_daemon() and (keep_agents or not endpoint.has_host()):
        return None
    import psutil

    with Client(endpoint=endpoint) as client:
        status = client.status()
        answer: Record = client.call("_acpmux/shutdown", keepAgents=keep_agents)
    deadline = time.monotonic() + PATIENCE_SECONDS
    for pid in filter(None, [status.pid] if keep_agents else [status.pid, status.host_pid]):
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                if time.monotonic() > deadline:
                    raise Refusal(
                        "daemon.stop_failed", f"Process {pid} has not exited. See {endpoint.home.log}."
                    )
                time.sleep(POLL_SECONDS)
    return answer


@contextmanager
def scratch(config: Mapping[str, Any] | None = None) -> Iterator[Client]:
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
        if os.path.isdir(worktrees) and os.listdir(worktrees):
            print(f"The agents' worktrees are kept in {worktrees}", file=sys.stderr)
        else:
            shutil.rmtree(home.path)
