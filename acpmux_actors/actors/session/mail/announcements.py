"""Gives a session the current text of each announcement, once."""

from acpmux_actors.actors.session.context import Context
from acpmux_actors.core.mail import Mail, Provenance
from acpmux_actors.core.state import Announcement


def catch_up(ctx: Context, urgent: Announcement | None = None) -> list[Mail]:
    """Enqueues those that the session has not had. An `urgent` one is too new to be in the archive."""
    state, archive = ctx.state, ctx.runtime.archive
    unseen = archive.announcements(after=state.announced)
    if urgent:
        unseen = [rule for rule in unseen if rule.key != urgent.key] + [urgent]
    if ctx.mailbox.announcements:
        current = {rule.id for rule in archive.announcements() if not urgent or rule.key != urgent.key}
        for outdated in [mail for mail in ctx.mailbox.announcements.values() if mail.rule not in current]:
            ctx.unqueue(outdated)
    mails = []
    for rule in unseen:
        state.announced = rule.id
        if rule.root_id in (None, state.root_id) and f"rule-{rule.id}" not in ctx.mailbox.by_prompt_id:
            text = f"Standing rule {rule.key!r}, in place of any earlier one with that key:\n{rule.text}"
            provenance = Provenance("announcement", rule.author)
            mail = Mail.of_text(f"rule-{rule.id}", text, provenance, wake=False, rule=rule.id, at=rule.at)
            mail.send_now = not urgent  # so that a full digest does not crowd it out
            ctx.enqueue(mail)
            mails.append(mail)
    return mails
