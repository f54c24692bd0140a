"""What the person can do to a session: each is a dialog or two, then a call."""

import asyncio
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from textual.app import App
from textual.notifications import SeverityLevel

from acpmux_actors.cli.text import permission
from acpmux_actors.cli.text import summary as words
from acpmux_actors.cli.text.consent import Consent
from acpmux_actors.cli.text.receipt import receipt_line
from acpmux_actors.cli.text.spans import Span, harmless, indent
from acpmux_actors.cli.top import captions, dialogs, link
from acpmux_actors.cli.top.mailbox import Mailbox
from acpmux_actors.client import Client, Record, Refusal
from acpmux_actors.core.turn_cap import LONGEST_CAP_MINUTES
from acpmux_actors.system.home import Home


class Steering:
    def __init__(self, app: App[Any], home: Home) -> None:
        self._app, self._home = app, home
        self.has_opened = asyncio.Event()
        self._drafts: dict[str, str] = {}  # by session: mail that was typed and not accepted
        self._asking: tuple[Record, dialogs.Dialog] | None = None

    def tell(self, text: str, *, is_error: bool = False) -> None:
        self._app.clear_notifications()
        severity: SeverityLevel = "error" if is_error else "information"
        self._app.notify(harmless(text), severity=severity, timeout=10 if is_error else 3, markup=False)

    async def _show(self, dialog: dialogs.Dialog) -> str | None:
        choice: asyncio.Future[str | None] = asyncio.Future()
        await self._app.push_screen(dialog, choice.set_result)
        self.has_opened.set()
        return await choice

    async def _call(self, job: Callable[[Client], link.Result]) -> link.Result:
        return await link.call(self._home, job)

    async def send(self, session: Record, *, steer: bool) -> None:
        key = session.session_id
        hint = "It goes into the running turn, if any." if steer else "It starts a turn of its own."
        title = f"{'Steer' if steer else 'Message to'} {session.name}"
        prompt = dialogs.Prompt(
            title, (f"{hint} Ctrl-J adds a line.", "dim"), "Send", self._drafts.get(key, "")
        )
        text = await self._show(prompt)
        self._drafts[key] = prompt.typed
        if text and not text.isspace():
            del self._drafts[key]
            try:
                receipt = await self._call(lambda client: client.send(key, text, steer=steer))
            except Refusal:
                self._drafts[key] = text
                raise
            self.tell(receipt_line(session.name, receipt))

    async def mailbox(self, session: Record) -> None:
        key, index = session.session_id, 0
        while (info := await self._call(lambda client: client.info(key))).queue:
            dialog = Mailbox(info, index)
            if not (choice := await self._show(dialog)):
                return
            index = dialog.index
            if choice == "s":
                await self._call(partial(Client.send_now, session=key, prompt_id=dialog.chosen.prompt_id))
                self.tell(f"Sent now to {session.name}.")
            else:
                unsend = partial(Client.unsend, session=key, prompt_id=dialog.chosen.prompt_id)
                self.tell("Deleted." if await self._call(unsend) else "It had gone in already.")
        self.tell(f"No mail waits for {session.name}.")

    async def cancel(self, session: Record, descendants: int) -> None:
        choices = {"y": "Cancel it"}
        if descendants:
            choices = {"y": "Only this session", "t": f"With its {words.count(descendants, 'descendant')}"}
        explanation = "The running turn ends, and the session is paused until you resume it. No mail is lost."
        dialog = dialogs.confirmation(f"Cancel {session.name}?", explanation, choices)
        if choice := await self._show(dialog):
            await self._call(lambda client: client.cancel(session.session_id, tree=choice == "t"))
            self.tell(f"Cancelled {session.name}. Press r to resume it.")

    async def resume(self, session: Record) -> None:
        """Where only descendants are paused, it resumes those."""
        await self._call(lambda client: client.resume(session.session_id, tree=not session.paused))
        self.tell(f"Resumed {'' if session.paused else 'the descendants of '}{session.name}.")

    async def set_cap(self, session: Record) -> None:
        def is_valid(typed: str) -> bool:
            return typed in ("off", "default") or _is_number(typed, LONGEST_CAP_MINUTES)

        allowed = f"Give 1 to {LONGEST_CAP_MINUTES} minutes, off or default."
        if typed := await self._ask(
            f"Turn cap of {session.name}", words.turn_cap(session), allowed, is_valid
        ):
            cap_ms = None if typed == "default" else 0 if typed == "off" else int(typed) * words.MINUTE_MS
            cap = await self._call(lambda client: client.set_turn_cap(session.session_id, cap_ms))
            self.tell(f"{session.name}: {words.turn_cap(cap)}")

    async def set_capacity(self, members: list[Record]) -> None:
        root = members[0]
        title, allowed = f"Capacity of the tree {root.name}", "Give a number of slots, 1 or more."
        if typed := await self._ask(title, words.tree_slots(root, members), allowed, _is_number):
            state = await self._call(lambda client: client.set_capacity(root.session_id, int(typed)))
            self.tell(f"{root.name}: {words.slots(state.active, state.capacity, state.waiting)}")

    async def _ask(self, title: str, now: str, allowed: str, is_valid: Callable[[str], bool]) -> str | None:
        hint: Span = f"Now: {now}. {allowed}", "dim"
        while typed := await self._show(dialogs.Prompt(title, hint, "Set")):
            if is_valid(typed := typed.strip().lower()):
                return typed
            hint = f"{typed[:20]!r} will not do. {allowed}", "red"
        return None

    async def answer(self, asked: Record, *, has_others: bool) -> bool:
        """Shows a permission request or an offer. True if the person wants to see the next one instead."""
        body, choices = _offer(asked) if "offerId" in asked else _request(asked)
        heading: list[Span] = [(captions.question(asked), "bold"), "\n\n"]
        title = "Offer" if "offerId" in asked else "Permission request"
        dialog = dialogs.reading(title, [*heading, *body], choices | ({"tab": "Next"} if has_others else {}))
        self._asking = asked, dialog
        choice = await self._show(dialog)
        self._asking = None
        if choice in choices:
            self.tell(f"{choices[choice]}…")
            self.tell(await self._with_trust(partial(_decide, asked, choice)))
        return choice == "tab"

    async def _with_trust(self, job: Callable[[Client], str]) -> str:
        try:
            return await self._call(job)
        except Refusal as refusal:
            if not (consent := Consent.asked_by(refusal)):
                raise
            asked = "\n  ".join([consent.question, *consent.listing])
            if await self._show(dialogs.confirmation("Trust", asked, consent.answers)) != "y":
                raise
        await self._call(partial(Client.trust, directory=consent.directory))
        return await self._call(job)

    def close_if_answered(self, questions: list[Record]) -> None:
        if self._asking and self._asking[0] not in questions:
            (_, dialog), self._asking = self._asking, None
            dialog.choose(None)
            self.tell("That was answered elsewhere, or withdrawn.")


