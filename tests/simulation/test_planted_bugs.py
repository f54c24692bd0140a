"""The checks can fail: each of these bugs is caught, and by the check that is meant for it."""

import pytest

from acpmux_actors.actors.session import notices
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.turn import slot
from acpmux_actors.core.mailbox import Mailbox
from acpmux_actors.core.roster import Roster
from acpmux_actors.harness.simulation.sweep import sweep
from acpmux_actors.store.store import Store


def one_slot_too_many(real, roster, capacity):
    return real(roster, capacity + 1)


def an_interrupted_turn_keeps_its_slot(real, ctx, unused=False):
    if unused or ctx.state.last.outcome != "interrupted":
        real(ctx, unused)


def repeats_have_no_label(real, mailbox, read, reached):
    return real(mailbox, read, range(0))


def unread_steers_are_dropped(real, mailbox, read, reached):
    return real(mailbox, max(read, reached.stop - 1), reached)


def steers_pass_waiting_mail(real, mailbox, mail):
    mailbox._make_due([mail])


def the_cap_holds_nothing(real, mailbox, capped, asking):
    return real(mailbox, capped=False, asking=asking)


def only_completed_turns_are_reported(real, ctx, turn, result):
    if result.outcome == "completed":
        real(ctx, turn, result)


def waiting_mail_is_not_synced(real, store, durable):
    return real(store, durable and bool(store.links))


def a_stall_check_outlives_its_turn(real, ctx, *deadlines):
    real(ctx, *(each for each in deadlines if each != "stall"))


@pytest.mark.parametrize(
    ("owner", "name", "bug", "check"),
    [
        (Roster, "next_to_admit", one_slot_too_many, "capacity is never passed"),
        (slot, "release", an_interrupted_turn_keeps_its_slot, "no slot leaks"),
        (Mailbox, "end_turn", repeats_have_no_label, "a repeat is labelled and has a cause"),
        (Mailbox, "end_turn", unread_steers_are_dropped, "no mail is lost in a turn"),
        (Mailbox, "let_steer", steers_pass_waiting_mail, "mail keeps its order"),
        (Mailbox, "due", the_cap_holds_nothing, "no agent mail steers past the cap"),
        (notices, "report_turn", only_completed_turns_are_reported, "one report for each turn"),
        (Store, "commit", waiting_mail_is_not_synced, "the log keeps what it has said"),
        (Context, "disarm", a_stall_check_outlives_its_turn, "nothing raises"),
    ],
    ids=lambda value: value.__name__ if getattr(value, "__module__", "") == __name__ else "",
)
def test_a_planted_bug_is_caught(monkeypatch, owner, name, bug, check):
    real = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args, **options: bug(real, *args, **options))
    assert any(outcome.violation and outcome.violation.check == check for outcome in sweep(range(200)))
