"""A running home with one of everything that a case may need, small or large.

`lead` is a capped coordinator in mid-turn, with the big tree and the full mailbox. `lead/worker` is in
mid-turn too, and `lead/a` is the top of the deep tree.
`log` has the long log, `talker` the big reply, and `sink` is paused, so it only keeps mail.
The last two are shared, so that `lead` may reach them. `work` is made for the first case that asks for it:
it is in mid-turn on the big repository, and has the big board, whose tasks all wait for one that never ends.
"""

import json
import time
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import psutil

from acpmux_actors.core.limits import AGENT_MESSAGE_BYTES, MAILBOX_ITEMS
from acpmux_actors.core.tasks import MOST_OPEN
from bench.rig.board import Board, Json, task
from bench.rig.checks import Failed, check
from bench.rig.history import TAIL, Shape, lane
from bench.rig.lab import Sizes
from bench.rig.prompter import Prompter
from bench.rig.repository import Repository
from bench.rig.subjects import Acpmux
from tests.rig.waiting import until


class Load(NamedTuple):
    shape: Shape
    mail: int
    message_bytes: int
    posts: int  # announcements, and as many offers
    tasks: int
    files: int

    @classmethod
    def large(cls, sizes: Sizes) -> "Load":
        scale = max(sizes.scales)
        mail = MAILBOX_ITEMS * scale // 10 - 200  # the cases add some
        shape, tasks = Shape.retaining(1000 * scale, sizes.events), MOST_OPEN * scale // 10 - 200
        shape = shape._replace(others=shape.others - 100 * scale, depth=100 * scale)
        return cls(shape, mail, AGENT_MESSAGE_BYTES - 100, 10 * scale, tasks, sizes.files)

    def __str__(self) -> str:
        lanes, others, events, depth = self.shape
        return (
            f"{lanes + others + depth + 2:,} sessions, a tree {lanes:,} wide and {depth:,} deep, "
            f"a log of {max(events // 2, TAIL):,} events, "
            f"{self.mail:,} held messages, texts of {self.message_bytes:,} bytes, "
            f"{self.posts} announcements and as many offers, "
            f"a board of {self.tasks:,} tasks, a repository of {self.files:,} files"
        )


SMALL = Load(Shape(lanes=3, depth=3), mail=3, message_bytes=100, posts=2, tasks=3, files=3)


class Stage:
    def __init__(self, acpmux: Acpmux, load: Load) -> None:
        self.acpmux, self.peer = acpmux, acpmux.start()
        self.cwd = str(acpmux.folder)
        self.text = ("A line of a long message, as in a pasted log.\n" * load.message_bytes)[
            : load.message_bytes
        ]
        self._load, self._numbers, self.has_daemon = load, count(), True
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

    @cached_property
    def repository(self) -> Repository:
        return Repository(self.acpmux, self._load.files)

    @cached_property
    def board(self) -> str:
        board = Board(self.acpmux, self.repository, "work")
        board.wait()
        self._known_as["work"] = board.id
        self.acpmux.hold(board.id, tools=True)
        self.tool("work", "AddTasks", {"tasks": [task("first", brief="hold")]})
        self.tool("work", "AddTasks", {"tasks": self.tasks(self._load.tasks, "first")})
        until(lambda: self.peer.attempt("_acpmux/info", sessionId="work/first").get("result", {}).get("pid"))
        return "work"

    @cached_property
    def printer(self) -> str:
        """A session whose prompt, reply and tool output are each one long line."""
        size, session = self._load.message_bytes, self.acpmux.new("printer")
        self.peer.turn(session, f"noise {8 * size // 10**6}\nstream {size // 50} 50\n{'word ' * (size // 5)}")
        return "printer"

    # Things to use up

    def stop(self) -> None:
        self.acpmux.stop()
        self.has_daemon = False

    def tasks(self, number: int, *after: str) -> list[Json]:
        return [task(self.name(), *after, brief="hold") for _ in range(number)]

    def waiting_task(self) -> str:
        self.tool(self.board, "AddTasks", {"tasks": (tasks := self.tasks(1, "first"))})
        return f"work/{tasks[0]['name']}"

    def cancelled_task(self) -> str:
        self.peer.call("_acpmux/update_task", name=(name := self.waiting_task()), action="cancel")
        return name

    def whole_list(self) -> tuple[str, list[Json]]:
        """A paused root, and as many tasks as the board has, each after the last."""
        names = [self.name() for _ in range(self._load.tasks)]
        self.peer.call("_acpmux/cancel", sessionId=self.acpmux.new(root := self.name()), tree=True)
        return root, [task(name, *names[max(at - 1, 0) : at]) for at, name in enumerate(names)]

    def result(self) -> str:
        """A tree in which one task has landed."""
        board = Board(self.acpmux, self.repository, self.name())
        board.add([task(self.name())])
        board.wait()
        return board.name

    def merged(self) -> str:
        self.peer.call("_acpmux/merge", sessionId=(root := self.result()))
        return root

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

    def openable(self) -> str:
        """A lane whose agent has a program of its own."""
        self.peer.turn(self.acpmux.new(name := self.name(), parent="lead", harness="opens"), "echo hi")
        return f"lead/{name}"

    def paused(self) -> str:
        self.peer.call("_acpmux/cancel", sessionId="lead", tree=True)
        return "lead"

    def questioning(self) -> str:
        self.tool("lead/worker", "AskPerson", {"question": f"Keep {self.name()}?"})
        return "lead/worker"

    def asking(self) -> tuple[str, str]:
        """A lane with an open permission request, and the request's id."""
        self.peer.call("_acpmux/wait", sessionId=lane(0))
        self.peer.post(lane(0), "ask", attach=False)
        for _ in range(1000):
            if pending := self.peer.call("_acpmux/pending")["pending"]:
                return lane(0), pending[0]["permissionId"]
            time.sleep(0.01)
        raise Failed("the permission request never came")
