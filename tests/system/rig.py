"""One user's machine: a home, a project folder, and what its processes and agents are seen to do."""

import itertools
import json
import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from acpmux_actors import Client
from acpmux_actors.client.local import LocalEndpoint
from acpmux_actors.client.record import Record
from acpmux_actors.client.shutdown import stop_daemon
from acpmux_actors.system.home import Home, connect
from tests.client.processes import survivors
from tests.conftest import Acpmux

FULL = os.environ.get("ACPMUX_FULL") == "1"
MIB = 1 << 20
PATIENCE_SECONDS = 300 if FULL else 60

only_full = pytest.mark.skipif(not FULL, reason="slow: set ACPMUX_FULL=1")
only_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
decode = json.JSONDecoder(object_pairs_hook=Record).decode


def size(quick, full):
    return full if FULL else quick


def until(condition):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


def kill(*processes):
    """Returns once they are dead. All are frozen first, so that none can react to another's death."""
    for action in (psutil.Process.suspend, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                action(process)
    until(lambda: not survivors(processes))


def peak_mib(process):
    """The most memory that it has ever held. macOS tells only how much it holds now."""
    if sys.platform != "linux":
        return process.memory_info().rss // MIB
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) // 1024


class Wire:
    """The socket, with no client library in between."""

    def __init__(self, path):
        self.socket = connect(str(path))
        self.socket.settimeout(PATIENCE_SECONDS)
        self._lines = self.socket.makefile("rb")
        self._ids = itertools.count(1)

    def close(self):
        self._lines.close()
        self.socket.close()

    def line(self, method, params):
        """A request's id and bytes."""
        number = next(self._ids)
        message = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        return number, json.dumps(message).encode() + b"\n"

    def request(self, method, params):
        number, line = self.line(method, params)
        self.socket.sendall(line)
        return number

    def read(self):
        """The next message, or None once the daemon has hung up."""
        with suppress(ConnectionResetError):
            if (line := self._lines.readline()).endswith(b"\n"):
                return decode(line.decode())
        return None

    def answer(self, number):
        while (message := self.read()) is not None:
            if "method" not in message and message.id == number:
                return message
        raise ConnectionError("the daemon hung up")

    def call(self, method, params):
        return self.answer(self.request(method, params))

    def verdict(self):
        """Of the next mail: the receipt's delivery, or the refusal's reason."""
        while True:
            message = self.read()
            if "error" in message:
                return message.error.data.reason
            if message.get("method") == "_acpmux/prompt_accepted":
                return message.params.delivery


def mail(session, text, **options):
    """The parameters of `session/prompt`."""
    meta = {"acpmux": {"attach": False, **options}}
    return {"sessionId": session, "prompt": [{"type": "text", "text": text}], "_meta": meta}


class Site:
    """An agent follows the script in scripts.py that its name selects, or else the commands in its mail."""

    def __init__(self, folder, home="home"):
        self.folder = folder
        self.home = folder / home
        self.project = folder / "project"
        self.project.mkdir()
        self.home.mkdir(parents=True)
        self.acpmux = Acpmux(self.home, self.project)
        self.strays = []  # processes to end afterwards, in case the product does not
        self._journal = folder / "journal.jsonl"
        self._journal.touch()
        self._connections = []
        env = {
            "ACPMUX_SCRIPT": str(Path(__file__).with_name("scripts.py")),
            "ACPMUX_SCRIPT_JOURNAL": str(self._journal),
        }
        self.config = {"defaultHarness": "scripted", "harnesses": {"scripted": {"env": env}}}
        self.configure(permissionPolicy="approve-all")
        self.client = self.connect()

    def configure(self, harnesses=None, **settings):
        self.config["harnesses"] |= harnesses or {}
        self.config |= settings
        (self.folder / "config.new").write_text(json.dumps(self.config))
        (self.folder / "config.new").replace(self.home / "config.json")

    def connect(self, start=True):
        self._connections.append(client := Client(self.home, endpoint=self._endpoint(start)))
        return client

    def wire(self):
        self.client.status()
        self._connections.append(wire := Wire(self.home / "acpmux.sock"))
        return wire

    def new(self, name, text=None, **options):
        return self.client.new(name, text, **{"cwd": self.project} | options)

    def _endpoint(self, start=True):
        return LocalEndpoint(Home(self.home), start=start, environ=self.acpmux.env)

    # What the agents saw

    def journal(self, name=None, event=None):
        entries = map(decode, self._journal.read_text().split("\n")[:-1])
        return [each for each in entries if name in (None, each.name) and event in (None, each.event)]

    def seen(self, name):
        return [entry.body for entry in self.journal(name, "mail")]

    def notes(self, name):
        return [entry.value for entry in self.journal(name, "note")]

    def sh(self, name, command):
        """Has that agent run a shell command. Returns what it printed, then `exit N` if it failed."""
        return self.client.ask(name, f"sh {command}").text

    # What the daemon logged

    def results(self, name):
        return [event.msg for event in self.client.events(name, kinds=["turn_result"])]

    def outcomes(self, name):
        return [result.outcome for result in self.results(name)]

    def said(self, name):
        """All the text of each turn."""
        turns = []
        for event in self.client.iter_events(name, kinds=["turn_started", "session_update"]):
            if event.kind == "turn_started":
                turns.append([])
            elif event.msg.session_update == "agent_message_chunk":
                turns[-1].append(event.msg.content.text)
        return ["".join(chunks) for chunks in turns]

    # Processes

    @property
    def daemon(self):
        return psutil.Process(self.client.status().pid)

    @property
    def host(self):
        return psutil.Process(self.client.status().host_pid)

    def running(self, role):
        """This home's background daemons or hosts, found without asking any of them."""
        words = [f"acpmux_actors.{role}", str(self.home.resolve())]
        found = psutil.process_iter(["cmdline"])
        return survivors([each for each in found if (each.info["cmdline"] or [])[3:5] == words])

    def is_listening(self):
        return self._endpoint().has_daemon()

    def close(self):
        """Ends everything, and fails if a script raised or the product logged a bug."""
        for connection in self._connections:
            connection.close()
        for process in self.acpmux.started:
            with process:
                process.kill()
        try:
            stop_daemon(self._endpoint())
        finally:
            tops = self.running("daemon") + self.running("host")
            kill(*tops, *(child for top in tops for child in top.children(recursive=True)), *self.strays)
        assert self.journal(event="script_failed") == []
        for log in self.home.glob("*.log"):
            assert "Traceback" not in (text := log.read_text()), text
