"""Staying with a tree while a command waits on it."""

import time
from collections.abc import Iterable, Iterator

from acpmux_actors.cli import question
from acpmux_actors.client import Client, Notification, Record, Refusal, Request
from acpmux_actors.client.feed import CHANGED, EVENT, REMOVED
from acpmux_actors.core.names import root_of


class Follower:
    """Keeps the summaries of a session's whole tree fresh, and brings up its permission requests."""

    def __init__(
        self, client: Client, session: Record, timeout: float | None = None, *, lasts: bool = True
    ) -> None:
        """`lasts` is false in a home that ends with this command, where no other command could answer."""
        self._lasts = lasts
        self._client = client
        self._session = session
        self._deadline = None if timeout is None else time.monotonic() + timeout
        self._raised: set[tuple[str, str]] = set()
        self.can_ask = question.can_ask(client)
        self.summaries = {summary.session_id: summary for summary in client.watch(root_of(session.name))}
        self._person_needed = True

    @property
    def remaining(self) -> float | None:
        return None if self._deadline is None else max(0, self._deadline - time.monotonic())

    def events(self, *until: Request, seconds: float | None = None) -> Iterator[Record]:
        """The attached events, until one of `until` is answered, or the timeout or `seconds` pass."""
        yield from self._take(self._client.notifications(0))  # what led up to a request comes before it
        self._raise_requests()
        limits = [limit for limit in (seconds, self.remaining) if limit is not None]
        for notification in self._client.notifications(min(limits, default=None), *until):
            yield from self._take([notification])
            self._raise_requests()

    def _take(self, notifications: Iterable[Notification]) -> Iterator[Record]:
        for method, params in notifications:
            if method == EVENT:
                yield params
            elif method == CHANGED:
                self.summaries[params["sessionId"]] = params
                self._person_needed |= params["status"] == "needs_person"
            elif method == REMOVED:
                self.summaries.pop(params["sessionId"], None)
                if params["sessionId"] == self._session.session_id:
                    raise removed(self._session)

    def _raise_requests(self) -> None:
        while self._person_needed and (request := self._next_request()):
            if self.can_ask:
                question.ask(
                    self._client, request, gives_up=lambda: self.remaining == 0, can_skip=self._lasts
                )
            else:
                question.point_out(request, with_command=self._lasts)
        self._person_needed = False

    def _next_request(self) -> Record | None:
        for request in self._client.pending():
            key = request.session_id, request.permission_id
            if request.session_id in self.summaries and key not in self._raised:
                self._raised.add(key)
                return request
        return None


def removed(session: Record) -> Refusal:
    return Refusal("session.not_found", f"{session.name} was removed. See `acpmux ls` for what is left.")
