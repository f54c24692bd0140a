"""A home's daemon on this machine, reached by its socket and started on demand."""

import os
import socket
import threading
import time
from collections.abc import Iterator, Mapping

from acpmux_actors.core.errors import Refusal
from acpmux_actors.system.home import Home, connect, without_session

READ_BYTES = 1 << 18
POLL_SECONDS = 0.01
LOCK_OWNER_SECONDS = 0.5  # for a daemon that won the lock to listen
RESTART_SECONDS = 2  # for a restart, or the host, to bring the next daemon
PATIENCE_SECONDS = 30


def _utf8(text: str) -> str:
    return os.fsencode(text).decode(errors="replace")


class SocketTransport:
    def __init__(self, sock: socket.socket) -> None:
        self._socket = sock

    def send(self, data: bytes) -> None:
        self._socket.settimeout(None)
        self._socket.sendall(data)

    def receive(self, timeout: float | None) -> bytes:
        self._socket.settimeout(timeout)
        try:
            data = self._socket.recv(READ_BYTES)
        except (TimeoutError, BlockingIOError):
            return b""
        if not data:
            raise ConnectionResetError
        return data

    def close(self) -> None:
        self._socket.close()


class LocalEndpoint:
    def __init__(self, home: Home, *, start: bool = True, environ: Mapping[str, str] = os.environ) -> None:
        self.home = home
        self._environ = environ
        self.caller: dict[str, str] | None = None
        token = environ.get("ACPMUX_SESSION_TOKEN")
        if token and Home(environ.get("ACPMUX_SESSION_HOME") or home.path).path == home.path:
            self.caller = {"sessionId": environ.get("ACPMUX_SESSION_ID", ""), "token": token}
        self._start = start

    @property
    def environ(self) -> dict[str, str]:
        """JSON carries only UTF-8, and one odd variable must not stop every command."""
        return {_utf8(name): _utf8(value) for name, value in without_session(self._environ).items()}

    @property
    def umask(self) -> int:
        os.umask(mask := os.umask(0o077))  # setting it is the only way to read it
        return mask

    def now(self) -> float:
        return time.monotonic()

    def connect(self, *, again: bool) -> SocketTransport:
        attempts = self.attempts(again=again)
        while not (sock := next(attempts)):
            time.sleep(POLL_SECONDS)
        return SocketTransport(sock)

    def attempts(self, *, again: bool) -> Iterator[socket.socket | None]:
        """The caller pauses after each None. When there is no hope, the next one raises."""
        yield from self._tries(RESTART_SECONDS if again else 0)
        # Only a stop takes the host along, and whoever was attached must not undo that.
        if again and not self.has_host():
            raise Refusal("daemon.stopped", "The daemon was stopped. Run `acpmux daemon start` to go on.")
        is_agent = self.is_agent()
        if self._start and not is_agent:
            yield from self._spawn()
        if again or self._start:
            yield from self._tries(PATIENCE_SECONDS)
        remedy = "Ask the person to run" if is_agent else "Run"
        advice = f"No daemon is running for {self.home.path}. {remedy} `acpmux daemon start`."
        raise Refusal("daemon.not_running", advice)

    def give_up(self) -> None:
        if not self.is_agent():  # an agent's command may be waiting for the link from another machine
            raise Refusal(
                "daemon.unresponsive",
                f"The daemon of {self.home.path} has not answered. `acpmux daemon restart` replaces it, "
                "and its turns go on.",
            )

    def is_agent(self) -> bool:
        return bool(self.caller) or self._descends_from_host()

    def listening(self, role: str) -> list[int]:
        """The pid of the daemon or the host, if it has its socket."""
        from acpmux_actors.system.peers import peer_lineage

        if not (sock := self._dial(self.home.socket if role == "daemon" else self.home.link_socket)):
            return []
        with sock:
            return peer_lineage(sock)[:1]

    def has_daemon(self) -> bool:
        return self._listens(self.home.socket)

    def has_host(self) -> bool:
        return self._listens(self.home.link_socket)

    def has_host_of_other_version(self) -> bool:
        from acpmux_actors.protocol.link import has_other_version

        if not (sock := self._dial(self.home.link_socket)):
            return False
        with sock:
            return has_other_version(sock)

    def _descends_from_host(self) -> bool:
        """Some agents strip whatever looks like a token from their commands' environment."""
        from acpmux_actors.system.peers import lineage_of

        return any(host in lineage_of(os.getpid()) for host in self.listening("host"))

    def _listens(self, path: str) -> bool:
        if sock := self._dial(path):
            sock.close()
        return sock is not None

    def _tries(self, seconds: float) -> Iterator[socket.socket | None]:
        deadline = self.now() + seconds
        while (sock := self._dial(self.home.socket)) or self.now() < deadline:
            yield sock

    def _dial(self, path: str) -> socket.socket | None:
        try:
            return connect(path)
        except (FileNotFoundError, ConnectionError):
            return None
        except OSError as error:
            raise self._unusable(error) from None

    def _spawn(self) -> Iterator[socket.socket | None]:
        from acpmux_actors.system import launch

        deadline = self.now() + PATIENCE_SECONDS
        # The lock's owner may be a daemon that is just stopping, so one try is not enough.
        while self.now() < deadline:
            try:
                process = launch.spawn("daemon", self.home)
            except OSError as error:
                raise self._unusable(error) from None
            threading.Thread(target=process.wait, daemon=True).start()  # leaves no zombie
            if complaint := launch.complaint(process):
                raise Refusal("daemon.start_failed", complaint)
            yield from self._tries(LOCK_OWNER_SECONDS)
            if process.returncode:
                break
        raise Refusal("daemon.start_failed", f"The daemon did not start. See {self.home.log} for the cause.")

    def _unusable(self, error: OSError) -> Refusal:
        return Refusal(
            "home.unusable",
            f"Cannot use {self.home.path}: {error.strerror}. Set ACPMUX_HOME to a folder of your own.",
        )
