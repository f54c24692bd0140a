"""Runs pykka actors on the caller's thread, and gives them all that they may know of the world."""

import sys
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from random import Random
from typing import Any, ClassVar

import pykka

from acpmux_actors.actors.batch import Answer, Batch, Notify
from acpmux_actors.actors.broadcasts import SLICE_SESSIONS, Broadcasts
from acpmux_actors.actors.messages import Answered, Message, ToSubtree
from acpmux_actors.actors.secrets import Secrets
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mail import Asker
from acpmux_actors.core.settings import Settings
from acpmux_actors.store.store import Store

KEPT_DORMANT = 256

_KINDS: "dict[str, type[Actor]]" = {}


class _Inbox(deque[Any]):
    """Holds messages, and pykka's envelopes for whatever came through an `ActorRef`."""

    put: Callable[[Any], None]  # the runtime's, while the actor is enlisted
    get = deque.popleft

    def empty(self) -> bool:
        return not self


class _Reply(pykka.Future[Any]):
    """It is set before `ask` returns, so nobody ever waits for it."""

    def set(self, value: object = None) -> None:
        self.set_get_hook(lambda _: value)

    def set_exception(self, exc_info: Any = None) -> None:
        def fail(_: object) -> None:
            raise error

        error = (exc_info or sys.exc_info())[1] or pykka.ActorDeadError()
        self.set_get_hook(fail)


class Actor(pykka.Actor):
    """A pykka actor with no thread of its own. The contract:

    - Its address is its `kind`, or `kind:ID`. The first message to that address starts it, by `load`.
    - It can be stopped between any two inputs: when it is dormant, and whenever a batch fails. So all that
      it must remember is in the store, and it writes each change there before its handler returns.
    - It changes only in answer to a message, by the function that `handlers` has for that message's class.
      A handler never blocks and does no I/O. It reads the store, which includes the batch so far, and writes
      only its own records. It tells other actors, and adds outputs to the batch.
    - A handler's result answers `Runtime.ask`. To say no, it raises a Refusal before it changes anything.
    - Any other exception is a bug. `on_failure` is called, the batch is dropped with all actors, and its
      inputs are tried again one at a time.
    """

    handlers: ClassVar[dict[type, Callable[[Any, Any], object]]]
    actor_inbox: _Inbox

    def __init_subclass__(cls, kind: str) -> None:
        _KINDS[kind] = cls

    def __init__(self, runtime: "Runtime", address: str) -> None:
        super().__init__()
        self.runtime = runtime
        self.address = address

    @classmethod
    def load(cls, runtime: "Runtime", address: str) -> None:
        """Starts the actor at this address, unless its record is gone."""
        cls.start(runtime, address)

    @property
    def is_dormant(self) -> bool:
        """Whether it can be stopped until its next message."""
        return False

    def take_broadcasts(self) -> Sequence[Message]:
        """Those that are on their way to it."""
        return ()

    def on_receive(self, message: Message) -> object:
        return self.handlers[type(message)](self, message)

    # pykka's three hooks for a new kind of actor

    @staticmethod
    def _create_actor_inbox() -> _Inbox:
        return _Inbox()

    @staticmethod
    def _create_future() -> _Reply:
        return _Reply()

    def _start_actor_loop(self) -> None:
        self.runtime.enlist(self)
        self.on_start()


