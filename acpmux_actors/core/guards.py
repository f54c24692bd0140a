"""When a tree must stop spending. Each function gives the reason to pause, if there is one."""

from acpmux_actors.core.state import TreeState

FEWEST_VAIN_WAITS = 50


def out_of_turns(tree: TreeState) -> str | None:
    if tree.max_turns is not None and tree.turns >= tree.max_turns:
        return f"the tree has used its budget of {tree.max_turns:,} turns"
    return None


def out_of_tokens(tree: TreeState) -> str | None:
    if tree.max_tokens is not None and tree.tokens >= tree.max_tokens:
        return f"the tree has used {tree.tokens:,} tokens, and its budget is {tree.max_tokens:,}"
    return None


def looping(tree: TreeState, loop_guard: int) -> str | None:
    if loop_guard and tree.chatter >= loop_guard:
        return f"loop guard: {tree.chatter:,} messages and reports in a row, with no other work"
    if loop_guard and tree.vain_waits >= max(loop_guard, FEWEST_VAIN_WAITS):
        return f"loop guard: {tree.vain_waits:,} waits in a row, with nobody at any other work"
    return None
