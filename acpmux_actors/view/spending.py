"""The words for what sessions have used, and for budgets."""

from typing import cast

from acpmux_actors.client.record import Record
from acpmux_actors.client.results import Budget, Summary, TreeSettings, Usage
from acpmux_actors.core.money import DIGITS, dollars
from acpmux_actors.view.text import count


def total(members: list[Summary]) -> Usage:
    """Of a session and its descendants. A root's cost includes those that have been removed."""
    used, tree = [each.usage for each in members if each.usage.turns or each.usage.cost], members[0].tree
    costs = [each.cost for each in used if each.cost is not None]
    summed = Record(
        turns=sum(each.turns for each in used),
        tokens=sum(each.tokens or 0 for each in used) or None,
        cost=(tree and tree.total_cost) or (round(sum(costs), DIGITS) if costs else None),
        costIsEstimate=any(each.cost_is_estimate for each in used),
        costIsPartial=bool(costs) and any(each.cost is None or each.cost_is_partial for each in used),
    )
    return cast(Usage, summed)


def cost(spent: Usage) -> str:
    """For a column. Empty before the first turn."""
    if spent.cost is None:
        return "unknown" if spent.turns else ""
    return f"{'~' * spent.cost_is_estimate}{dollars(spent.cost)}{'+' * spent.cost_is_partial}"


def cost_in_words(spent: Usage) -> str:
    if spent.cost is None:
        return "cost unknown" if spent.turns else ""
    rest = " and some unknown cost" * spent.cost_is_partial
    return f"{'about ' * spent.cost_is_estimate}{dollars(spent.cost)}{rest}"


def counts(spent: Usage) -> str:
    return count(spent.turns, "turn") + (f", {count(spent.tokens, 'token')}" if spent.tokens else "")


def usage(spent: Usage) -> str:
    return ", ".join(filter(None, [counts(spent), cost_in_words(spent)]))


def tree_usage(tree: TreeSettings) -> str:
    """A renewed budget counts from nothing again."""
    total = tree.total_cost
    return usage(tree.spent) + (f" ({dollars(total)} in all)" if total and total != tree.spent.cost else "")


def kinds(spent: Usage) -> str:
    if not (given := spent.token_kinds):
        return ""
    named = {
        "input": given.input,
        "output": given.output,
        "read from the cache": given.cache_read,
        "written to the cache": given.cache_write,
    }
    named["of unknown kind"] = (spent.tokens or 0) - sum(named.values())
    return ", ".join(f"{number:,} {kind}" for kind, number in named.items() if number > 0)


def context_share(spent: Usage) -> str:
    used, size = spent.context_used, spent.context_size
    return f"{used / size:.0%}" if used and size else ""


def context(spent: Usage) -> str:
    if not (used := spent.context_used):
        return ""
    size = spent.context_size
    return (
        f"{context_share(spent)} full: {used:,} of {count(size, 'token')}" if size else count(used, "token")
    )


def budget(limits: Budget, otherwise: str = "no budget") -> str:
    given = [count(most, noun) for most, noun in ((limits.turns, "turn"), (limits.tokens, "token")) if most]
    given += [dollars(limits.cost)] if limits.cost else []
    return f"budget {', '.join(given)}" if given else otherwise