def _is_number(typed: str, most: int = 10**9) -> bool:
    return bool(re.fullmatch(r"[0-9]{1,9}", typed)) and 1 <= int(typed) <= most


def _offer(offer: Record) -> tuple[list[Span], dict[str, str]]:
    return [indent(offer.prompt, "  > ")], {"y": "Accept, in a new tree", "n": "Dismiss"}


def _request(request: Record) -> tuple[list[Span], dict[str, str]]:
    """The key for always is not `a`, which opened this and may be pressed twice."""
    always = any(option.get("kind") == "allow_always" for option in request.options)
    choices = {"y": "Allow", **({"Y": "Allow always"} if always else {}), "n": "Deny"}
    return permission.details(request.tool_call), choices


def _decide(asked: Record, choice: str, client: Client) -> str:
    if "offerId" in asked and choice == "y":
        return f"Started {client.info(client.accept_offer(asked.offer_id).session_id).name}."
    if "offerId" in asked:
        client.dismiss_offer(asked.offer_id)
        return "Dismissed the offer."
    if choice == "n":
        client.deny(asked.session_id, asked.permission_id)
    else:
        client.allow(asked.session_id, asked.permission_id, always=choice == "Y")
    return f"{'Denied' if choice == 'n' else 'Allowed'}: {permission.title(asked.tool_call)}"
