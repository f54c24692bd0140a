"""A model's prices, from the table that comes with genai-prices. Nothing is fetched."""

from contextlib import suppress

from acpmux_actors.core.usage import Rate
from acpmux_actors.protocol.jobs import Prices


def look_up(model: str) -> Prices:
    """`model` may have its provider before a slash."""
    from genai_prices import Usage, calc_price
    from genai_prices.types import TieredPrices

    provider, _, name = model.partition("/") if "/" in model else (None, "", model)
    with suppress(LookupError):
        listed = calc_price(Usage(), name, provider_id=provider).model_price
        read, written = listed.input_mtok, listed.output_mtok
        if read is None or written is None:
            return Prices([])
        cached = [
            read if each is None else each for each in (listed.cache_read_mtok, listed.cache_write_mtok)
        ]
        steps = [
            {0: each.base} | {tier.start: tier.price for tier in each.tiers}
            if isinstance(each, TieredPrices)
            else {0: each}
            for each in (read, written, *cached)
        ]
        return Prices(
            [
                Rate(above, *(float(each[max(start for start in each if start <= above)]) for each in steps))
                for above in sorted({start for each in steps for start in each})
            ]
        )
    return Prices([])
