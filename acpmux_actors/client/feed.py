"""What a client is attached to or watches, and the notifications that it has yet to read."""

from collections import deque
from collections.abc import Callable
from typing import Any

from acpmux_actors.client.channel import Notification
from acpmux_actors.client.record import Record, fields
from acpmux_actors.core.errors import Refusal

EVENT = "_acpmux/event"
CHANGED = "_acpmux/session_changed"
REMOVED = "_acpmux/session_removed"


class Feed:
    def __init__(self, call: Callable[[str, Callable[[], dict[str, Any]]], Record]) -> None:
        self.unread: deque[Notification] = deque()
        self.receipts: dict[str, Record | None] = {}  # by promptId, while one is awaited
        self._call = call
        self._cursors: dict[str, int] = {}
        self._attached: dict[str, bool] = {}  # to a session, and whether with its descendants
        self._watching = False
        self._top: str | None = None  # of the subtree that is watched
        self._known: set[str] = set()

    @property
    def subscribed(self) -> bool:
        return bool(self._attached or self._watching)

    def take(self, method: str, params: Record) -> None:
        if method == "session/update":  # events say the same, with a cursor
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

    def attach(self, session_id: str, after_seq: int, tree: bool) -> Record:
        self._cursors[session_id] = after_seq
        attached = self._attach(session_id, tree)
        self._attached[session_id] = tree
        return attached

    def watch(self, session_id: str | None) -> list[Record]:
        summaries: list[Record] = self._call("_acpmux/watch", lambda: fields(session_id=session_id)).sessions
        self._watching, self._top = True, session_id
        self._known = {summary.session_id for summary in summaries}
        return summaries

    def detach(self, session_id: str) -> None:
        self._attached.pop(session_id, None)

    def renew(self) -> None:
        """Subscribes on a new connection, and reports what changed meanwhile."""
        missing = self._known.copy()
        for session_id, tree in list(self._attached.items()):
            try:
                self._attach(session_id, tree)
            except Refusal as refusal:
                missing.add(_removed(session_id, refusal))
        if self._watching:
            try:
                for summary in self.watch(self._top):
                    missing.discard(summary.session_id)
                    self.take(CHANGED, summary)
            except Refusal as refusal:
                missing.add(_removed(self._top, refusal))
        for session_id in sorted(missing):
            self.take(REMOVED, Record(sessionId=session_id))

    def _attach(self, session_id: str, tree: bool) -> Record:
        return self._call(
            "_acpmux/attach",
            lambda: fields(session_id=session_id, after_seq=self._cursors[session_id], tree=tree),
        )


def _removed(session_id: str | None, refusal: Refusal) -> str:
    if session_id is None or refusal.reason != "session.not_found":
        raise refusal
    return session_id