class Runtime:
    """With a `chooser`, ready mailboxes are served in its random order rather than oldest first."""

    def __init__(
        self, store: Store, settings: Settings, secrets: Secrets, chooser: Random | None = None
    ) -> None:
        self.store = store
        self.settings = settings
        self.settings_problem: str | None = None  # the settings are only stand-ins, so no agent may start
        self.trusted: list[str] = []
        self.secrets = secrets
        self.batch = Batch()
        self.broadcasts, self.slice_sessions = Broadcasts(store), SLICE_SESSIONS
        self.now = 0
        self.awake = 0  # for deadlines that only memory holds, since this clock never jumps
        self.first_session: str | None = None  # the one that the current input is about
        self.last_address = ""  # of the actor that was last at work, and so of one that has failed
        self.on_answer: Callable[[Answer], object] = lambda answer: None  # to a client
        self.chooser = chooser
        self._actors: dict[str, Actor] = {}
        self._ready: deque[Actor] = deque()
        self._last: list[tuple[str, Message]] = []
        self._outside: deque[Callable[[], object]] = deque()
        self._is_delivering = False
        self._sweep_at = KEPT_DORMANT
        self._epoch = secrets.new_token()[:10]
        self._ids = self._stamp = 0

    # For actors

    def tell(self, address: str, message: Message, before_broadcasts: bool = False) -> None:
        if actor := self._reach(address, before_broadcasts):
            actor.actor_inbox.append(message)
            self._ready.append(actor)
        else:
            self.bounce(message)

    def tell_below(self, root_id: str, top: str, message: ToSubtree, origin: Asker | None = None) -> None:
        """Tells all descendants of the session named `top`."""
        below = self.store.below(top, limit=self.slice_sessions + 1)
        if len(below) > self.slice_sessions:
            self.broadcasts.add(root_id, top, message, origin)
            return
        for session_id, _ in below:
            self.tell(session_id, message)

    def tell_last(self, address: str, message: Message) -> None:
        """Tells once every mailbox is empty. Of several such messages, the newest goes first."""
        self._last.append((address, message))

    def tell_very_last(self, address: str, message: Message) -> None:
        self._last.insert(0, (address, message))

    def run_outside(self, action: Callable[[], object]) -> None:
        """Runs it in this input, when nothing is half done and no actor is at work. So it may `ask`."""
        self._outside.append(action)

    def bounce(self, message: Message) -> None:
        self.answer(getattr(message, "asker", None), _gone())

    def answer(self, asker: Asker | None, result: object) -> None:
        if asker and asker.session:
            self.tell(asker.session, Answered(asker.ticket, result))
        elif asker:
            self.batch.outputs.append(answer := Answer(asker.ticket, result))
            self.run_outside(partial(self.on_answer, answer))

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

    # For operations and the step

    def ask(self, address: str, message: Message) -> Any:
        """Returns the handler's result, or raises its Refusal, once all that follows from it has happened."""
        if actor := self._reach(address):
            return actor.actor_ref.ask(message)
        raise _gone()

    def drain(self) -> None:
        self._deliver()
        while self._outside:
            self._outside.popleft()()
            self._deliver()

    def commit(self) -> Batch:
        self.store.commit(self.batch.durable)
        batch, self.batch = self.batch, Batch()
        return batch

    def abort(self) -> None:
        """Forgets all that is not committed. Each actor is loaded again when it is next told something."""
        self.store.roll_back()
        for undo in reversed(self.batch.undo):
            undo()
        self.batch, self.broadcasts = Batch(), Broadcasts(self.store)
        for pending in self._ready, self._last, self._outside:
            pending.clear()
        for address in list(self._actors):
            self.stop(address)

    def sweep(self, removed: list[str]) -> None:
        """Stops the actors of removed sessions, and the dormant ones when there are many."""
        for session_id in removed:
            for address in session_id, *(f"{kind}:{session_id}" for kind in _KINDS):
                self.stop(address)
            self.secrets.forget(session_id)
        if len(self._actors) > self._sweep_at:
            for address in [address for address, actor in self._actors.items() if actor.is_dormant]:
                self.stop(address)
            self._sweep_at = 2 * len(self._actors) + KEPT_DORMANT

    def enlist(self, actor: Actor) -> None:
        def put(envelope: Any) -> None:
            is_asked = envelope.reply_to is not None
            if is_asked and self._is_delivering:
                raise TypeError("An actor cannot wait for another, since they share a thread; use tell")
            actor.actor_inbox.append(envelope)
            self._ready.append(actor)
            if is_asked:
                self._deliver()

        self._actors[actor.address], actor.actor_inbox.put = actor, put

    def stop(self, address: str) -> None:
        if actor := self._actors.pop(address, None):
            pykka.ActorRegistry.unregister(actor.actor_ref)
            actor.actor_stopped.set()
            del actor.actor_inbox.put
            actor.on_stop()

    def _reach(self, address: str, before_broadcasts: bool = False) -> Actor | None:
        """The actor, with the broadcasts that it has yet to hear now in its inbox."""
        actor = self._actors.get(address) or self._load(address)
        if actor and self.broadcasts.under_way and not before_broadcasts:
            for message in actor.take_broadcasts():
                self.tell(address, message, before_broadcasts=True)
        return actor

    def _load(self, address: str) -> Actor | None:
        self.last_address = address
        _KINDS.get(address.partition(":")[0], _KINDS["session"]).load(self, address)
        return self._actors.get(address)

    def _deliver(self) -> None:
        ready, self._is_delivering = self._ready, True
        try:
            while ready or self._last:
                if not ready:
                    self.tell(*self._last.pop())
                    continue
                if self.chooser:
                    ready.rotate(self.chooser.randrange(len(ready)))
                self._hand_over(ready.popleft())
        finally:
            self._is_delivering = False

    def _hand_over(self, actor: Actor) -> None:
        message, self.last_address = actor.actor_inbox.get(), actor.address
        reply = result = None
        if not isinstance(message, Message):
            message, reply = message.message, message.reply_to
        try:
            if isinstance(message, Message):
                result = actor.on_receive(message)
            else:  # pykka's only message of its own
                self.stop(actor.address)
        except Exception as error:
            if isinstance(error, Refusal) and reply:
                reply.set_exception()
            elif isinstance(error, Refusal) and (asker := getattr(message, "asker", None)):
                self.answer(asker, error)
            else:
                actor.on_failure(*sys.exc_info())
                raise
        else:
            if reply:
                reply.set(result)


def _gone() -> Refusal:
    return Refusal("session.not_found", "That session has been removed. `acpmux ls` lists the sessions.")
