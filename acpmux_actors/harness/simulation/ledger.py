"""Keeps the facts up to date, and has each new one checked."""

import itertools
import json
import math
from collections import Counter
from collections.abc import Callable
from typing import Literal

from acpmux_actors.actors.batch import Batch, Logged
from acpmux_actors.actors.session.agent.recovery import FAULT_DELAY_MS
from acpmux_actors.core.digest import LABELS
from acpmux_actors.core.mail import text_of
from acpmux_actors.core.retry import PROBE_MS
from acpmux_actors.core.state import LOCAL
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.harness.simulation.checks import Moment, Violation, first_violation
from acpmux_actors.harness.simulation.facts import (
    AgentTurn,
    Facts,
    LoggedDelivery,
    MailItem,
    SessionFacts,
    Setting,
    Sighting,
    TurnFacts,
)
from acpmux_actors.harness.virtual.world import World
from acpmux_actors.protocol.events import Entry

BUG_TEXT = "acpmux failed on this"
BRIEF = "Do "  # how the brief of every task begins


class Ledger(Facts):
    """It reads each event as it is committed, as a client would that never lagged or lost its connection."""

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.violation: Violation | None = None
        self.happened: Counter[str] = Counter()
        self.capacities: dict[str, int] = {}  # what the person chose for roots that do not exist yet
        self.coordinators: set[str] = set()
        self.listeners: list[Callable[[SessionFacts, str, Json], object]] = []
        self._everyone: dict[str, SessionFacts] = {}
        self._written: dict[str, MailItem] = {}  # by text
        self._settled: list[TurnFacts] = []  # in this commit
        self._bodies: dict[tuple[str, int], str] = {}
        self._noted: tuple[Batch | None, int] = None, 0  # how many of its outputs have been looked at
        self._raised_at = 0  # when an injected bug last failed an input
        self._numbers = itertools.count(1)
        world.hooks.commits.append(self._committed)
        world.hooks.messages.append(self._note_bodies)
        world.hooks.journal.append(self._journaled)

    def check(self, moment: Moment, fact: object = None) -> None:
        """It never raises, because the daemon or an agent is the caller."""
        self.violation = self.violation or first_violation(moment, self, fact)

    def write(self, kind: str, sender: str | None, recipient: str | None, padding: int = 0) -> MailItem:
        number = next(self._numbers)
        item = MailItem(number, kind, sender, recipient, f"#{number}" + "." * padding)
        self._written[item.text] = item
        return item

    def agent_turn_of(self, name: str) -> AgentTurn:
        """A removed session's agent may work on until it can be reached and stopped."""
        agent_turn = self._everyone[name].agent_turn
        assert agent_turn
        return agent_turn

    def _note_bodies(self, *_: object) -> None:
        """At once, since the same batch may remove the session with its log."""
        assert self.world.daemon
        runtime = self.world.daemon.engine.runtime
        batch, count = self._noted
        self._noted = runtime.batch, len(runtime.batch.outputs)
        for output in runtime.batch.outputs[count if batch is runtime.batch else 0 :]:
            if isinstance(output, Logged) and output.entry.kind == "queued":
                state, seq = output.session, output.entry.seq
                if body := runtime.store.body(state.number, seq):
                    self._bodies[state.id, seq] = text_of(body)

    # The log

    def _committed(self, batch: Batch) -> None:
        is_news = bool(batch.removed)
        for state in batch.removed:  # its log ends here, with no word of its slot
            if session := self.sessions.get(state.name):
                session.holds_slot = False
        for output in batch.outputs:
            if isinstance(output, Logged):
                self.events.add((output.session.id, output.entry.seq))
                if (session := self._everyone.get(output.session.name)) and session.turn:
                    _follow_output(session.turn, output.entry)
                if output.entry.kind != "session_update":
                    is_news = True
                    self._logged(output)
        for state in batch.removed:
            session = self.sessions.pop(state.name)
            self._tell(session, "removed")
            self.check("removed", session)
        while self._settled:
            self.check("settled", self._settled.pop())
        if is_news:
            roots = (each for each in self.sessions.values() if not each.parent)
            self.happened["commit during a broadcast"] += any(map(self.has_broadcast, roots))
            self.check("committed")

    def _logged(self, logged: Logged) -> None:
        state, entry, now = logged.session, logged.entry, self.world.clock.now
        if entry.kind == "created":
            self.check("created", state.name)
            parent = self._everyone.get(state.name.rpartition("/")[0])
            self.sessions[state.name] = self._everyone[state.name] = SessionFacts(
                state.name, state.id, parent, state.host
            )
            self.sessions[state.name].coordinator = Setting(state.name in self.coordinators)
            if not parent and state.work and state.work.lands:  # a fork or an offer may be one too
                self.work.landing_roots.add(state.name)
        session, msg = self._everyone[state.name], json.loads(entry.msg)
        self._tell(session, f"{entry.kind} {entry.msg.decode()}")
        self.check("logged", (session, entry))
        session.last_seq, session.host = entry.seq, state.host
        match entry.kind:
            case "capacity_set" if not session.capacity:  # a fork's or an offer's is not the person's choice
                session.capacity = Setting(self.capacities.get(session.name, msg["capacity"]))
            case "slot_taken":
                session.holds_slot, session.has_used_slot = True, False
                self.check("slot taken", session)
            case "slot_released":
                session.holds_slot = False
            case "paused" | "resumed":
                session.paused = entry.kind == "paused"
                session.is_over_budget = "budget" in msg.get("text", "")
                if session.turn:
                    session.turn.may_be_cancelled = True
            case "start_failed":
                session.failed_at = now
            case "queued":
                self._queued(session, msg, self._bodies.pop((state.id, entry.seq)))
            case "queue_removed":
                item = session.mail[msg["promptId"]]
                item.recalled |= item.kind == "person" and session.was_cancelled_in(item)
                self._move(session, msg["promptId"], "removed")
                self.check("unqueued", item)
            case "steer_withdrawn" if msg["promptId"] in session.mail:
                self._move(session, msg["promptId"], "waiting")
            case "turn_started":
                session.turn = self.turns[msg["turnId"]] = TurnFacts(session, msg["turnId"], now)
                session.turn.is_for_task = self.work.is_under_way(session.name)
                session.failed_at = None
            case "user_message":
                self._delivered(session, msg)
            case "turn_result":
                self._ended(self.turns[msg["turnId"]], msg)
        for listener in self.listeners:
            listener(session, entry.kind, msg)

    def _tell(self, session: SessionFacts, text: str) -> None:
        entry = {"at": self.world.clock.now, "name": session.name, "event": "request", "text": f"log: {text}"}
        self.world.journal.append(entry)

    def _queued(self, session: SessionFacts, msg: Json, text: str) -> None:
        item = self._written.get(text)
        if text.startswith(BRIEF):
            sender = msg.get("_meta", {}).get("provenance", {}).get("from")
            item = MailItem(next(self._numbers), "message" if sender else "person", sender, None, text, False)
            item.is_brief = True
        elif not item:
            source = msg["_meta"]["provenance"]
            item = MailItem(next(self._numbers), LABELS[source["kind"]], source.get("from"), None, text)
            is_news = source.get("outcome") != "errored" and "It gave no text" not in text
            item.wakes = item.kind in ("report", "offer result") and is_news
            if "turnId" in source:
                self.turns[source["turnId"]].reports.append(item)
        if item.is_pipelined:
            item.number = next(self._numbers)
        item.recipient = item.recipient or session.name
        if session.interrupts and item.kind.endswith("message"):
            item.wakes = False
        session.mail[msg["promptId"]] = item
        session.was_interrupted |= item.interrupts
        self._move(session, msg["promptId"], "waiting")
        self.check("queued", item)

    def _move(
        self, session: SessionFacts, prompt_id: str, state: Literal["waiting", "in turn", "removed"]
    ) -> None:
        item = session.mail[prompt_id]
        item.state = state
        if state == "waiting":
            session.waiting[prompt_id] = item
        else:
            session.waiting.pop(prompt_id, None)

    def _delivered(self, session: SessionFacts, msg: Json) -> None:
        turn = self.turns[msg["turnId"]]
        if not (item := session.mail.get(msg["promptId"])):
            turn.notices_sent += 1
            turn.session.noticed.append(turn)
            return self.check("notice sent", turn)
        delivery = LoggedDelivery(item, turn, self.world.clock.now, "steer" in msg, "possibleRepeat" in msg)
        for deliveries in item.deliveries, turn.deliveries, session.unseen:
            deliveries.append(delivery)
        self._move(session, msg["promptId"], "in turn")
        return self.check("delivered", delivery)

    def _ended(self, turn: TurnFacts, msg: Json) -> None:
        session = turn.session
        assert self.world.daemon
        is_out_of_reach = not self.world.daemon.engine.links[session.host or LOCAL].is_up
        turn.outcome, turn.ended_at = msg["outcome"], self.world.clock.now
        turn.was_cut = session.struck or is_out_of_reach or BUG_TEXT in msg.get("error", "")
        # A turn that only waited for a steer's answer keeps its outcome when an actor raises.
        turn.was_cut |= turn.answered_at is not None and self._raised_at >= turn.answered_at
        session.has_used_slot = True
        if turn.outcome == "errored":
            session.failed_at = turn.ended_at
        if "usage limit" in msg.get("error", ""):
            until = msg.get("retryAt", math.inf) + PROBE_MS
            self.limited_until[session.host] = max(until, self.limited_until.get(session.host, 0))
        for delivery in turn.deliveries:
            if delivery.item.state == "in turn":
                delivery.item.state = "done"
        self._settled.append(turn)

    # The agents

    def _journaled(self, entry: Json) -> None:
        event, session = entry["event"], self._everyone.get(entry["name"])
        if event in ("daemon_failed", "script_failed"):
            self.check("raised", entry)
        if event == "fault" and entry["text"].startswith("an actor raises"):
            self._raised_at = entry["at"]
            for host, until in self.limited_until.items():  # the input may have been the wakeup at its end
                self.limited_until[host] = until + FAULT_DELAY_MS * (
                    abs(until - entry["at"]) <= FAULT_DELAY_MS
                )
        if not session:
            return
        match event:
            case "started":
                session.struck = False
            case "turn_started":
                session.agent_turn = agent_turn = AgentTurn(session, session.turn, entry["via"])
                if session.turn:
                    session.turn.agent_turns.append(agent_turn)
                self.check("began", agent_turn)
            case "turn_ended" | "process_ended":
                if event == "process_ended":
                    is_stopped = "SIGTERM" in entry["outcome"]
                    session.struck |= not is_stopped
                    self.happened["agent parked"] += is_stopped and _is_at_rest(session)
                if session.agent_turn:
                    session.agent_turn.ended_at = entry["at"]
                    session.agent_turn.ending = entry if event == "turn_ended" else None
                session.agent_turn = None
            case "mail" if entry["kind"] == "notice":
                self._noticed(session, entry)
            case "mail" if entry["kind"] == "person" and "\n" in entry["body"]:
                for text in entry["body"].split(
                    "\n"
                ):  # to an agent, all the person's part of a prompt is one
                    labels = [each.labelled for each in session.unseen if each.item.text == text]
                    is_labelled = entry["possible_repeat"] and any(labels[-1:])
                    self._seen(session, entry | {"body": text, "possible_repeat": is_labelled})
            case "mail" | "briefing":
                self._seen(session, entry)

    def _noticed(self, session: SessionFacts, entry: Json) -> None:
        assert session.agent_turn and session.agent_turn.turn
        turn = session.agent_turn.turn
        if (
            session.agent_turn.via == "steer"
        ):  # such work can outlast its turn, and take the steers of later ones
            later = [each for each in session.noticed if each.started_at >= turn.started_at]
            turn = next((each for each in later if not each.notices_seen), later[-1] if later else turn)
        turn.notices_seen += 1
        self.check("notice seen", turn)

    def _seen(self, session: SessionFacts, mail: Json) -> None:
        look = mail["body"], mail["via"] != "prompt", mail["possible_repeat"]
        alike = [each for each in session.unseen if (each.item.text, each.steered, each.labelled) == look]
        delivery = next((each for each in alike if each.turn is alike[-1].turn), None)
        if delivery:
            session.unseen.remove(delivery)
        item = delivery.item if delivery else self._written.get(mail["body"])
        sighting = Sighting(session, item, delivery, mail)
        self.check("seen", sighting)
        if item:
            item.sightings.append(sighting)


def _follow_output(turn: TurnFacts, entry: Entry) -> None:
    """After a power cut a remote host sends the lost output again, and it may get other numbers."""
    while turn.output and next(reversed(turn.output)) >= entry.seq:
        turn.output.popitem()
    if entry.kind == "session_update" and b"agent_message_chunk" in entry.msg:
        turn.output[entry.seq] = json.loads(entry.msg)["content"]["text"]


def _is_at_rest(session: SessionFacts) -> bool:
    return bool(session.turn and session.turn.outcome == "completed") and not (
        session.failed_at or session.is_doomed
    )
