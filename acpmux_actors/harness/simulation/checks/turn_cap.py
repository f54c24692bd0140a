"""Past its cap a turn gets one notice, and no more agent mail."""

from typing import TYPE_CHECKING

from acpmux_actors.harness.simulation.facts import Delivery, Turn

if TYPE_CHECKING:
    from acpmux_actors.harness.simulation.ledger import Ledger


def no_agent_mail_steers_past_the_cap(ledger: "Ledger", delivery: Delivery) -> str | None:
    """Whatever an agent sees must match a delivery, so this also covers mail that is not logged."""
    letter, turn = delivery.letter, delivery.turn
    if delivery.steered and letter.from_agent and not letter.sent_now:
        age, cap = delivery.at - turn.started_at, max(turn.session.caps)
        if age >= cap:
            return f"{turn} is {age} ms old with a cap of {cap} ms, and was steered {letter}."
    return None


def a_notice_comes_only_past_the_cap(ledger: "Ledger", turn: Turn) -> str | None:
    if ledger.world.clock.now - turn.started_at < min(turn.session.caps):
        return f"{turn} is sent the notice before its cap."
    if not any(letter.from_agent for letter in turn.session.waiting.values()):
        return f"{turn} is sent the notice, and no agent mail waits."
    return None


def one_notice_and_only_in_its_turn(ledger: "Ledger", turn: Turn) -> str | None:
    if not turn.notices_sent:
        return f"The agent got a notice in {turn}, which was sent none."
    return f"The agent got a second notice in {turn}." if turn.notices_seen > 1 else None
