"""One run of a host: its streams and the numbering of their frames."""

import itertools
import os

from acpmux_actors.core.masking import Masker
from acpmux_actors.core.vocabulary import Place
from acpmux_actors.host.agent import AgentProcess
from acpmux_actors.host.environment import Environments
from acpmux_actors.host.helpers import Helpers
from acpmux_actors.host.lines import SocketStream
from acpmux_actors.host.locating import Locator
from acpmux_actors.host.loop import Callback
from acpmux_actors.host.machine import HostMachine
from acpmux_actors.host.masking import MaskedStream
from acpmux_actors.host.outbox import Outbox
from acpmux_actors.host.pending_jobs import PendingJobs
from acpmux_actors.host.removals import Removals
from acpmux_actors.host.sandbox.watching import SettingsWatch
from acpmux_actors.protocol.frames import (
    Busy,
    Closed,
    Exited,
    ForgetTree,
    Frame,
    Locate,
    Located,
    MakeFolders,
    Opened,
    RemoveWorktree,
    RunJob,
    SettingsChanged,
    Spawn,
    Stop,
    Write,
)

_NEVER_STORED = ("callerSession", "env")  # the fields in which a command gives its token and its variables


class HostRun:
    def __init__(self, machine: HostMachine, helpers: Helpers, on_idle: Callback) -> None:
        self.id = os.urandom(8).hex()
        self.outbox = Outbox(machine.loop, answers_all=machine.is_remote)
        self.environments = Environments(machine.home.path, machine.bin)
        self._machine = machine
        self._helpers = helpers
        self._on_idle = on_idle
        self._agents: dict[str, AgentProcess] = {}
        self._connections: dict[str, SocketStream] = {}
        self._numbers = itertools.count(int(self.id[:8], 16))  # a late write finds no namesake in a new run
        self._removals = Removals(machine, helpers, self.outbox, self._agents.values(), self._report_if_idle)
        self._jobs = PendingJobs(machine, helpers, self.outbox, self._agents, self._job_ended)
        self._forgotten: set[str] = set()  # trees whose temporary files wait for their last agent to end
        self._settings = SettingsWatch(machine.loop, lambda *news: self.outbox.send(SettingsChanged(*news)))
        self._ended = False

    @property
    def used(self) -> bool:
        return bool(self.outbox.window.sent or self.outbox.window.received)

    @property
    def idle(self) -> bool:
        return not self._agents and self._removals.idle and self._jobs.idle

    def handle(self, frame: Frame) -> None:
        match frame:
            case Write():
                if stream := self._find(frame.stream):
                    if frame.needs_cwd and isinstance(stream, AgentProcess):
                        stream.stop_if_cwd_missing()
                    stream.write(frame.data)
            case Stop():
                stream = self._find(frame.stream)
                if frame.unless_busy and isinstance(stream, AgentProcess) and stream.is_busy():
                    self.outbox.send(Busy(frame.stream))
                elif stream:
                    stream.stop()
                else:
                    self._jobs.stop(frame.stream)
            case RunJob() if not self._ended and not self._jobs.has_seen(frame.stream):
                self._jobs.add(frame, self._environment(frame))
            case Spawn() if self._ended:
                self.outbox.send(Exited(frame.stream, "start.failed", "the host is shutting down", 0))
            case Spawn() if frame.stream not in self._agents:
                self._spawn(frame)
            case RemoveWorktree():
                self._removals.ask(frame)
            case Locate():
                self.outbox.send(Located(frame.stream, self._locate(frame)))
            case MakeFolders() if frame.stream in self._agents:
                self._agents[frame.stream].make_folders(frame.files)
            case ForgetTree():
                self.environments.forget(frame.tree)
                self._forgotten.add(frame.tree)
                self._clear_after(frame.tree)

    def open_relay(self, fd: int, lineage: list[int], agent: str, data: bytes) -> None:
        # Anybody can type another agent's relay command, since it holds no secret.
        if agent in self._agents and self._owner(lineage) in (agent, None):
            self._open(agent, fd, agent).sender.take(data)
        else:
            os.close(fd)

    def open_command(self, fd: int, lineage: list[int]) -> None:
        self._open("command", fd, self._owner(lineage))

    def close_commands(self) -> None:
        """The daemon forgets them with the link. Each connects again, and then waits for the next link."""
        for stream, connection in list(self._connections.items()):
            if stream.startswith("command/"):
                connection.stop()

    def end(self) -> None:
        self._ended = True
        self._jobs.stop_all()
        for connection in list(self._connections.values()):
            connection.stop()
        for agent in list(self._agents.values()):
            agent.stop()

    def _environment(self, frame: Spawn | RunJob) -> dict[str, str]:
        env = self.environments.of(frame)
        needs_folder = "TMPDIR" not in frame.env if isinstance(frame, Spawn) else frame.tree
        if needs_folder and (folder := self._machine.temporary.provide(frame.tree, env)):
            env["TMPDIR"] = folder
        return env

    def _spawn(self, frame: Spawn) -> None:
        env = self._environment(frame)
        agent = AgentProcess(self._machine, self._helpers, self.outbox, frame, env, self._exited)
        self._agents[frame.stream] = agent
        agent.start(env)
        if agent.grants and frame.stream in self._agents:
            self._settings.add(frame.stream, frame.tree, agent.grants.settings)

    def _locate(self, frame: Locate) -> list[Place]:
        homes = {agent.home for agent in self._agents.values() if agent.tree == frame.tree} or {None}
        user_homes = [home or os.path.expanduser("~") for home in homes]
        return Locator(frame, self._machine.home, user_homes, self._machine.temporary.of(frame.tree)).places()

    def _find(self, stream: str) -> AgentProcess | SocketStream | None:
        return self._agents.get(stream) or self._connections.get(stream)

    def _owner(self, lineage: list[int]) -> str | None:
        trees = {stream: agent.child.process_tree for stream, agent in self._agents.items() if agent.child}
        leaders = {process_tree.leader: stream for stream, process_tree in trees.items()}
        for pid in lineage:
            if pid in leaders:
                return leaders[pid]
        for pid in itertools.takewhile(lambda pid: pid != os.getpid(), lineage):
            for stream, process_tree in trees.items():
                if process_tree.includes(pid):
                    return stream
        return None

    def _open(self, prefix: str, fd: int, agent: str | None) -> SocketStream:
        stream = f"{prefix}/{next(self._numbers)}"
        self.outbox.send(Opened(stream, agent))
        masker = self._agents[agent].masker if agent else Masker(os.environ)
        masked = MaskedStream(masker, _NEVER_STORED if prefix == "command" else ())
        self._connections[stream] = SocketStream(
            self._machine.loop, self.outbox, stream, fd, masked, self._closed
        )
        return self._connections[stream]

    def _closed(self, stream: str) -> None:
        del self._connections[stream]
        self.outbox.send(Closed(stream))

    def _exited(self, frame: Exited) -> None:
        for stream, connection in list(self._connections.items()):
            if stream.rpartition("/")[0] == frame.stream:
                connection.stop()
        agent = self._agents.pop(frame.stream)
        self._settings.remove(frame.stream)
        self.outbox.send(frame)
        self._clear_after(agent.tree)
        self._removals.advance()
        self._jobs.advance()
        self._report_if_idle()

    def _job_ended(self, tree: str) -> None:
        self._clear_after(tree)
        self._report_if_idle()

    def _clear_after(self, tree: str) -> None:
        if tree in self._forgotten and tree not in {
            *self._jobs.trees,
            *(each.tree for each in self._agents.values()),
        }:
            self._forgotten.remove(tree)
            self._machine.temporary.forget(tree)

    def _report_if_idle(self) -> None:
        if self.idle:
            self._on_idle()
