"""Plays the daemon to a real host process."""

import os
import select
import socket
import subprocess
import sys
from contextlib import suppress

from acpmux_actors.host import paths
from acpmux_actors.protocol import frames
from acpmux_actors.protocol.link import MAGIC, Reader, Window, pack
from acpmux_actors.system import launch
from acpmux_actors.system.home import connect

PATIENCE = 20
NAME = "0123456789abcdef"
UNWRITABLE_LOG = "exec 2</dev/null"  # every write fails, as on a full disk

# Shorter waits, and a stand-in for the daemon that reports to a socket and lives while that is open.
HASTY_HOST = """
import os, subprocess, sys
if os.environ.get("AS_ON_MACOS"):
    import psutil, shutil
    from acpmux_actors.host import kernel
    real, sys.platform = sys.platform, "darwin"
    from acpmux_actors.host import processes
    sys.platform, kernel.adopt_orphans = real, lambda: False
from acpmux_actors.host import __main__, helpers, reaper, revival, server
from acpmux_actors.system import launch

DAEMON = '''
import socket
line = socket.socket(socket.AF_UNIX)
try:
    line.connect("revived.sock")
    line.recv(1)
finally:
    print("the store cannot be opened")
    raise SystemExit(1)
'''
revival.PERIOD_SECONDS = 1.0
helpers.REMOVAL_SECONDS = float(sys.argv.pop())
reaper.GRACE_SECONDS, server.LINGER_SECONDS = float(sys.argv.pop()), float(sys.argv.pop())
launch.spawn = lambda role, home, environ, python=None: subprocess.Popen(
    [sys.executable, "-IS", "-c", DAEMON],
    cwd=home.path, env=environ, stdout=subprocess.PIPE, start_new_session=True,
)
sys.exit(__main__.main())
"""


def python(code: str) -> list[str]:
    return [frames.PYTHON, "-ISu", "-c", code]


def shell(code: str) -> list[str]:
    return ["sh", "-c", code]


class Link:
    def __init__(self, sock: socket.socket, cwd: str, window: Window | None = None, **hello) -> None:
        self.socket = sock
        self.cwd = cwd
        self.window = window or Window()
        self.reader = Reader()
        self.inbox: list = []
        sock.settimeout(PATIENCE)
        usual = frames.Hello(frames.VERSION, "", self.window.received, False, None)
        sock.sendall(MAGIC + pack(usual._replace(**hello)))
        self.welcome = self.take(frames.Welcome)

    def send(self, *sent) -> None:
        self.socket.sendall(b"".join(map(self.window.add, sent)))

    def say(self, frame) -> None:
        self.socket.sendall(pack(frame, self.window.received))

    def receive(self) -> bool:
        data = self.socket.recv(1 << 20)
        for acknowledged, number, frame in self.reader.feed(data):
            self.window.acknowledge(acknowledged)
            if not number or self.window.accept(number):
                self.inbox.append(frame)
        return bool(data)

    def falls_silent(self, seconds: float) -> None:
        while select.select([self.socket], [], [], seconds)[0]:
            assert self.receive()

    def ends(self) -> bool:
        with suppress(ConnectionResetError):
            while self.receive():
                pass
        return True

    def take(self, kind, stream: str | None = None):
        while True:
            for index, frame in enumerate(self.inbox):
                if isinstance(frame, kind) and (stream is None or frame.stream == stream):
                    return self.inbox.pop(index)
            assert self.receive(), f"the link ended with {self.inbox}"

    def lines(self, stream: str, count: int = 1) -> list[str]:
        data = b""
        while data.count(b"\n") < count:
            data += self.take(frames.Lines, stream).data
        return data.decode().splitlines()

    def spawn(self, stream: str, argv: list[str], **fields) -> None:
        usual = frames.Spawn(stream, argv, self.cwd, "tree", None, {}, {}, [], None, None)
        self.send(usual._replace(**fields))

    def start(self, stream: str, argv: list[str], **fields) -> frames.Started:
        self.spawn(stream, argv, **fields)
        answer = self.take(frames.Started | frames.Exited, stream)
        assert isinstance(answer, frames.Started), answer
        return answer

    def run(self, stream: str, argv: list[str], **fields) -> tuple[str, frames.Exited]:
        """All that an agent wrote before its Exited, and that frame."""
        self.spawn(stream, argv, **fields)
        return self.outcome(stream)

    def outcome(self, stream: str) -> tuple[str, frames.Exited]:
        output = b""
        while isinstance(frame := self.take(frames.Lines | frames.Exited, stream), frames.Lines):
            output += frame.data
        return output.decode(), frame

    def stop(self, stream: str) -> frames.Exited:
        self.send(frames.Stop(stream))
        return self.take(frames.Exited, stream)


class Rig:
    def __init__(self, folder: str) -> None:
        self.cwd = folder
        self.folder = os.path.join(folder, "a home with spaces " + "x" * 80)
        self.home = paths.remote_home(self.folder, NAME)
        self.home.create()
        self.hosts: list[subprocess.Popen] = []

    def start_host(
        self,
        *flags: str,
        linger: float = PATIENCE,
        grace: float = 0.2,
        removal: float = PATIENCE,
        limits: str = ":",
    ) -> subprocess.Popen:
        argv = [
            sys.executable,
            "-c",
            HASTY_HOST,
            self.home.path,
            *flags,
            str(linger),
            str(grace),
            str(removal),
        ]
        with open(os.path.join(self.cwd, "host.log"), "a") as log:
            host = subprocess.Popen(
                ["sh", "-c", f'{limits}; exec "$@"', "sh", *argv], stdout=subprocess.PIPE, stderr=log
            )
        self.hosts.append(host)
        assert launch.complaint(host) == ""
        return host

    def link(self, **hello) -> Link:
        return Link(connect(self.home.link_socket), self.cwd, **hello)

    def resume(self, link: Link) -> Link:
        return self.link(window=link.window, run=link.welcome.run)

    def close(self) -> None:
        for host in self.hosts:
            host.terminate()
            try:
                host.wait(PATIENCE)
            finally:
                host.kill()
        if self.hosts:
            with open(os.path.join(self.cwd, "host.log"), "a+") as log:
                log.seek(0)
                assert "Traceback" not in (text := log.read()), text
