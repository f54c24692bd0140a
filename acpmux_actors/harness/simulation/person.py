"""A person who does anything, at any time."""

import itertools
from collections.abc import Callable
from typing import Any, TypeVar

from acpmux_actors.core.vocabulary import Json
from acpmux_actors.harness.simulation import choices
from acpmux_actors.harness.simulation.connection import OpenRequest, PersonConnection
from acpmux_actors.harness.simulation.facts import MailItem, SessionFacts, Setting
from acpmux_actors.harness.simulation.ledger import Ledger
from acpmux_actors.harness.simulation.project import CHECKS

T = TypeVar("T")

REMOTE = "box"
CAPS_MS = (1, 1_000, 5_000, 30_000, 60_000)
_TRY_AGAIN = ("store.full", "internal", "daemon.stopping")
_NOT_A_RESULT = (*_TRY_AGAIN, "start.failed", "session.not_found", "steer.unavailable")


class Person:
    def __init__(self, ledger: Ledger, lands: bool) -> None:
        self._ledger, self._lands = ledger, lands
        self._world, self._random = ledger.world, ledger.world.random
        self._sent: dict[str, tuple[MailItem, str, Json]] = {}  # by promptId
        self._names = (f"root{number}" for number in itertools.count(1))
        self._menu = choices.RandomSubset(self._random, _ACTS, 0.7)
        self._cap_chance = self._random.choice((0, 0.5, 1))
        self.connection = PersonConnection(self._world, self._notified)
        ledger.listeners.append(self._logged)

    def act(self) -> None:
        if sessions := list(self._ledger.sessions.values()):
            busy = [session for session in sessions if session.in_turn or session.waiting]
            among = busy if busy and self._random.random() < 0.7 else sessions
            self._random.choice(self._menu)(self, self._random.choice(among))
        else:
            self.found()

    def tidy(self) -> bool:
        """Lifts each pause, or else gives mail that wakes nobody a turn to go in with."""
        sessions = list(self._ledger.sessions.values())
        if paused := [session for session in sessions if session.paused]:
            for root in dict.fromkeys(session.root for session in paused):
                self.ask("_acpmux/set_budget", root, turns=None, tokens=None)
                self.ask("_acpmux/resume", root, tree=True)
            return True
        waiting = [session for session in sessions if session.waiting]
        for session in waiting:
            self.post(session, {})
        return bool(waiting)

    def ask(
        self,
        method: str,
        session: SessionFacts | None = None,
        then: Callable[[OpenRequest, Json], object] | None = None,
        again: bool = False,
        **params: Any,
    ) -> None:
        words = " ".join(
            f"{key}={value}" for key, value in params.get("_meta", {}).get("acpmux", params).items()
        )
        self._world.note("request", f"the person: {method} {session.name if session else ''} {words}")
        self.connection.ask(
            OpenRequest(method, ({"sessionId": session.id} if session else {}) | params, then, again)
        )

    def _counting(self, what: str) -> Callable[[OpenRequest, Json], None]:
        def count(_: OpenRequest, response: Json) -> None:
            self._ledger.happened[what] += "result" in response and response["result"] != {"removed": False}

        return count

    # Sessions

    def found(self, _: SessionFacts | None = None) -> None:
        random, name = self._random, next(self._names)
        options: Json = {"name": name, "capacity": random.choice((1, 1, 2, 2, 3, 5))}
        options["policy"] = random.choice(("ask", "ask", "ask", "approve-all", "deny-all"))
        options["shared"] = random.random() < 0.7
        self._ledger.capacities[name] = options["capacity"]
        if random.random() < 0.2:
            options["coordinator"] = True
            self._ledger.coordinators.add(name)
        if self._lands:
            options |= {"worktree": True, "worktrees": True, "withChanges": random.random() < 0.5}
            options |= {"check": CHECKS[0]} if random.random() < 0.9 else {}
            options["taskHosts"] = random.choice(([], [], [], [REMOTE], [REMOTE, "local"]))
            self._ledger.work.results[name].has_check = "check" in options
        self._open("session/new", None, options, cwd=self._world.cwd)

    def add_child(self, parent: SessionFacts) -> None:
        self._open(
            "session/new", None, {"name": next(self._names).replace("root", "own"), "parent": parent.name}
        )

    def fork(self, source: SessionFacts) -> None:
        name, results = next(self._names).replace("root", "fork"), self._ledger.work.results
        results[name].has_check = results[source.root.name].has_check
        self._open("session/fork", source, {"name": name})

    def _open(self, method: str, source: SessionFacts | None, options: Json, **params: Any) -> None:
        def opened(_: OpenRequest, response: Json) -> None:
            if "result" in response:
                self._ledger.happened["fork"] += bool(source)
                if session := self._ledger.sessions.get(options["name"]):
                    self.post(session, {})

        if not source and "worktrees" not in options and self._random.random() < 0.2:
            options["host"] = REMOTE
        self.ask(method, source, opened, _meta={"acpmux": options}, **params)

    def cancel(self, session: SessionFacts) -> None:
        self.ask("_acpmux/cancel", session, self._counting("cancel"), tree=self._random.random() < 0.3)
        if self._random.random() < 0.7:
            self._world.clock.after(choices.duration_ms(self._random), lambda: self.resume(session))

    def resume(self, session: SessionFacts) -> None:
        self.ask("_acpmux/resume", session, tree=self._random.random() < 0.3)

    def remove(self, session: SessionFacts) -> None:
        session.doomed = True
        self._insist("_acpmux/remove", session, self._counting("session removed"), tree=True)

    def attach(self, session: SessionFacts) -> None:
        self.ask("_acpmux/attach", session, tree=True)

    # Mail

    def prompt(self, session: SessionFacts) -> None:
        self.post(session, self._style())

    def relay(self, session: SessionFacts) -> None:
        """A burst from an agent outside the tree, which can ask for more than SendMessage can."""
        sender = self._random.choice(("ci", "bot"))
        for _ in range(self._random.randint(1, 3)):
            self.post(session, self._style() | {"fromAgent": sender})

    def _style(self) -> Json:
        styles: list[Json] = [{}, {"steer": True}, {"steer": True}, {"steer": False}, {"wake": False}]
        return self._random.choice([*styles, {"steerOnly": True}, {"interrupt": True}])

    def post(self, session: SessionFacts, options: Json) -> None:
        sender = options.get("fromAgent")
        kind = "outside message" if sender else "person"
        item = self._ledger.write(kind, sender, session.name, choices.padding(self._random))
        item.wakes, item.interrupts = options.get("wake", True), "interrupt" in options
        item.steer_only, item.is_pipelined = "steerOnly" in options, True
        prompt_id = f"#{item.number}"
        self._sent[prompt_id] = item, session.id, options | {"promptId": prompt_id}
        self._send(prompt_id)

    def _send(self, prompt_id: str) -> None:
        item, session_id, options = self._sent[prompt_id]

        def answered(request: OpenRequest, response: Json) -> None:
            reason = response.get("error", {}).get("data", {}).get("reason")
            if reason not in _NOT_A_RESULT:
                item.results.append(response.get("result") or response["error"])
            elif request.times_sent == 1 and (reason == "steer.unavailable" or not item.receipt):
                item.refusal = reason  # of a second request, it would say nothing about the first
            self._world.note(
                "request", f"the answer to {prompt_id}: {reason or response['result']['stopReason']}"
            )
            self._ledger.happened["steer-only refused"] += reason == "steer.unavailable"
            self._ledger.check("answered", item)

        meta, blocks = {"acpmux": options | {"attach": False}}, [{"type": "text", "text": item.text}]
        self._world.note("request", f"the person: sends to {item.recipient} {options}")
        params = {"sessionId": session_id, "prompt": blocks, "_meta": meta}
        self.connection.ask(OpenRequest("session/prompt", params, answered, is_repeatable=True))

    def repeat(self, _: SessionFacts) -> None:
        if accepted := [prompt_id for prompt_id, (item, *_) in self._sent.items() if item.receipt]:
            self._send(self._random.choice(accepted))

    def send_now(self, _: SessionFacts) -> None:
        if found := self._some_waiting():
            session, prompt_id = found
            session.waiting[prompt_id].sent_now = True
            self.ask(
                "_acpmux/queue_edit", session, self._counting("send now"), promptId=prompt_id, op="send_now"
            )

    def recall(self, _: SessionFacts) -> None:
        if found := self._some_waiting():
            session, prompt_id = found
            session.waiting[prompt_id].recalled = True
            self.ask("_acpmux/queue_remove", session, self._counting("mail removed"), promptId=prompt_id)

    def _some_waiting(self) -> tuple[SessionFacts, str] | None:
        waiting = [(each, prompt_id) for each in self._ledger.sessions.values() for prompt_id in each.waiting]
        return self._random.choice(waiting) if waiting else None

    def announce(self, _: SessionFacts) -> None:
        random = self._random
        how: Json = random.choice(({"urgent": True}, {"urgent": True}, {}, {"retire": True}))
        self.ask(
            "_acpmux/forum/announce", key=random.choice("ab"), text=f"rule {random.getrandbits(24)}", **how
        )

    # Settings

    def set_capacity(self, session: SessionFacts) -> None:
        if setting := session.root.capacity:
            self._set(session.root, "capacity", "capacity", setting, self._random.randint(1, 4))

    def set_cap(self, session: SessionFacts) -> None:
        self._set(session, "turn_cap", "turnCapMs", session.own_cap, self._random.choice((*CAPS_MS, 0, None)))

    def set_coordinator(self, session: SessionFacts) -> None:
        self._set(session, "coordinator", "coordinator", session.coordinator, self._random.random() < 0.7)

    def _set(self, session: SessionFacts, what: str, field: str, setting: Setting[T], value: T) -> None:
        number = setting.ask(value)

        def answered(_: OpenRequest, response: Json) -> None:
            if "result" in response:
                setting.confirm(number)
                self._ledger.happened[f"{what.replace('_', ' ')} set"] += 1

        params: Json = {field: value}
        self.ask(f"_acpmux/set_{what}", session, answered, True, **params)

    def set_budget(self, session: SessionFacts) -> None:
        budget: Json = self._random.choice(({"turns": self._random.randint(2, 12)}, {"tokens": 300}))
        self.ask("_acpmux/set_budget", session.root, **budget)

    # What the daemon asks and says

    def _logged(self, session: SessionFacts, kind: str, msg: Json) -> None:
        random, later = self._random, self._world.clock.after
        if kind == "created" and random.random() < self._cap_chance:
            later(random.choice((100, 1_100, 13_000)), lambda: self.set_cap(session))  # once it has started
        elif kind == "permission_request":
            answer = {
                "permissionId": msg["permissionId"],
                "optionId": random.choice(msg["options"])["optionId"],
            }
            count = self._counting("permission answered")
            later(
                choices.duration_ms(random),
                lambda: self._insist("_acpmux/permission_respond", session, count, **answer),
            )
        elif kind == "offered":
            answer = {
                "offerId": msg["offerId"],
                "outcome": random.choice(("accepted", "accepted", "dismissed")),
            }
            later(
                choices.duration_ms(random),
                lambda: self.ask("_acpmux/offer_respond", None, None, False, **answer),
            )

    def _insist(
        self, method: str, session: SessionFacts, then: Callable[[OpenRequest, Json], object], **params: Any
    ) -> None:
        def answered(request: OpenRequest, response: Json) -> None:
            if "error" in response and response["error"]["data"]["reason"] in _TRY_AGAIN:
                self._world.clock.after(5_000, lambda: self._insist(method, session, then, **params))
            then(request, response)

        self.ask(method, session, answered, True, **params)

    def _notified(self, method: str, params: Json) -> None:
        if method == "_acpmux/event":
            self._ledger.check("heard", params)
        elif method == "_acpmux/prompt_accepted":
            item, *_ = self._sent[params["promptId"]]
            item.receipt = params["delivery"]
            self._world.note("request", f"the receipt for {params['promptId']}: {item.receipt}")
            self._ledger.happened[
                "repeated promptId" if params.get("duplicate") else f"mail {item.receipt}"
            ] += 1
            self._ledger.check("answered", item)


_ACTS: dict[Callable[[Person, SessionFacts], None], int] = {
    Person.prompt: 12,
    Person.relay: 10,
    Person.repeat: 2,
    Person.send_now: 3,
    Person.recall: 2,
    Person.cancel: 4,
    Person.resume: 2,
    Person.set_cap: 3,
    Person.set_coordinator: 1,
    Person.set_capacity: 3,
    Person.set_budget: 1,
    Person.announce: 2,
    Person.add_child: 3,
    Person.found: 1,
    Person.fork: 1,
    Person.remove: 1,
    Person.attach: 1,
}
