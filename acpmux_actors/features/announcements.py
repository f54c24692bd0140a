"""Keyed rules. A session gets the current text of each once: with its next turn, or at once if urgent."""

from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace

from acpmux_actors.actors import hooks
from acpmux_actors.actors.messages import Message
from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.actors.runtime import Actor
from acpmux_actors.actors.session.actor import HANDLERS
from acpmux_actors.actors.session.context import Context
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.limits import RULES_BYTES
from acpmux_actors.core.mail import Mail, Provenance
from acpmux_actors.protocol.wire import Label, Nothing, Ok, Open, Strict
from acpmux_actors.store.database import Table


class Announcement(Struct, frozen=True, omit_defaults=True):
    id: int  # rises
    key: str
    text: str
    at: int
    urgent: bool = False
    author: str | None = None  # None for the person
    root_id: str | None = None
    root_name: str | None = None


ANNOUNCEMENTS = Table("announcements", Announcement, "id", cached=True)
ADDRESS = "announcements"
HEADER_BYTES = 200  # about what a prompt says around each


def _size(rule: Announcement) -> int:
    return len(f"{rule.key}{rule.text}".encode()) + HEADER_BYTES


class Post(Message, frozen=True):
    rule: Announcement
    retire: bool


class RetireThoseOf(Message, frozen=True):
    root_id: str


class Urgent(Message, frozen=True):
    """To a Session."""


class Announcements(Actor, kind=ADDRESS):
    def post(self, message: Post) -> None:
        new, runtime, rows = message.rule, self.runtime, self.runtime.store[ANNOUNCEMENTS]
        same_key = [old for old in rows.scan() if old.key == new.key]
        if new.author and (new.urgent or any(old.author is None for old in same_key)):
            raise Refusal(
                "permission.person_required",
                "Only the person may post an urgent announcement, or change one of their own. "
                "Use another key, and leave out --urgent.",
            )
        replaced = [old for old in same_key if not new.author or old.root_id == new.root_id]
        if message.retire and not replaced:
            advice = f"No rule has the key {new.key!r}. `acpmux forum rules` lists them."
            raise Refusal("rule.not_found", advice)
        beside = [old for old in rows.scan() if old.root_id == new.root_id and old.key != new.key]
        if not message.retire and (size := sum(map(_size, [new, *beside]))) > RULES_BYTES:
            raise Refusal(
                "message.too_large",
                f"Announcements go into every session's prompt, so together they may have {RULES_BYTES:,} "
                f"bytes, and this one makes {size:,}. Retire some, or announce the path of a file.",
            )
        is_news = new.urgent or [(old.text, old.author) for old in replaced] != [(new.text, new.author)]
        new_id = max([runtime.stamp(), *(old.id + 1 for old in rows.scan())])
        for old in replaced if message.retire or is_news else ():
            rows.delete(old.id)
        if is_news and not message.retire:
            rows.put(new_id, replace(new, id=new_id))
            for state in runtime.store.live() if new.urgent else ():
                runtime.tell(state.id, Urgent())

    def retire_those_of(self, message: RetireThoseOf) -> None:
        rows = self.runtime.store[ANNOUNCEMENTS]
        for rule in rows.scan():
            if rule.root_id == message.root_id:
                rows.delete(rule.id)

    handlers: ClassVar = {Post: post, RetireThoseOf: retire_those_of}


@hooks.turn_starting
def catch_up(ctx: Context) -> None:
    """Enqueues those that the session has not had, and takes back waiting ones that no longer hold."""
    state, rules = ctx.state, {rule.id: rule for rule in ctx.runtime.store[ANNOUNCEMENTS].scan()}
    for outdated in [mail for mail in ctx.mailbox.announcements.values() if mail.rule not in rules]:
        ctx.unqueue(outdated)
    for rule in [rule for rule in rules.values() if rule.id > state.announced]:
        state.announced, prompt_id = rule.id, f"rule-{rule.id}"
        if rule.root_id in (None, state.root_id) and prompt_id not in ctx.mailbox.by_prompt_id:
            text = f"Standing rule {rule.key!r}, in place of any earlier one with that key:\n{rule.text}"
            provenance = Provenance("announcement", rule.author)
            mail = Mail.of_text(prompt_id, text, provenance, wake=False, rule=rule.id, at=rule.at)
            mail.goes_first = not state.turn
            ctx.enqueue(mail)
            if state.turn:
                ctx.mailbox.let_steer(mail)


@hooks.forgot
def give_them_again(ctx: Context) -> None:
    ctx.state.announced = 0
    if ctx.state.turn:
        catch_up(ctx)


HANDLERS[Urgent] = lambda ctx, _: catch_up(ctx) if ctx.state.turn else None


@hooks.removed
def retire_with_the_tree(ctx: Context) -> None:
    if not ctx.state.parent_id:
        ctx.runtime.tell(ADDRESS, RetireThoseOf(ctx.state.id))


class Announce(Strict):
    key: Label
    text: str = ""
    urgent: bool = False
    retire: bool = False


class Rule(Open):
    key: str
    text: str
    urgent: bool
    from_agent: str | None
    tree: str | None  # the root's name; null for the person's, which all sessions get
    at: int


class Rules(Open):
    rules: list[Rule]


@operation("_acpmux/forum/announce", who="known")
def announce(call: Call, params: Announce) -> Ok:
    if not params.retire and not params.text.strip():
        raise Refusal("params.invalid", "An announcement needs a text. To take one back, retire its key.")
    author, root_id = call.caller.name, call.caller.root_id
    root = author and names.root_of(author)
    rule = Announcement(0, params.key, params.text, call.runtime.now, params.urgent, author, root_id, root)
    call.ask(ADDRESS, Post(rule, params.retire))
    return Ok()


@operation("_acpmux/forum/rules", who="anyone")
def rules(call: Call, params: Nothing) -> Rules:
    stored = call.store[ANNOUNCEMENTS].scan()
    shown = (each for each in stored if not each.root_name or call.may_reach(each.root_name))
    return Rules(
        [Rule(each.key, each.text, each.urgent, each.author, each.root_name, each.at) for each in shown]
    )
