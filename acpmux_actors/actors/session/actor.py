"""The Session actor: it routes each message to the part that owns it, then does whatever has become due."""

from collections.abc import Callable, Sequence
from typing import Any

from acpmux_actors.actors import hooks
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.runtime import Actor, Runtime
from acpmux_actors.actors.session import creation, notices, pausing, removal
from acpmux_actors.actors.session.agent import agent_input, choices, handshake, parking, permissions, recovery
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.mail import inbox, steering
from acpmux_actors.actors.session.mcp import tool_calls, tool_results, waits
from acpmux_actors.actors.session.turn import (
    dispatch,
    retries,
    settlement,
    slot,
    stalls,
    turn_end,
    usage_limits,
)
from acpmux_actors.core.state import Deadline, SessionState, Standing
from acpmux_actors.store.store import liveness

DEADLINES: dict[Deadline, Callable[[Context], None]] = {
    "cap": steering.put_in_due,
    "stall": stalls.check,
    "early": permissions.stop_waiting,
    "late": notices.report_late_text,
    "settle": turn_end.stop_waiting,
    "cancel": turn_end.enforce_cancel,
    "retry": retries.end_delay,
    "limit": usage_limits.tell_tree,
    "start": recovery.start_timed_out,
    "idle": parking.park,
    "wait": waits.review,
    "progress": tool_calls.send_progress,
    "worktree": removal.give_up_on_host,
    "subtree": removal.subtree_removed,
}


def wake(ctx: Context, _: m.Wakeup) -> None:
    for deadline, handle in DEADLINES.items():
        if ctx.state.deadlines.get(deadline, ctx.runtime.now + 1) <= ctx.runtime.now:
            ctx.disarm(deadline)
            handle(ctx)


def follow_clock(ctx: Context, message: m.ClockJumped) -> None:
    ctx.state.follow_clock(message.ms)
    usage_limits.follow_clock(ctx, message.ms)


def log(ctx: Context, message: m.Log) -> None:
    ctx.log(message.kind, message.msg)


def configure(ctx: Context, message: m.Configure) -> None:
    for name, value in message.values.items():
        setattr(ctx.state, name, value)
    dispatch.arm_cap(ctx)


def follow_policy(ctx: Context, message: m.SetPolicy | m.RulesChanged) -> None:
    if isinstance(message, m.SetPolicy):
        permissions.set_policy(ctx, message)
    else:
        permissions.review(ctx, message)
    choices.follow_policy(ctx)


# A feature may add its own.
HANDLERS: dict[type, Callable[[Context, Any], object]] = {
    m.Wakeup: wake,
    m.ClockJumped: follow_clock,
    m.Log: log,
    m.Deliver: inbox.deliver,
    m.Acknowledge: inbox.acknowledge,
    m.AnswerOpenPrompts: retries.answer,
    m.SendNow: inbox.send_now,
    m.Unqueue: inbox.unqueue,
    m.ParentMailed: notices.parent_mailed,
    m.Admitted: slot.admitted,
    m.Configure: configure,
    m.HostSaid: agent_input.host_said,
    m.LinkChanged: recovery.link_changed,
    m.Adopt: recovery.adopt,
    m.Fault: recovery.fault,
    m.Answered: tool_results.answered,
    m.BeginWait: waits.begin,
    m.EndWaits: waits.end,
    m.Create: creation.create_child,
    m.Prepare: creation.prepare,
    m.Abandon: creation.abandon,
    m.Remove: removal.remove,
    m.ChildRemoved: removal.child_removed,
    m.SubtreeRemoved: removal.subtree_removed,
    m.Cancel: pausing.cancel,
    m.PauseTree: pausing.pause_tree,
    m.Resume: pausing.resume,
    m.Lift: pausing.lift,
    m.Interrupt: pausing.interrupt,
    m.Decide: permissions.decide,
    m.WatchLimit: usage_limits.watch,
    m.LimitOver: usage_limits.over,
    m.RulesChanged: follow_policy,
    m.SetPolicy: follow_policy,
    m.Choose: choices.choose,
    m.Priced: handshake.priced,
    m.Park: parking.asked_to_park,
}


def advance(ctx: Context) -> None:
    """Does what the state now calls for, whichever message brought that about."""
    state = ctx.state
    if state.turn:
        settlement.settle_if_over(ctx)
    if ctx.mailbox.steer_only:
        steering.refuse_stranded(ctx)
    if state.turn:
        steering.put_in_due(ctx)
    elif not state.creation:
        if state.work:
            hooks.between_turns.run(ctx)
        dispatch.start_if_able(ctx)
    if state.calls:
        waits.review(ctx)
    if state.opened:
        hooks.while_opened.run(ctx)
    if state.removal:
        removal.finish_if_ready(ctx)
    if state.process:
        parking.review(ctx)


class Session(Actor, kind="session"):
    """Its address is its id alone."""

    def __init__(self, runtime: Runtime, state: SessionState) -> None:
        super().__init__(runtime, state.id)
        self.context = Context(runtime, state)
        # What the tree, the timer and the store last heard.
        self._standing: Standing | None = state.standing
        self._wakeup = min(state.deadlines.values(), default=None)
        self._listing: tuple[int, bool, str] | None = None

    @classmethod
    def load(cls, runtime: Runtime, address: str) -> None:
        if state := runtime.store.session(address):
            cls.start(runtime, state)

    @property
    def is_dormant(self) -> bool:
        return not self.context.state.is_live

    def take_broadcasts(self) -> Sequence[m.Message]:
        return self.runtime.broadcasts.take_those_for(self.context.state)

    def on_receive(self, message: m.Message) -> object:
        ctx = self.context
        if ctx.is_gone:
            self.runtime.bounce(message)
            return None
        self.runtime.first_session = self.runtime.first_session or self.address
        result = HANDLERS[type(message)](ctx, message)
        if isinstance(message, m.Acknowledge):  # it changes nothing
            return result
        if not ctx.is_gone:
            advance(ctx)
        if isinstance(message, m.Admitted):
            self._standing = None
        elif isinstance(message, m.Wakeup):
            self._wakeup = None
        if not ctx.is_gone:
            self._save()
        self._announce()
        return result

    def _save(self) -> None:
        state, mailbox, store = self.context.state, self.context.mailbox, self.runtime.store
        if mailbox.changed:
            for mail_id, mail in mailbox.changed.items():
                store.put_mail(state.number, mail_id, mail)
            mailbox.changed.clear()
            state.queued, state.queued_agent_mail = len(mailbox.waiting), len(mailbox.agent_mail)
            state.has_waking_mail = mailbox.claim() is not None
        listing = liveness(state), bool(state.creation), state.cwd
        store.put_session(state, relisted=listing != self._listing)
        self.runtime.batch.sessions[state.id], self._listing = state, listing

    def _announce(self) -> None:
        state = self.context.state
        if (standing := state.standing) != self._standing:
            self._standing = standing
            self.context.tell_tree(m.Stands(standing))
        if (wakeup := min(state.deadlines.values(), default=None)) != self._wakeup:
            self._wakeup = wakeup
            self.runtime.tell(m.TIMER, m.Arm(state.id, wakeup))
