"""Starting the next daemon when one dies."""

import os
import time
from collections import deque

from acpmux_actors.host.environment import REVIVED_BY
from acpmux_actors.host.machine import HostMachine, log
from acpmux_actors.host.processes import ProcessInfo, ProcessTable
from acpmux_actors.system import launch

TRIES = 3
PERIOD_SECONDS = 60.0
_RIVAL_SECONDS = 2.0


class Revival:
    def __init__(self, machine: HostMachine) -> None:
        self._machine = machine
        self._tries: deque[float] = deque(maxlen=TRIES)
        self._wanted = False
        self._on_trial: int | None = None  # the latest daemon, until one says Hello
        self._env: dict[str, str] | None = None
        self.daemons: set[int] = set()

    def begin(self, env: dict[str, str] | None) -> None:
        """`env` is that of the daemon that died."""
        self._wanted, self._env = True, env
        self._schedule(0)

    def cancel(self) -> None:
        self._wanted, self._on_trial = False, None
        self._machine.loop.cancel(self._try)

    def started(self, process: ProcessInfo, table: ProcessTable) -> bool:
        """Whether a process is a revived daemon or came from one, and so is not the host's to end."""
        return process.session in self.daemons or table.variable(process.pid, REVIVED_BY) == str(os.getpid())

    def _schedule(self, delay: float) -> None:
        if len(self._tries) == TRIES:
            delay = max(delay, self._tries[0] + PERIOD_SECONDS - time.monotonic())
        self._machine.loop.after(delay, self._try)

    def _try(self) -> None:
        self._tries.append(time.monotonic())
        environ = {**(self._env or os.environ), REVIVED_BY: str(os.getpid())}
        try:
            with self._machine.descriptors.original_limit():
                daemon = launch.spawn(
                    "daemon", self._machine.home, environ=environ, python=self._machine.installation.python
                )
        except OSError as error:
            log(f"the daemon could not be started: {error}")
            self._schedule(0)
            return

        def exited(code: int) -> None:
            daemon.returncode = code
            assert daemon.stdout
            with daemon.stdout:
                os.set_blocking(daemon.stdout.fileno(), False)
                if complaint := daemon.stdout.read():
                    log(complaint.decode(errors="replace").strip())
            if self._wanted and self._on_trial == daemon.pid:  # the link tells of any other's death
                # A clean exit means that another daemon has the lock, and is about to say Hello.
                self._schedule(0 if code else _RIVAL_SECONDS)

        self.daemons.add(daemon.pid)
        self._on_trial = daemon.pid
        self._machine.loop.on_exit(daemon.pid, exited)
