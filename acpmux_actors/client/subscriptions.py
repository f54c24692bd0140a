"""What a client is attached to or watches, and the notifications that it has yet to read."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, Final

from acpmux_actors.client.record import Record, fields
from acpmux_actors.client.request import ClientRequest, Params
from acpmux_actors.core.errors import Refusal

EVENT: Final = "_acpmux/event"
CHANGED: Final = "_acpmux/session_changed"
REMOVED: Final = "_acpmux/session_removed"


class ClientSubscriptions:
    def __init__(self, request: Callable[[str, Params, bool], ClientRequest[Any]]) -> None:
        self.unread: deque[Any] = deque()  # notifications, and the refusal of any renewal
        self.receipts: dict[str, Any] = {}  # by promptId, while one is awaited
        self._request = request
        self._cursors: dict[str, int] = {}
        self._attached: dict[str, bool] = {}  # to a session, and whether with its descendants
        self._watching = False
        self._top: str | None = None  # of the subtree that is watched
        self._known: set[str] = set()

    @property
    def are_open(self) -> bool:
        return bool(self._attached or self._watching)

    def take(self, method: str, params: Record) -> None:
        if not method.startswith("_acpmux/"):  # ACP's own: events say the same, with a cursor
            return
        if method == "_acpmux/prompt_accepted":
            if params["promptId"] in self.receipts:
                self.receipts[params["promptId"]] = params
            return
        if method == EVENT and params["sessionId"] in self._cursors:
            if params["seq"] <= self._cursors[params["sessionId"]]:
                return
            self._cursors[params["sessionId"]] = params["seq"]
        elif method == CHANGED:
            self._known.add(params["sessionId"])
        elif method == REMOVED:
            self._known.discard(params["sessionId"])
            self._watching &= params["sessionId"] != self._top
            self.detach(params["sessionId"])
        self.unread.append((method, params))

    def attach(self, session_id: str, after_seq: int, tree: bool) -> ClientRequest[Any]:
        def attached(outcome: Record | Refusal) -> None:
            if isinstance(outcome, Record):
                self._attached[session_id] = tree

        self._cursors[session_id] = after_seq
        request = self._request("_acpmux/attach", partial(self._position, session_id, tree), True)
        request.then = attached
        return request

    def watch(self, session_id: str | None) -> ClientRequest[Any]:
        def watching(outcome: Record | Refusal) -> None:
            if isinstance(outcome, Record):
                self._watching, self._top = True, session_id
                self._known = {summary["sessionId"] for summary in outcome.sessions}

        request = self._request("_acpmux/watch", fields(session_id=session_id), True)
        request.then = watching
        return request

    def detach(self, session_id: str) -> None:
        self._attached.pop(session_id, None)

    def renew(self) -> None:
        """Subscribes on a new connection, and reports what changed meanwhile."""
        for session_id, tree in self._attached.items():
            request = self._request("_acpmux/attach", self._position(session_id, tree), False)
            request.then = partial(self._renewed, {session_id})
        if self._watching:
            request = self._request("_acpmux/watch", fields(session_id=self._top), False)
            request.then = partial(self._renewed, self._known.copy())

    def _position(self, session_id: str, tree: bool) -> dict[str, Any]:
        return fields(session_id=session_id, after_seq=self._cursors[session_id], tree=tree)

    def _renewed(self, expected: set[str], outcome: Record | Refusal) -> None:
        if isinstance(outcome, Record):
            for summary in outcome.get("sessions", []):
                self.take(CHANGED, summary)
            expected -= {each["sessionId"] for each in outcome.get("sessions", [outcome])}
        elif outcome.reason != "session.not_found":
            if not outcome.reason.startswith(("daemon.", "client.")):  # the next connection renews it
                self.unread.append(outcome)
            return
        for session_id in sorted(expected & {*self._known, *self._attached}):
            self.take(REMOVED, Record(sessionId=session_id))
