"""One address that is open in a browser. Its view is drawn again at each change, and what differs is sent."""

import asyncio
import json
import time
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from markupsafe import Markup

from acpmux_actors.client import Refusal
from acpmux_actors.client.results import Summary
from acpmux_actors.core import names
from acpmux_actors.view.text import now_ms
from acpmux_actors.web.feed import SwarmFeed

Value = TypeVar("Value")

PAUSE_SECONDS = 0.05  # between two drawings, however fast the agents talk
TICK_SECONDS = 1  # ages grow with no event to say so
PATIENCE_SECONDS = 0.4  # for a whole first view, before one that is still loading is sent
HEARTBEAT_SECONDS = 25  # by which the browser tells a quiet connection from a dead one
REST_PER_READ = 4  # times as long as a read took, before it is repeated


def address(view: str, name: str = "", /, **query: object) -> str:
    given = urlencode({key: value for key, value in query.items() if value}, safe="/")
    return quote(f"/{view}/{name}".rstrip("/") or "/") + f"?{given}" * bool(given)


@dataclass
class _Fetch:
    version: object = None
    outcome: Any = None
    is_busy: bool = False


class OpenPage:
    def __init__(self, feed: SwarmFeed, path: str, query: Mapping[str, str]) -> None:
        self.feed, self.query = feed, query
        self.view, _, self.name = path.strip("/").partition("/")
        self.title = ""
        self._changed = asyncio.Event()
        self._parts: dict[str, str] = {}
        self._fetches: dict[str, _Fetch] = {}
        self._kept: dict[str, Any] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._is_ticking = self.is_loading = False

    # For views

    def session(self) -> Summary:
        """The one that the address names."""
        members = self.feed.swarm.trees.get(names.root_of(self.name), [])
        if found := next((each for each in members if each.name == self.name), None):
            return found
        raise names.not_found(self.name, (each.name for each in members))

    def number(self, key: str, default: int = 0) -> int:
        given = self.query.get(key, "")
        return int(given) if given.isdecimal() and len(given) < 16 else default

    def link(self, **changes: object) -> str:
        return address(self.view, self.name, **{**self.query, **changes})

    def now(self) -> int:
        """A view that asks is drawn again in a second."""
        self._is_ticking = True
        return now_ms()

    def part(self, key: str, tag: str = "div", caller: Callable[[], str] = str) -> Markup:
        """A piece that is sent only when it has changed. Returns what stands for it in the piece around."""
        self._parts[key] = caller()
        return Markup('<{0} id="{1}" data-part></{0}>').format(tag, key)

    def fetched(self, key: str, version: object, read: Callable[[], Awaitable[Value]]) -> Value | None:
        """What `read` last gave, or None so far. It is read again, in the background, for a new `version`."""
        fetch, version = self._fetches.setdefault(key, _Fetch()), (version, self.feed.connections)
        if version != fetch.version and not (fetch.is_busy or self.feed.trouble):
            fetch.version, fetch.is_busy = version, True
            self.start(self._fetch(fetch, read))
        if isinstance(fetch.outcome, Refusal):
            raise fetch.outcome.with_traceback(None)
        self.is_loading |= fetch.outcome is None
        outcome: Value | None = fetch.outcome
        return outcome

    def kept(self, key: str, make: Callable[[], Value]) -> Value:
        """Made once for this page."""
        if key not in self._kept:
            self._kept[key] = make()
        kept: Value = self._kept[key]
        return kept

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        """It ends with the page at the latest."""
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    def redraw(self) -> None:
        self._changed.set()

    async def _fetch(self, fetch: _Fetch, read: Callable[[], Awaitable[object]]) -> None:
        began = time.monotonic()
        try:
            fetch.outcome = await read()
        except Refusal as refusal:
            if not refusal.reason.startswith("daemon."):  # the feed says that, and the old value stays
                fetch.outcome = refusal
        except Exception:
            traceback.print_exc()
            fetch.outcome = Refusal(
                "internal", "acpmux failed on this. `acpmux web` has printed the details."
            )
        self.redraw()
        await asyncio.sleep(REST_PER_READ * (time.monotonic() - began))
        fetch.is_busy = False
        self.redraw()

    # For the browser

    async def updates(self, draw: Callable[["OpenPage"], str]) -> AsyncIterator[str]:
        """Lines of JSON. A part that is null is no longer in use."""
        self.feed.listeners.add(self._changed)
        sent: dict[str, str] = {}
        sent_at, sent_state = time.monotonic(), dict[str, object]()
        try:
            while not self.feed.is_over:
                self._changed.clear()
                self._parts, self._is_ticking, self.is_loading = {}, False, False
                self._parts["page"] = draw(self)
                state = {"title": self.title, "loading": self.is_loading, "trouble": self.feed.trouble}
                news = dict.fromkeys(sent.keys() - self._parts.keys())
                news |= {key: html for key, html in self._parts.items() if sent.get(key) != html}
                silence = time.monotonic() - sent_at
                if self.is_loading and not sent and silence < PATIENCE_SECONDS:
                    await self._wait(PATIENCE_SECONDS - silence)
                    continue
                if news or state != sent_state or silence >= HEARTBEAT_SECONDS:
                    sent, sent_state, sent_at, silence = self._parts, state, time.monotonic(), 0
                    yield json.dumps(state | {"parts": news}) + "\n"
                await asyncio.sleep(PAUSE_SECONDS)
                await self._wait(TICK_SECONDS if self._is_ticking else HEARTBEAT_SECONDS - silence)
        finally:
            self.feed.listeners.discard(self._changed)
            for task in self._tasks:
                task.cancel()

    async def _wait(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._changed.wait()
