"""A read that would hold up every session is done a slice at a time, between other inputs."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from typing import Any, ClassVar, TypeVar, cast

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.operations import Call
from acpmux_actors.actors.runtime import Actor, Runtime
from acpmux_actors.core.errors import Refusal

T = TypeVar("T")
R = TypeVar("R")

ADDRESS = "long_reads"
SLICE_ITEMS = 500  # some ten milliseconds of decoding records

Slices = Generator[None, None, T]  # It only reads. The store may change wherever it yields.


def gathered(items: Iterable[T]) -> Slices[list[T]]:
    """For items that take time to make."""
    made = []
    for item in items:
        made.append(item)
        if len(made) % SLICE_ITEMS == 0:
            yield
    return made


def answer(call: Call, slices: Slices[T], then: Callable[[T], R]) -> R:
    """A handler's result, for a client. `then` runs in the input of the last slice, and may act."""
    try:
        next(slices)
    except StopIteration as end:
        return then(end.value)
    reading = LongRead(call, slices, then)
    call.on_reload, call.on_hangup = (ADDRESS, ReadRest(reading)), (ADDRESS, StopReading(reading))
    call.tell(ADDRESS, ReadOn(reading))
    return cast(R, call.later(reading.conclude))


class LongRead:
    """It outlives a batch that fails, since no slice can be done again."""

    def __init__(self, call: Call, slices: Slices[T], then: Callable[[T], object]) -> None:
        self.call, self._slices, self._then = call, slices, then
        self.outcome: list[Any] = []  # its result or refusal, once it has one

    def do_slice(self) -> None:
        try:
            next(self._slices)
        except StopIteration as end:
            self.outcome.append(end.value)
        except Refusal as refusal:
            self.outcome.append(refusal)
        except Exception as error:
            self.outcome.append(Refusal.of_bug(error))
            raise

    def conclude(self, result: Any) -> Any:
        self.call.on_reload = None
        return self._then(result)


class ReadOn(m.Message, frozen=True):
    reading: LongRead


class ReadRest(m.Message, frozen=True):
    """After a batch has failed. If the disk is full, no timer rings until there is room."""

    reading: LongRead


class StopReading(m.Message, frozen=True):
    reading: LongRead


class LongReads(Actor, kind=ADDRESS):
    """They take turns."""

    def __init__(self, runtime: Runtime, address: str) -> None:
        super().__init__(runtime, address)
        self._waiting: deque[LongRead] = deque()

    def read_on(self, message: ReadOn) -> None:
        reading, runtime = message.reading, self.runtime
        if reading.outcome:
            runtime.answer(reading.call.asker, reading.outcome[0])
        else:
            self._waiting.append(reading)
        if self._waiting:
            runtime.tell(m.TIMER, m.Arm(ADDRESS, runtime.now))

    def read_rest(self, message: ReadRest) -> None:
        while not message.reading.outcome:
            message.reading.do_slice()
        self.stop_reading(StopReading(message.reading))
        self.read_on(ReadOn(message.reading))

    def stop_reading(self, message: StopReading) -> None:
        if message.reading in self._waiting:
            self._waiting.remove(message.reading)

    def wake(self, _: m.Wakeup) -> None:
        if self._waiting:
            (reading := self._waiting.popleft()).do_slice()
            self.read_on(ReadOn(reading))

    handlers: ClassVar = {ReadOn: read_on, ReadRest: read_rest, StopReading: stop_reading, m.Wakeup: wake}
