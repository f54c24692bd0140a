"""Reading an agent's counter and its tokens, and pricing them."""

import pytest
from genai_prices import Usage, calc_price

from acpmux_actors.core.meter import Meter
from acpmux_actors.core.money import dollars
from acpmux_actors.core.usage import Calls, Tokens
from acpmux_actors.host.jobs.prices import look_up
from acpmux_actors.protocol import usage


@pytest.mark.parametrize("next_turn", [0.5, 30])
@pytest.mark.parametrize("had_saved", [False, True])
def test_a_counter_that_is_saved_at_exit_is_followed_through_a_kill(had_saved, next_turn):
    meter = Meter()
    meter.read(10)
    meter.exited(is_clean=True)
    meter.read(14)
    meter.add(1.9, is_provisional=True)  # the turn that was killed really cost 2
    meter.exited(is_clean=False)
    meter.read((16 if had_saved else 10) + next_turn, expected=0.95 * next_turn)
    assert meter.cost.dollars == (16 if had_saved else 15.9) + next_turn
    assert meter.cost.estimated == (not had_saved)


@pytest.mark.parametrize(
    "given",
    [
        {"inputTokens": 200, "outputTokens": 50},
        {"inputTokens": 200, "outputTokens": 50, "thoughtTokens": 20},
        {"inputTokens": 200, "outputTokens": 30, "thoughtTokens": 20},
        {"inputTokens": 1000, "outputTokens": 50},
        {"inputTokens": 1000, "outputTokens": 30, "thoughtTokens": 20},
    ],
)
def test_each_way_of_counting_gives_the_same_kinds(given):
    result = {"usage": given | {"cachedReadTokens": 800, "totalTokens": 1050}}
    assert usage.kinds(result) == Tokens(input=200, output=50, cache_read=800)


@pytest.mark.parametrize("read", [50_000, 200_000, 400_000])
@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "gpt-5", "gemini-3.1-pro-preview", "openai/gpt-4"])
def test_an_estimate_is_the_price_tables_own(model, read):
    given = Usage(input_tokens=read, cache_read_tokens=30_000, cache_write_tokens=5_000, output_tokens=700)
    calls = Calls(model, Tokens(read - 35_000, 700, 30_000, 5_000), read)
    expected = calc_price(given, model.rpartition("/")[2]).total_price
    assert calls.price(look_up(model).rates) == pytest.approx(float(expected))


def test_a_small_sum_does_not_look_like_nothing():
    assert [*map(dollars, (0.000134, 0.0099, 0.00999, 1234.5))] == [
        "$0.00013",
        "$0.0099",
        "$0.01",
        "$1,234.50",
    ]
