"""What the person can do. A form names an action, and its fields are that function's arguments."""

import asyncio
import inspect
import os
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Any, Literal

import msgspec

from acpmux_actors.client import Refusal, as_dict
from acpmux_actors.client.asynchronous import AsyncClient
from acpmux_actors.view import asks, board, words
from acpmux_actors.view.consent import DIRTY, Consent
from acpmux_actors.view.text import clip, count, harmless, indent, one_line, some
from acpmux_actors.web import comments, merging
from acpmux_actors.web.hunks import PatchLine
from acpmux_actors.web.page import address

Outcome = dict[str, Any]
Action = Callable[..., Awaitable[Outcome]]

ACTIONS: dict[str, Action] = {}


def action(function: Action) -> Action:
    ACTIONS[function.__name__] = function
    return function


class DoneForms:
    """A form that is sent again, because its answer was lost, gets that answer and does nothing."""

    def __init__(self, client: AsyncClient) -> None:
        self._client = client
        self._outcomes: dict[str, Outcome] = {}  # by `once`, which is new with each change to a form
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def submit(self, name: str, fields: dict[str, str]) -> Outcome:
        if not (once := fields.get("once")):
            return await perform(self._client, name, fields)
        async with self._locks[once]:
            if done := self._outcomes.get(once):
                return done | {"said": f"It was done already, and not sent again. {done['said']}"}
            outcome = await perform(self._client, name, fields)
            if "said" in outcome:
                self._outcomes[once] = outcome
            return outcome


async def perform(client: AsyncClient, name: str, fields: dict[str, str]) -> Outcome:
    """An empty field counts as not given."""
    if name not in ACTIONS:
        raise Refusal("method.unknown", "There is no such action. Reload the page.")
    _, *parameters = inspect.signature(ACTIONS[name]).parameters.values()
    given = {}
    for each in parameters:
        label = each.name.replace("_", " ")
        if fields.get(each.name, "").strip():
            try:
                given[each.name] = msgspec.convert(fields[each.name], each.annotation, strict=False)
            except msgspec.ValidationError as error:
                raise Refusal("params.invalid", f"The {label} will not do: {error}.") from None
        elif each.default is each.empty:
            raise Refusal("params.invalid", f"The {label} is empty. Fill it in.")
    return await ACTIONS[name](client, **given)


def _said(text: str, go: str | None = None) -> Outcome:
    return {"said": harmless(text), "go": go}


def _ask(question: str, detail: str, answers: dict[str, dict[str, str]]) -> Outcome:
    """Nothing was done. Each answer has the fields to add, with which the form is sent again."""
    return {"ask": harmless(question), "detail": harmless(detail), "answers": answers}


# What needs the person


@action
async def permit(
    client: AsyncClient,
    session: str,
    request: str,
    choice: Literal["allow", "always", "tree", "deny"] | None = None,
    option: str | None = None,
    reason: str | None = None,
) -> Outcome:
    if option:
        await client.respond(session, request, option, reason=reason)
        return _said("Answered.")
    if choice in (None, "deny"):
        return _said(f"Denied: {asks.subject(await client.deny(session, request, reason=reason))}")
    allowed = await client.allow(session, request, always=choice == "always", tree=choice == "tree")
    added = allowed.rules
    return _said(f"The tree now allows {asks.rules(added)}" if added else f"Allowed: {asks.subject(allowed)}")


@action
async def answer(
    client: AsyncClient, session: str, question: str, choice: str = "", text: str = "", decline: bool = False
) -> Outcome:
    if not (decline or choice or text):
        raise Refusal("params.invalid", "There is no answer yet. Give one, or decline.")
    if choice and text and not decline:
        raise Refusal("params.invalid", "Give an option or your own words, not both.")
    given = await client.answer(session, None if decline else choice or text, question)
    return _said(f"Answered: {one_line(given.answer)}" if given.answer else "Declined.")


@action
async def accept(client: AsyncClient, offer: str, trust: str = "") -> Outcome:
    async def start() -> Outcome:
        return _said(f"Started {(await client.accept_offer(offer)).name}.")

    return await _with_consent(client, start, trust)


@action
async def dismiss(client: AsyncClient, offer: str) -> Outcome:
    await client.dismiss_offer(offer)
    return _said("Dismissed the offer.")


# A session


@action
async def send(
    client: AsyncClient, session: str, message: str, steer: bool = False, once: str | None = None
) -> Outcome:
    """With the same `once`, there is no second mail, even after a restart of the page's server."""
    return _said(words.receipt(session, await client.send(session, message, steer=steer, prompt_id=once)))


@action
async def cancel(client: AsyncClient, session: str, tree: bool | None = None) -> Outcome:
    if tree is None:
        answers = {"Cancel it": {"tree": "false"}}
        if below := len(await client.sessions(session)) - 1:
            answers[f"With its {count(below, 'descendant')}"] = {"tree": "true"}
        effect = "The running turn ends, and the session is paused until you resume it. No mail is lost."
        return _ask(f"Cancel {session}?", effect, answers)
    await client.cancel(session, tree=tree)
    return _said(f"Cancelled {session}.")


