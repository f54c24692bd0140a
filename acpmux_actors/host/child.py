"""One process that the host starts, from its start until all that it started is gone."""

import os
import signal
import subprocess
from contextlib import suppress

from acpmux_actors.core.masking import Masker
from acpmux_actors.host import pipes, processes
from acpmux_actors.host.loop import Callback
from acpmux_actors.host.machine import HostMachine, remove
from acpmux_actors.host.process_tree import MARK, ProcessTree

_STDERR_CHARS = 4096
_CHAR_BYTES = 4
_USUAL_UMASK = 0o022


def umask_for(machine: HostMachine, given: int | None) -> int:
    """A local host's own is that of whichever shell started it, so it is not passed on."""
    if given is not None:
        return given
    return -1 if machine.is_remote else _USUAL_UMASK


class ChildProcess:
    """`on_gone` must read what it wants from `stdout`, which is closed afterwards."""

    def __init__(
        self,
        machine: HostMachine,
        argv: list[str],
        cwd: str,
        env: dict[str, str],
        on_gone: Callback,
        masker: Masker,
        umask: int | None = None,
    ) -> None:
        self._machine = machine
        self._on_gone = on_gone
        self._masker = masker
        mark = os.urandom(12).hex()
        (stdin, feeding), (self.stdout, stdout), (self._stderr, stderr) = machine.descriptors.pipes(3)
        ours = (feeding, self.stdout, self._stderr)
        try:
            with machine.descriptors.original_limit():
                self._process = subprocess.Popen(
                    argv,
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    cwd=cwd,
                    env=env | {MARK: mark},
                    start_new_session=True,
                    umask=umask_for(machine, umask),
                )
        except Exception:
            for fd in ours:
                os.close(fd)
            raise
        finally:
            for fd in (stdin, stdout, stderr):
                os.close(fd)
        for fd in ours:
            os.set_blocking(fd, False)
        self.pid = self._process.pid
        self.stdin = pipes.BufferedWriter(machine.loop, feeding)
        self.ending = False
        self._tail = b""
        leader = processes.describe(self.pid)
        self.process_tree = ProcessTree(mark, self.pid, leader.born if leader else "")
        with suppress(OSError):  # a full disk is no reason to lose hold of a running process
            self.process_tree.record(machine.records)
        machine.loop.on_readable(self._stderr, self._read_stderr)
        machine.loop.on_exit(self.pid, self._exited)

    def end(self) -> None:
        if not self.ending:
            self.ending = True
            # Closing stdin waits for the scan: if the process left first, its children would lose their tie.
            self._machine.reaper.end(self.process_tree.members, self._gone, on_signalled=self.stdin.close)

    @property
    def code(self) -> int | None:
        return self._process.returncode

    def outcome(self) -> str:
        code = self._process.returncode
        if code is None:
            return "could not be ended"
        if code < 0:
            return f"was ended by signal {-code} ({signal.strsignal(-code)})"
        return f"exited with code {code}"

    def with_stderr(self, message: str) -> str:
        """The end of what it wrote there is masked before it is cut."""
        text = self._masker.text(self._tail.decode(errors="replace"))[-_STDERR_CHARS:].strip()
        return f"{message}\n{text}" if text else message

    def _read_stderr(self) -> None:
        if data := pipes.read(self._stderr):
            self._keep(data)
        elif data is not None:
            self._machine.loop.on_readable(self._stderr, None)

    def _keep(self, data: bytes) -> None:
        # The margin keeps whole any secret that reaches into the part that is shown.
        self._tail = (self._tail + data)[-_CHAR_BYTES * (_STDERR_CHARS + self._masker.reach) :]

    def _exited(self, code: int) -> None:
        self._process.returncode = code
        self.end()

    def _gone(self) -> None:
        self._machine.loop.reap()
        self._machine.loop.on_readable(self._stderr, None)
        for data in pipes.drain(self._stderr):
            self._keep(data)
        os.close(self._stderr)
        remove(os.path.join(self._machine.records, self.process_tree.mark))
        try:
            self._on_gone()
        finally:
            os.close(self.stdout)
