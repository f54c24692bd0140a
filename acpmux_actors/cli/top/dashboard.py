"""The screen, and what each key does."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import islice
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Vertical
from textual.screen import Screen
from textual.widgets import Static

from acpmux_actors.cli.text.summary import now_ms
from acpmux_actors.cli.top import captions, dialogs, link, look
from acpmux_actors.cli.top.legend import legend
from acpmux_actors.cli.top.session_list import SessionList
from acpmux_actors.cli.top.steering import Steering
from acpmux_actors.cli.top.swarm import Swarm
from acpmux_actors.cli.top.transcript_pane import TranscriptPane
from acpmux_actors.client import Record, Refusal
from acpmux_actors.core.names import is_within
from acpmux_actors.system.home import Home

SIDE_BY_SIDE_COLUMNS = 150
TICK_SECONDS = 1  # ages grow with no event to say so
LIST_FRAME = 4  # lines: two borders, the slots and the column titles


class Caption(Static):
    """Text that takes no room when it is empty, and moves other widgets only when its height changes."""

    _shown: Text | None = None

    def show(self, text: Text) -> None:
        if text != self._shown:
            self._shown = text
            self.styles.height = text.plain.count("\n") + bool(text)
            self.update(text, layout=False)


class Dashboard(Screen[None]):
    AUTO_FOCUS = "SessionList"
    HORIZONTAL_BREAKPOINTS = [(0, "-stacked"), (SIDE_BY_SIDE_COLUMNS, "-side-by-side")]
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "answer"),
        Binding("m,enter", "send(False)", priority=True),
        Binding("s", "send(True)", priority=True),
        Binding("b", "mailbox"),
        Binding("x", "cancel", priority=True),
        Binding("r", "resume", priority=True),
        Binding("t", "set_cap", priority=True),
        Binding("c", "set_capacity", priority=True),
        Binding("slash", "find", priority=True),
        Binding("i", "hide_idle"),
        Binding("z", "zoom"),
        Binding("escape", "list_all"),
        Binding("question_mark", "help"),
        Binding("q", "app.quit"),
    ]

    def __init__(self, home: Home, root: str | None, first: str | None) -> None:
        super().__init__()
        self._home, self._root, self._first = home, root, first
        self.swarm = Swarm()
        self.sessions, self.transcript = SessionList(self.swarm), TranscriptPane()
        self._totals, self._trouble = Caption(id="totals"), Caption(id="trouble")
        self._banner, self._slots, self._facts = (
            Caption(id="banner"),
            Caption(id="slots"),
            Caption(id="facts"),
        )
        self._left = Vertical(self._slots, self.sessions, id="trees")
        self._right = Vertical(self._facts, self.transcript, id="session")
        self._left.border_title = look.text(("Sessions", "bold"))
        self._keys = Caption(id="keys")
        self._labels = Text(), ""

    def compose(self) -> ComposeResult:
        yield from (self._totals, self._trouble, self._banner)
        yield Container(self._left, self._right, id="panes")
        yield self._keys

    def on_mount(self) -> None:
        self._steering = Steering(self.app, self._home)
        self._link = link.Link(self._home, self._root, self.post_message)
        self._trouble.show(Text())
        self._repaint()
        self.set_interval(TICK_SECONDS, self._tick)

    def on_resize(self) -> None:
        self._repaint()

    def on_unmount(self) -> None:
        self._link.close()

    # What the daemon says

    def on_news(self, news: link.News) -> None:
        self.transcript.extend(news.events)
        if news.changed or news.removed or news.pending is not None or news.offers is not None:
            self.swarm.take(news)
            self.sessions.reload()
            if self._first:
                self.sessions.select(self._first)
                self._first = None
            self._steering.close_if_answered(self.swarm.questions)
            self._repaint()

    def on_opened(self, opened: link.Opened) -> None:
        self.transcript.open(opened.session_id, opened.events)

    def on_trouble(self, trouble: link.Trouble) -> None:
        self._trouble.show(look.text(trouble.text))
        self.set_class(bool(trouble.text), "-stale")

    def on_session_list_moved(self) -> None:
        session_id = self.sessions.selected and self.sessions.selected.session_id
        if session_id != self.transcript.session_id:
            self.transcript.clear(session_id or None)
            self._link.follow(session_id or None)
        self._repaint()

    def on_transcript_pane_at_start(self) -> None:
        pane = self.transcript
        after = max(0, pane.first_seq - 1 - link.PAGE_EVENTS)
        session_id, wanted = pane.session_id, pane.first_seq - 1 - after

        async def read_earlier(session_id: str) -> None:
            events = await link.call(
                self._home, lambda c: list(islice(c.iter_events(session_id, after), wanted))
            )
            pane.prepend(events)

        if session_id and wanted > 0:
            self._run(lambda: read_earlier(session_id))

    def _tick(self) -> None:
        if any(each["status"] != "idle" for each in self.swarm.summaries.values()):
            self.sessions.refresh()
            self._repaint()

    def _repaint(self) -> None:
        swarm, summary = self.swarm, self.sessions.selected
        members = swarm.tree_of(summary) if summary else []
        self._totals.show(captions.totals(swarm))
        self._banner.show(captions.banner(swarm.questions) if swarm.questions else Text())
        self._slots.show(captions.tree(members) if members else Text())
        self._facts.show(captions.session(summary, swarm, now_ms()) if summary else Text())
        self._keys.show(captions.keys(self.size.width, self._can_resume()))
        if (labels := (captions.filters(swarm), summary.name if summary else "")) != self._labels:
            self._labels = labels  # setting one repaints its whole pane
            self._left.border_subtitle, self._right.border_title = labels[0], look.text((labels[1], "bold"))
        is_stacked = self.size.width < SIDE_BY_SIDE_COLUMNS
        room = max(2, self.sessions.row_count) + LIST_FRAME if is_stacked else self.size.height
        self._left.styles.max_height = room  # a short list leaves the rest to the transcript

    # What the person does

    def _subtree(self) -> list[Record]:
        top = self.sessions.selected
        return (
            [each for each in self.swarm.tree_of(top) if is_within(each["name"], top["name"])] if top else []
        )

    def _can_resume(self) -> bool:
        return any(each["paused"] for each in self._subtree())

    def _run(self, task: Callable[[], Awaitable[object]]) -> None:
        async def run() -> None:
            try:
                await task()
            except Refusal as refusal:
                self._steering.tell(refusal.message, is_error=True)

        self.run_worker(run())

    async def _open(self, task: Callable[[Record], Awaitable[object]]) -> None:
        """Holds back the next key until the task's dialog is there, so that no letter acts as a command."""
        opened = self._steering.has_opened = asyncio.Event()  # its own: an earlier task may end meanwhile

        async def run(summary: Record) -> None:
            try:
                await task(summary)
            finally:
                opened.set()

        if summary := self.sessions.selected:
            self._run(lambda: run(summary))
            await opened.wait()

    async def action_send(self, steer: bool) -> None:
        await self._open(lambda summary: self._steering.send(summary, steer=steer))

    async def action_cancel(self) -> None:
        await self._open(lambda summary: self._steering.cancel(summary, len(self._subtree()) - 1))

    async def action_set_cap(self) -> None:
        await self._open(self._steering.set_cap)

    async def action_set_capacity(self) -> None:
        members = self.swarm.tree_of(summary) if (summary := self.sessions.selected) else []
        await self._open(lambda _: self._steering.set_capacity(members))

    def action_mailbox(self) -> None:
        if summary := self.sessions.selected:
            self._run(lambda: self._steering.mailbox(summary))

    def action_resume(self) -> None:
        if (summary := self.sessions.selected) and self._can_resume():
            self._run(lambda: self._steering.resume(summary))
        else:
            self._steering.tell("Nothing is paused here.")

    def action_answer(self) -> None:
        async def go_through() -> None:
            selected = self.sessions.selected
            own = selected and self.swarm.request_of(selected)
            index = self.swarm.questions.index(own) if own else 0
            while questions := self.swarm.questions:
                asked = questions[index % len(questions)]
                self.sessions.select(asked.session_id)
                if not await self._steering.answer(asked, has_others=len(questions) > 1):
                    return
                index += 1
            self._steering.tell("Nothing waits for your answer.")

        self._run(go_through)

    async def action_find(self) -> None:
        def search(typed: str | None) -> None:
            if typed is not None:
                self._filter(typed.strip(), self.swarm.hides_idle)
                if found := self.swarm.first_match():
                    self.sessions.select(found.session_id)

        await self.app.push_screen(
            dialogs.Prompt("Find", ("Give any part of a name.", "dim"), "Find"), search
        )

    def action_hide_idle(self) -> None:
        self._filter(self.swarm.search, not self.swarm.hides_idle)

    def action_list_all(self) -> None:
        if self.has_class("-zoomed"):
            self.action_zoom()
        else:
            self._filter("", hides_idle=False)
            self.sessions.focus()

    def _filter(self, search: str, hides_idle: bool) -> None:
        self.swarm.search, self.swarm.hides_idle = search, hides_idle
        self.sessions.reload()
        self._repaint()

    def action_zoom(self) -> None:
        self.toggle_class("-zoomed")
        (self.transcript if self.has_class("-zoomed") else self.sessions).focus()

    def action_help(self) -> None:
        self.app.push_screen(dialogs.reading("Keys and signs", legend(), {}))
