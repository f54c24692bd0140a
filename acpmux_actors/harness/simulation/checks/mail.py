"""Accepted mail arrives: as it was sent, in order, and once."""

from operator import attrgetter

from acpmux_actors.harness.simulation.facts import Facts, MailItem, SessionFacts, Sighting, TurnFacts


def answers_about_mail_are_true(facts: Facts, item: MailItem) -> str | None:
    if item.receipt and item.state == "unlogged":
        return f"There is a receipt for {item}, which is not on disk."
    if item.refusal and item.receipt:
        return f"There is a receipt for {item}, and also the refusal {item.refusal}."
    if item.refusal and (item.sightings or item.state not in ("unlogged", "removed")):
        return f"The daemon refused {item} with {item.refusal}, and has taken it."
    if item.results and item.results[-1] != item.results[0]:
        return f"The answer to {item} was {item.results[0]}, and is now {item.results[-1]}."
    return None


def news_is_posted_once(facts: Facts, item: MailItem) -> str | None:
    """No two announcements have the same text, and no two offers the same session."""
    mark = {"announcement": attrgetter("text"), "offer result": attrgetter("sender")}.get(item.kind)
    assert item.recipient
    others = facts.sessions[item.recipient].mail.values() if mark else ()
    if mark and sum(other.kind == item.kind and mark(other) == mark(item) for other in others) > 1:
        return f"There is a second {item}."
    return None


def mail_arrives_as_sent(facts: Facts, sighting: Sighting) -> str | None:
    item, mail, name = sighting.item, sighting.mail, sighting.session.name
    if not item or not sighting.delivery:
        return f"{name} got {mail['body'][:60]!r} ({mail['via']}), and the log has no such delivery."
    if (mail["kind"], mail["sender"], name) != (item.kind, item.sender, item.recipient):
        return f"{name} got {item} as {mail['kind']} from {mail['sender']}."
    if item.refusal:
        return f"{name} got {item}, which was refused with {item.refusal}."
    return None


def a_repeat_is_labelled_and_has_a_cause(facts: Facts, sighting: Sighting) -> str | None:
    item = sighting.item
    if not item or not item.sightings:
        return None
    if not sighting.mail["possible_repeat"]:
        return f"The agent got {item} again, with no label."
    earlier = item.sightings[-1].delivery
    assert earlier
    if not earlier.steered and not earlier.turn.was_cut:
        return f"The agent got {item} again, though it had begun {earlier.turn}."
    turn = earlier.turn
    if turn.outcome == "completed" and not (turn.was_cut or turn.was_waited_out or turn.has_dropped_call):
        return f"The agent got {item} again, though {earlier.turn} had read it and completed."
    return None


def mail_keeps_its_order(facts: Facts, sighting: Sighting) -> str | None:
    """An agent's to one session, and the person's prompts that each start a turn."""
    item = sighting.item
    if not item or item.sightings or not _is_in_line(item, sighting):
        return None
    for other in sighting.session.mail.values():
        is_later = (other.kind, other.sender) == (item.kind, item.sender) and other.number > item.number
        if is_later and not other.may_jump and any(_overtakes(each, item) for each in other.sightings):
            return f"The agent got {item} after {other.text[:60]!r}, which was sent later."
    return None


def _is_in_line(item: MailItem, sighting: Sighting) -> bool:
    return item.from_agent or (item.kind == "person" and item.wakes and sighting.mail["via"] == "prompt")


def _overtakes(sighting: Sighting, earlier: MailItem) -> bool:
    """Not if both went to the agent in order, in a turn that failed or dropped a call, so both come again."""
    assert sighting.item and sighting.delivery
    turn = sighting.delivery.turn
    before = [each.item for each in turn.deliveries[: turn.deliveries.index(sighting.delivery)]]
    both_return = earlier in before and (turn.outcome in ("errored", "interrupted") or turn.has_dropped_call)
    return _is_in_line(sighting.item, sighting) and not both_return


REPLACEABLE = ("announcement", "briefing", "task summary")  # by a newer one


def mail_is_removed_only_on_purpose(facts: Facts, item: MailItem) -> str | None:
    is_refused = item.steer_only and not item.receipt
    is_called_off = item.kind == "auto-resume" and item.recipient in facts.work.tasks  # by a cancel
    if not (item.recalled or is_refused or is_called_off or item.kind in REPLACEABLE):
        return f"Nobody asked for the removal of {item}."
    return None


def a_session_is_removed_only_on_purpose(facts: Facts, session: SessionFacts) -> str | None:
    """A preparation that fails leaves nothing, but then no mail has been accepted."""
    if any(item.kind != "earlier conversation" for item in session.mail.values()) and not session.is_doomed:
        return f"Nobody asked for the removal of {session.name}."
    return None


def no_mail_is_lost_in_a_turn(facts: Facts, turn: TurnFacts) -> str | None:
    """An agent that is still at work may yet look at it, and then the last check decides."""
    if turn.session.agent_turn or turn.was_waited_out:
        return None
    lost = (each.item for each in turn.deliveries if each.item.state == "done")
    return next(
        (f"{turn} has settled, and the agent never saw {each}." for each in lost if not each.sightings), None
    )


def all_mail_arrives(facts: Facts, _: object) -> str | None:
    for session in facts.sessions.values():
        for item in session.mail.values():
            if item.state != "removed" and not item.sightings:
                return f"The agent never saw {item}."
    return None
