"""What is measured: the agent alone, acpmux in front of it, or acpx in front of it."""

import hashlib
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from time import monotonic
from typing import Self

from acpmux_actors.system.home import Home, connect
from bench.rig import processes
from bench.rig.acpx import Installation
from bench.rig.checks import check
from bench.rig.prompter import Prompter
from tests.rig.waiting import PATIENCE_SECONDS

AGENT_ARGV = [sys.executable, "-S", processes.AGENT]
ACPMUX = str(Path(sys.executable).with_name("acpmux"))
AT_ONCE = 5  # sessions that start together
OPENING_ARGV = ["sh", "-c", f'[ "$0" = cli ] || exec {shlex.join(AGENT_ARGV)}']  # its own program only exits


class Subject:
    """Lives in a fresh HOME, with none of the caller's variables but PATH. Only one may run at a time."""

    peer: Prompter

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.env = {
            "HOME": str(folder),
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "WAKEPY_FAKE_SUCCESS": "1",
        }
        self._children: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for child in self._children:
            with child:
                child.kill()
        processes.end_all()

    def start(self) -> Prompter:
        self.peer = self._open()
        self.peer.call("initialize", protocolVersion=1, clientCapabilities={})
        return self.peer

    def _open(self) -> Prompter:
        raise NotImplementedError

    def commands(self) -> dict[str, list[str]]:
        """Its command lines for `ls`, `send` and `send --no-wait`, on a session that this prepares."""
        raise NotImplementedError

    def spawn(self, argv: list[str]) -> Prompter:
        pipe = subprocess.PIPE
        child = subprocess.Popen(argv, env=self.env, cwd=self.folder, stdin=pipe, stdout=pipe)
        assert child.stdout and child.stdin
        self._children.append(child)
        return Prompter(child.stdout, child.stdin)

    def run(self, argv: list[str], stdin: bytes = b"", status: int = 0, cwd: Path | None = None) -> float:
        """The milliseconds that a whole process takes."""
        start, pipe = monotonic(), subprocess.PIPE
        with subprocess.Popen(
            argv, env=self.env, cwd=cwd or self.folder, stdin=pipe, stdout=pipe, stderr=pipe
        ) as child:
            try:
                _, complaint = child.communicate(stdin, PATIENCE_SECONDS)
            except BaseException:
                child.kill()
                raise
        ms = (monotonic() - start) * 1000
        check(child.returncode == status, f"exit {child.returncode}: {complaint.decode()[-300:].strip()}")
        return ms

    def new_sessions(self, count: int) -> list[str]:
        """Each has had one turn, so that an agent which starts lazily is running."""
        peer, sessions = self.peer, []
        for made in range(0, count, AT_ONCE):
            batch = range(min(AT_ONCE, count - made))
            requests = [peer.request("session/new", cwd=str(self.folder), mcpServers=[]) for _ in batch]
            sessions += self.warm([peer.result(request)["sessionId"] for request in requests])
        return sessions

    def warm(self, sessions: list[str]) -> list[str]:
        for session, request in [(each, self.peer.prompt(each, "echo ready")) for each in sessions]:
            self.peer.result(request)
            check(self.peer.take_text(session) == "ready", "a first turn gave the wrong text")
        return sessions


class Direct(Subject):
    def _open(self) -> Prompter:
        return self.spawn(AGENT_ARGV)


class Acpmux(Subject):
    def __init__(self, folder: Path, opens: bool = True) -> None:
        """`opens` adds a harness for `session open`, which the last release would refuse."""
        super().__init__(folder)
        self.home = Home(folder / ".acpmux-actors")
        self.home.create()
        self._sockets: dict[Prompter, socket.socket] = {}
        config = {
            "harnesses": {"fake": {"argv": AGENT_ARGV}}
            | ({"opens": {"argv": OPENING_ARGV, "preset": "codex"}} if opens else {}),
            "defaultHarness": "fake",
            "maxIdleAgents": 100,
            "loopGuard": 10**9,  # it still counts, but a flood does not pause the tree
        }
        Path(self.home.config).write_text(json.dumps(config))

    def __exit__(self, *_: object) -> None:
        self.hang_up(list(self._sockets))
        super().__exit__()

    def _open(self) -> Prompter:
        self.run([ACPMUX, "daemon", "start"])
        return self.connect()

    def commands(self) -> dict[str, list[str]]:
        send = [ACPMUX, "send", *self.new_sessions(1), "echo hi"]
        return {"ls": [ACPMUX, "ls"], "send": send, "no_wait": [*send, "--no-wait"]}

    def connect(self) -> Prompter:
        sock = connect(self.home.socket)
        peer = Prompter(sock, sock)
        self._sockets[peer] = sock
        return peer

    def hang_up(self, peers: Iterable[Prompter]) -> None:
        for peer in peers:
            self._sockets.pop(peer).close()

    def stop(self) -> None:
        self.run([ACPMUX, "daemon", "stop"])

    def new(self, name: str, cwd: Path | None = None, **options: object) -> str:
        """Returns the session's id, under which its text arrives."""
        meta = {"acpmux": {"name": name, **options}}
        return str(self.peer.call("session/new", cwd=str(cwd or self.folder), _meta=meta)["sessionId"])

    def hold(self, session: str, *, capped: bool = False, tools: bool = False) -> None:
        """Starts a turn that stays open until it is told `release`; if asked, with its relay running."""
        self.peer.post(session, "hold\n" + ('tool WaitAgent {"timeout_ms": 0}' if tools else "clock"))
        self.peer.await_text(session)
        if capped:
            self.peer.call("_acpmux/set_turn_cap", sessionId=session, turnCapMs=1)


class Acpx(Subject):
    """It is a client, not a server, so a bridge speaks ACP for it. That spares it a process per prompt."""

    def __init__(self, folder: Path, installed: Installation) -> None:
        super().__init__(folder)
        self._node, self._package = installed.node, installed.package
        config = {"defaultAgent": "fake", "agents": {"fake": {"command": shlex.join(AGENT_ARGV)}}}
        (folder / ".acpx").mkdir()
        (folder / ".acpx/config.json").write_text(json.dumps(config))

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        home = hashlib.sha256(bytes(self.folder)).hexdigest()[:10]
        shutil.rmtree(f"/tmp/acpx-{home}", ignore_errors=True)  # where it keeps this HOME's sockets

    def _open(self) -> Prompter:
        bridge = Path(__file__).with_name("acpx_bridge.mjs")
        return self.spawn([self._node, str(bridge), str(self._package), shlex.join(AGENT_ARGV)])

    def commands(self) -> dict[str, list[str]]:
        acpx = [self._node, str(self._package / "dist/cli.js"), "fake"]
        self.run([*acpx, "sessions", "new", "--name", "cli"])
        return {
            "ls": [*acpx, "sessions", "list", "--local"],
            "send": [*acpx, "-s", "cli", "echo hi"],
            "no_wait": [*acpx, "-s", "cli", "--no-wait", "echo hi"],
        }
