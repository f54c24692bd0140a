"""The person's connection. It never waits, and asks the next daemon again what it is safe to ask twice."""

import itertools
import json
from collections.abc import Callable
from dataclasses import dataclass

from acpmux_actors.core.vocabulary import Json
from acpmux_actors.harness.virtual.pipe import Pipe
from acpmux_actors.harness.virtual.world import World

REDIAL_MS = 1_000


@dataclass
class OpenRequest:
    method: str
    params: Json
    then: Callable[["OpenRequest", Json], object] | None  # gets the whole response
    is_repeatable: bool
    times_sent: int = 0


class PersonConnection:
    def __init__(self, world: World, on_notification: Callable[[str, Json], object]) -> None:
        self.open: dict[int, OpenRequest] = {}
        self._world = world
        self._on_notification = on_notification
        self._ids = itertools.count(1)
        self._pipe: Pipe | None = None
        self._partial = b""
        self._dial()

    def ask(self, request: OpenRequest) -> None:
        self.open[request_id := next(self._ids)] = request
        self._send(request_id, request)

    def _send(self, request_id: int, request: OpenRequest) -> None:
        if self._pipe:
            request.times_sent += 1
            message = {"jsonrpc": "2.0", "id": request_id, "method": request.method, "params": request.params}
            self._pipe.write(json.dumps(message).encode() + b"\n")

    def _dial(self) -> None:
        world = self._world
        if not (world.daemon and world.daemon.is_listening):
            world.clock.after(world.random.randint(1, REDIAL_MS), self._dial)
            return
        self._pipe = world.daemon.accept(Pipe(world.clock, self._read), [world.new_pid()])
        for request_id, request in self.open.items():
            self._send(request_id, request)

    def _read(self, data: bytes) -> None:
        if not data:
            self._pipe, self._partial = None, b""
            self.open = {key: request for key, request in self.open.items() if request.is_repeatable}
            self._dial()
            return
        *lines, self._partial = (self._partial + data).split(b"\n")
        for message in map(json.loads, lines):
            if "method" in message:
                self._on_notification(message["method"], message["params"])
            elif (request := self.open.pop(message["id"])).then:
                request.then(request, message)
