"""What opens over the view to ask the person something."""

from collections.abc import Iterable, Sequence

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import OptionList, Static, TextArea

from acpmux_actors.cli.top import look
from acpmux_actors.cli.top.pager import Pager
from acpmux_actors.client.results import Info, QueuedMail
from acpmux_actors.view import words
from acpmux_actors.view.text import Span, duration, harmless, now_ms, one_line

MOST_LISTED = 500


class Dialog(ModalScreen[str | None]):
    """Ends with the key that was chosen, or with None for Esc."""

    def __init__(
        self, title: str, body: Sequence[Widget], choices: dict[str, str], classes: str = ""
    ) -> None:
        """A key with no word is one that the body explains."""
        super().__init__(classes=classes)
        self._title, self._body, self._choices = title, body, choices

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog") as box:
            box.border_title = look.text((self._title, "bold"))
            yield from self._body
            named = [(key, word) for key, word in self._choices.items() if word]
            yield Static(look.keys(*named, ("esc", "Close")), id="choices")

    def on_key(self, event: events.Key) -> None:
        if event.key == "escape" or event.key in self._choices:
            event.stop()
            self.choose(None if event.key == "escape" else event.key)

    def choose(self, key: str | None) -> None:
        if self.is_active:
            self.dismiss(key)


def reading(title: str, spans: Iterable[Span], choices: dict[str, str]) -> Dialog:
    return Dialog(title, [Pager(spans)], choices, classes="tall")


def confirmation(title: str, explanation: str, choices: dict[str, str]) -> Dialog:
    return Dialog(title, [Static(look.text(explanation))], choices)


class TextBox(TextArea):
    """Unlike an `Input`, it keeps all the lines of a paste."""

    class Entered(Message):
        pass

    async def _on_key(self, event: events.Key) -> None:
        """Not bindings, which would overtake or trail the letters when keys come in a burst."""
        if event.key in ("enter", "ctrl+j", "shift+enter"):
            event.stop().prevent_default()
            if event.key == "enter":
                self.post_message(self.Entered())
            else:
                self.insert("\n", maintain_selection_offset=False)

    async def _on_paste(self, event: events.Paste) -> None:
        event.text = harmless(event.text.replace("\r\n", "\n").replace("\r", "\n"))


class TextDialog(Dialog):
    """Ends with what was typed. `typed` keeps it after Esc too."""

    def __init__(self, title: str, hint: Span, verb: str, typed: str = "") -> None:
        self._box = TextBox(typed, compact=True, highlight_cursor_line=False)
        super().__init__(title, [Static(look.text(hint)), self._box], {"enter": verb})

    @property
    def typed(self) -> str:
        return self._box.text

    def on_mount(self) -> None:
        self.set_focus(self._box)
        self._box.cursor_blink = False
        self._box.move_cursor(self._box.document.end)

    def on_text_box_entered(self) -> None:
        self.choose("enter")

    def choose(self, key: str | None) -> None:
        super().choose(key and self.typed)

    def on_click(self) -> None:
        self.set_focus(self._box)


class QuestionDialog(TextDialog):
    """Ends with the key. The box is there from the start, so that no typed letter acts as a command."""

    def __init__(self, spans: Iterable[Span], hint: Span, typed: str, choices: dict[str, str]) -> None:
        super().__init__("Question", hint, "Answer", typed)
        self._pager = Pager(spans)
        self._body, self._choices = [self._pager, *self._body], self._choices | choices
        self.add_class("tall")

    def choose(self, key: str | None) -> None:
        Dialog.choose(self, key)

    def key_pageup(self) -> None:
        self._pager.action_page(-1)

    def key_pagedown(self) -> None:
        self._pager.action_page(1)


class MailboxDialog(Dialog):
    """The list holds still while it is open, so that a key acts on the item that the person chose."""

    def __init__(self, session: Info, index: int) -> None:
        self.items = OptionList(*map(_mail_item, session.queue[:MOST_LISTED]), compact=True)
        self.items.highlighted = min(index, self.items.option_count - 1)
        title = f"Mailbox of {session.name}: {len(session.queue):,} waiting"
        if len(session.queue) > MOST_LISTED:
            title += f", the first {MOST_LISTED} listed"
        super().__init__(title, [self.items], {"s": "Send now", "d": "Delete"}, classes="tall")


def _mail_item(mail: QueuedMail) -> Text:
    sender, age = words.sender(mail.kind, mail.from_agent), f"{duration(now_ms() - mail.at)} ago"
    facts = look.dotted((sender, "cyan"), (age, "dim"), (words.mail_state(mail), "yellow"))
    return look.text(*facts, f"\n  {one_line(mail.text)}")
