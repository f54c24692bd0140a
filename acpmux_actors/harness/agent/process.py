"""The scripted agent as a real process, on stdio."""

import heapq
import itertools
import os
import selectors
import signal
import sys
import time
from collections.abc import Callable, Mapping, MutableMapping

from acpmux_actors.harness.agent.acp import ScriptedAgent
from acpmux_actors.harness.agent.machine import Json, Send
from acpmux_actors.harness.agent.rpc import encode
from acpmux_actors.harness.agent.scripts import JOURNAL, SCRIPT, SPEED, ScriptTable

READ_BYTES = 1 << 18
PICKLED = ".pickle"  # scripts that a test has saved, with their closures


class StdioProcess:
    """The real AgentMachine."""

    def __init__(self) -> None:
        self.env: Mapping[str, str] = os.environ
        self.speed = float(self.env.get(SPEED, 1))
        self._selector = selectors.PollSelector()
        self._timers: list[tuple[float, int, Callable[[], object]]] = []
        self._order = itertools.count()
        self._stdout = open(1, "wb", READ_BYTES, closefd=False)  # noqa: SIM115
        self._script_table, self._script_table_version = ScriptTable(), (0, 0)
        home = self.env.get("ACPMUX_SESSION_HOME")
        self._conversations = home and os.path.join(home, "scripted")

    def serve(self, receive: Send) -> None:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # the death of its host is no bug of its script's
        self._read(0, lambda data: receive(data) if data else self.exit(0, ""))
        while True:
            self._stdout.flush()
            timeout = min(self._timers[0][0] - time.monotonic(), 86_400) if self._timers else None
            for key, _ in self._selector.select(timeout):
                if not (data := os.read(key.fd, READ_BYTES)):
                    self._selector.unregister(key.fd)
                    os.close(key.fd)
                key.data(data)
            if self._timers and self._timers[0][0] <= time.monotonic():
                heapq.heappop(self._timers)[2]()

    def script_table(self) -> ScriptTable:
        if path := self.env.get(SCRIPT):
            stat = os.stat(path)
            if (version := (stat.st_ino, stat.st_mtime_ns)) != self._script_table_version:
                self._script_table, self._script_table_version = _read_script_table(path), version
        return self._script_table

    def now(self) -> int:
        return time.time_ns() // 1_000_000

    def after(self, ms: int, action: Callable[[], object]) -> None:
        heapq.heappush(self._timers, (time.monotonic() + ms / 1000, next(self._order), action))

    def write(self, data: bytes) -> None:
        self._stdout.write(data)

    def exit(self, code: int, stderr: str) -> None:
        self._stdout.flush()
        os.write(2, stderr.encode())
        os._exit(code)

    def open_server(self, server: Json, receive: Send) -> Send:
        env = {**self.env, **{each["name"]: each["value"] for each in server["env"]}}
        stdin, requests = os.pipe()
        self._spawn([server["command"], *server["args"]], env, stdin, receive)

        def send(data: bytes) -> None:
            self._stdout.flush()  # so that a tool call is announced before it is made
            with open(requests, "wb", closefd=False) as pipe:
                pipe.write(data)

        return send

    def run(self, command: str, done: Callable[[int, str], object]) -> None:
        output = bytearray()

        def receive(data: bytes) -> None:
            output.extend(data)
            if not data:
                done(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), output.decode(errors="replace"))

        argv = ["/bin/sh", "-c", f"exec 2>&1\n{command}"]
        pid = self._spawn(argv, self.env, os.open(os.devnull, os.O_RDONLY), receive)

    def files(self, directory: str) -> MutableMapping[str, str]:
        from acpmux_actors.harness.agent.directory import Directory

        return Directory(directory)

    def leave_running(self, ms: int) -> None:
        self.run(f"sleep {ms / 1000}", lambda code, output: None)

    def record(self, entry: Json) -> None:
        if path := self.env.get(JOURNAL):
            _append(path, encode(entry | {"pid": os.getpid()}))

    def new_id(self) -> str:
        return os.urandom(8).hex()

    def save(self, conversation: str, line: str) -> None:
        if self._conversations:
            os.makedirs(self._conversations, mode=0o700, exist_ok=True)
            _append(os.path.join(self._conversations, conversation), line)

    def load(self, conversation: str) -> list[str]:
        if not self._conversations:
            return []
        try:
            with open(os.path.join(self._conversations, os.path.basename(conversation))) as file:
                return file.read().split("\n")[:-1]
        except FileNotFoundError:
            return []

    def _spawn(self, argv: list[str], env: Mapping[str, str], stdin: int, receive: Send) -> int:
        output, stdout = os.pipe()
        streams = [(os.POSIX_SPAWN_DUP2, stdin, 0), (os.POSIX_SPAWN_DUP2, stdout, 1)]
        pid = os.posix_spawnp(argv[0], argv, env, file_actions=streams)
        os.close(stdin)
        os.close(stdout)
        self._read(output, receive)
        return pid

    def _read(self, fd: int, receive: Send) -> None:
        self._selector.register(fd, selectors.EVENT_READ, receive)


def _append(path: str, line: str) -> None:
    """One write, so that the lines of several processes do not mix."""
    fd = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    os.write(fd, line.encode() + b"\n")
    os.close(fd)


def _read_script_table(path: str) -> ScriptTable:
    with open(path, "rb") as file:
        if path.endswith(PICKLED):
            import pickle

            sys.path[:] = pickle.load(file)
            script_table: ScriptTable = pickle.load(file)
            return script_table
        names: Json = {"__name__": "script", "__file__": path}
        exec(compile(file.read(), path, "exec"), names)
    if not isinstance(names.get("SCRIPTS"), dict):
        sys.exit(f'{path} has no SCRIPTS. Add one, such as: SCRIPTS = {{"*": my_async_function}}')
    return ScriptTable(names["SCRIPTS"], names.get("TRAITS"))


def main() -> None:
    process = StdioProcess()
    sys.stdout = sys.stderr  # a script's print must not pass for ACP
    try:
        process.script_table()
    except OSError as error:
        sys.exit(f"Cannot read {error.filename}: {error.strerror}. Set {SCRIPT} to a script's full path.")
    process.serve(ScriptedAgent(process, process.script_table).receive)
