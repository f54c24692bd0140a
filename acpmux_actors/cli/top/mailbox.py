"""The mail that waits for one session."""

from rich.text import Text
from textual.widgets import OptionList

from acpmux_actors.cli.text import summary as words
from acpmux_actors.cli.text.spans import one_line
from acpmux_actors.cli.text.transcript import sender
from acpmux_actors.cli.top import look
from acpmux_actors.cli.top.dialogs import Dialog
from acpmux_actors.client import Record

MOST_LISTED = 500


class Mailbox(Dialog):
    """The list holds still while it is open, so that a key acts on the item that the person chose."""

    def __init__(self, session: Record, index: int) -> None:
        self._queue: list[Record] = session.queue[:MOST_LISTED]
        now = words.now_ms()
        self._list = OptionList(*(_item(mail, now) for mail in self._queue), compact=True)
        self._list.highlighted = min(index, len(self._queue) - 1)
        title = f"Mailbox of {session.name}: {len(session.queue):,} waiting"
        if len(session.queue) > MOST_LISTED:
            title += f", the first {MOST_LISTED} listed"
        super().__init__(title, [self._list], {"s": "Send now", "d": "Delete"}, classes="tall")

    @property
    def index(self) -> int:
        return self._list.highlighted or 0

    @property
    def chosen(self) -> Record:
        return self._queue[self.index]


def _item(mail: Record, now: int) -> Text:
    source = Record({"kind": mail.kind, "from": mail.from_agent} if mail.kind else {})
    state = "held by the turn cap" if mail.held else "" if mail.wake else "does not wake"
    facts = look.dotted(
        (sender(source), "cyan"), (f"{words.duration(now - mail.at)} ago", "dim"), (state, "yellow")
    )
    return look.text(*facts, f"\n  {one_line(mail.text)}")
