"""A home's processes, as the operating system sees them."""

from contextlib import suppress

import psutil

from acpmux_actors import Client


def processes_of(client: Client) -> list[psutil.Process]:
    """The daemon, the host, and all that they have started."""
    status = client.status()
    tops = [psutil.Process(pid) for pid in (status.pid, status.host_pid) if pid]
    return [process for top in tops for process in (top, *top.children(recursive=True))]


def survivors(processes: list[psutil.Process]) -> list[psutil.Process]:
    alive = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
    return alive


def kill_daemon(client: Client) -> None:
    """Returns once it is dead."""
    process = psutil.Process(client.status().pid)
    process.kill()
    while survivors([process]):
        psutil.wait_procs([process], timeout=0.01)
