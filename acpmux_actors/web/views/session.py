"""A session's transcript and its mailbox."""

import asyncio
from typing import Any

from markupsafe import Markup

from acpmux_actors.client import Refusal
from acpmux_actors.client.asynchronous import AsyncClient
from acpmux_actors.client.results import Event, Summary
from acpmux_actors.view.entries import Entries
from acpmux_actors.view.tool_runs import Excerpt, excerpt
from acpmux_actors.web.feed import REDIAL_SECONDS
from acpmux_actors.web.markup import TEMPLATES
from acpmux_actors.web.page import OpenPage
from acpmux_actors.web.views.paging import Paged

STEPS = 400, 3000  # events, read at first and for each Earlier. The second is for streamed words.
FEWEST_ENTRIES = 30
MOST_EVENTS = 6000  # read at once
MOST_ENTRIES = 3000  # while it follows
UNFOLDED_ROWS = 100  # at each end of a call's output, until the person asks for all
MAIL_PER_PAGE = 50


class LogWindow:
    """The stretch of a log that the address asks for. One that reaches the end follows it."""

    def __init__(self, page: OpenPage, session_id: str) -> None:
        self._page, self._session_id = page, session_id
        self.entries, self.is_ready, self.is_live = Entries(), False, True
        self._html: dict[int, Markup] = {}  # by the event that began each entry
        self._found = 0  # the entry with the event that the address names
        self._found_mail: str | None = None  # whose entry comes later than its event
        page.start(self._follow())

    async def _follow(self) -> None:
        """On a connection of its own, which closes with the page."""
        while True:
            try:
                async with AsyncClient(self._page.feed.home.path, start=False) as client:
                    if not self.is_ready:
                        await self._read(client)
                    if not self.is_live:
                        return
                    await client.attach(self._session_id, self.entries.last_seq)
                    async for notification in client.notifications():
                        if notification[0] == "_acpmux/event":
                            self._take(notification[1])
            except Refusal:  # the feed says what is wrong
                await asyncio.sleep(REDIAL_SECONDS)

    async def _read(self, client: AsyncClient) -> None:
        page, summary = self._page, await client.summary(self._session_id)
        last, given = summary.last_seq, page.number("from")
        at = min(page.number("at"), last)
        for step in STEPS:
            first = min(max(1, given or (at - step // 2 if at else last - step)), last)
            end = min(last, first + (step if at and not given else MOST_EVENTS))
            self.entries = Entries(summary.cwd)
            async for event in client.iter_events(self._session_id, first - 1):
                self._take(event)
                if event.seq >= end:
                    break
            if given or first == 1 or len(self.entries.seqs) >= FEWEST_ENTRIES:
                break
        self.is_ready, self.is_live = True, end == last
        page.redraw()

    @property
    def step(self) -> int:
        """As many events as hold a few screens of entries here."""
        events = self.entries.last_seq - self.entries.first_seq
        return STEPS[len(self.entries.seqs) * STEPS[0] < FEWEST_ENTRIES * events]

    def _take(self, event: Event) -> None:
        changed = [self.entries.seqs[index] for index in self.entries.take(event)]
        for seq in changed:
            self._html.pop(seq, None)
        mail = event.msg.prompt_id if event.kind in ("queued", "user_message") else None
        if event.seq == self._page.number("at") or (mail and mail == self._found_mail):
            self._found, self._found_mail = (changed or self.entries.seqs or [0])[-1], mail
        if len(self.entries.seqs) > 2 * MOST_ENTRIES:
            self.entries.forget(MOST_ENTRIES)
            self._html.clear()
        if self.is_ready:
            self._page.redraw()

    def drawn(self) -> Markup:
        page, seqs, template = self._page, self.entries.seqs, TEMPLATES.get_template("entry.html")
        for seq, passage in zip(seqs, self.entries.passages, strict=True):
            if seq not in self._html:
                rows, is_whole = passage.run.rows() if passage.run else [], seq == page.number("whole")
                shown = Excerpt(rows, 0, []) if is_whole else excerpt(rows, UNFOLDED_ROWS, UNFOLDED_ROWS)
                facts = {"passage": passage, "unfolded": shown, "is_found": seq == self._found}
                self._html[seq] = Markup(template.render(facts, seq=seq, page=page))
        return Markup("".join(page.part(f"e{seq}", "li", self._html[seq].__html__) for seq in seqs))


def facts(page: OpenPage, session: Summary) -> dict[str, Any]:
    """What stands above each of a session's views."""
    swarm = page.feed.swarm
    return {"title": session.name, "session": session, "task": swarm.tasks.get(session.name)}


def transcript(page: OpenPage) -> dict[str, Any]:
    session = page.session()
    window = page.kept(session.session_id, lambda: LogWindow(page, session.session_id))
    page.is_loading |= not window.is_ready
    needs = [each for each in page.feed.swarm.needs(session.name) if each.session_id == session.session_id]
    return facts(page, session) | {"window": window, "needs": needs}


def mailbox(page: OpenPage) -> dict[str, Any]:
    session = page.session()
    version = session.queued, session.held, session.last_seq
    info = page.fetched("mail", version, lambda: page.feed.client.info(session.session_id))
    return facts(page, session) | {"mail": info and Paged(page, info.queue, MAIL_PER_PAGE)}
