"""What the person can do to a session: each is a dialog or two, then a call."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

import click
from textual.notifications import SeverityLevel
from textual.screen import Screen

from acpmux_actors.cli import params
from acpmux_actors.cli.top import dialogs
from acpmux_actors.cli.top.outline import Outline
from acpmux_actors.client import Refusal, results
from acpmux_actors.client.asynchronous import AsyncClient
from acpmux_actors.client.results import PendingPermission, Summary
from acpmux_actors.core.names import root_of
from acpmux_actors.view import asks, words
from acpmux_actors.view.consent import Consent
from acpmux_actors.view.swarm import Need
from acpmux_actors.view.text import Span, count, harmless, indent, one_line

Value = TypeVar("Value")

# The method that each key calls with the selected session.
KEYS = {"m,enter": "send", "s": "steer", "x": "cancel", "r": "resume", "t": "set_cap", "c": "set_capacity"}


class Controls:
    def __init__(self, screen: Screen[None], client: AsyncClient, outline: Outline) -> None:
        self._screen, self._client, self._outline = screen, client, outline
        self.has_opened = asyncio.Event()
        self._drafts: dict[str, str] = {}  # by session or question: what was typed and not accepted
        self._asking: tuple[Need, dialogs.Dialog] | None = None

    def tell(self, text: str, *, is_error: bool = False) -> None:
        self._screen.app.clear_notifications()
        severity: SeverityLevel = "error" if is_error else "information"
        self._screen.app.notify(
            harmless(text), severity=severity, timeout=10 if is_error else 3, markup=False
        )

    async def _show(self, dialog: dialogs.Dialog) -> str | None:
        choice: asyncio.Future[str | None] = asyncio.Future()
        await self._screen.app.push_screen(dialog, choice.set_result)
        self.has_opened.set()
        return await choice

    async def steer(self, session: Summary) -> None:
        await self.send(session, steer=True)

    async def send(self, session: Summary, *, steer: bool = False) -> None:
        key = session.session_id
        hint = "It goes into the running turn, if any." if steer else "It starts a turn of its own."
        title = f"{'Steer' if steer else 'Message to'} {session.name}"
        prompt = dialogs.TextDialog(
            title, (f"{hint} Ctrl-J adds a line.", "dim"), "Send", self._drafts.get(key, "")
        )
        text = await self._show(prompt)
        self._drafts[key] = prompt.typed
        if text and not text.isspace():
            del self._drafts[key]
            try:
                receipt = await self._client.send(key, text, steer=steer)
            except Refusal:
                self._drafts[key] = text
                raise
            self.tell(words.receipt(session.name, receipt))

    async def mailbox(self, session: Summary) -> None:
        key, index = session.session_id, 0
        while (info := await self._client.info(key)).queue:
            dialog = dialogs.MailboxDialog(info, index)
            if not (choice := await self._show(dialog)):
                return
            index = dialog.items.highlighted or 0
            if choice == "s":
                await self._client.send_now(key, info.queue[index].prompt_id)
                self.tell(f"Sent now to {session.name}.")
            else:
                was_waiting = await self._client.unsend(key, info.queue[index].prompt_id)
                self.tell("Deleted." if was_waiting else "It had gone in already.")
        self.tell(f"No mail waits for {session.name}.")

    async def cancel(self, session: Summary) -> None:
        choices = {"y": "Cancel it"}
        if descendants := len(self._outline.swarm.listed(session.name)) - 1:
            choices = {"y": "Only this session", "t": f"With its {count(descendants, 'descendant')}"}
        explanation = "The running turn ends, and the session is paused until you resume it. No mail is lost."
        dialog = dialogs.confirmation(f"Cancel {session.name}?", explanation, choices)
        if choice := await self._show(dialog):
            await self._client.cancel(session.session_id, tree=choice == "t")
            self.tell(f"Cancelled {session.name}. Press r to resume it.")

    def can_resume(self, session: Summary) -> bool:
        return any(each.paused for each in self._outline.swarm.listed(session.name))

    async def resume(self, session: Summary) -> None:
        """Where only descendants are paused, it resumes those."""
        self.has_opened.set()  # it has no dialog
        if not self.can_resume(session):
            return self.tell("Nothing is paused here.")
        await self._client.resume(session.session_id, tree=not session.paused)
        return self.tell(f"Resumed {'' if session.paused else 'the descendants of '}{session.name}.")

    async def set_cap(self, session: Summary) -> None:
        def read(typed: str) -> list[int | None]:
            return [
                None if typed.lower() == "default" else 0 if typed.lower() == "off" else params.cap_ms(typed)
            ]

        hint = f"Now: {words.turn_cap(session)}. Give 1 to 1440 minutes, off or default."
        if given := await self._ask(f"Turn cap of {session.name}", hint, read):
            cap = await self._client.set_turn_cap(session.session_id, given[0])
            self.tell(f"{session.name}: {words.turn_cap(cap)}")

    async def set_capacity(self, session: Summary) -> None:
        root, slots = root_of(session.name), words.slots(*self._outline.swarm.slots(session))
        hint = f"Now: {slots}. Give a number, 1 or more."
        if capacity := await self._ask(f"Capacity of the tree {root}", hint, params.POSITIVE):
            state = await self._client.set_capacity(root, capacity)
            self.tell(f"{root}: {words.slots(state.active, state.capacity, state.waiting)}")

    async def _ask(self, title: str, hint: str, read: Callable[[str], Value]) -> Value | None:
        shown: Span = hint, "dim"
        while typed := await self._show(dialogs.TextDialog(title, shown, "Set")):
            try:
                return read(typed.strip())
            except click.BadParameter:
                shown = f"{typed[:20]!r} will not do. {hint}", "red"
        return None

    async def answer(self, need: Need, *, has_others: bool) -> bool:
        """Shows what needs the person. True if they want to see the next instead."""
        onward = {"tab": "Next"} if has_others else {}
        if need.question:
            return await self._answer_question(need, need.question, onward)
        title, body, choices = "Needs you", list[Span]([need.remedy]), dict[str, str]()
        if (
            request := need.request
        ):  # the key for always is not `a`, which opened this and may be pressed twice
            always = {"Y": "Always"} if request.always else {}
            tree = {"T": "In the tree"} if request.rules else {}
            own = dict.fromkeys("123456789"[: len(request.options)], "")
            title, body = "Permission request", need.details()
            choices = {"y": "Allow", **always, **tree, "n": "Deny", "N": "Say why not", **own}
        elif need.offer:
            title, choices = "Offer", {"y": "Accept, in a new tree", "n": "Dismiss"}
            body = [indent(need.offer.prompt, "  > ")]
        dialog = dialogs.reading(title, [(need.line, "bold"), "\n\n", *body], choices | onward)
        if (choice := await self._show_need(need, dialog)) in choices:
            if need.request and choice == "N":
                await self._deny_with_reason(need, need.request)
                return False
            self.tell(f"{choices[choice] or 'Answer'}…")
            if need.request:
                await self._decide(need.request, choice)
            elif need.offer:
                await self._decide_offer(need.offer, choice)
        return choice == "tab"

    async def _show_need(self, need: Need, dialog: dialogs.Dialog) -> str | None:
        self._asking = need, dialog
        choice = await self._show(dialog)
        self._asking = None
        return choice

    async def _answer_question(self, need: Need, question: asks.Question, onward: dict[str, str]) -> bool:
        key, body = question.question_id, list[Span]([(need.title, "bold"), "\n\n", *need.details()])
        hint: Span = f"Type {asks.how_to_answer(question)}.", "dim"
        while True:
            dialog = dialogs.QuestionDialog(
                body, hint, self._drafts.get(key, ""), {"ctrl+n": "Decline"} | onward
            )
            choice = await self._show_need(need, dialog)
            self._drafts[key] = dialog.typed
            if choice not in ("enter", "ctrl+n"):
                return choice == "tab"
            if choice == "enter" and not dialog.typed.strip():
                continue
            try:
                given = await self._client.answer(
                    need.session_id, dialog.typed if choice == "enter" else None, key
                )
            except Refusal as refusal:
                if refusal.reason != "question.invalid_answer":
                    raise
                hint = one_line(refusal.message), "red"
            else:
                del self._drafts[key]
                self.tell(f"Answered: {given.answer}" if given.answer else "Declined.")
                return False

    async def _deny_with_reason(self, need: Need, request: PendingPermission) -> None:
        hint = "Say why, or what to do instead. The agent gets it as mail.", "dim"
        dialog = dialogs.TextDialog(f"Deny: {asks.subject(request)}", hint, "Deny")
        if (reason := await self._show_need(need, dialog)) is not None:
            await self._client.deny(request.session_id, request.permission_id, reason=reason.strip() or None)
            self.tell(f"Denied: {asks.subject(request)}")

    async def _decide(self, request: PendingPermission, choice: str) -> None:
        which, is_allowed, added = (request.session_id, request.permission_id), choice != "n", None
        if choice.isdecimal():
            option = request.options[int(choice) - 1]
            await self._client.respond(*which, option["optionId"])
            is_allowed = option["kind"].startswith("allow")
        elif is_allowed:
            added = (await self._client.allow(*which, always=choice == "Y", tree=choice == "T")).rules
        else:
            await self._client.deny(*which)
        said = f"{'Allowed' if is_allowed else 'Denied'}: {asks.subject(request)}"
        self.tell(f"The tree now allows {asks.rules(added)}" if added else said)

    async def _decide_offer(self, offer: results.offers.OpenOffer, choice: str) -> None:
        if choice == "n":
            await self._client.dismiss_offer(offer.offer_id)
            return self.tell("Dismissed the offer.")
        try:
            return self.tell(f"Started {(await self._client.accept_offer(offer.offer_id)).name}.")
        except Refusal as refusal:
            if not (consent := Consent.asked_by(refusal)):
                raise
            asked = f"{consent.question}\n{consent.listing}"
            if await self._show(dialogs.confirmation("Trust", asked, consent.answers)) != "y":
                raise
        await self._client.trust(consent.directory)
        return await self._decide_offer(offer, choice)

    def close_if_answered(self, needs: list[Need]) -> None:
        if self._asking and self._asking[0].remedy not in [need.remedy for need in needs]:
            (_, dialog), self._asking = self._asking, None
            dialog.choose(None)
            self.tell("That was answered elsewhere, or withdrawn.")
