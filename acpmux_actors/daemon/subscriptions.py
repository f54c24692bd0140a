"""Who listens to what, and the passing on of committed changes to them."""

from collections.abc import Callable, Container, Iterator

from msgspec import Raw
from msgspec.structs import replace

from acpmux_actors.actors.batch import Batch, Logged, News
from acpmux_actors.core import names
from acpmux_actors.core.mail import text_of
from acpmux_actors.core.process import Permission
from acpmux_actors.core.state import SessionState
from acpmux_actors.daemon.connection import ClientConnection, Replay
from acpmux_actors.features import summaries
from acpmux_actors.protocol import acp, jsonrpc, wire
from acpmux_actors.protocol.events import Entry
from acpmux_actors.store.store import Store

SUMMARY_MS = 500  # mere output changes a watched summary no more often than this
OUTPUT_FIELDS = (
    "last_seq",
    "first_line",
    "last_line",
    "last_output_at",
    "tool",
)  # whose changes are gathered


class Subscriptions:
    def __init__(
        self,
        store: Store,
        set_alarm: Callable[[int], None],
    ) -> None:
        self._store = store
        self._set_alarm = set_alarm
        # By session id; each with the id or name that it used.
        self.acp: dict[str, dict[ClientConnection, str]] = {}
        self.events: dict[str, dict[ClientConnection, None]] = {}
        self.subtrees: dict[ClientConnection, set[str]] = {}
        self.watchers: dict[ClientConnection, str | None] = {}
        self._shown: dict[str, wire.Summary] = {}
        self._withheld: dict[str, wire.Summary] = {}  # changed only by output, and to be shown at `_due`
        self._due = 0

    def detach(self, connection: ClientConnection, state: SessionState) -> None:
        self.acp.get(state.id, {}).pop(connection, None)
        self.events.get(state.id, {}).pop(connection, None)
        self.subtrees.get(connection, set()).discard(state.name)

    def has(self, connection: ClientConnection) -> bool:
        followers: list[Container[object]] = [self.watchers, *self.acp.values(), *self.events.values()]
        return any(connection in each for each in followers)

    def forget(self, connection: ClientConnection) -> None:
        for table in (self.acp, self.events):
            for session_id in [
                session_id for session_id, each in table.items() if connection in each or not each
            ]:
                table[session_id].pop(connection, None)
                if not table[session_id]:
                    del table[session_id]
        self.subtrees.pop(connection, None)
        self.watchers.pop(connection, None)
        if not self.watchers:
            self._shown.clear()
            self._withheld.clear()

    def replay(
        self, connection: ClientConnection, state: SessionState, after: int, until: int, known_as: str | None
    ) -> None:
        """As ACP updates for the session `known_as`, or else as events."""

        def read(after: int, until: int) -> Iterator[bytes]:
            return (
                self._line(state, entry, known_as) for entry in self._store.events(state.number, after, until)
            )

        connection.send(Replay((state.id, known_as), after, until, read))

    def _line(self, state: SessionState, entry: Entry, known_as: str | None) -> bytes:
        if known_as is None:
            return jsonrpc.notification("_acpmux/event", summaries.event(self._store, state, entry))
        return _acp_lines(self._store, state, entry, known_as)

    def _send(
        self, connection: ClientConnection, state: SessionState, entry: Entry, known_as: str | None
    ) -> None:
        if not connection.caller.may_reach(self._store, state.name):  # it is no longer shared
            return
        if connection.is_behind:
            self.replay(connection, state, entry.seq - 1, entry.seq, known_as)
        elif line := self._line(state, entry, known_as):
            connection.send(line)

    def logged(self, logged: Logged) -> None:
        state, entry = logged.session, logged.entry
        if self.events or self.subtrees:
            below = {
                each: None
                for each, tops in self.subtrees.items()
                if any(names.is_below(state.name, top) for top in tops)
            }
            for connection in below | self.events.get(state.id, {}):
                self._send(connection, state, entry, None)
        for connection, known_as in self.acp.get(state.id, {}).items():
            if entry.kind == "session_update":
                self._send(connection, state, entry, known_as)
            elif entry.kind == "user_message":
                if not connection.has_sent(state.id, acp.loose(entry.msg)["promptId"]):
                    self._send(connection, state, entry, known_as)
            elif entry.kind == "permission_request":
                if permission := self._store.permission(state, acp.loose(entry.msg)["permissionId"]):
                    self.ask(connection, state, permission, known_as)
            elif entry.kind == "permission_decision" and not connection.is_agent:
                self._withdraw(connection, state, acp.loose(entry.msg)["permissionId"])

    def ask(
        self, connection: ClientConnection, state: SessionState, permission: Permission, known_as: str
    ) -> None:
        """The request's id says all that is needed to act on its answer."""
        if not connection.is_agent:
            params = {
                "sessionId": known_as,
                "toolCall": Raw(permission.tool_call),
                "options": Raw(permission.options),
            }
            request_id = f"{state.id} {permission.id}"
            connection.asked.add(request_id)
            connection.send(jsonrpc.request(request_id, "session/request_permission", params))

    def _withdraw(self, connection: ClientConnection, state: SessionState, permission_id: str) -> None:
        if (request_id := f"{state.id} {permission_id}") in connection.asked:
            connection.asked.remove(request_id)
            connection.send(jsonrpc.notification("$/cancel_request", {"requestId": request_id}))

    def changed(self, batch: Batch, now: int) -> None:
        for state in batch.removed:
            self.acp.pop(state.id, None)
            self.events.pop(state.id, None)
        if not self.watchers:
            return
        for state in batch.removed:
            self._shown.pop(state.id, None)
            self._withheld.pop(state.id, None)
            self._broadcast(state.name, "_acpmux/session_removed", wire.Gone(session_id=state.id))
        roots = (self._store.session(root_id) for root_id in sorted(batch.trees - batch.sessions.keys()))
        for each in [*batch.sessions.values(), *roots]:
            if each and not each.creation:
                self._offer(summaries.summary(self._store, each, now), now)
        if self._withheld and 0 < self._due - now <= SUMMARY_MS:
            self._set_alarm(self._due)
        elif self._withheld:
            for summary in list(self._withheld.values()):
                self._show(summary)

    def pass_on(self, news: News) -> None:
        for connection in self.watchers:
            if (params := news.read(connection.caller)) is not None:
                connection.send(jsonrpc.notification(news.method, params))

    def _offer(self, new: wire.Summary, now: int) -> None:
        old = self._shown.get(new.session_id)
        output = {name: getattr(new, name) for name in OUTPUT_FIELDS}
        if not old or new.status == "needs_person" or replace(old, **output) != new:
            self._show(new)
        elif old != new:
            self._due = self._due if self._withheld else now + SUMMARY_MS
            self._withheld[new.session_id] = new

    def _show(self, new: wire.Summary) -> None:
        self._withheld.pop(new.session_id, None)
        self._shown[new.session_id] = new
        self._broadcast(new.name, "_acpmux/session_changed", new)

    def _broadcast(self, name: str, method: str, params: object) -> None:
        line = jsonrpc.notification(method, params)
        for connection, top in self.watchers.items():
            if (top is None or names.is_within(name, top)) and connection.caller.may_reach(self._store, name):
                connection.send(line)


def _acp_lines(store: Store, state: SessionState, entry: Entry, known_as: str) -> bytes:
    """An event as ACP's `session/update`, if it has such a form."""
    updates: list[object] = []
    if entry.kind == "session_update":
        updates.append(Raw(entry.msg))
    elif entry.kind == "user_message":
        msg = acp.loose(entry.msg)
        blocks = store.body(state.number, entry.mail_id) or [{"type": "text", "text": msg.get("text", "")}]
        chunk = {"sessionUpdate": "user_message_chunk", "messageId": msg["promptId"]}
        if provenance := acp.dig(msg, "_meta", "provenance"):
            label = f"[{provenance['kind']} from {provenance.get('from', 'acpmux')}]\n"
            blocks = [{"type": "text", "text": label + text_of(blocks)}]
            chunk["_meta"] = {"acpmux": {"provenance": provenance}}
        updates += [chunk | {"content": block} for block in blocks]
    return b"".join(
        [jsonrpc.notification("session/update", {"sessionId": known_as, "update": each}) for each in updates]
    )
