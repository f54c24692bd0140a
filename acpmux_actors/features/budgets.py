"""A tree's budget of turns and tokens. `TreeCapacity` counts them; `core/guards.py` says when to pause."""

from msgspec import UNSET, UnsetType

from acpmux_actors.actors import hooks
from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.state import SessionState, TreeState
from acpmux_actors.core.vocabulary import Positive
from acpmux_actors.features import settings, summaries
from acpmux_actors.presets import preset_for
from acpmux_actors.protocol.wire import Budget, Target, Usage


class SetBudget(Target):
    """A number sets, null clears, absent keeps."""

    turns: Positive | UnsetType | None = UNSET
    tokens: Positive | UnsetType | None = UNSET


class BudgetState(Budget):
    session_id: str
    spent: Usage


@operation("_acpmux/set_budget", who="anyone")
def budget(call: Call, params: SetBudget) -> BudgetState:
    if params.tokens:
        for member in call.store.published(settings.may_set(call, params, "budget", of_tree=True).name):
            _check_reports_tokens(call.runtime, member)
    state = settings.configure(call, params, "budget", True, max_turns=params.turns, max_tokens=params.tokens)
    tree = summaries.tree_settings(call.store.tree(state.root_id))
    return BudgetState(tree.budget.turns, tree.budget.tokens, state.id, tree.spent)


@hooks.admitting
def refuse_what_cannot_be_counted(runtime: Runtime, tree: TreeState, state: SessionState) -> None:
    if tree.max_tokens:
        _check_reports_tokens(runtime, state)


def _check_reports_tokens(runtime: Runtime, state: SessionState) -> None:
    """An agent with no preset can be counted once it has reported, or its parent of the same harness has."""
    parent = runtime.store.session(state.parent_id) if state.parent_id else None
    if not preset_for(state.harness, runtime.settings, state.recognised).reports_tokens and not any(
        each and each.harness == state.harness and each.tokens is not None for each in (state, parent)
    ):
        raise Refusal(
            "budget.unsupported",
            f"A token budget could not count {state.name}: the {state.harness} harness reports no token use. "
            "Choose another harness, or give the tree a budget of turns instead.",
        )
