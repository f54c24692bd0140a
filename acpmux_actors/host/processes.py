"""The process table. On Linux it is read from /proc, which spares the host psutil's time and memory."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple


class ProcessInfo(NamedTuple):
    pid: int
    born: str  # tells this process from any other that had or will have its pid
    parent: int
    group: int
    session: int


if sys.platform == "linux":

    def _read(path: str) -> bytes:
        try:
            with open(f"/proc/{path}", "rb", buffering=0) as file:
                return file.read()
        except OSError:
            return b""

    _BOOT = _read("sys/kernel/random/boot_id").decode().strip()

    def _pids() -> set[int]:
        return {int(name) for name in os.listdir("/proc") if name.isdigit()}

    def describe(pid: int) -> ProcessInfo | None:
        """None if the process has exited, reaped or not."""
        fields = _read(f"{pid}/stat").rpartition(b")")[2].split(None, 20)
        if not fields:
            return None
        state, threads, started = fields[0], int(fields[17]), int(fields[19])
        if state in b"ZX" and threads <= 1:
            return None
        return ProcessInfo(pid, f"{_BOOT}+{started}", *map(int, fields[1:4]))

    def variable(pid: int, name: str) -> str | None:
        """One value from the environment that a process began with."""
        _, found, rest = (b"\0" + _read(f"{pid}/environ")).partition(f"\0{name}=".encode())
        return os.fsdecode(rest.partition(b"\0")[0]) if found else None

    def arguments(pid: int) -> list[str]:
        return os.fsdecode(_read(f"{pid}/cmdline")).split("\0")

    def input_pipe(pid: int) -> str | None:
        """Names the pipe or socket that is a process's stdin, if it is one."""
        with suppress(OSError):
            if (name := os.readlink(f"/proc/{pid}/fd/0")).startswith(("pipe:", "socket:")):
                return name
        return None

else:
    import shutil
    import subprocess

    import psutil

    def _pids() -> set[int]:
        return set(psutil.pids()) - {0}

    def describe(pid: int) -> ProcessInfo | None:
        with suppress(psutil.Error, OSError), (process := psutil.Process(pid)).oneshot():
            if process.status() != psutil.STATUS_ZOMBIE:
                born = str(hash(process))  # its `create_time` moves whenever the clock is set
                return ProcessInfo(pid, born, process.ppid(), os.getpgid(pid), os.getsid(pid))
        return None

    def variable(pid: int, name: str) -> str | None:
        with suppress(psutil.Error, OSError):
            return psutil.Process(pid).environ().get(name)
        return None

    def arguments(pid: int) -> list[str]:
        with suppress(psutil.Error, OSError):
            return psutil.Process(pid).cmdline()
        return []

    def input_pipe(pid: int) -> str | None:
        """psutil knows nothing of pipes. macOS has lsof, though not always on the PATH."""
        program = shutil.which("lsof") or "/usr/sbin/lsof"
        with suppress(OSError, subprocess.TimeoutExpired):
            argv = [program, "-bnPw", "-a", "-p", str(pid), "-d", "0", "-F", "tdi"]
            fields = subprocess.run(argv, capture_output=True, text=True, timeout=2).stdout.split()
            if {"tPIPE", "tFIFO", "tunix"} & set(fields):
                return " ".join(field for field in fields if field[0] in "di")  # its device and inode
        return None


def is_alive(process: ProcessInfo) -> bool:
    now = describe(process.pid)
    return now is not None and now.born == process.born


def send_signal(process: ProcessInfo, number: int) -> None:
    if is_alive(process):
        with suppress(ProcessLookupError, PermissionError):
            os.kill(process.pid, number)


class ProcessTable:
    """One scan of the living processes: the descendants of `below`, or all of them. Never this one."""

    def __init__(self, below: int | None) -> None:
        found: list[ProcessInfo] = []
        listed = {os.getpid()}
        # A process that forks and exits during one pass would otherwise hide its child.
        for _ in range(3):
            pids = _pids() - listed
            listed |= pids
            found += filter(None, map(describe, sorted(pids)))
            if not pids:
                break
        self._children: defaultdict[int, list[ProcessInfo]] = defaultdict(list)
        for process in found:
            self._children[process.parent].append(process)
        if below:
            found = self.with_descendants(self._children[below])
        self.processes = {process.pid: process for process in found}
        self._variables: dict[tuple[int, str], str | None] = {}

    def variable(self, pid: int, name: str) -> str | None:
        if (pid, name) not in self._variables:
            self._variables[pid, name] = variable(pid, name)
        return self._variables[pid, name]

    def with_descendants(self, roots: Iterable[ProcessInfo]) -> list[ProcessInfo]:
        found: dict[int, ProcessInfo] = {}
        pending = list(roots)
        while pending:
            process = pending.pop()
            if process.pid not in found:
                found[process.pid] = process
                pending += self._children[process.pid]
        return list(found.values())
