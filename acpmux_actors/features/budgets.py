"""A tree's budget of turns, tokens and money. `TreeCapacity` counts; `core/guards.py` says when to pause."""

from typing import Literal

from msgspec import UNSET, UnsetType

from acpmux_actors.actors import hooks
from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.state import SessionState, TreeState
from acpmux_actors.core.vocabulary import Dollars, Positive
from acpmux_actors.features import settings, summaries
from acpmux_actors.presets import preset_for
from acpmux_actors.protocol.wire import Budget, Target, Usage


class SetBudget(Target):
    """A number sets, null clears, absent keeps."""

    turns: Positive | UnsetType | None = UNSET
    tokens: Positive | UnsetType | None = UNSET
    cost: Dollars | UnsetType | None = UNSET


class BudgetState(Budget, kw_only=True):
    session_id: str
    spent: Usage


@operation("_acpmux/set_budget", who="anyone")
def budget(call: Call, params: SetBudget) -> BudgetState:
    if params.tokens or params.cost:
        for member in call.store.published(settings.may_set(call, params, "budget", of_tree=True).name):
            _check(call.runtime, member, bool(params.tokens), bool(params.cost))
    limits = {"max_turns": params.turns, "max_tokens": params.tokens, "max_cost": params.cost}
    state = settings.configure(call, params, "budget", True, **limits)
    tree = summaries.tree_settings(call.store.tree(state.root_id))
    most = tree.budget
    return BudgetState(most.turns, most.tokens, most.cost, session_id=state.id, spent=tree.spent)


@hooks.admitting
def refuse_what_cannot_be_counted(runtime: Runtime, tree: TreeState, state: SessionState) -> None:
    if tree.max_tokens or tree.max_cost:
        _check(runtime, state, bool(tree.max_tokens), bool(tree.max_cost))


def _check(runtime: Runtime, state: SessionState, tokens: bool, cost: bool) -> None:
    """An agent with no preset can be counted once it has reported, or its parent of the same harness has.

    Whether a model has a price is known only when its agent has started: see `metering`.
    """
    preset = preset_for(state.harness, runtime.settings, state.recognised)
    if preset.reports_tokens:
        return
    parent = runtime.store.session(state.parent_id) if state.parent_id else None
    alike = [each for each in (state, parent) if each and each.harness == state.harness]
    if tokens and not any(each.tokens is not None for each in alike):
        raise _refusal("token", state)
    if cost and not (preset.reports_cost or any(each.meter.is_countable for each in alike)):
        raise _refusal("cost", state)


def _refusal(kind: Literal["token", "cost"], state: SessionState) -> Refusal:
    return Refusal(
        "budget.unsupported",
        f"A {kind} budget could not count {state.name}: the {state.harness} harness reports no "
        f"{'token use' if kind == 'token' else kind}. "
        "Choose another harness, or give the tree a budget of turns instead.",
    )
