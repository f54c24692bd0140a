"""The processes that this one started: their CPU time, their memory and their end. Linux only."""

import ctypes
import os
import time
from contextlib import suppress
from pathlib import Path

import psutil

AGENT = str(Path(__file__).with_name("agent.py"))
PR_SET_CHILD_SUBREAPER = 36
QUIET_MS = 10  # of CPU in one SETTLE_SECONDS
SETTLE_SECONDS = 0.2

_inherited: set[psutil.Process] = set()


def adopt_orphans() -> None:
    """A daemon that detaches stays our descendant, so nothing has to be found by its name."""
    _inherited.update(psutil.Process().children(recursive=True))  # as the shell's `> >(tee log)` leaves
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _started() -> list[psutil.Process]:
    return [each for each in psutil.Process().children(recursive=True) if each not in _inherited]


def end_all() -> None:
    while started := _started():
        for process in started:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        for process in started:
            with suppress(ChildProcessError):
                os.waitpid(process.pid, 0)


def _running(agents: bool) -> list[psutil.Process]:
    found = []
    for process in _started():
        with suppress(psutil.NoSuchProcess):
            if (argv := process.cmdline()) and (AGENT in argv[:3]) == agents:
                found.append(process)
    return found


def memory_mb() -> dict[str, float]:
    """Of everything but the agents."""
    sizes = []
    for process in _running(agents=False):
        with suppress(psutil.NoSuchProcess):
            sizes.append(process.memory_full_info())
    return {kind: sum(getattr(size, kind) for size in sizes) / 2**20 for kind in ("rss", "pss")}


def peak_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def cpu_ms(pid: int) -> float:
    """From the process's own CPU clock, since /proc counts only in ticks of 10 ms."""
    return time.clock_gettime((~pid << 3) | 2) * 1000


def all_cpu_seconds() -> float:
    """Of all that this process has started, ended or not, in ticks of 10 ms. Short-lived gits count too."""
    spent = sum(os.times()[2:4])
    for process in _started():
        with suppress(psutil.NoSuchProcess):
            spent += sum(process.cpu_times()[:4])
    return spent


def strangers_cpu_seconds() -> float:
    """The machine's busy time, less that of this process and the descendants that have ended."""
    machine, ours = psutil.cpu_times(), os.times()
    return machine.user + machine.nice + machine.system + machine.steal - sum(ours[:4])


def await_quiet(pid: int) -> float:
    """Its CPU time, once it neither runs nor waits for the disk, or else after ten seconds."""
    process, spent = psutil.Process(pid), -1.0
    for _ in range(2000):
        earlier, spent = spent, cpu_ms(pid)
        if spent == earlier and process.status() in (psutil.STATUS_SLEEPING, psutil.STATUS_ZOMBIE):
            break
        time.sleep(0.005)
    return spent


class CpuMeter:
    """The CPU time since it was made: of the agents, or of everything else."""

    def __init__(self, agents: bool = False) -> None:
        self._agents = agents
        self._before = self._clocks()

    def _clocks(self) -> dict[int, float]:
        clocks = {}
        for process in _running(self._agents):
            with suppress(OSError):
                clocks[process.pid] = cpu_ms(process.pid)
        return clocks

    def ms(self) -> float:
        return sum(spent - self._before.get(pid, 0) for pid, spent in self._clocks().items())

    def settled_ms(self) -> float:
        """Includes the work that goes on after the last reply, for half a minute at most."""
        spent = self.ms()
        for _ in range(round(30 / SETTLE_SECONDS)):
            time.sleep(SETTLE_SECONDS)
            earlier, spent = spent, self.ms()
            if spent - earlier < QUIET_MS:
                break
        return spent
