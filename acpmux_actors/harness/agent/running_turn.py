"""A turn as the agent runs it: the mail that has reached it, what it has said, and its coroutines."""

from collections import deque
from collections.abc import AsyncIterator, Coroutine
from typing import Any, TypeVar

from acpmux_actors.harness.agent.futures import Future, RunningCoroutine
from acpmux_actors.harness.agent.machine import Json
from acpmux_actors.harness.agent.mail import ReceivedMail, Route, read_mail
from acpmux_actors.harness.agent.state import AgentState

T = TypeVar("T")


class RunningTurn:
    """Mail that is steered in reaches the script when the step that it is waiting on ends."""

    def __init__(self, agent: AgentState, blocks: list[Json], via: Route, seed: int) -> None:
        conversation = agent.conversation
        self.name = agent.name
        self.number = conversation.turns  # from 1, through the whole conversation
        self.blocks = blocks  # the prompt, as it came
        self.cwd = agent.cwd
        self.env = agent.machine.env
        self.choices = agent.choices  # "mode" and "model"
        self.history = conversation.history  # ("user" or "agent", text); a new process gets it back
        self.memory = conversation.memory  # the script's own JSON notes, saved with the history
        self.tokens: int | None = None  # to report as used, in place of an estimate
        self.context = 0  # how much of it the last `call_model` filled
        self.said: list[str] = []
        self.is_cancelled = False
        self._agent, self._seed = agent, seed
        self._arrived = read_mail(blocks, via, self.number)
        self._seen: list[ReceivedMail] = []
        self._briefings: list[ReceivedMail] = []
        self._unread: deque[ReceivedMail] = deque()
        self._arrival: Future[None] = Future()
        self._tasks: list[RunningCoroutine[Any]] = []
        self._has_output = False

    def start(self, coroutine: Coroutine[Any, None, T]) -> RunningCoroutine[T]:
        """Runs beside the script until the turn ends. Await it for its result."""
        self._tasks.append(task := RunningCoroutine(coroutine))
        return task

    # Mail

    @property
    def briefing(self) -> str:
        """What acpmux has told it of its place in this turn. That is not among its `mail`."""
        self.look()
        return "\n".join(mail.body for mail in self._briefings)

    @property
    def mail(self) -> list[ReceivedMail]:
        """All that this turn has got so far."""
        self.look()
        return self._seen

    @property
    def text(self) -> str:
        """Of the mail that began the turn; the first, if there were several."""
        return self.mail[0].text

    @property
    def capped(self) -> bool:
        """Whether the turn cap's notice has come."""
        return any(mail.kind == "notice" for mail in self.mail)

    async def inbox(self) -> AsyncIterator[ReceivedMail]:
        """The unread mail, including what comes while it is handled. It ends when there is none."""
        self.look()
        while self._unread:
            yield self._unread.popleft()

    def take(self) -> list[ReceivedMail]:
        """All the unread mail at once."""
        self.look()
        mails, self._unread = [*self._unread], deque()
        return mails

    async def receive(self) -> ReceivedMail:
        """The next unread mail, waiting in silence for a steer if there is none."""
        self.look()
        while not self._unread:
            self._arrival = Future()
            await self._wait(self._arrival)
        return self._unread.popleft()

    # Output

    def say(self, text: str) -> None:
        self.said.append(text)
        self.update("agent_message_chunk", content={"type": "text", "text": text})

    def think(self, text: str) -> None:
        self.update("agent_thought_chunk", content={"type": "text", "text": text})

    def update(self, kind: str, /, **fields: Any) -> None:
        """Any `session/update`."""
        self.look()
        self._has_output = True
        self._agent.update(kind, **fields)

    # For the agent

    def arrive(self, blocks: list[Json], via: Route) -> None:
        self._arrived += read_mail(blocks, via, self.number)
        self._arrival.settle()

    def look(self) -> None:
        """The model sees what has arrived."""
        arrived, self._arrived = self._arrived, []
        for mail in arrived:
            self._agent.saw(mail)
            for kept in [self._briefings] if mail.kind == "briefing" else [self._seen, self._unread]:
                kept.append(mail)

    def cancel(self) -> None:
        """As with real agents, a steer that was taken but not yet seen is lost."""
        self.is_cancelled, self._arrived = True, []
        self.end_tasks()

    def end_tasks(self) -> None:
        for task in self._tasks[::-1]:
            task.cancel()

    def uncaught(self) -> list[Exception]:
        """What went wrong in tasks that the script never awaited."""
        return [
            task.error for task in self._tasks if isinstance(task.error, Exception) and not task.is_collected
        ]

    def _show_that_it_has_read(self) -> None:
        """As a model's stream does when it opens. A prompt that has had no output is delivered again."""
        self.look()
        if not self._has_output:
            self.think("")

    async def _wait(self, future: Future[None]) -> None:
        self._show_that_it_has_read()
        await future
        self.look()
