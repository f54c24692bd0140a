"""Handing a frame that needs git to a helper process, so that no agent waits for it."""

import os
import sys
from collections.abc import Callable

from acpmux_actors.core.masking import Masker
from acpmux_actors.host import pipes
from acpmux_actors.host.child import ChildProcess
from acpmux_actors.host.machine import HostMachine
from acpmux_actors.protocol.frames import Frame, RemoveWorktree, Spawn, WorktreeRemoved
from acpmux_actors.protocol.link import pack, unpack

REMOVAL_SECONDS = 120.0


def send_to_git(
    machine: HostMachine,
    request: Spawn | RemoveWorktree,
    masker: Masker,
    on_answer: Callable[[Frame | None], None],
) -> ChildProcess:
    answer = bytearray()

    def read() -> None:
        if data := pipes.read(child.stdout):
            answer.extend(data)
        elif data is not None:
            machine.loop.on_readable(child.stdout, None)

    def gone() -> None:
        machine.loop.on_readable(child.stdout, None)
        answer.extend(b"".join(pipes.drain(child.stdout)))
        on_answer(unpack(bytes(answer)).frame if child.has_succeeded else None)

    argv = [sys.executable, "-P", "-m", "acpmux_actors.host.worktrees", machine.home.path]
    umask = request.umask if isinstance(request, Spawn) else None
    child = ChildProcess(machine, argv, "/", dict(os.environ), gone, masker, umask)
    machine.loop.on_readable(child.stdout, read)
    child.stdin.write(pack(request))
    child.stdin.finish()
    return child


def remove_worktree(machine: HostMachine, branch: str, on_done: Callable[[str], None]) -> None:
    """Calls back with why it stays, if it does."""
    masker, is_late = Masker(os.environ), False

    def give_up() -> None:
        nonlocal is_late
        is_late = True
        child.end()

    def answered(answer: Frame | None) -> None:
        machine.loop.cancel(give_up)
        if isinstance(answer, WorktreeRemoved):
            on_done(child.printable(answer.kept_because))
        elif is_late:
            on_done(f"git did not finish within {REMOVAL_SECONDS:g} seconds")
        else:
            on_done(child.with_stderr(f"the git helper {child.outcome()}"))

    try:
        child = send_to_git(machine, RemoveWorktree(branch), masker, answered)
    except OSError as error:
        on_done(f"the git helper could not be started: {error}")
    else:
        machine.loop.after(REMOVAL_SECONDS, give_up)
