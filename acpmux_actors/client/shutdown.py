"""Stopping a home's daemon, and knowing that it is gone."""

import time
from contextlib import suppress

import psutil

from acpmux_actors.client.local import PATIENCE_SECONDS, POLL_SECONDS, LocalEndpoint
from acpmux_actors.client.record import Record
from acpmux_actors.client.verbs import Client
from acpmux_actors.core.errors import Refusal


def stop_daemon(endpoint: LocalEndpoint, *, keep_agents: bool = False) -> Record | None:
    """The daemon's answer, once it is gone, with its host unless agents are kept. None if neither ran."""
    # A host that has outlived its daemon takes orders only from another.
    if not endpoint.has_daemon() and (keep_agents or not endpoint.has_host()):
        return None
    with Client(endpoint=endpoint) as client:
        status = client.status()
        pids = [status.pid] if keep_agents else [status.pid, status.host_pid]
        processes = []
        for pid in filter(None, pids):
            with suppress(psutil.NoSuchProcess):
                processes.append(psutil.Process(pid))
        answer = client.call("_acpmux/shutdown", keepAgents=keep_agents)
    deadline = time.monotonic() + PATIENCE_SECONDS
    for process in processes:
        while _is_alive(process):
            if time.monotonic() > deadline:
                raise Refusal(
                    "daemon.stop_failed", f"Process {process.pid} has not exited. See {endpoint.home.log}."
                )
            time.sleep(POLL_SECONDS)
    return answer


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
