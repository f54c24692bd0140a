"""`python -m acpmux_actors.host.worktrees HOME` reads one frame on stdin, and answers it on stdout.

A Spawn is answered by Started, whose `cwd` is where the agent is to run, or by Exited.
"""

import sys

from acpmux_actors.host.paths import worktree_path
from acpmux_actors.host.worktrees.making import prepare
from acpmux_actors.host.worktrees.removing import remove
from acpmux_actors.host.worktrees.worktree import Worktree
from acpmux_actors.protocol.frames import Exited, Frame, RemoveWorktree, Spawn, WorktreeRemoved
from acpmux_actors.protocol.link import pack, unpack
from acpmux_actors.system.git import Failure
from acpmux_actors.system.home import Home


def answer(home: Home, request: Frame) -> Frame:
    assert isinstance(request, Spawn | RemoveWorktree)
    branch = request.branch or ""
    try:
        if isinstance(request, Spawn):
            return prepare(Worktree(home, branch), request)
        problem = remove(Worktree(home, branch))
    except (Failure, OSError) as error:
        problem = str(error)
    if isinstance(request, Spawn):
        return Exited(request.stream, "start.failed", problem, 0)
    return WorktreeRemoved(request.stream, worktree_path(home, branch), problem)


if __name__ == "__main__":
    sys.stdout.buffer.write(pack(answer(Home(sys.argv[1]), unpack(sys.stdin.buffer.read()).frame)))
