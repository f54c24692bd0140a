"""Agents of mixed traits, whose turns are made up as they go."""

import itertools
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from acpmux_actors.harness.agent.scripts import Script, ScriptTable
from acpmux_actors.harness.agent.tools import ToolError
from acpmux_actors.harness.agent.turn import Turn
from acpmux_actors.harness.simulation import choices
from acpmux_actors.harness.simulation.facts import MailItem, SessionFacts
from acpmux_actors.harness.simulation.ledger import Ledger
from acpmux_actors.harness.simulation.person import REMOTE
from acpmux_actors.harness.simulation.work.agents import Workers
from acpmux_actors.protocol.link import ACK_BYTES

MOST_SESSIONS = 8
_REFUSALS = ("capacity.full", "session.not_found", "session.paused", "start.failed", "permission.other_tree")
_STEERING = (*["injects"] * 3, "fickle", "fickle", "none", "none", "declines", "starts_turn", "silent")


class RandomAgents(ScriptTable):
    """Every move uses up some `energy`. With none left, each turn just reads its mail and ends."""

    def __init__(self, ledger: Ledger, energy: int, workers: Workers | None) -> None:
        super().__init__()
        self.energy = energy
        self.start = "works"  # for every agent that starts now
        self._ledger, self._random = ledger, ledger.world.random
        self._workers = workers
        self._numbers = itertools.count(1)
        self._moves = choices.RandomSubset(self._random, _MOVES, 0.75)
        self._mishaps = choices.RandomSubset(self._random, _MISHAPS, 0.5)
        self._mishap_chance = self._random.choice((0, 0.1, 0.3))

    def script_for(self, name: str) -> Script:
        return self._play

    def traits_for(self, name: str) -> dict[str, Any]:
        if name not in self.traits:
            choose = self._random.choice
            steering = choose(_STEERING)
            self.traits[name] = {
                "steering": steering,
                "steer_seconds": choose((0, 0, 0.02, 1, 5, 5 if steering == "starts_turn" else 15)),
                "start_seconds": choose((0, 0, 1, 12)),
                "ignores_cancel": choose((False,) * 5 + (True,)),
                "restores": choose(("resume", "resume", "load", "none")),
                "restore_fails": choose((False,) * 7 + (True,)),
                "forks": choose((True, False)),
                "modes": (),
                "models": (),
            }
        traits = self.traits[name] | {"start": self.start}
        if traits["steering"] == "fickle":
            traits["steering"] = self._random.choice(("injects", "declines"))
        return traits

    async def _play(self, turn: Turn) -> str:
        random = self._random
        is_prompt = self._ledger.agent_turn_of(turn.name).via == "prompt"
        if is_prompt and self.energy > 0 and random.random() < self._mishap_chance / 4:
            self._ledger.happened["prompt refused as busy"] += 1
            turn.busy()
        turn.take()
        turn.tokens = random.randint(1, 100)
        if turn.number == 1 and "/" not in turn.name and not self._workers:
            for _ in range(random.randint(1, 3)):
                await self._make(RandomAgents.spawn, turn)
        for _ in range(random.choice((0, 0, 0, 1, 2) if self._workers else (0, 1, 2, 3, 5))):
            await self._make(random.choice(self._moves), turn)
        if self._workers:
            await self._workers.play(turn)
        if self.energy > 0 and random.random() < self._mishap_chance:
            what, mishap = random.choice(self._mishaps)
            self._ledger.happened[what] += 1
            mishap(turn)
        return self._word()

    def _word(self) -> str:
        return f"<{next(self._numbers)}> "

    async def _make(self, move: "Move", turn: Turn) -> None:
        if self.energy > 0:
            self.energy -= 1
            with suppress(ToolError):
                await move(self, turn)

    def _seconds(self) -> float:
        return choices.duration_ms(self._random) / 1000

    async def _post(self, item: MailItem, call: Awaitable[object]) -> None:
        try:
            await call
        except ToolError as error:
            if error.reason in _REFUSALS:
                item.refusal = error.reason
        else:
            item.receipt = "accepted"
        self._ledger.check("answered", item)

    # Moves

    async def spawn(self, turn: Turn) -> None:
        if len(self._ledger.sessions) < MOST_SESSIONS:
            name, where = f"a{next(self._numbers)}", self._random.choice(({}, {}, {}, {"host": REMOTE}))
            item = self._ledger.write("message", turn.name, f"{turn.name}/{name}")
            await self._post(item, turn.spawn(name, item.text, **where))

    async def send(self, turn: Turn) -> None:
        """Often to the parent and several in a row, as a lane does."""
        random, sessions = self._random, self._ledger.sessions
        parent = turn.name.rpartition("/")[0]
        target = parent if parent and random.random() < 0.5 else random.choice([turn.name, *sessions])
        kind = "message" if target.split("/")[0] == turn.name.split("/")[0] else "outside message"
        for _ in range(random.choice((1, 1, 2, 3))):
            item = self._ledger.write(kind, turn.name, target, choices.padding(random))
            wake = random.random() < 0.8
            item.wakes = wake and target != turn.name
            await self._post(item, turn.send(target, item.text, wake=wake))

    async def work(self, turn: Turn) -> None:
        await turn.work(self._seconds())

    async def sleep(self, turn: Turn) -> None:
        await turn.sleep(self._seconds())

    async def stall(self, turn: Turn) -> None:
        await turn.sleep(minutes=25)

    async def wait(self, turn: Turn) -> None:
        await turn.wait(self._seconds())

    async def drop_a_wait(self, turn: Turn) -> None:
        try:
            quietly = self._random.random() < 0.5
            await turn.call("WaitAgent", {"timeout_ms": 300_000}, timeout=self._seconds(), quietly=quietly)
        except ToolError as error:
            if (
                error.reason == "tools.timeout"
                and (logged := self._ledger.sessions.get(turn.name))
                and logged.turn
            ):
                logged.turn.has_dropped_call = True

    async def speak(self, turn: Turn) -> None:
        """Now and then at such length that a remote host is acknowledged with nothing else to send."""
        turn.say(self._word())
        if self._ledger.agent_turn_of(turn.name).session.host and self._random.random() < 0.5:
            turn.think("." * ACK_BYTES)
        await turn.sleep(self._seconds())

    async def ask(self, turn: Turn) -> None:
        await turn.ask()

    async def interrupt(self, turn: Turn) -> None:
        if below := [
            each for name, each in self._ledger.sessions.items() if name.startswith(f"{turn.name}/")
        ]:
            target: SessionFacts = self._random.choice(below)
            target.interrupts += 1
            target.interrupted()
            await turn.interrupt(target.name)
            target.interrupts -= 1

    async def offer(self, turn: Turn) -> None:
        if len(self._ledger.sessions) < MOST_SESSIONS:
            await turn.offer("Side work", self._ledger.write("outside message", turn.name, None).text)

    async def speak_late(self, turn: Turn) -> None:
        turn.say_later("One more thing. ", self._seconds())

    async def leave_running(self, turn: Turn) -> None:
        turn.leave_running(self._seconds())


Move = Callable[[RandomAgents, Turn], Awaitable[None]]

_MOVES: dict[Move, int] = {
    RandomAgents.send: 10,
    RandomAgents.work: 10,
    RandomAgents.spawn: 5,
    RandomAgents.wait: 5,
    RandomAgents.sleep: 4,
    RandomAgents.speak: 4,
    RandomAgents.ask: 3,
    RandomAgents.interrupt: 2,
    RandomAgents.drop_a_wait: 2,
    RandomAgents.stall: 1,
    RandomAgents.offer: 1,
    RandomAgents.speak_late: 1,
    RandomAgents.leave_running: 1,
}

_MISHAPS: dict[tuple[str, Callable[[Turn], object]], int] = {
    ("agent exits", Turn.exit): 2,
    ("agent overloaded", Turn.overloaded): 2,
    ("usage limit", lambda turn: turn.usage_limit(hours=5)): 1,
    ("usage limit", Turn.usage_limit): 1,
    ("agent fails for good", Turn.fail): 1,
    ("agent refuses", lambda turn: turn.stop("refusal")): 1,
}
