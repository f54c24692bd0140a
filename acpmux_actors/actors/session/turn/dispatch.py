"""Starting a turn, once there is waking mail, a slot and a ready agent."""

from acpmux_actors.actors import hooks
from acpmux_actors.actors.session import notices
from acpmux_actors.actors.session.agent import choices, process
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.turn import retries, slot, stalls, usage_limits
from acpmux_actors.core import digest
from acpmux_actors.core.mail import text_block
from acpmux_actors.core.process import fingerprint
from acpmux_actors.core.retry import RESUME_TEXT
from acpmux_actors.core.turn import TurnState
from acpmux_actors.protocol import events


def start_if_able(ctx: Context) -> None:
    state = ctx.state
    claim, is_in_git = slot.claim(ctx), bool(state.work and state.work.job)
    if claim and usage_limits.holds(ctx):
        claim = None
    if not claim and state.admitted:
        slot.release(ctx, unused=True)
    if not claim or not state.admitted:
        if claim and not state.claim:
            state.claimed_at = ctx.runtime.now
        state.claim = claim
    elif is_in_git:
        return
    elif not state.process:
        if process.has_lost_environment(ctx):
            state.prompted_to = 0
            ctx.runtime.tell(state.root_id, process.lost_environment(ctx.runtime))
        elif failure := process.start(ctx):
            retries.fail_start(ctx, failure)
    elif state.process.phase == "ready" and state.process.reachable:
        if process.suits_policy(ctx) and choices.suits_policy(ctx):
            _dispatch(ctx)
        else:
            process.stop(ctx)


def _dispatch(ctx: Context) -> None:
    state, runtime, preset = ctx.state, ctx.runtime, ctx.preset
    notices.report_late_text(ctx)
    if cause := state.backoff.take_resume():
        ctx.enqueue_text("auto_resume", RESUME_TEXT.format(cause=cause), goes_first=True)
    hooks.turn_starting.run(ctx)
    if not ctx.mailbox.claim():  # a hook has taken back what woke it
        slot.release(ctx, unused=True)
        return
    state.turn = turn = TurnState(id=runtime.new_id("turn"), started_at=runtime.now, active_at=runtime.now)
    state.turn_count += 1
    state.noise_notes = 0
    state.spoke_late = ctx.process.busy = False
    ctx.forget_text()
    ctx.log("turn_started", events.TurnStarted(turn_id=turn.id, cap_ms=state.cap_ms))
    mails = ctx.mailbox.begin_turn(state.turn_count)
    turn.by_person, turn.is_for_task = mails[0].from_person, ctx.is_open_task
    turn.is_past_budget = slot.passes_budget(ctx, mails[0])
    ctx.log_delivered(mails)
    blocks = digest.render(mails, preset.inert_blocks, person_last=preset.reads_last_block)
    if preset.distrusts_results and not mails[0].is_command:
        blocks.append(text_block(digest.HEED_MARK.format(mark=mark(ctx))))
    turn.request = ctx.request("session/prompt", {"sessionId": state.conversation, "prompt": blocks})
    arm_cap(ctx)
    stalls.watch(ctx)


def arm_cap(ctx: Context) -> None:
    """`steering` holds the mail back and gives the notice."""
    state = ctx.state
    ctx.disarm("cap")
    if state.turn and state.cap_ms and not ctx.is_capped:
        state.deadlines["cap"] = state.turn.started_at + state.cap_ms


def mark(ctx: Context) -> str:
    """What tells acpmux's words in this turn's tool results from others', who cannot know it."""
    return fingerprint(ctx.process.token_hash + ctx.turn.id)[:12]
