"""One client's connection: who it is, and what waits to be written to it."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from acpmux_actors.actors.caller import Caller
from acpmux_actors.core.limits import LINE_BYTES, MIB
from acpmux_actors.core.process import fingerprint
from acpmux_actors.core.state import LOCAL
from acpmux_actors.daemon.ports import Peer
from acpmux_actors.protocol.archive import ArchivedTree
from acpmux_actors.protocol.lines import LineBuffer
from acpmux_actors.protocol.wire import CallerSession
from acpmux_actors.store.store import Store

BACKLOG_BYTES = LINE_BYTES  # a client that falls this far behind is cut off
WRITE_BYTES = MIB // 4
REPLAY_BYTES = 256  # about what one Replay takes in memory


@dataclass(slots=True)
class Replay:
    """A stretch of a log, which is read from the store only when the client can take it."""

    stream: object  # stretches of one stream join
    after: int
    until: int
    read: Callable[[int, int], Iterator[bytes]]


@dataclass(slots=True)
class Arrival:
    """A tree that is being imported. Its sessions go by the names that they were exported with."""

    tree: ArchivedTree
    name: str  # for its root
    cwd: str
    numbers: dict[str, int]
    last_seqs: dict[str, int]

    def renamed(self, name: str) -> str:
        root, slash, rest = name.partition("/")
        return self.name + slash + rest if root == self.tree.sessions[0].name else name


class ClientConnection:
    def __init__(self, peer: Peer, on_output: "Callable[[ClientConnection], None]", pid: int) -> None:
        self.caller = Caller()
        self.pid = pid
        self.env: dict[str, str] | None = None
        self.umask: int | None = None
        self.lines = LineBuffer()
        self.tickets: set[str] = set()
        self.asked: set[str] = set()  # the permission requests that it has been sent
        self.steers: set[str] = set()  # the promptIds of its steers, until they go in
        # The session and promptId of each prompt that it waits for, and whether that is a plain ACP one.
        self.prompts: dict[tuple[str, str], bool] = {}
        self.arrival: Arrival | None = None
        self.is_open = True
        self._peer = peer
        self._on_output = on_output
        self._backlog: deque[bytes | Replay | Iterator[bytes]] = deque()
        self._backlog_bytes = 0
        self._is_paused = False

    @property
    def is_agent(self) -> bool:
        return self.caller.is_agent

    def identify_by_lineage(self, store: Store, lineage: list[int], host_pid: int | None) -> None:
        """Every agent descends from the host, which also inherits their orphans. An empty lineage is a
        process that has gone, and so could have been anyone's."""
        if not lineage or host_pid in lineage:
            local = (each for each in store.live() if each.link == LOCAL)
            found = (each for each in local if each.process and each.process.pid in lineage)
            self.caller = Caller.agent(next(found, None))

    def identify_by_token(self, store: Store, claimed: CallerSession) -> None:
        """Nothing that a caller says can make it the person."""
        if not self.caller.id:
            state = store.session(claimed.session_id)
            is_proven = state and state.process and state.process.token_hash == fingerprint(claimed.token)
            self.caller = Caller.agent(state if is_proven else None)

    def has_sent(self, session_id: str, prompt_id: str) -> bool:
        if prompt_id in self.steers:
            self.steers.remove(prompt_id)
            return True
        return (session_id, prompt_id) in self.prompts

    @property
    def is_quiet(self) -> bool:
        return not (self.tickets or self._backlog or self._is_paused or self.lines.unfinished)

    @property
    def is_behind(self) -> bool:
        return self._is_paused or self._backlog_bytes > 4 * WRITE_BYTES

    def send(self, item: bytes | Replay) -> None:
        if not self.is_open:
            return
        last = self._backlog[-1] if self._backlog else None
        if (
            isinstance(item, Replay)
            and isinstance(last, Replay)
            and (last.stream, last.until) == (item.stream, item.after)
        ):
            last.until = item.until
        elif self._backlog_bytes > (BACKLOG_BYTES if self._is_paused else 2 * BACKLOG_BYTES):
            self.abort()
        else:
            self._backlog.append(item)
            self._backlog_bytes += len(item) if isinstance(item, bytes) else REPLAY_BYTES
            self._on_output(self)

    def pause(self) -> None:
        self._is_paused = True

    def resume(self) -> None:
        self._is_paused = False

    def close(self) -> None:
        self.is_open = False
        self._backlog.clear()

    def abort(self) -> None:
        self.close()
        self._peer.abort()

    def flush(self) -> bool:
        """Writes once. Returns whether there is more that the client could take now."""
        backlog, pieces, size = self._backlog, [], 0
        while backlog and size < WRITE_BYTES and not self._is_paused:
            head = backlog[0]
            if isinstance(head, Replay):
                backlog[0] = head.read(head.after, head.until)
                self._backlog_bytes -= REPLAY_BYTES
                continue
            if isinstance(head, bytes):
                piece: bytes | None = head
                self._backlog_bytes -= len(head)
                backlog.popleft()
            elif (piece := next(head, None)) is None:
                backlog.popleft()
            if piece is not None:
                pieces.append(piece)
                size += len(piece) or 64  # an event that this client does not get still cost time
        if data := b"".join(pieces):
            self._peer.write(data)
        return bool(backlog) and not self._is_paused
