import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acpmux_actors.cli.output import table
from acpmux_actors.view import tool_calls
from acpmux_actors.view.text import duration, harmless, parts

KEYS = st.sampled_from(["title", "rawInput", "command", "content", "type", "text", "newText", "locations"])
ANY_JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["diff", "\x1b[2J", "two\nlines", "\n"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


def plain(spans):
    return "".join(parts(span)[0] for span in spans)


def test_no_control_character_or_direction_override_is_left():
    cleaned = harmless("".join(map(chr, range(0x3000))))
    assert {char for char in cleaned if unicodedata.category(char) in ("Cc", "Zl", "Zp")} == {"\t", "\n"}
    overrides = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}
    assert not overrides & set(map(unicodedata.bidirectional, cleaned))
    assert harmless(cleaned) == cleaned
    assert harmless("שלום 👩‍💻\r\n") == "שלום 👩‍💻\n"


def test_a_request_shows_its_whole_command_or_diff():
    diff = {"type": "diff", "path": "app.py", "oldText": "keep\nold\n", "newText": "keep\nnew\n"}
    assert plain(tool_calls.details({"content": [diff]})).splitlines() == [
        "  │ app.py",
        "  │ @@ -1,2 +1,2 @@",
        "  │  keep",
        "  │ -old",
        "  │ +new",
    ]
    assert plain(tool_calls.details({"rawInput": {"command": ["sh", "-c", "a b"]}})) == "  │ $ sh -c 'a b'\n"
    assert plain(tool_calls.details({"rawInput": {"command": "ls\rrm x\nAllow?"}})) == (
        "  │ $ ls\\rrm x\n  │ Allow?\n"
    )


@settings(deadline=None)
@given(st.dictionaries(KEYS, ANY_JSON, max_size=3))
def test_a_tool_call_of_any_shape_stays_behind_the_margin(tool_call):
    assert tool_calls.title(tool_call).isprintable()
    for line in plain(tool_calls.details(tool_call)).splitlines():
        assert line.startswith(tool_calls.MARGIN)
        assert line.isprintable()


@pytest.mark.parametrize(
    ("ms", "text"), [(-5, "0s"), (59_999, "59s"), (61_000, "1m01s"), (61_200_000, "17h00m"), (90e6, "1d01h")]
)
def test_durations_keep_two_units(ms, text):
    assert duration(ms) == text


def test_a_table_drops_empty_columns_and_fits_the_terminal():
    lines = table(["NAME", "MAIL", "LINE"], [["lead", "", "x" * 50], ["a", "", ""]], width=30)
    assert list(map(plain, lines)) == ["NAME  LINE", "lead  " + "x" * 23 + "…", "a"]
    wide = ["NAME", "AGENT", "COST", "LINE"], [["lead", "claude/opus", "$1", "x" * 50]]
    assert plain(table(*wide, width=40, spare=["AGENT", "COST"])[0]) == "NAME  COST  LINE"


def test_one_very_long_name_widens_no_other_row():
    lines = table(["NAME", "LINE"], [["lead", "x"], ["a" * 2000, "y"]], width=None)
    assert ["".join(text for text, _ in line) for line in lines] == [
        "NAME  LINE",
        "lead  x",
        "a" * 2000 + "  y",
    ]
