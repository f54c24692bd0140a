"""Putting mail into the running turn, and the turn cap that holds it back."""

from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.turn import dispatch, settlement, slot, turn_end
from acpmux_actors.core import digest, turn_cap
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mail import Mail, PromptResult, Provenance, text_block
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol import acp, events, jsonrpc

METHOD_NOT_FOUND = -32601
SPARE_BYTES = 512  # of a tool's result, for the mark, the cap's notice and word of further mail
SPARE_LINES = 8


def takes_mail(ctx: Context) -> bool:
    turn = ctx.state.turn
    return bool(turn and not (turn.ending or turn.cancelled) and ctx.process.reachable)


def due(ctx: Context) -> list[Mail]:
    if not ctx.mailbox.waiting or not takes_mail(ctx):
        return []
    mails = ctx.mailbox.due(capped=ctx.is_capped, asking=ctx.state.waits_for_person)
    return [mail for mail in mails if slot.passes_budget(ctx, mail)] if ctx.state.paused else mails


def put_in_due(ctx: Context) -> None:
    if (
        not ctx.mailbox.waiting
        or not takes_mail(ctx)
        or not ctx.process.steers
        or ctx.turn.instalments.request
    ):
        return
    if blocks := _take_mail(ctx, due(ctx), attached=False) or _take_notice(ctx):
        meta = {"steering": {"idleBehavior": "promptRequired"}}
        params = {"sessionId": ctx.state.conversation, "prompt": blocks, "_meta": meta}
        ctx.turn.instalments.request = ctx.request(acp.STEER, params)


def attachments(ctx: Context, result_bytes: int) -> list[Json]:
    """For an agent that does not steer: what would have steered, as far as it fits beside a tool's result."""
    if not takes_mail(ctx) or ctx.process.steers:
        return []
    room = ctx.preset.result_bytes - result_bytes - SPARE_BYTES, ctx.preset.result_lines - SPARE_LINES
    blocks = _take_mail(ctx, digest.fitting_result(due(ctx), *room), attached=True) + _take_notice(ctx)
    if blocks:
        ctx.turn.instalments.attached()
    if blocks and ctx.preset.distrusts_results:
        blocks.insert(0, text_block(digest.MARK.format(mark=dispatch.mark(ctx))))
    return blocks


def _take_mail(ctx: Context, mails: list[Mail], attached: bool) -> list[Json]:
    if not mails:
        return []
    instalment = ctx.turn.instalments.send(person=mails[0].from_person, others=not mails[-1].from_person)
    ctx.log_delivered(ctx.mailbox.take(instalment, mails))
    return digest.render(mails, ctx.preset.inert_blocks, attached, ctx.preset.reads_last_block)


def _take_notice(ctx: Context) -> list[Json]:
    """The notice is never in the mailbox, so it cannot outlast the turn that it names."""
    state, turn = ctx.state, ctx.turn
    if (
        state.turn_cap_noticed == turn.id
        or state.waits_for_person
        or state.paused
        or not (ctx.mailbox.agent_mail and ctx.is_capped)
    ):
        return []
    state.turn_cap_noticed, prompt_id = turn.id, turn_cap.notice_id(turn.id)
    if ctx.result_of(prompt_id):
        return []
    ctx.finish_prompt(prompt_id, PromptResult(turn.id))
    turn.instalments.send(notice=True)
    assert state.cap_ms
    text = turn_cap.notice_text(state.cap_ms)
    meta = events.MailMeta(provenance=Provenance("turn_cap", turn_id=turn.id, cap_ms=state.cap_ms))
    ctx.log(
        "user_message",
        events.UserMessage(prompt_id=prompt_id, turn_id=turn.id, text=text, steer=True, meta=meta),
    )
    return [text_block(text)]


def answered(ctx: Context, response: jsonrpc.RpcMessage) -> None:
    turn, instalments = ctx.turn, ctx.turn.instalments
    outcome = acp.loose(response.result).get("outcome")
    if outcome in ("injected", "startedNewTurn"):
        instalments.accepted()
        settlement.confirm_steer_only(ctx)
        if outcome == "startedNewTurn":
            turn_end.extend(ctx)
        return
    if acp.loose(response.error).get("code") == METHOD_NOT_FOUND:
        ctx.process.steers = False
    if instalments.notice == instalments.sent:
        ctx.log_withdrawn(turn_cap.notice_id(turn.id))
    declined = ctx.mailbox.instalment(instalments.sent)
    for mail in declined:
        ctx.log_withdrawn(mail.prompt_id)
    ctx.mailbox.decline(instalments.sent)
    instalments.declined()
    if any(mail.interrupt for mail in declined) and outcome != "promptRequired" and not ctx.is_capped:
        turn_end.cancel(ctx)


def why_not(ctx: Context, mail: Mail) -> Refusal | None:
    """Why this mail cannot steer now, if it cannot."""
    if mail.from_agent and ctx.is_capped:
        return _unavailable(ctx, "its turn is past its cap", turn_cap=True)
    if not takes_mail(ctx) or (ctx.state.paused and not mail.from_person):
        return _unavailable(ctx, "it has no running turn that takes mail")
    if not ctx.process.steers:
        return _unavailable(ctx, "its agent does not support steering")
    if ctx.state.waits_for_person and not mail.from_person:
        return _unavailable(ctx, "it is waiting for a permission")
    return None


def refuse_stranded(ctx: Context) -> None:
    """Steer-only mail never waits."""
    for mail in list(ctx.mailbox.steer_only.values()):
        refusal = why_not(ctx, mail)
        if not refusal and not ctx.mailbox.is_due(mail):
            refusal = _unavailable(ctx, "the agent turned it down, or your earlier mail still waits")
        if refusal:
            ctx.unqueue(mail)
            ctx.runtime.answer(mail.steer_only, refusal)
            ctx.answer_prompt(mail.prompt_id, PromptResult(error=refusal.message, reason=refusal.reason))


def _unavailable(ctx: Context, cause: str, turn_cap: bool = False) -> Refusal:
    message = f"Cannot steer {ctx.state.name}: {cause}. Send it as ordinary mail, which can wait."
    return Refusal("steer.unavailable", message, turnCap=turn_cap)
