"""One session of a swarm, as its agent saw it and as the daemon logged it."""

from collections.abc import Callable
from typing import NamedTuple

from acpmux_actors.client import Client, Record
from acpmux_actors.client.exchange import reply_text
from acpmux_actors.client.results import Event, Info
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.harness.agent.mail import ReceivedMail


class LoggedTurn(NamedTuple):
    id: str
    started_at: int
    ended_at: int | None
    result: Record | None  # the `turn_result`: outcome, stopReason, error, retryAt, tokens
    reply: str  # its last message, which is what a report quotes

    @property
    def minutes(self) -> float:
        assert self.ended_at is not None, "This turn is still running."
        return (self.ended_at - self.started_at) / 60_000


class ObservedSession:
    def __init__(self, name: str, client: Client, journal: Callable[[], list[Json]]) -> None:
        self.name = name
        self._client, self._journal = client, journal

    # What the agent saw

    def journal(self, *events: str) -> list[Record]:
        """Its entries of these events, or all."""
        ours = (entry for entry in self._journal() if entry["name"] == self.name)
        return [Record(entry) for entry in ours if not events or entry["event"] in events]

    @property
    def mail(self) -> list[ReceivedMail]:
        return [
            ReceivedMail(*(entry[field] for field in ReceivedMail._fields)) for entry in self.journal("mail")
        ]

    @property
    def briefings(self) -> list[str]:
        return [entry["body"] for entry in self.journal("briefing")]

    @property
    def texts(self) -> list[str]:
        """Of its mail."""
        return [mail.text for mail in self.mail]

    @property
    def calls(self) -> list[Record]:
        """Its finished calls to acpmux's tools: tool, arguments, result, and the reason of any error."""
        return self.journal("result")

    @property
    def notes(self) -> list[object]:
        """What its script gave to `turn.note`."""
        return [entry["value"] for entry in self.journal("note")]

    # What the daemon says

    @property
    def summary(self) -> Info:
        """With its `queue`."""
        return self._client.info(self.name)

    @property
    def status(self) -> str:
        return str(self.summary.status)

    def events(self, *kinds: str) -> list[Event]:
        """Its log's events of these kinds, or all."""
        return self._client.events(self.name, kinds=kinds or None)

    @property
    def turns(self) -> list[LoggedTurn]:
        turns: list[LoggedTurn] = []
        is_broken_off = True  # a tool call ends a message, and the next words begin another
        for event in self.events("turn_started", "session_update", "turn_result"):
            if event.kind == "turn_started":
                turns.append(LoggedTurn(event.msg.turn_id, event.at, None, None, ""))
                is_broken_off = True
            elif event.kind == "turn_result":
                turns[-1] = turns[-1]._replace(ended_at=event.at, result=event.msg)
            elif event.msg.session_update == "tool_call":
                is_broken_off = True
            elif (
                turns and not turns[-1].result and ((said := reply_text(event)).strip() or not is_broken_off)
            ):
                turns[-1] = turns[-1]._replace(reply=said if is_broken_off else turns[-1].reply + said)
                is_broken_off = False
        return turns

    @property
    def replies(self) -> list[str]:
        """Of its settled turns."""
        return [turn.reply for turn in self.turns if turn.result]

    @property
    def outcomes(self) -> list[str]:
        return [event.msg.outcome for event in self.events("turn_result")]
