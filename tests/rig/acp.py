"""A real daemon between peers that the test plays. Every frame that a peer gets is checked against ACP."""

import json
import os
import socket
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from acpmux_actors import scratch
from acpmux_actors.client.local import LocalEndpoint
from acpmux_actors.client.shutdown import stop_daemon
from acpmux_actors.system.home import connect
from tests.rig import official
from tests.rig.peer import ListeningPeer, text
from tests.rig.waiting import PATIENCE_SECONDS

IMAGE = {"type": "image", "mimeType": "image/png", "data": "aGk="}
RESOURCE = {"type": "resource", "resource": {"uri": "file:///a.py", "text": "x = 1"}}
LINK = {"type": "resource_link", "uri": "file:///b.py", "name": "b.py"}
SERVER = {"name": "notes", "command": "/bin/notes", "args": [], "env": [{"name": "KEY", "value": "s3cret"}]}
OPTIONS = [
    {"optionId": "yes", "name": "Yes", "kind": "allow_once"},
    {"optionId": "no", "name": "No", "kind": "reject_once"},
]


def chosen(option_id):
    return {"outcome": {"outcome": "selected", "optionId": option_id}}


class AcpPeer(ListeningPeer):
    def __init__(self, source, sink):
        self._asked = {}
        super().__init__(source, sink)

    def line(self, method, /, **params):
        number, line = super().line(method, **params)
        self._asked[number] = method
        return number, line

    def check(self):
        for frame in self.frames:
            official.check(frame, self._asked)


class AcpClient(AcpPeer):
    def new(self, name=None, servers=()):
        meta = {"_meta": {"acpmux": {"name": name}}} if name else {}
        return self.call("session/new", cwd="/", mcpServers=list(servers), **meta)["sessionId"]

    def open(self, how, session, servers=()):
        return self.call(f"session/{how}", sessionId=session, cwd="/", mcpServers=list(servers))

    def prompt(self, session, words, *blocks):
        return self.request("session/prompt", sessionId=session, prompt=[text(words), *blocks])

    def steer(self, session, words, **steering):
        params = {"sessionId": session, "prompt": [text(words)], "_meta": {"steering": steering}}
        return self.call("_session/steering", **params)["outcome"]

    def stop_reason(self, number):
        return self.result(number)["stopReason"]

    def updates(self, *kinds):
        return [
            each["update"] for each in self.got("session/update") if each["update"]["sessionUpdate"] in kinds
        ]

    @property
    def said(self):
        return "".join(update["content"]["text"] for update in self.updates("agent_message_chunk"))

    @property
    def tool_calls(self):
        """By title, as an editor would now show them."""
        calls = {}
        for update in self.updates("tool_call", "tool_call_update"):
            assert (update["toolCallId"] in calls) == (update["sessionUpdate"] == "tool_call_update"), update
            calls.setdefault(update["toolCallId"], {}).update(update)
        for call in calls.values():
            call["text"] = "\n".join(item["content"]["text"] for item in call.get("content", []))
        return {call["title"]: call for call in calls.values()}


