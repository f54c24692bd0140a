"""One tree as one thread: its prompts, and the following of every session's log."""

import asyncio
import heapq
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from acpmux_actors.cli.editor.permissions import PermissionRelay
from acpmux_actors.cli.editor.questions import QuestionRelay
from acpmux_actors.cli.editor.stdio import EditorConnection
from acpmux_actors.cli.editor.updates import ThreadUpdates
from acpmux_actors.cli.follow import removed
from acpmux_actors.client import ClientRequest, Refusal
from acpmux_actors.client.asynchronous import AsyncClient
from acpmux_actors.client.results import Event, Notification, Summary, Waited
from acpmux_actors.client.subscriptions import CHANGED, REMOVED
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol.acp import STOP_REASONS
from acpmux_actors.view.swarm import SwarmState

PROGRESS_SECONDS = 0.25


class EditorThread:
    def __init__(self, editor: EditorConnection, known_as: str, top: Summary, servers: list[Json]) -> None:
        self._top, self._id, self._servers = top, top.session_id, servers
        self._client = AsyncClient(on_lost=self._lost)
        self._swarm = SwarmState()
        self._shown = ThreadUpdates(partial(editor.update, known_as), top.name)
        self._permissions = PermissionRelay(editor, known_as, self._client, self._shown)
        self.in_order = asyncio.Lock()  # held for each request of the editor's, and each batch of news
        self._questions = QuestionRelay(
            editor, known_as, self._client, self._shown, self.in_order, self._question_left
        )
        self._following: asyncio.Task[None] | None = None
        self._undelivered: set[str] = set()  # the editor's mail
        self._prompt: asyncio.Future[str] | None = None  # of its stop reason
        self._quiet: ClientRequest[Waited] | None = None
        self._is_cancelled = False
        self._is_greeted = True  # the daemon knows the editor's MCP servers

    async def open(self, method: str) -> None:
        """A new thread is followed from its start, a loaded one replayed, and a resumed one from now."""
        self._swarm = SwarmState(await self._client.watch(self._id))
        members, cursors = self._swarm.summaries, dict.fromkeys(self._swarm.summaries, 0)
        # The editor can take these only once it has the response.
        greetings: list[Callable[[], None]] = []
        if method == "session/load":
            for event in heapq.merge(
                *[await self._log(each) for each in members], key=lambda event: event.at
            ):
                cursors[event.session_id] = event.seq
                self._shown.show(members[event.session_id].name, event)
            self._shown.show_progress()
        elif method == "session/resume":
            for key, member in members.items():  # a child's running turn is read again, for its tool call
                turns = await self._log(key, "turn_started") if member.turn and key != self._id else []
                cursors[key] = turns[-1].seq - 1 if turns else member.last_seq
            if seq := (await self._client.summary(self._id)).commands_seq:
                page = await self._client.call(
                    "_acpmux/events", sessionId=self._id, afterSeq=seq - 1, limit=1
                )
                greetings = [partial(self._shown.emit, each.msg) for each in page.events if each.seq == seq]
        else:
            greetings = [partial(self._shown.notice, "Before you begin:", note) for note in self._top.notes]
        for session_id, cursor in cursors.items():
            await self._attach(session_id, cursor)
        self._swarm.offers = await self._client.offers()
        for greet in greetings:
            asyncio.get_running_loop().call_soon(greet)
        self._following = asyncio.create_task(self._follow())

    async def _log(self, session_id: str, *kinds: str) -> list[Event]:
        with suppress(Refusal):  # it has just been removed
            return await self._client.events(session_id, kinds=kinds or None)
        return []

    async def _attach(self, session_id: str, cursor: int) -> None:
        """Each log has its own cursor, so that a restart of the daemon loses and repeats nothing."""
        try:
            await self._client.attach(session_id, cursor)
        except Refusal as refusal:
            if refusal.reason != "session.not_found":
                raise

    def close(self) -> None:
        if self._following:
            self._following.cancel()
        self._shown.unshown.clear()
        self._permissions.withdraw()
        self._questions.show([])
        self._answer("cancelled")
        self._client.close()

    # What the editor asks

    @property
    def is_busy(self) -> bool:
        """Whether the editor has a prompt open, or the root a turn."""
        return bool(self._prompt or self._swarm.summaries.get(self._id, self._top).turn)

    async def prompt(self, blocks: list[Json], options: Json) -> asyncio.Future[str]:
        if await self._questions.take_typed(blocks):
            self._quiet = await self._client.start_wait(self._id, tree=True)
        else:
            await self.send(blocks, options, awaits_quiet=True)
        quiet = self._quiet
        self._answer("cancelled" if self._is_cancelled else "end_turn")
        self._prompt, self._quiet, self._is_cancelled = asyncio.Future(), quiet, False
        return self._prompt

    async def send(self, blocks: list[Json], options: Json, awaits_quiet: bool = False) -> None:
        await self._greet()  # starts the daemon, if the person has stopped it
        prompt_id = options.get("promptId") or os.urandom(8).hex()
        await self._client.send(self._id, blocks, **options | {"prompt_id": prompt_id})
        self._undelivered.add(prompt_id)
        self._shown.note_own_mail(prompt_id)
        if awaits_quiet or self._prompt:  # an earlier wait's answer may be from before this mail
            self._quiet = await self._client.start_wait(self._id, tree=True)
        if not self._following:
            self._following = asyncio.create_task(self._follow())

    async def cancel(self) -> None:
        """A cancel pauses, so a quiet tree is left as it is."""
        self._is_cancelled = self._prompt is not None
        while self._undelivered:
            await self._client.unsend(self._id, self._undelivered.pop())
        if (await self._client.wait(self._id, tree=True, timeout=0)).state == "timeout":
            self._shown.expects_pause = True
            await self._client.cancel(self._id, tree=True)
        if not self._quiet:
            self._answer("cancelled")

    def _question_left(self, is_for_typing: bool) -> None:
        """Most editors take no message while a prompt is open."""
        if is_for_typing or not (self._quiet or self._questions.is_asking):
            self._answer("cancelled" if self._is_cancelled else "end_turn")

    def _answer(self, outcome: str | Refusal) -> None:
        prompt, self._prompt, self._quiet = self._prompt, None, None
        if prompt and isinstance(outcome, Refusal):
            prompt.set_exception(outcome)
        elif prompt and isinstance(outcome, str):
            prompt.set_result(outcome)

    # What the daemon says

    async def _follow(self) -> None:
        try:
            while True:
                async with self.in_order:
                    await self._catch_up()
                    if self._quiet and self._quiet.done:
                        await self._conclude(await self._client.result(self._quiet))
                await self._client.news(until=lambda: self._quiet and self._quiet.done)
        except Refusal as refusal:
            if not self._prompt:
                self._shown.notice("This thread is no longer followed.", refusal.message)
            self._answer(refusal)
            self._following = None

    async def _catch_up(self) -> None:
        had_progress = bool(self._shown.unshown)
        async for notification in self._client.notifications(0):
            await self._take(notification)
        if not self._is_greeted:
            await self._client.status()  # which does not undo a stop
            await self._greet()
        if self._swarm.has_stale_requests:  # the policy answers some at once, so the daemon's list decides
            self._swarm.take_requests(await self._client.asked())
            self._permissions.ask(self._swarm.requests)
            if self._questions.show(self._swarm.questions) and self._prompt:
                self._quiet = await self._client.start_wait(self._id, tree=True)  # an answer gives it work
        self._shown.tell(self._swarm.needs(), self._id)
        if self._shown.unshown and not had_progress:
            asyncio.get_running_loop().call_later(PROGRESS_SECONDS, self._shown.show_progress)

    async def _take(self, notification: Notification) -> None:
        members = self._swarm.summaries
        if notification[0] == CHANGED and notification[1].session_id not in members:
            await self._attach(notification[1].session_id, 0)
        elif notification[0] == REMOVED and (member := members.get(notification[1].session_id)):
            self._shown.end_turn(member.name, "the session was removed")
            self._permissions.withdraw(member.session_id)
            if member.session_id == self._id:
                raise removed(member)
        if (event := self._swarm.take(notification)) and event.session_id in members:
            self._shown.show(members[event.session_id].name, event)
            if event.kind == "permission_decision":
                self._permissions.decided(event.msg.permission_id, event.msg.get("optionId"))
            elif event.kind == "user_message":
                self._undelivered.discard(event.msg.prompt_id)

    def _lost(self) -> None:
        self._is_greeted = False

    async def _greet(self) -> None:
        """A new daemon does not know the editor's MCP servers: they may hold secrets, so none is stored."""
        if not self._is_greeted:
            async with AsyncClient() as client:
                await client.call("session/resume", sessionId=self._id, mcpServers=self._servers)
            self._is_greeted = True

    async def _conclude(self, ended: Waited) -> None:
        quiet = self._quiet
        for _ in range(2):  # after a restart the answer overtakes the logs, and the first may name new ones
            await self._client.status()
            await self._catch_up()
        if self._quiet is not quiet:
            return
        if self._is_cancelled:
            self._answer("cancelled")
        elif ended.state == "needs_person" and self._questions.is_asking:
            self._quiet = None  # the prompt stays open for the work that follows the answer
        elif ended.state == "done" or ended.reason in STOP_REASONS:
            self._answer(ended.reason if ended.reason in STOP_REASONS else "end_turn")
        elif (outcome := (await self._client.last(self._id)).outcome) == "interrupted":
            self._answer("cancelled")
        elif ended.state != "failed" and outcome == "completed":
            self._answer("end_turn")
        else:
            self._answer(Refusal("turn.failed", f"{self._top.name} stopped: {ended.reason}"))
