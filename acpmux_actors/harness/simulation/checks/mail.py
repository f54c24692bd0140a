"""Accepted mail arrives: as it was sent, in order, and once."""

from operator import attrgetter
from typing import TYPE_CHECKING

from acpmux_actors.harness.simulation.facts import Letter, Session, Sighting, Turn

if TYPE_CHECKING:
    from acpmux_actors.harness.simulation.ledger import Ledger


def answers_about_mail_are_true(ledger: "Ledger", letter: Letter) -> str | None:
    if letter.receipt and letter.state == "unlogged":
        return f"There is a receipt for {letter}, which is not on disk."
    if letter.refusal and letter.receipt:
        return f"There is a receipt for {letter}, and also the refusal {letter.refusal}."
    if letter.refusal and (letter.sightings or letter.state not in ("unlogged", "removed")):
        return f"The daemon refused {letter} with {letter.refusal}, and has taken it."
    if letter.results and letter.results[-1] != letter.results[0]:
        return f"The answer to {letter} was {letter.results[0]}, and is now {letter.results[-1]}."
    return None


def news_is_posted_once(ledger: "Ledger", letter: Letter) -> str | None:
    """No two announcements have the same text, and no two offers the same session."""
    mark = {"announcement": attrgetter("text"), "offer result": attrgetter("sender")}.get(letter.kind)
    assert letter.recipient
    others = ledger.sessions[letter.recipient].letters.values() if mark else ()
    if mark and sum(other.kind == letter.kind and mark(other) == mark(letter) for other in others) > 1:
        return f"There is a second {letter}."
    return None


def mail_arrives_as_sent(ledger: "Ledger", sighting: Sighting) -> str | None:
    letter, mail, name = sighting.letter, sighting.mail, sighting.session.name
    if not letter or not sighting.delivery:
        return f"{name} got {mail['body'][:60]!r} ({mail['via']}), and the log has no such delivery."
    if (mail["kind"], mail["sender"], name) != (letter.kind, letter.sender, letter.recipient):
        return f"{name} got {letter} as {mail['kind']} from {mail['sender']}."
    if letter.refusal:
        return f"{name} got {letter}, which was refused with {letter.refusal}."
    return None


def a_repeat_is_labelled_and_has_a_cause(ledger: "Ledger", sighting: Sighting) -> str | None:
    letter = sighting.letter
    if not letter or not letter.sightings:
        return None
    if not sighting.mail["possible_repeat"]:
        return f"The agent got {letter} again, with no label."
    earlier = letter.sightings[-1].delivery
    assert earlier
    if not earlier.steered and not earlier.turn.was_cut:
        return f"The agent got {letter} again, though it had begun {earlier.turn}."
    turn = earlier.turn
    if turn.outcome == "completed" and not (turn.was_cut or turn.was_waited_out or turn.has_dropped_call):
        return f"The agent got {letter} again, though {earlier.turn} had read it and completed."
    return None


def mail_keeps_its_order(ledger: "Ledger", sighting: Sighting) -> str | None:
    """An agent's to one session, and the person's prompts that each start a turn."""
    letter = sighting.letter
    if not letter or letter.sightings or not _is_in_line(letter, sighting):
        return None
    for other in sighting.session.letters.values():
        is_later = (other.kind, other.sender) == (letter.kind, letter.sender) and other.number > letter.number
        if is_later and not other.may_jump and any(_overtakes(each, letter) for each in other.sightings):
            return f"The agent got {letter} after {other.text[:60]!r}, which was sent later."
    return None


def _is_in_line(letter: Letter, sighting: Sighting) -> bool:
    return letter.from_agent or (
        letter.kind == "person" and letter.wakes and sighting.mail["via"] == "prompt"
    )


def _overtakes(sighting: Sighting, earlier: Letter) -> bool:
    """Not if both went to the agent in order, in a turn that failed, and so both come again."""
    assert sighting.letter and sighting.delivery
    turn = sighting.delivery.turn
    before = [each.letter for each in turn.deliveries[: turn.deliveries.index(sighting.delivery)]]
    both_return = earlier in before and turn.outcome in ("errored", "interrupted")
    return _is_in_line(sighting.letter, sighting) and not both_return


def mail_is_removed_only_on_purpose(ledger: "Ledger", letter: Letter) -> str | None:
    is_refused = letter.steer_only and not letter.receipt
    if not (letter.recalled or is_refused or letter.kind == "announcement"):  # a newer one replaces it
        return f"Nobody asked for the removal of {letter}."
    return None


def a_session_is_removed_only_on_purpose(ledger: "Ledger", session: Session) -> str | None:
    """A preparation that fails leaves nothing, but then no mail has been accepted."""
    if (
        any(letter.kind != "earlier conversation" for letter in session.letters.values())
        and not session.is_doomed
    ):
        return f"Nobody asked for the removal of {session.name}."
    return None


def no_mail_is_lost_in_a_turn(ledger: "Ledger", turn: Turn) -> str | None:
    """An agent that is still at work may yet look at it, and then the last check decides."""
    if turn.session.stint or turn.was_waited_out:
        return None
    lost = (each.letter for each in turn.deliveries if each.letter.state == "done")
    return next(
        (f"{turn} has settled, and the agent never saw {each}." for each in lost if not each.sightings), None
    )


def all_mail_arrives(ledger: "Ledger", _: object) -> str | None:
    for session in ledger.sessions.values():
        for letter in session.letters.values():
            if letter.state != "removed" and not letter.sightings:
                return f"The agent never saw {letter}."
    return None
