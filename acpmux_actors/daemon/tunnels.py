"""The connections of `acpmux` commands that agents run on other machines, carried over the link."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from acpmux_actors.actors.batch import Send
from acpmux_actors.actors.caller import Caller
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.daemon.connection import ClientConnection
from acpmux_actors.daemon.inputs import Do, Input
from acpmux_actors.daemon.ports import Peer
from acpmux_actors.protocol import frames


class Clients(Protocol):
    """The engine, as a listening socket uses it."""

    runtime: Runtime
    submit: Callable[[Input], None]
    receive: Callable[[ClientConnection, bytes], None]

    def connect(self, peer: Peer, lineage: list[int]) -> ClientConnection: ...

    def disconnect(self, connection: ClientConnection) -> None: ...


class Tunnel(NamedTuple):
    engine: Clients
    link: str
    stream: str

    def write(self, data: bytes) -> None:
        self._send(frames.Write(self.stream, data))

    def abort(self) -> None:
        self._send(frames.Stop(self.stream))

    def _send(self, frame: frames.ToHost) -> None:
        send = Send(self.link, frame, secret=True)
        self.engine.submit(Do(lambda: self.engine.runtime.batch.sends.append(send)))


class Tunnels:
    def __init__(self, engine: Clients) -> None:
        self._engine = engine
        self._open: dict[Tunnel, ClientConnection] = {}

    def heard(self, link: str, frame: frames.FromHost | None) -> None:
        engine = self._engine
        if frame is None:  # the host closes its ends too
            for tunnel in [tunnel for tunnel in self._open if tunnel.link == link]:
                engine.disconnect(self._open.pop(tunnel))
            return
        tunnel = Tunnel(engine, link, frame.stream)
        if isinstance(frame, frames.Opened):
            self._open[tunnel] = connection = engine.connect(tunnel, lineage=[])
            state = engine.runtime.store.session(frame.agent.partition(".")[0]) if frame.agent else None
            connection.caller = Caller.agent(state)
        elif isinstance(frame, frames.Lines):
            if tunnel in self._open:
                engine.receive(self._open[tunnel], frame.data)
            else:
                tunnel.abort()
        elif tunnel in self._open:
            engine.disconnect(self._open.pop(tunnel))
