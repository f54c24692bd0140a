"""What an agent says of its use of the model, in a usage update or at the end of a turn."""

from acpmux_actors.core.usage import Tokens
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol.acp import dig

MOST_DOLLARS = 1e9


def count(value: object) -> int | None:
    return value if isinstance(value, int) and 0 <= value < 1 << 40 else None


def model_name(value: object) -> str | None:
    return value if isinstance(value, str) and 0 < len(value) <= 200 else None


def cost(update: Json) -> float | None:
    """Of the whole conversation so far, if it is in US dollars."""
    amount = dig(update, "cost", "amount")
    is_valid = isinstance(amount, int | float) and 0 <= amount < MOST_DOLLARS
    return float(amount) if is_valid and dig(update, "cost", "currency") == "USD" else None


def kinds(prompt_result: Json) -> Tokens:
    """Agents differ on whether input includes the cache and output the reasoning. The total tells."""
    given, written, cache_read, cache_write, thought, total = (
        count(dig(prompt_result, "usage", f"{name}Tokens")) or 0
        for name in ("input", "output", "cachedRead", "cachedWrite", "thought", "total")
    )
    cached = cache_read + cache_write
    if total < given + cached + written or total == given + written + thought:
        given = max(0, given - cached)
    return Tokens(given, max(written, total - given - cached), cache_read, cache_write)


def models(prompt_result: Json) -> dict[str, int]:
    """How many tokens each model had. ACP has no field for it, but three agents agree on this one."""
    listed, found = dig(prompt_result, "_meta", "quota", "model_usage"), {}
    for each in listed[:20] if isinstance(listed, list) else ():
        read, written, total = (
            count(dig(each, "token_count", name)) or 0
            for name in ("input_tokens", "output_tokens", "totalTokens")
        )
        if (name := model_name(dig(each, "model"))) and (total or read + written):
            found[name] = total or read + written
    return found
