"""A running home with one of everything that a case may need, small or large.

`lead` is a capped coordinator in mid-turn, with the big tree and the full mailbox. `lead/worker` is in
mid-turn too. `log` has the long log, `talker` the big reply, and `sink` is paused, so it only keeps mail.
The last two are shared, so that `lead` may reach them.
"""

import json
import time
from itertools import count
from typing import Any, NamedTuple

import psutil

from acpmux_actors.core.limits import AGENT_MESSAGE_BYTES, MAILBOX_ITEMS
from bench.rig.checks import Failed, check
from bench.rig.history import TAIL, Shape, lane
from bench.rig.lab import Sizes
from bench.rig.prompter import Prompter
from bench.rig.subjects import Acpmux


class Load(NamedTuple):
    shape: Shape
    mail: int
    message_bytes: int
    posts: int  # announcements, and as many offers

    @classmethod
    def large(cls, sizes: Sizes) -> "Load":
        scale = max(sizes.scales)
        mail = MAILBOX_ITEMS * scale // 10 - 200  # the cases add some
        return cls(Shape.retaining(1000 * scale, sizes.events), mail, AGENT_MESSAGE_BYTES - 100, 10 * scale)

    def __str__(self) -> str:
        lanes, others, events = self.shape
        return (
            f"{lanes + others + 2:,} sessions, a tree of {lanes:,}, "
            f"a log of {max(events // 2, TAIL):,} events, "
            f"{self.mail:,} held messages, texts of {self.message_bytes:,} bytes, "
            f"{self.posts} announcements and as many offers"
        )


SMALL = Load(Shape(lanes=3), mail=3, message_bytes=100, posts=2)


class Stage:
    def __init__(self, acpmux: Acpmux, load: Load) -> None:
        self.acpmux, self.peer = acpmux, acpmux.start()
        self.cwd = str(acpmux.folder)
        self.text = ("A line of a long message, as in a pasted log.\n" * load.message_bytes)[
            : load.message_bytes
        ]
        self._numbers = count()
        self.pid = self.peer.call("_acpmux/status")["pid"]
        self.peer.call("_acpmux/set_capacity", sessionId="lead", capacity=100)
        acpmux.hold("lead", capped=True, tools=True)
        self._known_as = {"lead": "lead", "lead/worker": acpmux.new("worker", parent="lead")}
        acpmux.hold(self._known_as["lead/worker"], tools=True)
        self.peer.turn(acpmux.new("talker", shared=True), f"stream {load.message_bytes // 50} 50")
        self.peer.call("_acpmux/cancel", sessionId=acpmux.new("sink", shared=True))
        acpmux.warm(["log"])
        for number in range(load.mail):
            self.peer.prompt("lead", f"Finding {number}", fromAgent=f"sender-{number % 30}", attach=False)
        self.agent = self._as_agent("lead/worker")
        for _ in range(load.posts):
            self.rule()
            self.offer()
        held = self.peer.call("_acpmux/info", sessionId="lead")["held"]
        check(held == load.mail, f"{held} messages are held in place of {load.mail}")

    def order(self, session: str, orders: str) -> str:
        """Steers orders into one of the open turns, and returns the line that they say."""
        self.peer.post(session, orders, steer=True)
        return self.peer.await_text(self._known_as[session])

    def tool(self, session: str, name: str, arguments: dict[str, Any]) -> float:
        """The agent times the call itself, after a rest in which the daemon finishes with the steer."""
        outcome = json.loads(self.order(session, f"rest 50\ntool {name} {json.dumps(arguments)}"))
        check(not outcome["error"], f"refused: {outcome['error']}")
        return float(outcome["ms"])

    def _as_agent(self, session: str) -> Prompter:
        agent = psutil.Process(self.peer.call("_acpmux/info", sessionId=session)["pid"])
        token = agent.environ()["ACPMUX_SESSION_TOKEN"]
        caller = {"callerSession": {"sessionId": self._known_as[session], "token": token}}
        peer = self.acpmux.connect()
        peer.call("initialize", protocolVersion=1, _meta={"acpmux": caller})
        return peer

    # Things to use up

    def name(self) -> str:
        return f"new-{next(self._numbers)}"

    def held(self) -> str:
        return str(self.peer.post("lead", "One more finding", fromAgent="sender-0")["promptId"])

    def rule(self) -> str:
        self.peer.call("_acpmux/forum/announce", key=(key := self.name()), text="Run the tests first.")
        return key

    def offer(self) -> str:
        return str(self.agent.call("_acpmux/offer", title="Tidy up", prompt="echo tidy")["offerId"])

    def busy(self) -> str:
        """A lane in mid-turn."""
        self.acpmux.hold(session := self.acpmux.new(self.name(), parent="lead"))
        return session

    def paused(self) -> str:
        self.peer.call("_acpmux/cancel", sessionId="lead", tree=True)
        return "lead"

    def asking(self) -> tuple[str, str]:
        """A lane with an open permission request, and the request's id."""
        self.peer.call("_acpmux/wait", sessionId=lane(0))
        self.peer.post(lane(0), "ask", attach=False)
        for _ in range(1000):
            if pending := self.peer.call("_acpmux/pending")["pending"]:
                return lane(0), pending[0]["permissionId"]
            time.sleep(0.01)
        raise Failed("the permission request never came")
