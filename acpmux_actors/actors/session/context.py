"""One session's state, and the few effects that all of its parts share."""

from typing import Any

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.batch import Logged, PromptEnded, Send
from acpmux_actors.actors.caller import Caller
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.core.mail import Mail, PromptResult, Provenance
from acpmux_actors.core.mailbox import Mailbox
from acpmux_actors.core.process import ProcessState
from acpmux_actors.core.state import Deadline, SessionState
from acpmux_actors.core.turn import TurnState
from acpmux_actors.core.vocabulary import Json, Outcome, ProvenanceKind
from acpmux_actors.presets import preset_for
from acpmux_actors.presets.base import Preset
from acpmux_actors.protocol import events, jsonrpc
from acpmux_actors.protocol.frames import ToHost, Write
from acpmux_actors.protocol.options import in_use
from acpmux_actors.protocol.transcript import Transcript
from acpmux_actors.store.schema import key
from acpmux_actors.store.store import BODIES, OPTIONS, RESULTS


class Context:
    def __init__(self, runtime: Runtime, state: SessionState) -> None:
        self.runtime = runtime
        self.state = state
        store = runtime.store
        self.mailbox = Mailbox(store.mailbox(state.number), state.turn_count if state.turn else None)
        self.output = Transcript()
        if starts := [seq for seq in (state.text_from, state.calls_from) if seq]:
            for update in store.updates(state.number, min(starts), state.last_seq):
                self.output.add(update)
        self.is_gone = False
        self._options: Json | None = None

    @property
    def preset(self) -> Preset:
        return preset_for(self.state.harness, self.runtime.settings, self.state.recognised)

    @property
    def turn(self) -> TurnState:
        assert self.state.turn
        return self.state.turn

    @property
    def process(self) -> ProcessState:
        assert self.state.process
        return self.state.process

    @property
    def is_open_task(self) -> bool:
        """Its adder then hears of it from the task board alone."""
        work = self.state.work
        return bool(work and work.task and not work.is_closed)

    @property
    def is_capped(self) -> bool:
        return self.state.is_past_cap(self.runtime.now)

    @property
    def options(self) -> Json:
        """The agent's modes and config options. Large and rarely changed, they have their own row."""
        if self._options is None:
            self._options = self.runtime.store[OPTIONS].get(self.state.number) or {}
        return self._options

    def update_options(self, changed: Json) -> None:
        before, self._options = in_use(self.options), self.options | changed
        self.runtime.store[OPTIONS].put(self.state.number, self._options)
        self.state.in_use = {  # a model keeps the full name that its last call gave
            key: self.state.in_use.get(key, value) if before.get(key) == value else value
            for key, value in in_use(self._options).items()
        }

    def forget_options(self) -> None:
        self._options, self.state.in_use = None, {}
        self.runtime.store[OPTIONS].delete(self.state.number)

    def log(self, kind: str, msg: object, mail_id: int = 0) -> int:
        state, batch = self.state, self.runtime.batch
        state.last_seq += 1
        encoded = msg if isinstance(msg, bytes) else jsonrpc.encode(msg)
        entry = events.Entry(state.last_seq, self.runtime.now, kind, encoded, mail_id)
        self.runtime.store.append(state.number, entry)
        batch.outputs.append(Logged(state, entry))
        batch.durable |= kind != "session_update"
        return state.last_seq

    def note(self, kind: str, text: str) -> None:
        self.log(kind, events.Note(text=text))

    def forget_text(self) -> None:
        self.output = Transcript()
        self.state.text_from = self.state.calls_from = 0
        self.state.running_call = None

    def arm(self, deadline: Deadline, delay_ms: int) -> None:
        self.state.deadlines[deadline] = self.runtime.now + delay_ms

    def disarm(self, *deadlines: Deadline) -> None:
        for deadline in deadlines:
            self.state.deadlines.pop(deadline, None)

    # Mail

    def enqueue(self, mail: Mail) -> None:
        mail.id = self.log("queued", events.Queued(prompt_id=mail.prompt_id, meta=_meta(mail)))
        mail.at, mail.order = mail.at or self.runtime.now, self.runtime.stamp()
        self.runtime.store[BODIES].put(key(self.state.number, mail.id), mail.blocks)
        self.mailbox.add(mail)

    def enqueue_text(self, kind: ProvenanceKind, text: str, **options: Any) -> Mail:
        """Daemon mail."""
        self.enqueue(mail := Mail.of_text(self.runtime.new_id(kind), text, Provenance(kind), **options))
        return mail

    def log_delivered(self, mails: list[Mail]) -> None:
        for mail in mails:
            msg = events.UserMessage(
                prompt_id=mail.prompt_id,
                turn_id=self.turn.id,
                steer=bool(mail.instalment),
                possible_repeat=mail.possible_repeat,
                meta=_meta(mail),
            )
            self.log("user_message", msg, mail.id)

    def log_withdrawn(self, prompt_id: str) -> None:
        self.log("steer_withdrawn", events.SteerWithdrawn(prompt_id=prompt_id, turn_id=self.turn.id))

    def unqueue(self, mail: Mail) -> None:
        self.mailbox.remove(mail)
        self.log("queue_removed", events.QueueRemoved(prompt_id=mail.prompt_id))

    def result_of(self, prompt_id: str) -> PromptResult | None:
        return self.runtime.store[RESULTS].get((self.state.number, prompt_id))

    def finish_prompt(self, prompt_id: str, result: PromptResult) -> None:
        self.runtime.store[RESULTS].put((self.state.number, prompt_id), result)
        self.answer_prompt(prompt_id, result)

    def answer_prompt(self, prompt_id: str, result: PromptResult) -> None:
        self.runtime.batch.outputs.append(PromptEnded(self.state.id, prompt_id, result))

    # Other actors

    def tell_tree(self, message: m.Message) -> None:
        self.runtime.tell(m.TREE + self.state.root_id, message)

    def tell_below(self, message: m.ToSubtree) -> None:
        self.runtime.tell_below(self.state.root_id, self.state.name, message)

    def report(
        self, text: str, outcome: Outcome | None = None, wake: bool = True, counts: bool = False
    ) -> None:
        """Tells the parent, if there is one. The loop guard sees only a report that `counts`."""
        state = self.state
        if state.parent_id and (outcome or not self.is_open_task):
            turn_id = state.last.id if outcome and state.last else None
            provenance = Provenance("lane_report", state.name, turn_id, outcome=outcome)
            mail = Mail.of_text(self.runtime.new_id("report"), text, provenance, wake=wake, steer=True)
            self.runtime.tell(
                state.parent_id, m.Deliver(mail, sender=Caller.agent(state) if counts else None)
            )

    def notify(self, event: str, **details: object) -> None:
        self.runtime.notify(event, self.state.id, self.state.name, **details)

    # The agent

    def send(self, frame: ToHost, secret: bool = False) -> None:
        self.runtime.batch.sends.append(Send(self.state.link, frame, secret))

    def write(self, line: bytes, secret: bool = False, needs_cwd: bool = False) -> None:
        self.process.writes += 1
        self.send(Write(self.process.stream, line, needs_cwd), secret)

    def request(self, method: str, params: Json, secret: bool = False) -> int:
        """The id is the write's ordinal, so that the count in Exited tells whether it ever arrived."""
        line = jsonrpc.request(self.process.writes + 1, method, params)
        self.write(line, secret, needs_cwd=method == "session/prompt")
        return self.process.writes


def _meta(mail: Mail) -> events.MailMeta | None:
    return events.MailMeta(provenance=mail.provenance) if mail.provenance else None