@action
async def resume(client: AsyncClient, session: str, tree: bool = False) -> Outcome:
    await client.resume(session, tree=tree)
    return _said(f"Resumed {session}.")


@action
async def send_now(client: AsyncClient, session: str, mail: str) -> Outcome:
    await client.send_now(session, mail)
    return _said(f"Sent now to {session}.")


@action
async def unsend(client: AsyncClient, session: str, mail: str) -> Outcome:
    return _said("Deleted." if await client.unsend(session, mail) else "It had gone in already.")


# Tasks, and their result


@action
async def retry(client: AsyncClient, task: str, message: str | None = None) -> Outcome:
    await client.retry_task(task, message)
    return _said(f"{task} tries again.")


@action
async def cancel_task(client: AsyncClient, task: str, sure: bool = False) -> Outcome:
    if not sure:
        effect = "The tasks that come after it are cancelled too."
        return _ask(f"Cancel the task {task}?", effect, {"Cancel the task": {"sure": "true"}})
    return _said(f"Cancelled {some(await client.cancel_task(task))}.")


@action
async def comment(
    client: AsyncClient,
    session: str,
    file: str,
    line: int,
    sign: Literal["+", "-", "="],
    comment: str,
    code: str = "",
    once: str | None = None,
) -> Outcome:
    """`session` is whose diff it is."""
    author = await comments.author(client, session, file, PatchLine(sign, line, code))
    place = f"{one_line(file)}, line {line}{' of the old version' * (sign == '-')}"
    text = f"A review comment on {place}:\n\n{indent(clip(code, comments.QUOTED_CHARS), '> ')}\n\n{comment}"
    return await send(client, author, text, steer=True, once=once)


@action
async def merge(
    client: AsyncClient,
    session: str,
    seen: str,
    known: int = 0,
    squash: bool = False,
    sure: bool = False,
    force: bool = False,
    accept_lost_tests: bool = False,
) -> Outcome:
    if not sure:
        await merging.refuse_unseen(client, session, seen)
        effect = "If your branch has moved, the two are checked together first. A conflict changes nothing."
        effect = "\n\n".join([*await merging.cautions(client, session, known), effect])
        answers = {"Merge": {"sure": "true"}, "Merge as one commit": {"sure": "true", "squash": "true"}}
        return _ask(f"Merge the work of {session}?", effect, answers)
    try:
        options = {"squash": squash, "force": force, "accept_lost_tests": accept_lost_tests}
        merged = await merging.merge_seen(client, session, seen, **options)
    except Refusal as refusal:
        overrides = {"merge.check_fails": "force", "merge.tests_lost": "accept_lost_tests"}
        if refusal.reason not in overrides:
            raise
        answers = {"Merge anyway": {overrides[refusal.reason]: "true"}}
        return _ask("Nothing was merged.", refusal.message, answers)
    into = merged.into or "HEAD"
    moved = f"Merged into {into}, which is now at {board.short(merged.commit)}."
    return _said(moved if merged.has_changed else f"{into} has all of it already.")


# A new tree


@action
async def new(
    client: AsyncClient,
    goal: str,
    directory: str,
    name: str | None = None,
    agent: str = "",
    policy: str | None = None,
    check: str | None = None,
    capacity: int | None = None,
    budget: float | None = None,
    coordinator: bool = False,
    with_changes: bool | None = None,
    trust: str = "",
) -> Outcome:
    cwd, (harness, _, model) = os.path.abspath(os.path.expanduser(directory.strip())), agent.partition("/")
    options: dict[str, Any] = {"policy": policy, "check": check, "capacity": capacity, "max_cost": budget}
    options |= {"harness": harness.strip() or None, "model": model.strip() or None}
    options |= {"coordinator": coordinator, "with_changes": with_changes}

    async def start() -> Outcome:
        made = await client.new(name and name.strip(), goal, cwd=cwd, **options)
        said = " ".join([f"Started {made.name}.", *as_dict(made).get("notes", [])])
        return _said(said, address("tree" if coordinator else "session", made.name))

    return await _with_consent(client, start, trust)


async def _with_consent(client: AsyncClient, start: Callable[[], Awaitable[Outcome]], trust: str) -> Outcome:
    """`trust` is the project that the person has just agreed to trust."""
    try:
        return await start()
    except Refusal as refusal:
        if not (consent := Consent.asked_by(refusal)):
            raise
    if consent.directory == trust and consent.reason != DIRTY:
        await client.trust(trust)
        return await _with_consent(client, start, "")
    if consent.reason == DIRTY:
        added = {"y": {"with_changes": "true"}, "h": {"with_changes": "false"}}
    else:
        added = {"y": {"trust": consent.directory}}
    return _ask(consent.question, consent.listing, {consent.answers[key]: added[key] for key in added})
