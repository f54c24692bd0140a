"""The view's ties to the daemon. The client blocks, so it runs on threads, and the view never waits."""

import asyncio
import select
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeVar

from textual.message import Message

from acpmux_actors.cli.top.bell import Bell, WakeableEndpoint
from acpmux_actors.client import Client, Notification, Record, Refusal
from acpmux_actors.client.feed import CHANGED, EVENT, REMOVED
from acpmux_actors.system.home import Home

Result = TypeVar("Result")

PAGE_EVENTS = 1000
GATHER_SECONDS = 0.05  # news comes in batches, however fast the agents talk
REDIAL_SECONDS = 1
RECONNECTING = "Lost the daemon. Reconnecting…"


@dataclass
class News(Message):
    changed: list[Record] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    events: list[Record] = field(default_factory=list)
    pending: list[Record] | None = None  # these two only when they may have changed
    offers: list[Record] | None = None


@dataclass
class Opened(Message):
    """The end of the log of the session that is now followed. The rest comes as news."""

    session_id: str
    events: list[Record]


@dataclass
class Trouble(Message):
    """Why what is shown is out of date. Empty once it is current again."""

    text: str


async def call(home: Home, job: Callable[[Client], Result]) -> Result:
    """On a connection of its own, so that a slow call holds up neither the news nor the exit."""
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            with Client(home.path, start=False) as client:
                future.set_result(job(client))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


class Link:
    """Posts what `watch` and `attach` bring. It never starts a daemon: a stop was someone's decision."""

    def __init__(self, home: Home, root: str | None, post: Callable[[Message], object]) -> None:
        self._root = root
        self._post = post
        self._bell = Bell()
        self._client = Client(endpoint=WakeableEndpoint(home, self._bell, self._lost))
        self._wanted: tuple[int, str | None] = 0, None  # numbered, so that asking again opens it again
        self._followed: tuple[int, str | None] = self._wanted
        self._asking: set[str] = set()
        self._is_watching = self._is_current = self._is_closed = False
        threading.Thread(target=self._run, daemon=True).start()

    def follow(self, session_id: str | None) -> None:
        self._wanted = self._wanted[0] + 1, session_id
        self._bell.ring()

    def close(self) -> None:
        self._is_closed = True
        self._bell.ring()

    def _lost(self) -> None:
        if self._is_current:
            self._is_current = False
            self._post(Trouble(RECONNECTING))
            self._bell.ring()

    def _run(self) -> None:
        try:
            self._serve()
        except Exception as error:
            self._post(Trouble(f"The view is no longer live ({error!r}). Quit, and open it again."))
            raise
        finally:
            self._client.close()
            self._bell.close()

    def _serve(self) -> None:
        while not self._is_closed:
            try:
                if not self._is_current:
                    self._catch_up()
                if (wanted := self._wanted) != self._followed:
                    self._switch(self._followed[1], wanted[1])
                    self._followed = wanted
                self._listen()
            except Refusal as refusal:
                self._is_current = False
                self._post(Trouble(refusal.message))
                self._bell.reset()
                select.select([self._bell], [], [], REDIAL_SECONDS)

    def _catch_up(self) -> None:
        """After a lost connection the client renews its subscriptions, but these lists are not among them."""
        if not self._is_watching:
            self._post(News(changed=self._client.watch(self._root)))
            self._is_watching = True
        self._post(News(pending=self._pending(), offers=self._client.offers()))
        self._is_current = True
        self._post(Trouble(""))

    def _switch(self, old: str | None, new: str | None) -> None:
        client = self._client

        def open_log(session_id: str) -> None:
            events = client.events(session_id, last=PAGE_EVENTS)
            client.attach(session_id, events[-1].seq if events else 0)
            self._post(Opened(session_id, events))

        if old:
            _unless_removed(client.detach, old)
        if new:
            _unless_removed(open_log, new)

    def _listen(self) -> None:
        self._bell.reset()
        if self._is_closed or self._wanted != self._followed or not self._is_current:
            return
        batch = list(islice(self._client.notifications(None, self._bell), 1))
        batch += self._client.notifications(GATHER_SECONDS if batch else 0, self._bell)
        if batch:
            self._post(self._news(batch))

    def _news(self, batch: list[Notification]) -> News:
        news, latest = News(), {}
        for method, params in batch:
            if method == EVENT:
                news.events.append(params)
            elif method == CHANGED:
                latest[params["sessionId"]] = params
            elif method == REMOVED:
                news.removed.append(params["sessionId"])
            elif method == "_acpmux/offers_changed":
                news.offers = params["offers"]
        news.changed = list(latest.values())
        asks = any(summary["status"] == "needs_person" for summary in news.changed)
        if asks or self._asking.intersection(latest):
            with suppress(Refusal):  # the batch must not be lost, and `_catch_up` will ask again
                news.pending = self._pending()
        return news

    def _pending(self) -> list[Record]:
        pending = self._client.pending()
        self._asking = {request.session_id for request in pending}
        return pending


def _unless_removed(act: Callable[[str], None], session_id: str) -> None:
    try:
        act(session_id)
    except Refusal as refusal:
        if refusal.reason != "session.not_found":
            raise
