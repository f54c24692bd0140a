"""The checks can fail: each of these bugs is caught, and by the check that is meant for it."""

import pytest
from msgspec.structs import replace

from acpmux_actors.actors.session import notices
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.turn import slot
from acpmux_actors.core import checks
from acpmux_actors.core.mailbox import Mailbox
from acpmux_actors.core.roster import Roster
from acpmux_actors.features.work.landing import branch, verdicts
from acpmux_actors.features.work.worker import handing_in
from acpmux_actors.harness.simulation import run
from acpmux_actors.harness.simulation.sweep import sweep
from acpmux_actors.harness.virtual import jobs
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


def a_lone_change_skips_the_check(real, ctx, built):
    if len(built.ids) > 1:
        return real(ctx, built)
    built.is_good = True
    return ctx.state.runs.append(built)


def a_passing_tip_is_taken_for_a_failing_one(real, tip_passes, *rest):
    return real(False, *rest)


def a_withdrawn_change_stays_queued(real, ctx):
    ctx.state.work.is_queued = False


def a_finish_hands_in_nothing(real, ctx, commit):
    real(ctx, None)


def the_tip_is_not_stored(real, ctx, landed):
    tip = ctx.state.tip
    real(ctx, landed)
    ctx.state.tip = tip


def a_build_merges_its_last_change_again(real, repository, job):
    built = real(repository, job)
    if built.merges and built.merges[-1].outcome == "merged":
        (commit, message), files = job.changes[-1], repository[built.commit].files
        return replace(built, commit=repository.make((built.commit, commit), files, message))
    return built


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
        (verdicts, "seek", a_lone_change_skips_the_check, "every tip was checked"),
        (checks, "judge", a_passing_tip_is_taken_for_a_failing_one, "a passing tip never fails again"),
        (handing_in, "withdraw", a_withdrawn_change_stays_queued, "cancelled work does not land"),
        (handing_in, "hand_in", a_finish_hands_in_nothing, "a task is done only when its work has landed"),
        (branch, "_landed", the_tip_is_not_stored, "a task starts on top of what it comes after"),
        (jobs, "_build", a_build_merges_its_last_change_again, "nothing lands twice"),
    ],
    ids=lambda value: value.__name__ if getattr(value, "__module__", "") == __name__ else "",
)
def test_a_planted_bug_is_caught(monkeypatch, owner, name, bug, check):
    is_in_landing = owner in (branch, checks, handing_in, jobs, verdicts)
    monkeypatch.setattr(run, "THEMES", ["landing" if is_in_landing else "mail"])  # which is quicker
    real = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args, **options: bug(real, *args, **options))
    assert any(outcome.violation and outcome.violation.check == check for outcome in sweep(range(200)))
