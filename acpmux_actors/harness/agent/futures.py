"""Just enough to drive coroutines from callbacks, on any clock."""

from collections.abc import Callable, Coroutine, Generator
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")


class Cancelled(BaseException):
    """Raised where a script is waiting when its turn is cancelled."""


class Future(Generic[T]):
    def __init__(self) -> None:
        self.done = False
        self.error: BaseException | None = None
        self.is_collected = False
        self._value: T | None = None
        self._callbacks: list[Callable[[], object]] = []

    def settle(self, value: T | None = None, error: BaseException | None = None) -> None:
        """Only the first call counts."""
        if not self.done:
            self.done, self._value, self.error = True, value, error
            for callback in self._callbacks:
                callback()

    def then(self, callback: Callable[[], object]) -> None:
        if self.done:
            callback()
        else:
            self._callbacks.append(callback)

    def result(self) -> T:
        self.is_collected = True
        if self.error:
            raise self.error
        return cast(T, self._value)

    def __await__(self) -> Generator["Future[T]", None, T]:
        if not self.done:
            yield self
        return self.result()


class RunningCoroutine(Future[T]):
    """Runs a coroutine, at once, up to its first wait."""

    def __init__(self, coroutine: Coroutine[Any, None, T]) -> None:
        super().__init__()
        self._coroutine = coroutine
        self._awaited: Future[Any] | None = None
        self._resume(None)

    def cancel(self) -> None:
        if self._awaited:
            self._resume(Cancelled())

    def _resume(self, error: BaseException | None) -> None:
        self._awaited = None
        try:
            awaited = self._coroutine.throw(error) if error else self._coroutine.send(None)
        except StopIteration as stop:
            self.settle(stop.value)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as failure:  # pytest's outcomes are not Exceptions
            self.settle(error=failure)
        else:
            if isinstance(awaited, Future):
                self._awaited = awaited
                awaited.then(lambda: self._resume(None) if self._awaited is awaited else None)
            else:
                self._resume(TypeError("A script cannot await asyncio. Use turn.sleep and turn.start."))
