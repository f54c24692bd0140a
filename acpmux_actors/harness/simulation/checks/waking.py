"""Mail starts a turn whenever it can, and never in a paused session."""

from typing import TYPE_CHECKING

from acpmux_actors.harness.simulation.checks.capacity import holders
from acpmux_actors.harness.simulation.facts import Delivery, Letter, Session

if TYPE_CHECKING:
    from acpmux_actors.harness.simulation.ledger import Ledger


def a_paused_session_gets_no_mail(ledger: "Ledger", delivery: Delivery) -> str | None:
    """Past a budget, a prompt of the person's still gets its own turn."""
    turn = delivery.turn
    letters = [delivery.letter] if delivery.steered else [each.letter for each in turn.deliveries]
    is_prompted = turn.session.is_over_budget and letters[0].kind in ("person", "auto-resume")
    return (
        f"The session is paused, and is sent {delivery.letter}."
        if turn.session.paused and not is_prompted
        else None
    )


def mail_takes_a_free_slot(ledger: "Ledger", _: object) -> str | None:
    """In the very step that frees it. A session that has failed is left to `no_work_is_left`."""
    for session in ledger.sessions.values():
        is_idle = session.waiting and session.parent and not session.holds_slot and not session.failed_at
        if is_idle and (letter := _waking(session)):
            assert session.root.capacity
            if len(holders(ledger, session.root)) < min(session.root.capacity.possible):
                return f"A slot is free, and nothing starts for {letter}."
    return None


def no_work_is_left(ledger: "Ledger", _: object) -> str | None:
    for session in ledger.sessions.values():
        if session.in_turn or session.stint:
            return f"{session.turn} never ends."
        if session.holds_slot:
            return f"{session.name} keeps a slot for ever."
        if letter := _waking(session):
            return f"Nothing ever starts for {letter}."
    return None


def _waking(session: Session) -> Letter | None:
    if session.paused or session.is_doomed:
        return None
    return next((letter for letter in session.waiting.values() if letter.wakes), None)