class Puppet(AcpPeer):
    """An agent that the test plays. It answers all but prompts by itself, and starts in its default mode."""

    def __init__(self, sock, env):
        self.env = env
        self.settings = {"mode": "ask", "effort": "low", "fast": False}
        self.opened = None  # the request that opened its conversation
        self._sock = sock
        self._turn = None
        super().__init__(sock, sock)

    def react(self, frame):
        params = frame.get("params")
        match frame.get("method"):
            case "initialize":
                capabilities = {"sessionCapabilities": {"resume": {}, "fork": {}}}
                meta = {"steering": {"supported": True}}
                self.reply(frame, {"protocolVersion": 1, "agentCapabilities": capabilities, "_meta": meta})
            case "session/new" | "session/resume" | "session/fork":
                self.opened = frame
                modes = [{"id": mode, "name": mode} for mode in ("ask", "plan")]
                modes = {"currentModeId": "ask", "availableModes": modes}
                self.reply(frame, {"sessionId": "talk", "modes": modes, "configOptions": self._options()})
            case "session/set_mode":
                self.settings["mode"] = params["modeId"]
                self.reply(frame, {})
            case "session/set_config_option":
                self.settings[params["configId"]] = params["value"]
                self.reply(frame, {"configOptions": self._options()})
            case "_session/steering":
                self.reply(frame, {"outcome": "injected"})
            case "session/prompt":
                self._turn = frame
            case "session/cancel" if self._turn:
                self.end(stop_reason="cancelled")

    def _options(self):
        efforts = [{"value": effort, "name": effort} for effort in ("low", "high")]
        effort = {"id": "effort", "name": "Effort", "type": "select", "options": efforts}
        fast = {"id": "fast", "name": "Fast", "type": "boolean"}
        return [option | {"currentValue": self.settings[option["id"]]} for option in (effort, fast)]

    @property
    def servers(self):
        return self.opened["params"]["mcpServers"]

    def turn(self):
        """Waits for the next prompt, and returns its blocks."""
        return self.expect("session/prompt")["params"]["prompt"]

    def update(self, kind, **fields):
        self.notify("session/update", sessionId="talk", update={"sessionUpdate": kind, **fields})

    def say(self, words):
        self.update("agent_message_chunk", content=text(words))

    def ask(self, title, kind="execute"):
        tool_call = {"toolCallId": "t1", "title": title, "kind": kind, "rawInput": {"command": title}}
        return self.request(
            "session/request_permission", sessionId="talk", toolCall=tool_call, options=OPTIONS
        )

    def end(self, words=None, stop_reason="end_turn"):
        if words:
            self.say(words)
        turn, self._turn = self._turn, None
        self.reply(turn, {"stopReason": stop_reason})

    def answer(self, words):
        """One whole turn."""
        blocks = self.turn()
        self.end(words)
        return blocks

    def fail(self, message):
        turn, self._turn = self._turn, None
        self.send(id=turn["id"], error={"code": -32603, "message": message})

    def await_exit(self):
        self.until(lambda: self.has_ended)

    def exit(self):
        with suppress(OSError):
            self._sock.shutdown(socket.SHUT_RDWR)
        self._sock.close()


class Stage:
    """A home whose default harness is played by the test."""

    def __init__(self, client, listener):
        self.client = client
        self.peers = []
        self._unclaimed = []
        self._sockets = []
        self._news = threading.Condition()
        threading.Thread(target=self._accept, args=[listener], daemon=True).start()

    def _accept(self, listener):
        with suppress(OSError):
            while True:
                sock = listener.accept()[0]
                if not (line := sock.makefile("rb", buffering=0).readline()).endswith(b"\n"):
                    sock.close()  # its session was removed while it started
                    continue
                agent = Puppet(sock, json.loads(line))
                with self._news:
                    self.peers.append(agent)
                    self._unclaimed.append(agent)
                    self._news.notify_all()

    def agent(self, name):
        """The session's next process."""

        def find():
            return next((each for each in self._unclaimed if each.env["ACPMUX_SESSION_NAME"] == name), None)

        with self._news:
            agent = self._news.wait_for(find, PATIENCE_SECONDS)
            assert agent, f"{name} was not started"
            self._unclaimed.remove(agent)
        agent.until(lambda: agent.opened)
        return agent

    def child(self, name, task):
        """A new child, in its first turn."""
        parent, _, short = name.rpartition("/")
        self.client.new(short, task, parent=parent)
        agent = self.agent(name)
        agent.turn()
        return agent

    def connect(self):
        """An ACP client on the daemon's socket."""
        self.client.status()
        sock = connect(self.client.home.socket)
        self._sockets.append(sock)
        return self.greet(AcpClient(sock, sock))

    def greet(self, peer):
        self.peers.append(peer)
        peer.greeting = peer.call("initialize", protocolVersion=1, clientCapabilities={})
        return peer

    def stop_daemon(self, keep_agents):
        stop_daemon(LocalEndpoint(self.client.home), keep_agents=keep_agents)

    def clear(self):
        for summary in self.client.sessions():
            if not summary.parent:
                self.client.remove(summary.session_id, tree=True)
        for rule in self.client.rules():
            self.client.retire(rule.key)
        peers, self.peers, self._unclaimed = self.peers, [], []
        while self._sockets:
            with self._sockets.pop() as sock, suppress(OSError):
                sock.shutdown(socket.SHUT_RDWR)
        for peer in peers:
            if isinstance(peer, Puppet):
                peer.exit()
        for peer in peers:
            peer.check()


@pytest.fixture(scope="package")
def shared_stage():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as listener:
        address = os.path.join(folder, "stage.sock")
        listener.bind(address)
        listener.listen()
        argv = [sys.executable, "-IS", str(Path(__file__).with_name("puppet.py")), address]
        with scratch({"defaultHarness": "puppet", "harnesses": {"puppet": {"argv": argv}}}) as client:
            yield Stage(client, listener)


@pytest.fixture
def stage(shared_stage):
    yield shared_stage
    shared_stage.clear()


@pytest.fixture
def client(stage):
    return stage.client
