"""JSON-RPC with the daemon, over one connection after another."""

import itertools
import json
from collections.abc import Callable
from typing import Any, Protocol

from acpmux_actors.client.record import Record
from acpmux_actors.client.transport import Endpoint, Transport
from acpmux_actors.core.errors import Refusal

Notification = tuple[str, Record]  # the method and its parameters
Params = dict[str, Any] | Callable[[], dict[str, Any]]

MUTE_CONNECTIONS = 5  # in a row that close without a word, before the client gives up
_decode = json.JSONDecoder(object_hook=Record).decode


def encode(message: object) -> bytes:
    try:
        return json.dumps(message, ensure_ascii=False).encode() + b"\n"
    except UnicodeEncodeError as error:  # undecodable bytes reach Python as lone surrogates
        near = ascii(error.object[max(0, error.start - 20) : error.end + 20][:80])
        raise Refusal("text.not_utf8", f"This is not UTF-8: {near}. Convert it, as with iconv.") from None


class Request:
    """A call whose answer may be still to come. A repeatable one is sent again to the next daemon."""

    def __init__(self, number: int, method: str, params: Params, repeatable: bool) -> None:
        self.number = number
        self.method = method
        self.repeatable = repeatable
        self.outcome: Record | Refusal | None = None
        self._params = params

    @property
    def done(self) -> bool:
        return self.outcome is not None

    def line(self) -> bytes:
        params = self._params() if callable(self._params) else self._params
        return encode({"jsonrpc": "2.0", "id": self.number, "method": self.method, "params": params})


class Listener(Protocol):
    @property
    def subscribed(self) -> bool: ...

    def take(self, method: str, params: Record) -> None:
        """A notification has come."""

    def renew(self) -> None:
        """There is a new connection."""


class Channel:
    def __init__(self, endpoint: Endpoint, listener: Listener) -> None:
        self._endpoint = endpoint
        self._listener = listener
        self._transport: Transport | None = None
        self._numbers = itertools.count(1)
        self._open: dict[int, Request] = {}
        self._partial = bytearray()
        self._mute = 0

    def close(self) -> None:
        self._drop()
        self._fail_all(Refusal("client.closed", "The client was closed before the answer came."))

    def deadline(self, timeout: float | None) -> float | None:
        return None if timeout is None else self._endpoint.now() + timeout

    def remaining(self, deadline: float | None) -> float | None:
        return None if deadline is None else max(0, deadline - self._endpoint.now())

    def greeting(self) -> Record:
        """The daemon's answer to `initialize`."""
        return self.result(self.request("initialize", {"protocolVersion": 1}, repeatable=True))

    def request(self, method: str, params: Params, *, repeatable: bool = False) -> Request:
        request = Request(next(self._numbers), method, params, repeatable)
        # The daemon may have gone since the last call. It got no whole line, so sending again is safe.
        while not self._send(request):
            pass
        self._open[request.number] = request
        return request

    def forget(self, request: Request) -> None:
        self._open.pop(request.number, None)

    def result(self, request: Request, timeout: float | None = None) -> Record:
        self.run_until(lambda: request.done, timeout)
        if request.outcome is None:
            raise Refusal("timeout", f"No answer within {timeout:g} s. The work goes on; wait for it again.")
        if isinstance(request.outcome, Refusal):
            raise request.outcome
        return request.outcome

    def run_until(self, ready: Callable[[], object], timeout: float | None = None) -> None:
        """Takes in what the daemon sends until `ready()` holds or the time is up."""
        deadline = self.deadline(timeout)
        while not ready():
            remaining = self.remaining(deadline)
            self._receive(remaining)
            if remaining == 0:
                return

    def _introduction(self) -> dict[str, Any]:
        """Who is calling. Its answer is not awaited, so a daemon too old for it can still be stopped."""
        endpoint = self._endpoint
        person = {"env": dict(endpoint.environ), "umask": endpoint.umask}
        caller = {"callerSession": endpoint.caller} if endpoint.caller else person
        return {"protocolVersion": 1, "_meta": {"acpmux": caller}}

    def _connect(self) -> None:
        try:
            if self._mute >= MUTE_CONNECTIONS:
                self._mute = 0
                raise Refusal("daemon.lost", "The daemon keeps closing the connection. See its daemon.log.")
            again = bool(self._open) or self._listener.subscribed
            self._transport = self._endpoint.connect(again=again)
        except Refusal as refusal:
            self._fail_all(refusal)
            raise
        self._mute += 1
        introduction = Request(0, "initialize", self._introduction(), repeatable=False)
        # Its answer also shows that a daemon is alive, which has nothing else to say to a wait.
        if all(self._send(request) for request in [introduction, *self._open.values()]):
            self._listener.renew()

    def _send(self, request: Request) -> bool:
        if not self._transport:
            self._connect()
        if not self._transport:
            return False
        try:
            self._transport.send(request.line())
        except ConnectionError:
            self._drop()
            return False
        except (KeyboardInterrupt, SystemExit):
            self._drop()  # half a line would spoil the next one
            raise
        return True

    def _receive(self, timeout: float | None) -> None:
        if not self._transport:
            self._connect()
            return
        try:
            data = self._transport.receive(timeout)
        except ConnectionError:
            self._drop()
            return
        self._partial += data
        if b"\n" in data:
            self._mute = 0
            *lines, self._partial = self._partial.split(b"\n")
            for line in lines:
                self._take(_decode(line.decode(errors="replace")))

    def _take(self, message: Record) -> None:
        if "method" in message:
            # The daemon's only request asks a permission, which `pending` offers just as well.
            if "id" not in message:
                self._listener.take(message["method"], message.get("params") or Record())
            return
        # An answer with no id is to a line that the daemon could not read.
        number = max(self._open, default=0) if message.get("id") is None else message["id"]
        if request := self._open.get(number):
            error = message.get("error")
            self._settle(request, _refusal(error) if error else message.get("result") or Record())

    def _settle(self, request: Request, outcome: Record | Refusal) -> None:
        request.outcome = outcome
        self.forget(request)

    def _fail_all(self, refusal: Refusal) -> None:
        for request in list(self._open.values()):
            self._settle(request, refusal)

    def _drop(self) -> None:
        if self._transport:
            self._transport.close()
        self._transport = None
        self._partial = bytearray()
        for request in list(self._open.values()):
            if not request.repeatable:
                message = f"The daemon went away during {request.method}. Check its effect, then try again."
                self._settle(request, Refusal("daemon.lost", message))


def _refusal(error: Record) -> Refusal:
    data = dict(error.get("data") or {})
    reason, message = data.pop("reason", "internal"), error["message"]
    if reason == "method.unknown" or (reason == "params.invalid" and "unknown field" in message):
        message += " If acpmux was upgraded since the daemon started, run `acpmux daemon restart`."
    refusal = Refusal(reason, message)
    refusal.data = data
    return refusal
