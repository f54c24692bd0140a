"""One tree as one thread: its prompts, and the following of every session's log."""

import asyncio
import heapq
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from acpmux_actors.cli.editor.line import Line
from acpmux_actors.cli.editor.questions import Questions
from acpmux_actors.cli.editor.stdio import Editor
from acpmux_actors.cli.editor.view import View
from acpmux_actors.cli.follow import removed
from acpmux_actors.client import Client, Record, Refusal, Request
from acpmux_actors.client.feed import CHANGED, EVENT, REMOVED
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol.acp import STOP_REASONS

PROGRESS_SECONDS = 0.25


class Thread:
    def __init__(self, editor: Editor, known_as: str, top: Record, servers: list[Json]) -> None:
        self._loop = asyncio.get_running_loop()
        self._top, self._id, self._servers = top, top.session_id, servers
        self._line = Line(self._pump)
        self._client = Client(endpoint=self._line)
        self._view = View(partial(editor.update, known_as), top)
        self._questions = Questions(editor, known_as, self._client, self._view)
        self._members: dict[str, Record] = {}  # summaries, by id
        self._undelivered: set[str] = set()  # the editor's mail
        self._prompt: asyncio.Future[str] | None = None  # of its stop reason
        self._quiet: Request | None = None
        self._is_cancelled = False
        self._is_closed = False
        self._greeted = 1  # the latest connection whose daemon knows the editor's MCP servers
        self._lost_at: int | None = None  # the connection after which no daemon came
        self._redraw: asyncio.TimerHandle | None = None

    # Opening and closing

    def follow_from_start(self) -> None:
        for note in self._top.get("notes", []):
            self._loop.call_soon(self._view.notice, "Before you begin:", note)  # once the editor has its id
        for member in self._client.watch(self._id):
            self._follow(member, 0)

    def follow_from_now(self) -> None:
        """A child's running turn is read from its start, to give it its tool call."""
        for member in self._client.watch(self._id):
            cursor = member.last_seq
            if member.turn and member.session_id != self._id:
                cursor = self._client.events(member.session_id, kinds=["turn_started"])[-1].seq - 1
            self._follow(member, cursor)
        commands = None
        for event in self._client.iter_events(self._id, kinds=["session_update"]):
            if event["msg"].get("sessionUpdate") == "available_commands_update":
                commands = event["msg"]
        if commands:
            self._loop.call_soon(self._view.emit, commands)

    def replay(self) -> None:
        members = {member.session_id: member for member in self._client.watch(self._id)}
        cursors = dict.fromkeys(members, 0)
        for event in heapq.merge(*map(self._history, members), key=lambda event: event["at"]):
            cursors[event["sessionId"]] = event["seq"]
            self._view.show(members[event["sessionId"]]["name"], event)
        self._view.show_progress()
        for session_id, member in members.items():
            self._follow(member, cursors[session_id])

    def _history(self, session_id: str) -> Iterator[Record]:
        with suppress(Refusal):  # it has just been removed
            yield from self._client.iter_events(session_id)

    def _follow(self, member: Record, cursor: int) -> None:
        """Each log has its own cursor, so that a restart of the daemon loses and repeats nothing."""
        self._members[member.session_id] = member
        try:
            self._client.attach(member.session_id, cursor)
        except Refusal as refusal:
            if refusal.reason != "session.not_found":
                raise

    def close(self) -> None:
        self._is_closed = True
        self._questions.withdraw_all()
        self._answer("cancelled")
        self._client.close()

    # What the editor asks

    @property
    def is_busy(self) -> bool:
        """Whether the editor has a prompt open, or the root a turn."""
        return bool(self._prompt or self._members.get(self._id, self._top).turn)

    def prompt(self, blocks: list[Json], options: Json) -> asyncio.Future[str]:
        self.send(blocks, options)
        self._answer("cancelled" if self._is_cancelled else "end_turn")
        self._prompt, self._is_cancelled = self._loop.create_future(), False
        self._await_quiet()
        return self._prompt

    def send(self, blocks: list[Json], options: Json) -> None:
        if not self._line.is_up:
            self._greet()  # starts the daemon, if the person has stopped it
        prompt_id = options.get("promptId") or os.urandom(8).hex()
        self._client.send(self._id, blocks, **options | {"prompt_id": prompt_id})
        self._undelivered.add(prompt_id)
        self._view.note_own_mail(prompt_id)
        if self._prompt:
            self._await_quiet()

    def _await_quiet(self) -> None:
        """In place of any earlier wait, whose answer may be from before the latest mail."""
        self._quiet = self._client.start_wait(self._id, tree=True)

    def cancel(self) -> None:
        """A cancel pauses, so a quiet tree is left as it is."""
        self._is_cancelled = self._prompt is not None
        while self._undelivered:
            self._client.unsend(self._id, self._undelivered.pop())
        if self._client.wait(self._id, tree=True, timeout=0).state == "timeout":
            self._view.expect_pause()
            self._client.cancel(self._id, tree=True)

    def _answer(self, outcome: str | Refusal) -> None:
        prompt, self._prompt, self._quiet = self._prompt, None, None
        if prompt and isinstance(outcome, Refusal):
            prompt.set_exception(outcome)
        elif prompt and isinstance(outcome, str):
            prompt.set_result(outcome)

    # What the daemon says

    def _pump(self) -> None:
        if self._is_closed or self._is_stranded:
            return
        try:
            self._catch_up()
            if self._quiet and self._quiet.done:
                self._conclude(self._client.result(self._quiet))
        except Refusal as refusal:
            if not self._prompt:
                self._view.notice("This thread is no longer followed.", refusal.message)
            self._answer(refusal)
            self._lost_at = None if self._line.is_up else self._line.connections

    @property
    def _is_stranded(self) -> bool:
        """The daemon is gone for good, and the person has been told."""
        return self._lost_at == self._line.connections

    def _catch_up(self) -> None:
        for method, params in self._client.notifications(0):
            if method == EVENT:
                self._take_event(params)
            elif method == CHANGED and params["sessionId"] in self._members:
                self._members[params["sessionId"]] = params
            elif method == CHANGED:
                self._follow(params, 0)
            elif method == REMOVED and (member := self._members.pop(params["sessionId"], None)):
                self._view.forget(member.name)
                self._questions.is_stale = True
                if member.session_id == self._id:
                    raise removed(member)
        if self._greeted < self._line.connections:
            self._greeted = self._line.connections
            self._greet()
        self._questions.review(self._members)
        self._view.review(self._members.values())
        if self._view.has_progress and not self._redraw:
            self._redraw = self._loop.call_later(PROGRESS_SECONDS, self._show_progress)

    def _take_event(self, event: Record) -> None:
        if member := self._members.get(event["sessionId"]):
            self._view.show(member["name"], event)
            self._questions.take(event)
            if event["kind"] == "user_message":
                self._undelivered.discard(event["msg"]["promptId"])

    def _show_progress(self) -> None:
        self._redraw = None
        if not self._is_closed:
            self._view.show_progress()

    def _greet(self) -> None:
        """A new daemon does not know the editor's MCP servers: they may hold secrets, so none is stored."""
        with Client() as client:
            client.call("session/resume", sessionId=self._id, mcpServers=self._servers)

    def _conclude(self, ended: Record) -> None:
        for _ in range(2):  # after a restart the answer overtakes the logs, and the first may name new ones
            self._client.status()
            self._catch_up()
        if self._is_cancelled:
            self._answer("cancelled")
        elif ended.state == "done" or ended.reason in STOP_REASONS:
            self._answer(ended.reason if ended.reason in STOP_REASONS else "end_turn")
        elif (outcome := self._client.last(self._id).outcome) == "interrupted":
            self._answer("cancelled")
        elif ended.state != "failed" and outcome == "completed":
            self._answer("end_turn")
        else:
            self._answer(Refusal("turn.failed", f"{self._top.name} stopped: {ended.reason}"))
