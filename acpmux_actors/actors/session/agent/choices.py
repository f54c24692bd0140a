"""The mode, model and config options that the person chose, which every new process gets again."""

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.session.agent import permissions
from acpmux_actors.actors.session.context import Context
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mail import Asker
from acpmux_actors.core.process import AgentRequest
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol import acp, jsonrpc, options
from acpmux_actors.protocol.options import EFFORT, MODE, MODEL


def wanted(ctx: Context) -> dict[str, str | bool]:
    """The model comes first, because it can change what else is offered."""
    mode = (ctx.state.policy == "sandboxed" and ctx.preset.sandboxed_mode) or ctx.preset.mode
    chosen = ({MODE: mode} if mode and options.values(ctx.options, MODE) else {}) | ctx.state.choices
    efforts = options.values(ctx.options, EFFORT)
    if EFFORT in chosen and chosen[EFFORT] not in efforts and (ctx.state.has_history or not efforts):
        del chosen[EFFORT]  # not every agent has one, and a later model may lack this one
    if MODE in chosen and why_not_mode(ctx, chosen[MODE]):
        chosen[MODE] = _modes_within_policy(ctx)[0]
    return dict(sorted(chosen.items(), key=lambda choice: choice[0] != MODEL))


def _modes_within_policy(ctx: Context) -> list[str]:
    """Empty if any will do."""
    state, preset = ctx.state, ctx.preset
    if state.policy == "approve-all" and not permissions.deny_rules(ctx.runtime, state):
        return []
    return (
        [preset.sandboxed_mode]
        if state.policy == "sandboxed" and preset.sandboxed_mode
        else preset.asking_modes
    )


def why_not_mode(ctx: Context, mode: object) -> str | None:
    if mode is None or not (allowed := _modes_within_policy(ctx)) or mode in allowed:
        return None
    bound = "the deny rules" if ctx.state.policy == "approve-all" else f"the policy {ctx.state.policy}"
    return (
        f"In the mode {mode!r} the agent could not be held to {bound}. Choose {' or '.join(allowed)}, "
        "or let it do more with `acpmux session policy`."
    )


def suits_policy(ctx: Context) -> bool:
    """A mode that was chosen under a looser policy does not."""
    mode = ctx.state.choices.get(MODE)
    return mode != ctx.state.in_use.get(MODE) or not why_not_mode(ctx, mode)


def follow_policy(ctx: Context) -> None:
    if ctx.state.process and ctx.process.phase == "ready" and not suits_policy(ctx):
        ask(ctx, MODE, wanted(ctx)[MODE])


def note_options(ctx: Context, given: Json) -> None:
    if changed := {name: given[name] for name in options.FIELDS if given.get(name)}:
        ctx.update_options(changed)


def note_update(ctx: Context, update: acp.Update) -> None:
    """A change by a slash command lasts as a choice does. A mode lasts only in place of a chosen one."""
    before, chosen = options.in_use(ctx.options), ctx.state.choices
    if update.kind == "config_option_update":
        note_options(ctx, update.fields)
    elif isinstance(mode := update.fields.get("currentModeId"), str):
        ctx.update_options(options.with_current(ctx.options, MODE, mode))
    if ctx.process.phase == "ready":
        for key, value in options.in_use(ctx.options).items():
            if value != before.get(key) and (key != MODE or MODE in chosen):
                chosen[key] = value


def choose(ctx: Context, message: m.Choose) -> None:
    key, value, agent = options.key_for(ctx.options, message.key), message.value, ctx.state.process
    if key == MODE and (reason := why_not_mode(ctx, value)):
        raise Refusal("mode.unasked", reason)
    if agent and agent.phase == "ready" and (key != EFFORT or value in options.values(ctx.options, key)):
        return ask(ctx, key, value, message.asker)
    if value not in (allowed := options.values(ctx.options, key)):
        raise Refusal("params.invalid", f"The agent offers no {_word(key)} {value!r}.{_choose_from(allowed)}")
    _keep(ctx, key, value, {})
    if agent and agent.phase == "tuning":
        agent.to_choose.append(key)
    return ctx.runtime.answer(message.asker, ctx.options)


def ask(ctx: Context, key: str, value: str | bool, asker: Asker | None = None) -> None:
    method, params = options.request(ctx.options, key, value)
    request_id = ctx.request(method, {"sessionId": ctx.state.conversation, **params})
    ctx.process.requests[str(request_id)] = AgentRequest(method=method, choice=(key, value), asker=asker)


def answered(ctx: Context, request: AgentRequest, response: jsonrpc.RpcMessage) -> None:
    assert request.choice
    if response.failed:
        message = explain(ctx, request, str(acp.loose(response.error).get("message")))
        return ctx.runtime.answer(request.asker, Refusal("params.invalid", message))
    key, value = request.choice
    _keep(ctx, key, value, acp.loose(response.result))
    return ctx.runtime.answer(request.asker, ctx.options)


def _keep(ctx: Context, key: str, value: str | bool, result: Json) -> None:
    """An agent need not announce a change that it was asked for, so other clients hear of it here."""
    ctx.state.choices[key] = value
    record(ctx, key, value, result)
    if key == MODE and "modes" in ctx.options:
        ctx.log("session_update", {"sessionUpdate": "current_mode_update", "currentModeId": value})
    if offered := ctx.options.get("configOptions"):
        ctx.log("session_update", {"sessionUpdate": "config_option_update", "configOptions": offered})


def record(ctx: Context, key: str, value: str | bool, result: Json) -> None:
    ctx.runtime.batch.durable = True
    ctx.update_options(options.with_current(ctx.options, key, value))
    note_options(ctx, result)


def explain(ctx: Context, request: AgentRequest, error: str) -> str:
    if not request.choice:
        return error
    key, value = request.choice
    advice = _choose_from(options.values(ctx.options, key))
    return f"The agent refused the {_word(key)} {value!r}: {error}.{advice}"


def _word(key: str) -> str:
    return "effort" if key == EFFORT else key


def _choose_from(allowed: list[str | bool]) -> str:
    return f" Choose from: {', '.join(map(str, allowed[:40]))}." if allowed else " It offers none to choose."
