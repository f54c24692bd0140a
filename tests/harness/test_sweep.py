"""The benchmark's sweep."""

from bench.sweep import timing


def test_it_has_a_case_for_every_command_tool_and_method():
    assert all(timing.PRODUCT.values())
    assert timing.left_out() == []
