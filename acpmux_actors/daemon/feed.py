"""Who listens to what, and the passing on of committed changes to them."""

from collections.abc import Callable, Iterator

from msgspec import Raw
from msgspec.structs import replace

from acpmux_actors.actors.batch import Batch
from acpmux_actors.core import names
from acpmux_actors.core.state import SessionState
from acpmux_actors.daemon import views
from acpmux_actors.daemon.connection import Connection, Replay
from acpmux_actors.protocol import acp, jsonrpc, wire
from acpmux_actors.protocol.events import Entry
from acpmux_actors.store.archive import Archive

SUMMARY_MS = 500  # mere output changes a watched summary no more often than this


class Feed:
    def __init__(
        self,
        archive: Archive,
        has_sent: Callable[[Connection, str, str], bool],
        set_alarm: Callable[[int], None],
    ) -> None:
        self._archive = archive
        self._has_sent = has_sent
        self._set_alarm = set_alarm
        self.acp: dict[
            str, dict[Connection, str]
        ] = {}  # by session id; each with the id or name that it used
        self.events: dict[str, dict[Connection, None]] = {}
        self.subtrees: dict[Connection, set[str]] = {}
        self.watchers: dict[Connection, str | None] = {}
        self._shown: dict[str, wire.Summary] = {}
        self._withheld: dict[str, wire.Summary] = {}  # changed only by output, and to be shown at `_due`
        self._due = 0

    def detach(self, connection: Connection, state: SessionState) -> None:
        self.acp.get(state.id, {}).pop(connection, None)
        self.events.get(state.id, {}).pop(connection, None)
        self.subtrees.get(connection, set()).discard(state.name)

    def forget(self, connection: Connection) -> None:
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
        self, connection: Connection, state: SessionState, after: int, until: int, known_as: str | None
    ) -> None:
        """As ACP updates for the session `known_as`, or else as events."""

        def read(after: int, until: int) -> Iterator[bytes]:
            return (
                self._line(state, entry, known_as)
                for entry in self._archive.events(state.number, after, until)
            )

        connection.send(Replay((state.id, known_as), after, until, read))

    def _line(self, state: SessionState, entry: Entry, known_as: str | None) -> bytes:
        if known_as is None:
            return views.event_line(self._archive, state, entry)
        return views.acp_lines(self._archive, state, entry, known_as)

    def _send(self, connection: Connection, state: SessionState, entry: Entry, known_as: str | None) -> None:
        if not connection.caller.may_reach(self._archive, state.name):  # it is no longer shared
            return
        if connection.is_behind:
            self.replay(connection, state, entry.seq - 1, entry.seq, known_as)
        elif line := self._line(state, entry, known_as):
            connection.send(line)

    def logged(self, state: SessionState, entry: Entry) -> None:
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
                if not self._has_sent(connection, state.id, acp.loose(entry.msg)["promptId"]):
                    self._send(connection, state, entry, known_as)
            elif entry.kind == "permission_request":
                self.ask(connection, state, acp.loose(entry.msg)["permissionId"], known_as)
            elif entry.kind == "permission_decision" and not connection.is_agent:
                self._withdraw(connection, state, acp.loose(entry.msg)["permissionId"])

    def ask(self, connection: Connection, state: SessionState, permission_id: str, known_as: str) -> None:
        """The request's id says all that is needed to act on its answer."""
        if (permission := state.permissions.get(permission_id)) and not connection.is_agent:
            params = {
                "sessionId": known_as,
                "toolCall": Raw(permission.tool_call),
                "options": Raw(permission.options),
            }
            request_id = f"{state.id} {permission_id}"
            connection.asked.add(request_id)
            connection.send(jsonrpc.request(request_id, "session/request_permission", params))

    def _withdraw(self, connection: Connection, state: SessionState, permission_id: str) -> None:
        if (request_id := f"{state.id} {permission_id}") in connection.asked:
            connection.asked.remove(request_id)
            connection.send(jsonrpc.notification("$/cancel_request", {"requestId": request_id}))

    def changed(self, batch: Batch, now: int) -> None:
        for state in batch.removed:
            self.acp.pop(state.id, None)
            self.events.pop(state.id, None)
        if not self.watchers:
            return
        removed = {state.id for state in batch.removed}
        roots = (self._archive.session(root_id) for root_id in batch.trees if root_id not in batch.sessions)
        for each in [*batch.sessions.values(), *roots]:
            if each and each.id in removed:
                self._shown.pop(each.id, None)
                self._withheld.pop(each.id, None)
                self._broadcast(each.name, "_acpmux/session_removed", wire.Gone(session_id=each.id))
            elif each and not each.creation:
                self._offer(views.summary(self._archive, each, now), now)
        if self._withheld and now < self._due:
            self._set_alarm(self._due)
        elif self._withheld:
            for summary in list(self._withheld.values()):
                self._show(summary)
        if batch.offers:
            for connection in self.watchers:
                offers = views.offers(self._archive, connection.caller)
                connection.send(jsonrpc.notification("_acpmux/offers_changed", offers))

    def _offer(self, new: wire.Summary, now: int) -> None:
        old = self._shown.get(new.session_id)
        output = {"last_seq": new.last_seq, "last_line": new.last_line, "last_output_at": new.last_output_at}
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
            if (top is None or names.is_within(name, top)) and connection.caller.may_reach(
                self._archive, name
            ):
                connection.send(line)
