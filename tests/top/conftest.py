"""Runs `async def` tests, and gives them the live view of a real daemon under textual's pilot."""

import asyncio
import inspect
import time
from contextlib import asynccontextmanager

import pytest
from textual import events

from acpmux_actors.cli.top.dashboard import Top
from tests.rig.waiting import PATIENCE_SECONDS


def pytest_pyfunc_call(pyfuncitem):
    test = pyfuncitem.obj
    if not inspect.iscoroutinefunction(test):
        return None
    asyncio.run(test(**{name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}))
    return True


class View:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    def press(self, *keys):
        """All at once, as a terminal delivers them to a busy program."""
        for key in keys:
            character = key if len(key) == 1 else None
            name = {"/": "slash", "?": "question_mark", " ": "space"}.get(key, key)
            self.app.post_message(events.Key(name, character))

    async def until(self, holds):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not holds():
            assert time.monotonic() < deadline, f"the screen stayed:\n{self.text}"
            await asyncio.sleep(0.02)

    async def sees(self, *pieces):
        """Until one line has them all."""
        await self.until(lambda: any(all(each in line for each in pieces) for line in self.text.split("\n")))

    async def loses(self, piece):
        await self.until(lambda: piece not in self.text)


@pytest.fixture
def top(client):
    @asynccontextmanager
    async def open_view(*args, size=(200, 40)):
        client.status()
        async with Top(client.home, *args).run_test(size=size, notifications=True) as pilot:
            yield View(pilot)
            await pilot.pause()  # textual raises if a key is still on its way when a test ends

    return open_view
