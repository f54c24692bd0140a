"""When a tree must stop spending. Each function gives the cause and the reason to pause, if there is one."""

from acpmux_actors.core.money import dollars
from acpmux_actors.core.state import TreeState
from acpmux_actors.core.vocabulary import PauseCause

FEWEST_VAIN_WAITS = 50

Tripped = tuple[PauseCause, str] | None


def out_of_turns(tree: TreeState) -> Tripped:
    if tree.max_turns is not None and tree.turns >= tree.max_turns:
        return "budget", f"the tree has used its budget of {tree.max_turns:,} turns"
    return None


def out_of_tokens(tree: TreeState) -> Tripped:
    if tree.max_tokens is not None and tree.tokens >= tree.max_tokens:
        return "budget", f"the tree has used {tree.tokens:,} tokens, and its budget is {tree.max_tokens:,}"
    return None


def out_of_money(tree: TreeState) -> Tripped:
    if tree.max_cost is not None and tree.cost_spent >= tree.max_cost:
        spent = "about " * bool(tree.cost.estimated) + dollars(tree.cost_spent)
        return "budget", f"the tree has spent {spent}, and its budget is {dollars(tree.max_cost)}"
    return None


def over_budget(tree: TreeState) -> Tripped:
    return out_of_turns(tree) or out_of_tokens(tree) or out_of_money(tree)


def unattended(tree: TreeState, most_turns: int) -> Tripped:
    """A budget says how far the person means the tree to go, so it takes this guard's place."""
    has_budget = tree.max_turns or tree.max_tokens or tree.max_cost
    if most_turns and tree.unattended_turns >= most_turns and not has_budget:
        return "unattended", f"the tree has no budget, and ran {most_turns:,} turns with no input from you"
    return None


def looping(tree: TreeState, loop_guard: int) -> Tripped:
    if loop_guard and tree.chatter >= loop_guard:
        return "loop", f"loop guard: {tree.chatter:,} messages and reports in a row, with no other work"
    if loop_guard and tree.vain_waits >= max(loop_guard, FEWEST_VAIN_WAITS):
        return "loop", f"loop guard: {tree.vain_waits:,} waits in a row, with nobody at any other work"
    return None
