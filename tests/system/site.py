"""One user's machine: a home, a project folder, and what its processes and agents are seen to do."""

import json
import sys
from functools import partial
from pathlib import Path

import psutil
import pytest

from acpmux_actors import Client
from acpmux_actors.client.local import LocalEndpoint
from acpmux_actors.client.record import Record
from acpmux_actors.client.shutdown import stop_daemon
from acpmux_actors.system.home import Home, connect
from tests.conftest import Acpmux
from tests.rig.peer import Peer, prompt_params
from tests.rig.processes import kill, survivors
from tests.rig.waiting import FULL, PATIENCE_SECONDS

MIB = 1 << 20

only_full = pytest.mark.skipif(not FULL, reason="slow: set ACPMUX_FULL=1")
only_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
decode = partial(json.loads, object_pairs_hook=Record)


def size(quick, full):
    return full if FULL else quick


class Wire(Peer):
    """The socket, with no client library in between. `socket.sendall` writes without reading."""

    decode = staticmethod(decode)

    def __init__(self, path):
        self.socket = connect(str(path))
        self.socket.settimeout(PATIENCE_SECONDS)
        super().__init__(self.socket, self.socket)

    def close(self):
        self.socket.close()

    def verdict(self):
        """Of the next mail: the receipt's delivery, or the refusal's reason."""
        while True:
            message = self.take()
            if "error" in message:
                return message.error.data.reason
            if message.get("method") == "_acpmux/prompt_accepted":
                return message.params.delivery


def mail(session, text, **options):
    """The parameters of `session/prompt`."""
    return prompt_params(session, text, **{"attach": False} | options)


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
        self.journal_folder = folder / "journal"  # which a sandbox can be told to grant
        self.journal_folder.mkdir()
        self._journal = self.journal_folder / "journal.jsonl"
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
