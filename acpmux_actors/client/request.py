"""One call to the daemon, and its line."""

import json
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from acpmux_actors.core.errors import Refusal

Params = dict[str, Any] | Callable[[], dict[str, Any]]
Answer = TypeVar("Answer", covariant=True)


def encode(message: object) -> bytes:
    try:
        return json.dumps(message, ensure_ascii=False).encode() + b"\n"
    except UnicodeEncodeError as error:  # undecodable bytes reach Python as lone surrogates
        near = ascii(error.object[max(0, error.start - 20) : error.end + 20][:80])
        raise Refusal("text.not_utf8", f"This is not UTF-8: {near}. Convert it, as with iconv.") from None


class ClientRequest(Generic[Answer]):
    """A call whose answer may be still to come. A repeatable one is sent again to the next daemon."""

    def __init__(self, number: int, method: str, params: Params, repeatable: bool) -> None:
        self.number, self.method, self.repeatable, self._params = number, method, repeatable, params
        self.is_sent = False
        self.time_left: Callable[[], float | None] = lambda: None  # by which a working daemon answers
        self.outcome: Answer | Refusal | None = None
        self.then: Callable[[Answer | Refusal], None] | None = None  # runs before the next line is read

    @property
    def done(self) -> bool:
        return self.outcome is not None

    def line(self) -> bytes:
        params = self._params() if callable(self._params) else self._params
        return encode({"jsonrpc": "2.0", "id": self.number, "method": self.method, "params": params})
