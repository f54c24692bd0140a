"""The screen, and what each key does."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Vertical
from textual.screen import Screen
from textual.widgets import Static

from acpmux_actors.cli.top import captions, cells, dialogs, look, work_pane
from acpmux_actors.cli.top.controls import KEYS, Controls
from acpmux_actors.cli.top.outline import Outline
from acpmux_actors.cli.top.pager import Pager
from acpmux_actors.cli.top.session_list import SessionPane
from acpmux_actors.cli.top.transcript_pane import TranscriptPane
from acpmux_actors.client import Refusal
from acpmux_actors.client.asynchronous import AsyncClient
from acpmux_actors.client.results import Event, Summary
from acpmux_actors.core.names import root_of
from acpmux_actors.system.home import Home
from acpmux_actors.view.entries import Entries
from acpmux_actors.view.swarm import BOARD_PAUSE_MS, SwarmState, Unshown, Unstarted
from acpmux_actors.view.text import now_ms

PAGE_EVENTS = 1000
GATHER_SECONDS = 0.05  # news comes in batches, however fast the agents talk
REDIAL_SECONDS = 1
SIDE_BY_SIDE_COLUMNS = 150
TICK_SECONDS = 1  # ages grow with no event to say so
DIFF_SECONDS = 0.15, 3  # before a diff is read: once the selection rests, and while its agent goes on
TALL_LINES = 32  # on a shorter screen, a long list takes the other pane's room
LEAST_PANE_LINES = 6


class Caption(Static):
    """Text that takes no room when it is empty, and moves other widgets only when its height changes."""

    _shown: Text | None = None

    def show(self, text: Text) -> None:
        if text != self._shown:
            self._shown = text
            self.styles.height = text.plain.count("\n") + bool(text)
            self.update(text, layout=False)


class Dashboard(Screen[None]):
    HORIZONTAL_BREAKPOINTS = [(0, "-stacked"), (SIDE_BY_SIDE_COLUMNS, "-side-by-side")]
    AUTO_FOCUS = "SessionPane"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "answer"),
        Binding("b", "mailbox"),
        *(Binding(key, f"control('{name}')", priority=True) for key, name in KEYS.items()),
        Binding("slash", "find", priority=True),
        Binding("i", "hide_idle"),
        Binding("z", "zoom"),
        Binding("o", "unfold"),
        Binding("n", "next_trouble"),
        Binding("d", "show('diff')"),
        Binding("w", "show('tasks')"),
        Binding("tab,shift+tab", "other_pane"),
        Binding("escape", "list_all"),
        Binding("question_mark", "help"),
        Binding("q", "app.quit"),
    ]

    def __init__(self, home: Home, root: str | None, first: str | None) -> None:
        super().__init__()
        self._home, self._root, self._first = home.path, root, first
        self._client = AsyncClient(home.path, start=False)  # never starts one: a stop was someone's decision
        self.outline = Outline()
        self._controls = Controls(self, self._client, self.outline)
        self.sessions, self.transcript = SessionPane(self.outline), TranscriptPane()
        captioned = (Caption(id=name) for name in ("totals", "trouble", "banner", "slots", "facts", "keys"))
        self._totals, self._trouble, self._banner, self._slots, self._facts, self._keys = captioned
        self._left = Vertical(self._slots, self.sessions, id="trees")
        self._work, self._shown, self._work_version = work_pane.WorkPane(), "transcript", object()
        self._is_reading_diff = False
        self._right = Vertical(self._facts, self.transcript, self._work, id="session")
        self._left.border_title = look.text(("Sessions", "bold"))
        self._title = Text()

    @property
    def swarm(self) -> SwarmState:
        return self.outline.swarm

    def compose(self) -> ComposeResult:
        yield from (self._totals, self._trouble, self._banner)
        yield Container(self._left, self._right, id="panes")
        yield self._keys

    def on_mount(self) -> None:
        self._run(self._follow_swarm)
        self._trouble.show(Text())
        self._repaint()
        self.set_interval(TICK_SECONDS, self._tick)

    def on_resize(self) -> None:
        self._repaint()

    def on_unmount(self) -> None:
        self._client.close()

    # What the daemon says

    async def _follow_swarm(self) -> None:
        async with AsyncClient(
            self._home, False, lambda: self._warn("Lost the daemon. Reconnecting…")
        ) as client:
            is_watching = False
            while True:
                try:
                    if not is_watching:
                        self.outline.swarm, is_watching = SwarmState(await client.watch(self._root)), True
                        self.outline.is_read = True
                        self._reload()
                    self.swarm.offers, self.swarm.has_stale_requests = await client.offers(), True
                    self._warn("")
                    while not self.has_class("-stale"):
                        if self.swarm.has_stale_requests:
                            self.swarm.take_requests(await client.asked())
                            self._reload()
                        await self._read_boards(client)
                        timeout = BOARD_PAUSE_MS / 1000 if self.swarm.stale_boards else None
                        await _gather(client, self.swarm, lambda: self.has_class("-stale"), timeout)
                        self._reload()
                except Refusal as refusal:
                    self._warn(refusal.message)
                    await asyncio.sleep(REDIAL_SECONDS)

    async def _read_boards(self, client: AsyncClient) -> None:
        for root in self.swarm.due_boards(now_ms()):
            with suppress(Refusal):  # the tree has just gone; or the daemon has, and the next one tells of it
                self.swarm.take_board(await client.tasks(root), now_ms())
                self._reload()

    async def _follow_log(self, session: Summary, last: int) -> None:
        """On a connection of its own, which closes when another session is selected."""
        async with AsyncClient(self._home, start=False) as client:
            read, is_attached = Entries(session.cwd), False
            while True:
                try:
                    if not is_attached:
                        recent = None if read.last_seq else last
                        async for event in client.iter_events(session.session_id, read.last_seq, last=recent):
                            read.take(event)
                        self.transcript.show(read)
                        is_attached = bool(await client.attach(session.session_id, read.last_seq))
                    self.transcript.extend(await _gather(client, SwarmState()))
                except Refusal:  # the list says what is wrong
                    await asyncio.sleep(REDIAL_SECONDS)

    def _warn(self, why_stale: str) -> None:
        self._trouble.show(look.text(why_stale))
        self.set_class(bool(why_stale), "-stale")

    def _reload(self) -> None:
        self.sessions.reload()
        if self._first:
            self.sessions.select(self._first)
            self._first = None
        self._controls.close_if_answered(self.swarm.needs())
        self.on_session_pane_moved()  # the selected task may have got its session

    def on_session_pane_moved(self) -> None:
        session_id = self.sessions.selected.session_id if self.sessions.selected else None
        if session_id != self.transcript.session_id:
            self.transcript.clear(session_id)
            self._read_log(PAGE_EVENTS)
        self._repaint()

    def on_transcript_pane_at_start(self) -> None:
        """A call or a message may span any cut, so the log is read afresh from twice as far back."""
        read = self.transcript.entries
        self._read_log(max(PAGE_EVENTS, 2 * (read.last_seq - read.first_seq + 1)))

    def _read_log(self, last: int) -> None:
        self.workers.cancel_group(self, "log")
        if session := self.swarm.summaries.get(self.transcript.session_id or ""):
            self._run(partial(self._follow_log, session, last), group="log")

    def _tick(self) -> None:
        if not self.swarm.is_quiet:
            self.sessions.refresh()
            self._repaint()

    def _repaint(self) -> None:
        swarm, summary, entry = self.swarm, self.sessions.selected, self.sessions.entry
        root, is_short = root_of(entry.name) if entry else "", self.size.height < TALL_LINES
        slots = captions.tree(root, swarm, now_ms(), is_short) if root in swarm.trees else Text()
        if self.outline.is_read:
            self._totals.show(captions.totals(swarm, captions.filters(self.outline)))
        self._banner.show(banner := captions.banner(swarm.needs()))
        self._slots.show(slots)
        if self._shown == "tasks":
            self._facts.show(Text())
        elif isinstance(entry, Unstarted | Unshown):
            self._facts.show(captions.unstarted(entry, swarm))
        else:
            plan = self.transcript.entries.reader.plan
            self._facts.show(captions.session(summary, swarm, now_ms(), plan) if summary else Text())
        can_resume = bool(summary and self._controls.can_resume(summary))
        self._keys.show(captions.keys(self.size.width, can_resume, self.has_class("-zoomed")))
        if (title := captions.pane_title(entry.name if entry else "", self._shown)) != self._title:
            self._title = self._right.border_title = title  # setting it repaints the whole pane
        self._share_room(slots.plain.count("\n") + 2, self.size.height - 2 - bool(banner))
        self._update_work(root)

    def _share_room(self, frame: int, room: int) -> None:
        """A short list leaves the rest to the other pane."""
        is_stacked, wanted = self.size.width < SIDE_BY_SIDE_COLUMNS, max(2, self.sessions.row_count) + frame
        is_crowded = is_stacked and self.size.height < TALL_LINES and wanted + LEAST_PANE_LINES > room
        self.set_class(is_crowded, "-crowded")
        self._left.styles.max_height = wanted if is_stacked and not is_crowded else room
        self.set_class(is_stacked and self.size.height < TALL_LINES, "-short")

    def _update_work(self, root: str) -> None:
        entry, tasks = self.sessions.entry, self.swarm.boards.get(root)
        version: object
        if self._shown == "tasks":
            moment, members = cells.Moment(self.swarm, now_ms()), self.swarm.trees.get(root, [])
            doing = {each.name: cells.latest(each, moment) for each in members if each.turn or each.questions}
            if (version := (tasks, doing)) != self._work_version or root != self._work.subject:
                self._work_version = version
                self._work.show(root, work_pane.task_lines(tasks, doing))
        elif self._shown == "diff":
            name = entry.name if entry and not isinstance(entry, Unshown) else ""
            summary = self.sessions.selected
            version = name, tasks and tasks.tip, summary and (summary.last_seq, summary.changes)
            if is_new := self._work.subject != ("diff", name):
                self._work.show(("diff", name), [[("Reading the diff…" * bool(name), "dim")]])
            if name and (is_new or (version != self._work_version and not self._is_reading_diff)):
                self._work_version, self._is_reading_diff = version, True
                self.workers.cancel_group(self, "diff")
                self._run(partial(self._read_diff, name, DIFF_SECONDS[not is_new]), group="diff")

    async def _read_diff(self, name: str, delay: float) -> None:
        await asyncio.sleep(delay)
        try:
            lines = [*work_pane.diff_lines(await self._client.diff(name, patch=True))]
        except Refusal as refusal:
            lines = [[(refusal.message, "yellow")]]
        self._is_reading_diff = False
        if self._work.subject == ("diff", name):
            self._work.show(("diff", name), lines)
        self._repaint()

    # What the person does

    def _run(self, task: Callable[[], Awaitable[object]], group: str = "") -> None:
        async def run() -> None:
            try:
                await task()
            except Refusal as refusal:
                self._controls.tell(refusal.message, is_error=True)

        self.run_worker(run(), group=group)

    async def action_control(self, name: str) -> None:
        """Holds back the next key until the control's dialog is up, so that no letter acts as a command."""
        opened = self._controls.has_opened = asyncio.Event()  # its own: an earlier control may end meanwhile

        async def run(summary: Summary) -> None:
            try:
                await getattr(self._controls, name)(summary)
            finally:
                opened.set()

        if summary := self.sessions.selected:
            self._run(partial(run, summary))
            await opened.wait()

    def action_mailbox(self) -> None:
        if summary := self.sessions.selected:
            self._run(partial(self._controls.mailbox, summary))

    def action_answer(self) -> None:
        async def go_through() -> None:
            waiting = [need.session_id for need in self.swarm.asked]
            index = (
                waiting.index(own)
                if (own := self.sessions.selected.session_id if self.sessions.selected else "") in waiting
                else 0
            )
            while needs := self.swarm.needs():
                need = needs[index % len(needs)]
                self.sessions.select(need.session_id)
                if not await self._controls.answer(need, has_others=len(needs) > 1):
                    return
                index += 1
            self._controls.tell("Nothing waits for your answer.")

        self._run(go_through)

    async def action_find(self) -> None:
        def search(typed: str | None) -> None:
            if typed is not None:
                self._filter(typed.strip(), self.outline.hides_idle)
                if found := self.outline.first_match():
                    self.sessions.select(found.session_id)

        await self.app.push_screen(
            dialogs.TextDialog("Find", ("Give any part of a name.", "dim"), "Find"), search
        )

    def action_hide_idle(self) -> None:
        self._filter(self.outline.search, not self.outline.hides_idle)

    def action_next_trouble(self) -> None:
        entry = self.sessions.entry
        if name := self.outline.next_trouble(entry.name if entry else None):
            self.sessions.reveal(name)
        else:
            self._controls.tell("Nothing has failed, is blocked or asks.")

    def action_list_all(self) -> None:
        if self._shown != "transcript" or self.has_class("-zoomed"):
            self._show_pane("transcript")
            self._zoom(False)
        else:
            self._filter("", hides_idle=False)
            self.sessions.focus()

    def _filter(self, search: str, hides_idle: bool) -> None:
        self.outline.search, self.outline.hides_idle = search, hides_idle
        self.sessions.reload()
        self._repaint()

    @property
    def _pane(self) -> Pager:
        return self.transcript if self._shown == "transcript" else self._work

    def action_show(self, wanted: str) -> None:
        self._show_pane("transcript" if wanted == self._shown else wanted)
        if self.has_class("-short") and self._shown != "transcript":
            self._zoom(True)

    def _show_pane(self, shown: str) -> None:
        has_focus, self._shown, self._work.subject = self._pane.has_focus, shown, None
        self.set_class(shown != "transcript", "-work")
        if has_focus:
            self._pane.focus()
        self._repaint()

    def action_other_pane(self) -> None:
        if self.has_class("-crowded") or self.has_class("-zoomed"):
            self.action_zoom()
        else:
            (self._pane if self.sessions.has_focus else self.sessions).focus()

    def action_zoom(self) -> None:
        self._zoom(not self.has_class("-zoomed"))

    def _zoom(self, is_on: bool) -> None:
        self.set_class(is_on, "-zoomed")
        (self._pane if is_on else self.sessions).focus()
        self._repaint()

    def action_unfold(self) -> None:
        self.transcript.toggle_folds()

    def action_help(self) -> None:
        self.app.push_screen(dialogs.reading("Keys and signs", captions.legend(), {}))


async def _gather(
    client: AsyncClient, swarm: SwarmState, until: Callable[[], object] = bool, timeout: float | None = None
) -> list[Event]:
    """Gives the swarm the next batch of news, and returns its events."""
    if not await client.news(timeout, until):
        return []
    await asyncio.sleep(GATHER_SECONDS)
    return [event async for each in client.notifications(0) if (event := swarm.take(each))]


class Top(App[None]):
    """With `root`, it shows only that tree. `first` is the id of the session to select."""

    TITLE = "acpmux"
    CSS_PATH = "top.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", show=False, priority=True)]

    def __init__(self, home: Home, root: str | None = None, first: str | None = None) -> None:
        super().__init__()
        self.register_theme(look.THEME)
        self.theme = look.THEME.name
        self.dashboard = Dashboard(home, root, first)

    def get_default_screen(self) -> Dashboard:
        return self.dashboard
