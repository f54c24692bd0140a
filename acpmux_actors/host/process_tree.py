"""Which processes belong to one that the host started."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from acpmux_actors.host import processes
from acpmux_actors.host.processes import ProcessInfo, ProcessTable

# Inherited by all that an agent starts, so it still names an orphan that has left the agent's session.
MARK = "ACPMUX_PROCESS_MARK"
RELAY = "host/relay.py"  # in the package


class ProcessTree(NamedTuple):
    """A session leader and everything that it started."""

    mark: str
    leader: int
    born: str
    watched: bool = True  # False for a dead host's: the session's id may have passed on since

    def members(self, table: ProcessTable) -> list[ProcessInfo]:
        leader = table.processes.get(self.leader)
        session = self.leader if (leader.born == self.born if leader else self.watched) else None
        return table.with_descendants(
            process
            for process in table.processes.values()
            if process.session == session or table.variable(process.pid, MARK) == self.mark
        )

    def includes(self, pid: int) -> bool:
        process = processes.describe(pid)
        return process is not None and (
            process.session == self.leader or processes.variable(pid, MARK) == self.mark
        )

    def runs_commands(self, table: ProcessTable) -> bool:
        return bool(self._without_own_pipe(each for each in self.members(table) if each.group != self.leader))

    def commands(self, table: ProcessTable) -> list[ProcessInfo]:
        """An agent's background commands and all that they started: not itself, nor its MCP servers."""
        members = {process.pid: process for process in self.members(table)}
        plain = self._without_own_pipe(members.values())
        agent = {self.leader} | {
            process.pid
            for process in members.values()
            if process.group == self.leader and process.parent in members
        }
        for process in members.values():  # behind a wrapper, the agent is known by having started the relay
            if _is_relay(pid := process.pid):
                while pid in members:
                    agent.add(pid)
                    pid = members[pid].parent
        piped = members.keys() - {process.pid for process in plain} - {self.leader}
        servers = [members[pid] for pid in piped - agent if members[pid].parent in agent]
        spared = agent | {process.pid for process in table.with_descendants(servers)}
        groups = {process.group for process in plain if process.pid not in spared} - {self.leader}
        roots = plain + [process for process in members.values() if process.group in groups]
        return table.with_descendants(process for process in roots if process.pid not in spared)

    def _without_own_pipe(self, members: Iterable[ProcessInfo]) -> list[ProcessInfo]:
        """Agents give each shell command a process group of its own.

        Some do the same for MCP servers, which differ in listening to the agent on a pipe of their own.
        """
        shared = (None, processes.input_pipe(self.leader))
        return [
            process
            for process in members
            if processes.input_pipe(process.pid) in shared and not _is_relay(process.pid)
        ]

    def record(self, folder: str) -> None:
        with open(os.path.join(folder, self.mark), "w") as file:
            file.write(f"{self.leader} {self.born}")


def _is_relay(pid: int) -> bool:
    return any(word.endswith(f"/acpmux_actors/{RELAY}") for word in processes.arguments(pid))


def recorded(folder: str) -> list[ProcessTree]:
    """The process trees that an earlier host did not see to their end."""
    trees = []
    for mark in os.listdir(folder):
        with open(os.path.join(folder, mark), errors="replace") as file:
            leader, _, born = file.read().partition(" ")
        trees.append(ProcessTree(mark, int(leader) if leader.isdigit() else -1, born, watched=False))
    return trees
