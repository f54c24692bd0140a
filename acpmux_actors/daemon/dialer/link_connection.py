"""One connection of a link, and noticing when it has died without a word."""

import asyncio
from collections.abc import Callable
from typing import cast

from acpmux_actors.protocol import frames
from acpmux_actors.protocol.link import MAGIC, LinkError, pack

QUIET_S = 15.0
SILENT_CHECKS = 2


class LinkConnection(asyncio.Protocol):
    """`hear` takes what arrives, and returns whether a host has answered."""

    def __init__(self, hear: Callable[[bytes], bool]) -> None:
        self._hear = hear
        self._loop = asyncio.get_running_loop()
        self._transport: asyncio.Transport | None = None
        self._opening = b""
        self._decided, self._ended = asyncio.Event(), asyncio.Event()
        self.is_welcomed = False
        self._is_at_work: Callable[[], bool] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._unanswered: int | None = None  # checks since a write that nothing has followed
        self.fault = ""

    @property
    def has_banner(self) -> bool:
        return not MAGIC.startswith(self._opening)

    async def answered(self) -> bool:
        await self._decided.wait()
        return self.is_welcomed

    async def ended(self) -> str:
        await self._ended.wait()
        return self.fault

    def write(self, data: bytes) -> None:
        if self._transport and not self._transport.is_closing():
            self._transport.write(data)
            self._unanswered = self._unanswered or 0
            self._arm()

    def close(self) -> None:
        if self._transport:
            self._transport.close()

    def abort(self, fault: str = "") -> None:
        self.fault = self.fault or fault
        if self._transport:
            self._transport.abort()

    def watch(self, is_at_work: Callable[[], bool]) -> None:
        """A remote host answers every write. It is asked for a sign of life only while it has work."""
        self._is_at_work = is_at_work
        self._arm()

    def _arm(self) -> None:
        if self._is_at_work and not self._timer:
            self._timer = self._loop.call_later(QUIET_S, self._check)

    def _check(self) -> None:
        assert self._is_at_work
        self._timer = None
        if self._ended.is_set():
            return
        if self._unanswered is None:
            if self._is_at_work():
                self.write(pack(frames.Ack()))
            return
        self._unanswered += 1
        if self._unanswered < SILENT_CHECKS:
            self._arm()
        else:
            self.abort("it stopped answering")

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._unanswered = None
        self._opening += data[: len(MAGIC) - len(self._opening)]
        try:
            if self._hear(data):
                self.is_welcomed = True
                self._decided.set()
        except LinkError as error:
            self.abort(str(error))

    def connection_lost(self, exc: Exception | None) -> None:
        self._transport = None
        self._decided.set()
        self._ended.set()
