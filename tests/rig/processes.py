"""Processes, as the operating system sees them."""

import re
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from acpmux_actors.system import ending
from tests.rig.waiting import until


def is_running(pid):
    return any(map(ending.is_alive, ending.find(pid)))


def survivors(processes):
    return [each for each in processes if each.is_running() and is_running(each.pid)]


def processes_of(client):
    """The daemon, the host, and all that they have started."""
    status = client.status()
    tops = [psutil.Process(pid) for pid in (status.pid, status.host_pid) if pid]
    return [process for top in tops for process in (top, *top.children(recursive=True))]


def living_in(home, word=None):
    """The processes that have this HOME, which is how a test marks a machine, and `word` in their argv."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            is_there = process.environ().get("HOME") == str(home) and is_running(process.pid)
            if is_there and word in (None, *process.cmdline()):
                found.append(process)
    return found


def kill(*processes):
    """Returns once they are dead. All are frozen first, so that none can react to another's death."""
    for action in (psutil.Process.suspend, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                action(process)
    until(lambda: not survivors(processes))


def kill_daemon(client):
    kill(psutil.Process(client.status().pid))


def peak_mib(process):
    """The most memory that it has ever held. macOS tells only how much it holds now."""
    if sys.platform != "linux":
        return process.memory_info().rss >> 20
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) >> 10
