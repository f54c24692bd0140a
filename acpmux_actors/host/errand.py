"""Handing a frame that needs git to a helper process, where it may take as long as it likes."""

import os
import sys
from collections.abc import Callable

from acpmux_actors.core.masking import Masker
from acpmux_actors.host import pipes
from acpmux_actors.host.child import Child
from acpmux_actors.host.machine import Machine, log
from acpmux_actors.protocol.frames import Frame, RemoveWorktree, Spawn
from acpmux_actors.protocol.link import pack, unpack


def send_to_git(
    machine: Machine,
    request: Spawn | RemoveWorktree,
    on_answer: Callable[[Frame | None], None],
    masker: Masker,
) -> Child:
    def gone() -> None:
        answer = b"".join(pipes.drain(child.stdout))
        on_answer(unpack(answer).frame if answer else None)

    argv = [sys.executable, "-P", "-m", "acpmux_actors.host.worktrees", machine.home.path]
    child = Child(machine, argv, "/", dict(os.environ), gone, masker)
    child.stdin.write(pack(request))
    child.stdin.finish()
    return child


def remove_worktree(machine: Machine, branch: str, on_done: Callable[[], None]) -> None:
    def answered(_: Frame | None) -> None:
        if complaint := child.with_stderr(""):
            log(f"removing the worktree of {branch}:{complaint}")
        on_done()

    try:
        child = send_to_git(machine, RemoveWorktree(branch), answered, Masker(os.environ))
    except OSError as error:
        log(f"removing the worktree of {branch}: {error}")
        on_done()
