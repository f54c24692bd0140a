"""A scripted agent's process, in memory."""

from collections.abc import Callable, Mapping, MutableMapping

from acpmux_actors.harness.agent.acp import ScriptedAgent
from acpmux_actors.harness.agent.machine import Json, Send
from acpmux_actors.harness.virtual.jobs import COMMAND_NOT_FOUND
from acpmux_actors.harness.virtual.pipe import Pipe
from acpmux_actors.harness.virtual.surroundings import Surroundings

Connect = Callable[[str, str, Pipe], Pipe]  # its host's `open`


class VirtualProcess:
    """The virtual AgentMachine. Once it has ended, nothing that its agent does has any effect."""

    speed = 1.0

    def __init__(
        self, world: Surroundings, stream: str, env: Mapping[str, str], stdout: Pipe, connect: Connect
    ) -> None:
        self.env = env
        self.stream = stream
        self.pid = world.new_pid()
        self.is_alive = True
        self.outcome = ""
        self.writes = 0
        self.busy_until = 0
        self._world, self._connect = world, connect
        self.agent = ScriptedAgent(self, lambda: world.script_table)
        self.stdin = Pipe(self._world.clock, self.agent.receive)
        self.stdout = stdout

    def end(self, outcome: str) -> None:
        if self.is_alive:
            self.agent.record("process_ended", outcome=outcome)
            self.is_alive, self.outcome = False, outcome
            self.stdin.abandon()
            self.stdout.close()

    def now(self) -> int:
        return self._world.clock.wall

    def after(self, ms: int, action: Callable[[], object]) -> None:
        self._world.clock.after(ms, lambda: self.is_alive and action())

    def write(self, data: bytes) -> None:
        self.stdout.write(data)

    def exit(self, code: int, stderr: str) -> None:
        self.end(f"exited with code {code}" + (f"; the end of its stderr:\n{stderr}" if stderr else ""))

    def open_server(self, server: Json, receive: Send) -> Send:
        replies = Pipe(self._world.clock, lambda data: self.is_alive and receive(data))
        requests = self._connect(server["args"][-1], self.stream, replies)
        return lambda data: requests.write(data) if self.is_alive else None

    def run(self, command: str, done: Callable[[int, str], object]) -> None:
        self.after(0, lambda: done(COMMAND_NOT_FOUND, "The virtual world has no shell.\n"))

    def files(self, directory: str) -> MutableMapping[str, str]:
        return self._world.repository.worktree_at(directory)[1].files

    def leave_running(self, ms: int) -> None:
        self.busy_until = max(self.busy_until, self._world.clock.now + ms)

    def record(self, entry: Json) -> None:
        if self.is_alive:
            self._world.record(entry | {"pid": self.pid})

    def new_id(self) -> str:
        return self._world.new_token()

    def save(self, conversation: str, line: str) -> None:
        if self.is_alive:
            self._world.conversations.setdefault(conversation, []).append(line)

    def load(self, conversation: str) -> list[str]:
        return list(self._world.conversations.get(conversation, ()))
