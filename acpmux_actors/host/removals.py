"""The worktrees that the daemon has asked to remove, until each request has its answer."""

from collections.abc import Collection

from acpmux_actors.host import paths
from acpmux_actors.host.agent import AgentProcess
from acpmux_actors.host.helpers import IN_USE, Helpers
from acpmux_actors.host.loop import Callback
from acpmux_actors.host.machine import HostMachine
from acpmux_actors.host.outbox import Outbox
from acpmux_actors.protocol.frames import RemoveWorktree, WorktreeRemoved


class Removals:
    def __init__(
        self,
        machine: HostMachine,
        helpers: Helpers,
        outbox: Outbox,
        agents: Collection[AgentProcess],
        on_done: Callback,
    ) -> None:
        self._machine = machine
        self._helpers = helpers
        self._outbox = outbox
        self._agents = agents
        self._on_done = on_done
        self._asked: dict[str, set[str]] = {}  # a branch -> the streams that wait; "" wants no answer
        self._running: set[str] = set()

    @property
    def idle(self) -> bool:
        return not self._asked

    def ask(self, frame: RemoveWorktree) -> None:
        self._asked.setdefault(frame.branch, set()).add(frame.stream)
        self._machine.loop.after(0, self.advance)  # after the Stop frames that came with it

    def advance(self) -> None:
        """An agent that is ending may yet write there, so it is waited for. Its end takes a bounded time."""
        for branch in self._asked.keys() - self._running:
            there = [agent for agent in self._agents if agent.works_in(branch)]
            if not there:
                self._start(branch)
            elif any(self._asked[branch]) and not all(agent.is_ending for agent in there):
                self._answer(branch, IN_USE)

    def _start(self, branch: str) -> None:
        def done(kept_because: str) -> None:
            self._running.remove(branch)
            self._answer(branch, kept_because)

        self._running.add(branch)
        self._helpers.remove_worktree(branch, done)

    def _answer(self, branch: str, kept_because: str) -> None:
        path = paths.worktree_path(self._machine.home, branch)
        for stream in sorted(filter(None, self._asked.pop(branch))):
            self._outbox.send(WorktreeRemoved(stream, path, kept_because))
        self._on_done()
