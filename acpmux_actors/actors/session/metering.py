"""From what an agent says to its session's `Meter`, and from there to the tree's budget."""

from collections.abc import Iterator
from contextlib import contextmanager

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.session.context import Context
from acpmux_actors.core.meter import Meter, Unpriced
from acpmux_actors.core.state import Pause, SessionState
from acpmux_actors.core.turn import Ending
from acpmux_actors.core.usage import Calls, Rate, Tokens
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol import usage
from acpmux_actors.protocol.options import MODEL
from acpmux_actors.store.store import PRICES


@contextmanager
def _changing(ctx: Context) -> Iterator[Meter]:
    meter = ctx.state.meter
    before = meter.cost
    yield meter
    if meter.cost != before:
        ctx.tell_tree(m.Spent(meter.cost - before))


def _model(ctx: Context) -> str | None:
    return ctx.preset.model(ctx.options) or ctx.state.meter.model


def _has_budget(ctx: Context) -> bool:
    return ctx.runtime.store.tree(ctx.state.root_id).max_cost is not None


def _reports_cost(ctx: Context) -> bool:
    return ctx.preset.reports_cost or bool(ctx.state.meter.counter)


def _rates(ctx: Context, model: str | None) -> list[Rate] | None:
    """Empty if there are none. None until the session is told `Priced`."""
    if not model:
        return []
    if (known := ctx.runtime.store[PRICES].get(model)) and known.until > ctx.runtime.now:
        return known.rates
    ctx.runtime.tell(m.PRICES, m.WantPrices(model, ctx.state.id))
    return None


def _estimate(ctx: Context, calls: Calls) -> float | None:
    rates = _rates(ctx, calls.model)
    return calls.price(rates) if rates else None


# A process


def opened(ctx: Context, source: SessionState | None) -> None:
    """A new conversation, or a fork of that of `source`."""
    ctx.state.context_tokens = source.context_tokens if source else 0
    with _changing(ctx) as meter:
        meter.model = source.meter.model if source else None
        if not source or not _forks_counter(ctx, source):
            meter.begin_conversation()
        else:
            is_unreported = source.turn or source.meter.is_behind or source.meter.provisional
            meter.begin_conversation(None if is_unreported else source.meter.counter)


def _forks_counter(ctx: Context, source: SessionState) -> bool:
    return not ctx.preset.saves_cost_at_exit and (ctx.preset.reports_cost or source.meter.counter != 0)


def awaits_prices(ctx: Context) -> bool:
    """Before its first turn, a process has those that it is known to need."""
    is_needed = not _reports_cost(ctx) or ctx.state.meter.last_exit == "unclean"
    return is_needed and _rates(ctx, _model(ctx)) is None


def why_uncountable(ctx: Context) -> str | None:
    """If the tree's cost budget could not count its turns."""
    model = None if _reports_cost(ctx) else _model(ctx)
    if model and _has_budget(ctx) and not _rates(ctx, model):
        return f"A cost budget could not count it: {_no_price(model)}."
    return None


def _no_price(model: str | None) -> str:
    cause = f"no price is known for {model}" if model else "its agent gave no cost"
    return f"{cause}. Choose another model, or give the tree a budget of turns instead"


# A turn


def updated(ctx: Context, update: Json) -> None:
    """Takes a usage update."""
    state, turn, counter = ctx.state, ctx.state.turn, usage.cost(update)
    with _changing(ctx) as meter:
        if named := ctx.preset.model_named(update):
            meter.model = state.in_use[MODEL] = named
        meter.context_size = usage.count(update.get("size")) or meter.context_size
        if used := usage.count(update.get("used")):
            if turn:
                turn.note_usage(used, state.context_tokens)
            state.context_tokens = used
        if counter is not None and turn:
            turn.counter = counter
        # After an unclean exit the turn's own tokens are needed to read it.
        is_read = counter is not None and not (turn and meter.last_exit == "unclean")
        if is_read and meter.read(counter or 0) and turn:
            turn.note_cost()
        _estimate_running(ctx)


def _estimate_running(ctx: Context) -> None:
    """An agent that gives its cost when the turn ends needs no estimate, unless a budget must stop it."""
    turn = ctx.state.turn
    if (
        turn
        and turn.guess.total
        and ctx.preset.reports_tokens
        and (not _reports_cost(ctx) or _has_budget(ctx))
    ):
        calls = Calls(_model(ctx), turn.guess, turn.mean_context)
        ctx.state.meter.running = _estimate(ctx, calls) or ctx.state.meter.running


def _calls(ctx: Context, ending: Ending) -> list[Calls]:
    """Those of the turn that no report has covered."""
    turn, whole = ctx.turn, sum(ending.models.values())
    if turn.has_cost or not ending.kinds.total:
        model = _model(ctx) if ctx.preset.reports_tokens else None  # else the guess may lack most of them
        return [Calls(model, turn.guess, turn.mean_context)] if turn.guess.total else []
    return [
        Calls(model, ending.kinds.share(tokens / whole), turn.mean_context)
        for model, tokens in ending.models.items()
    ] or [Calls(_model(ctx), ending.kinds, turn.mean_context)]


def settle(ctx: Context, ending: Ending) -> None:
    state, turn, preset = ctx.state, ctx.turn, ctx.preset
    if not ending.tokens and turn.tokens_read and preset.reports_tokens:
        ending.tokens = turn.tokens_read  # agents give no total for a turn that fails
    if ending.tokens is not None:
        state.tokens = (state.tokens or 0) + ending.tokens
        state.meter.kinds += ending.kinds
        ctx.tell_tree(m.TokensUsed(ending.tokens, ending.kinds))
    with _changing(ctx) as meter:
        if turn.counter is not None and meter.last_exit == "unclean":
            expected = sum(_estimate(ctx, each) or 0 for each in _calls(ctx, ending))
            if meter.read(turn.counter, expected):
                turn.note_cost()
        calls = _calls(ctx, ending)
        if turn.has_output and turn.counter is None and not (calls or preset.reports_tokens):
            calls = [Calls(None, Tokens())]  # it has said nothing of them
        may_follow = turn.counter is None and (preset.reports_tokens or ending.outcome != "completed")
        is_provisional = _reports_cost(ctx) and (turn.has_cost or may_follow)
        meter.unpriced += [Unpriced(each, is_provisional) for each in calls]
        meter.running = 0
        _price_waiting(ctx)


def priced(ctx: Context) -> None:
    with _changing(ctx):
        _price_waiting(ctx)
        _estimate_running(ctx)


def _price_waiting(ctx: Context) -> None:
    state, meter = ctx.state, ctx.state.meter
    waiting, meter.unpriced = meter.unpriced, []
    for each in waiting:
        if (rates := _rates(ctx, each.calls.model)) is None:
            meter.unpriced.append(each)
            continue
        meter.add(each.calls.price(rates) if rates else None, each.is_provisional)
        if not (rates or each.is_provisional) and _has_budget(ctx):
            reason = f"its cost budget cannot count {state.name}: {_no_price(each.calls.model)}"
            ctx.runtime.tell(state.root_id, m.PauseTree(Pause(reason, ctx.runtime.new_id("pause"), "budget")))
