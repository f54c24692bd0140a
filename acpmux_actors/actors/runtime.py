"""Runs pykka actors on the caller's thread, and gives them all that they may know of the world."""

from collections import deque
from collections.abc import Callable
from random import Random
from typing import Any, ClassVar

import pykka

from acpmux_actors.actors.batch import Answer, Batch, Notify
from acpmux_actors.actors.messages import Answered, Message
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mail import Asker
from acpmux_actors.core.masking import Masker
from acpmux_actors.core.settings import Settings
from acpmux_actors.core.state import SessionState
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.store.store import Store

KEPT_DORMANT = 256


class _Inbox(deque[Any]):
    on_put: Callable[[], None]

    def put(self, envelope: Any, /) -> None:
        self.append(envelope)
        self.on_put()

    def get(self) -> Any:
        return self.popleft()

    def empty(self) -> bool:
        return not self


class Actor(pykka.Actor):
    """An actor with no thread of its own: `Runtime.drain` gives it its messages."""

    handlers: ClassVar[dict[type, Callable[[Any, Any], None]]]
    actor_inbox: _Inbox

    def __init__(self, runtime: "Runtime", address: str) -> None:
        super().__init__()
        self.runtime = runtime
        self.address = address

    @property
    def is_dormant(self) -> bool:
        """Whether it can be stopped until its next message."""
        return False

    def on_receive(self, message: Message) -> None:
        self.handlers[type(message)](self, message)

    @staticmethod
    def _create_actor_inbox() -> _Inbox:
        return _Inbox()

    @staticmethod
    def _create_future() -> "pykka.Future[Any]":
        raise TypeError("Waiting for an actor would block the loop that runs it; use tell")

    def _start_actor_loop(self) -> None:
        self.runtime.enlist(self)


class Secrets:
    """What must never reach the store, and so does not outlive the daemon."""

    def __init__(self, daemon_env: dict[str, str], new_token: Callable[[], str]) -> None:
        self.daemon_env = daemon_env
        self.new_token = new_token
        self.tree_env: dict[str, dict[str, str]] = {}
        self.mcp_servers: dict[str, list[Json]] = {}
        self._masked: dict[str, str] | None = None

    def keep_env(self, root_id: str, env: dict[str, str]) -> None:
        """Roots made one after another mostly have the same, and share it."""
        latest = next(reversed(self.tree_env.values()), None)
        self.tree_env[root_id] = latest if latest is not None and latest == env else env

    def masker(self, root_id: str) -> Masker:
        env = self.tree_env.get(root_id, self.daemon_env)
        if self._masked is not env:
            self._masked, self._masker = env, Masker(env)
        return self._masker

    def forget(self, session_id: str) -> None:
        self.tree_env.pop(session_id, None)
        self.mcp_servers.pop(session_id, None)


class Runtime:
    """With a `chooser`, ready mailboxes are served in its random order rather than oldest first."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        secrets: Secrets,
        load: "Callable[[Runtime, str], None]",
        chooser: Random | None = None,
    ) -> None:
        self.archive = store
        self.settings = settings
        self.settings_problem: str | None = None  # the settings are only stand-ins, so no agent may start
        self.trusted: list[str] = []
        self.secrets = secrets
        self.batch = Batch()
        self.now = 0
        self.first_session: str | None = None  # the one that the current input is about
        self._load = load
        self._chooser = chooser
        self._actors: dict[str, Actor] = {}
        self._ready: deque[Actor] = deque()
        self._last: list[tuple[str, Message]] = []
        self._sweep_at = KEPT_DORMANT
        self._epoch = secrets.new_token()[:10]
        self._ids = self._stamp = 0

    # For actors

    def tell(self, address: str, message: Message) -> None:
        if address not in self._actors:
            self._load(self, address)
        if actor := self._actors.get(address):
            actor.actor_ref.tell(message)
        else:
            self.bounce(message)

    def tell_last(self, address: str, message: Message) -> None:
        """Tells once every mailbox is empty. Of several such messages, the newest goes first."""
        self._last.append((address, message))

    def tell_very_last(self, address: str, message: Message) -> None:
        self._last.insert(0, (address, message))

    def bounce(self, message: Message) -> None:
        gone = Refusal("session.not_found", "That session has been removed. `acpmux ls` lists the sessions.")
        self.answer(getattr(message, "asker", None), gone)

    def answer(self, asker: Asker | None, result: object) -> None:
        if asker and asker.session:
            self.tell(asker.session, Answered(asker.ticket, result))
        elif asker:
            self.batch.outputs.append(Answer(asker.ticket, result))

    def notify(self, event: str, session_id: str, name: str, **details: object) -> None:
        if self.settings.notify_command:
            about = {"event": event, "sessionId": session_id, "name": name, "at": self.now}
            self.batch.outputs.append(Notify(about | details))

    def new_id(self, kind: str) -> str:
        self._ids += 1
        return f"{kind}-{self._epoch}{self._ids:x}"

    def stamp(self) -> int:
        """A number that rises with time, and never repeats."""
        self._stamp = max(self._stamp + 1, self.now << 10)
        return self._stamp

    # For the step

    def live_sessions(self) -> list[SessionState]:
        """Between two inputs: those that are live, with the changes of the batch so far."""
        states = {state.id: state for state in self.archive.live()} | self.batch.sessions
        return [state for state in states.values() if state.is_live]

    def enlist(self, actor: Actor) -> None:
        self._actors[actor.address] = actor
        actor.actor_inbox.on_put = lambda: self._ready.append(actor)

    def drain(self) -> None:
        """A Refusal answers the message's asker, and must come before any change of state."""
        ready = self._ready
        while ready or self._last:
            if not ready:
                self.tell(*self._last.pop())
                continue
            if self._chooser:
                ready.rotate(self._chooser.randrange(len(ready)))
            actor = ready.popleft()
            message = actor.actor_inbox.get().message
            try:
                actor.on_receive(message)
            except Refusal as refusal:
                if not (asker := getattr(message, "asker", None)):
                    raise
                self.answer(asker, refusal)

    def stop(self, address: str) -> None:
        if actor := self._actors.pop(address, None):
            actor._stop()
            del actor.actor_inbox.on_put

    def sweep(self) -> None:
        if len(self._actors) > self._sweep_at:
            for address in [address for address, actor in self._actors.items() if actor.is_dormant]:
                self.stop(address)
            self._sweep_at = 2 * len(self._actors) + KEPT_DORMANT

    def abort(self) -> None:
        """Forgets all that is not committed. Each actor is loaded again when it is next told something."""
        for undo in reversed(self.batch.undo):
            undo()
        self.batch = Batch()
        self._ready.clear()
        self._last.clear()
        for address in list(self._actors):
            self.stop(address)
