"""What `run` shows on stderr while its tree works."""

from acpmux_actors.cli import output
from acpmux_actors.cli.follow import Follower
from acpmux_actors.cli.text import summary as words
from acpmux_actors.cli.text.spans import Span, parts
from acpmux_actors.cli.text.transcript import headline, provenance
from acpmux_actors.client import Record, Request

REDRAW_SECONDS = 0.5


class Progress:
    def __init__(self, follower: Follower, top: Record) -> None:
        self._follower = follower
        self._names = {top.session_id: top.name}
        self._started: int = top.created_at

    def show_until(self, waiting: Request) -> None:
        seconds = REDRAW_SECONDS if output.stderr.is_terminal else None
        try:
            while not waiting.done and self._follower.remaining != 0:
                self._show_status()
                for event in self._follower.events(waiting, seconds=seconds):
                    if line := self._line(event):
                        output.note((self._stamp(event["at"]), "dim"), (self._name(event), "bold"), " ", line)
                        self._show_status()
        finally:
            output.stderr.status("")

    def _line(self, event: Record) -> Span | None:
        match event["kind"]:
            case "created":
                self._names[event.session_id] = event.msg.name
            case "permission_request":  # the follower brings it up
                return None
            case "user_message" if provenance(event).get("kind") == "turn_cap":
                return "reached its turn cap", "yellow"
        return headline(event)

    def _name(self, event: Record) -> str:
        summary = self._follower.summaries.get(event.session_id)
        return str(summary.name if summary else self._names.get(event.session_id, event.session_id))

    def _stamp(self, at: int) -> str:
        return f"{words.duration(at - self._started):>6} "

    def _show_status(self) -> None:
        members = self._follower.summaries.values()
        if output.stderr.is_terminal and (root := next((each for each in members if each["tree"]), None)):
            state, _ = parts(words.status(root, words.now_ms(), words.delegating(members)))
            slots = [words.tree_slots(root, members)] if len(members) > 1 else []
            facts = [f"{root.name} {state}", *slots, words.usage(root.tree.spent)]
            output.stderr.status(self._stamp(words.now_ms()) + " · ".join(facts))
