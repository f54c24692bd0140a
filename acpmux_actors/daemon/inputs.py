"""The inputs of a step, and what becomes of each if it fails."""

from collections import Counter
from collections.abc import Callable, Hashable

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.batch import Send
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.core.errors import Refusal
from acpmux_actors.protocol.frames import FromHost, Stop


class Input:
    """`apply` may run more than once, so it changes nothing but actors and the batch."""

    can_wait = True  # for room on the disk; a client is told instead
    is_repeated = False  # another like it follows in any case, so it need not wait
    weight = 1  # how much of a batch it takes

    @property
    def key(self) -> Hashable:
        """Of inputs with one key that are to be tried again later, one is enough."""
        return self

    def apply(self) -> None:
        raise NotImplementedError

    def instead(self, refusal: Refusal, session_id: str | None) -> "list[Input] | None":
        """What to apply in its place, once it has failed alone. None means itself, later."""
        return None


class Do(Input):
    def __init__(self, action: Callable[[], object]) -> None:
        self._action = action

    def apply(self) -> None:
        self._action()


class Tell(Input):
    """A session that cannot take the message gets a Fault, and that is tried until it is taken."""

    def __init__(self, runtime: Runtime, session_id: str, message: m.Message) -> None:
        self._runtime, self._session_id, self._message = runtime, session_id, message

    @property
    def key(self) -> Hashable:
        return self._session_id

    def apply(self) -> None:
        self._runtime.tell(self._session_id, self._message)

    def instead(self, refusal: Refusal, session_id: str | None) -> list[Input] | None:
        if isinstance(self._message, m.Fault):
            return None
        return [Tell(self._runtime, self._session_id, m.Fault(refusal.message))]


class AlarmInput(Input):
    is_repeated = True  # and a held one would overtake the frames that meet its deadlines

    def __init__(self, runtime: Runtime, skip: frozenset[str] = frozenset()) -> None:
        self._runtime, self._skip = runtime, skip

    def apply(self) -> None:
        self._runtime.tell(m.TIMER, m.Tick(self._skip))

    def instead(self, refusal: Refusal, session_id: str | None) -> list[Input]:
        runtime = self._runtime
        if not session_id or session_id in self._skip:
            return []  # every failure sets an alarm, which brings the next Tick
        return [
            Tell(runtime, session_id, m.Fault(refusal.message)),
            AlarmInput(runtime, self._skip | {session_id}),
        ]


class ClockJump(Input):
    """The daemon's time and every deadline move in one batch."""

    def __init__(self, runtime: Runtime, ms: int, on_committed: Callable[[], None]) -> None:
        self._runtime, self._ms, self._on_committed = runtime, ms, on_committed
        self._skip: frozenset[str] = frozenset()

    def apply(self) -> None:
        self._runtime.now += self._ms
        self._runtime.tell(m.TIMER, m.ClockJumped(self._ms, self._skip))
        self._runtime.batch.afterwards.append(self._on_committed)

    def instead(self, refusal: Refusal, session_id: str | None) -> list[Input]:
        if self._runtime.last_address in self._skip:
            return [Do(lambda: self._runtime.batch.afterwards.append(self._on_committed))]
        self._skip |= {self._runtime.last_address}
        return [self]


class HostInput(Input):
    """A frame. `count` moves the link's number, in the same batch, and says whether to act on the frame."""

    def __init__(self, runtime: Runtime, link: str, count: Callable[[], bool], frame: FromHost) -> None:
        self._runtime, self._link, self._count, self._frame = runtime, link, count, frame
        self._session_id = frame.stream.partition(".")[0]
        self._message: m.Message = m.HostSaid(frame)

    def apply(self) -> None:
        if self._count():
            self._runtime.tell(self._session_id, self._message)

    def instead(self, refusal: Refusal, session_id: str | None) -> list[Input]:
        if isinstance(self._message, m.Fault):  # the frames of other sessions must not wait for this one
            return [Do(self._skip), Tell(self._runtime, self._session_id, self._message)]
        self._message = m.Fault(refusal.message, self._frame)
        return [self]

    def _skip(self) -> None:
        """The Stop is stored, so the agent's exit settles the turn even if this daemon dies first."""
        self._count()
        self._runtime.batch.sends.append(Send(self._link, Stop(self._frame.stream.partition("/")[0])))


class LinkInput(Input):
    """A link has changed, and all of its sessions hear of that in one batch."""

    def __init__(
        self, runtime: Runtime, change: Callable[[], m.LinkChanged], only_if: Callable[[], bool] | None = None
    ) -> None:
        self._runtime, self._change, self._only_if = runtime, change, only_if
        self._fault: m.Fault | None = None
        self._failures: Counter[str | None] = Counter()

    def apply(self) -> None:
        if self._only_if and not self._only_if():
            return
        runtime, news = self._runtime, self._change()
        sessions = [each.id for each in runtime.store.live() if each.link == news.link and each.needs_host]
        sessions.append(m.JOBS)
        if not self._fault:
            for session_id in sessions:
                runtime.tell(session_id, news)
            return
        # One at a time, to learn which fails. "down" comes first, so that none starts a turn on a lost host.
        for message in [m.LinkChanged(news.link, "down"), news] if news.change == "lost" else [news]:
            for session_id in sessions:
                if self._failures[session_id] < 2:
                    runtime.first_session = None
                    runtime.tell(session_id, self._fault if self._failures[session_id] else message)
                    runtime.drain()

    def instead(self, refusal: Refusal, session_id: str | None) -> list[Input] | None:
        blamed = session_id if self._fault else None
        self._fault = m.Fault(refusal.message)
        self._failures[blamed] += 1
        if self._failures[blamed] < 2:
            return [self]
        return [self, Tell(self._runtime, blamed, self._fault)] if blamed else None
