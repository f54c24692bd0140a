"""Running a command of the person's, a setup or a check, until all that it started is gone."""

import os
import select
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from acpmux_actors.host import kernel, pipes, processes
from acpmux_actors.host.process_tree import MARK, ProcessTree
from acpmux_actors.host.processes import ProcessInfo, ProcessTable
from acpmux_actors.host.reaper import end_and_wait
from acpmux_actors.system.git import start_program

_EXIT_SECONDS = 0.05  # how soon an exit is seen while something else holds the output open
_SIGNALLED = 128  # a shell adds this to the number of the signal that ended a command
_adopts_orphans = False


def adopt_orphans() -> None:
    """For a process whose every descendant came from a command, however it has cut its ties."""
    global _adopts_orphans
    _adopts_orphans = kernel.adopt_orphans()


def run(
    argv: list[str],
    cwd: str,
    env: Mapping[str, str],
    on_output: Callable[[bytes], None],
    seconds: float | None,
) -> int | None:
    """Its exit code; None if it ran out of time."""
    mark = env.get(MARK) or os.urandom(12).hex()
    deadline = time.monotonic() + (float("inf") if seconds is None else seconds)
    process = start_program(argv, cwd, {**env, "PWD": cwd, MARK: mark}, is_git=False)
    assert process.stdout
    leader = processes.describe(process.pid)
    tree = ProcessTree(mark, process.pid, leader.born if leader else "")

    def left(table: ProcessTable) -> list[ProcessInfo]:
        return list(table.processes.values()) if _adopts_orphans else tree.members(table)

    with process.stdout as output:
        os.set_blocking(output.fileno(), False)
        watched, pause = [output], _EXIT_SECONDS
        try:
            while (code := process.poll()) is None and time.monotonic() < deadline:
                if not select.select(watched, [], [], pause)[0]:
                    pause = min(2 * pause, _EXIT_SECONDS)
                elif data := pipes.read(output.fileno()):
                    on_output(data)
                elif data is not None:
                    watched, pause = [], 0.001
        finally:
            end_and_wait(left, os.getpid() if _adopts_orphans else None)
            process.poll()
            with suppress(ChildProcessError):
                while _adopts_orphans and os.waitpid(-1, os.WNOHANG)[0]:
                    pass
        for data in pipes.drain(output.fileno()):
            on_output(data)
    return _SIGNALLED - code if code and code < 0 else code
