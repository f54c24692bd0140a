"""Ending a home's daemon or host from outside, when it cannot be asked to leave."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress

import psutil

from acpmux_actors.system.home import Home

LEAVE_SECONDS = 8  # longer than a host takes to end its agents
_POLL_SECONDS = 0.01


def find(*pids: int | None) -> list[psutil.Process]:
    """Unlike a pid, a Process never comes to mean another process."""
    found = []
    for pid in filter(None, pids):
        with suppress(psutil.NoSuchProcess):
            found.append(psutil.Process(pid))
    return found


def started_for(home: Home, role: str) -> list[psutil.Process]:
    """Those that `launch.spawn` started, found without any of the home's files."""
    words = ["-m", f"acpmux_actors.{role}", home.path]
    found = psutil.process_iter(["cmdline", "uids"])
    return [
        each
        for each in found
        if (each.info["cmdline"] or [])[2:5] == words and each.info["uids"].real == os.getuid()
    ]


def is_alive(process: psutil.Process) -> bool:
    """A zombie still has its sockets and locks until its last thread has gone."""
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and (
            process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        )
    return False


def have_exited(processes: Iterable[psutil.Process], within_seconds: float) -> bool:
    deadline = time.monotonic() + within_seconds
    for process in processes:
        while is_alive(process):
            if time.monotonic() > deadline:
                return False
            time.sleep(_POLL_SECONDS)
    return True


def resume(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.resume()


def kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    have_exited(processes, LEAVE_SECONDS)


def end_host(host: psutil.Process) -> None:
    """On SIGTERM a host of any version ends its agents. One that does not is killed, and they with it."""
    with suppress(psutil.NoSuchProcess):
        host.terminate()
        host.resume()
        if not have_exited([host], LEAVE_SECONDS):
            kill([host, *(each for each in host.children(recursive=True) if each != psutil.Process())])


def end_all(daemons: list[psutil.Process], hosts: list[psutil.Process]) -> None:
    """Each would start the other again, so the daemons stand still until the hosts have gone."""
    for daemon in daemons:
        with suppress(psutil.Error):
            daemon.suspend()
    try:
        for host in hosts:
            end_host(host)
    finally:
        kill(daemons)
