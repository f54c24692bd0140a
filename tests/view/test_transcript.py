import pytest

from acpmux_actors.client import Record
from acpmux_actors.view.transcript import LogReader


def lines(first, *updates):
    kinds = ["tool_call", *["tool_call_update"] * len(updates)]
    events = [
        Record(kind="session_update", at=0, msg=Record(sessionUpdate=kind, toolCallId="1", **fields))
        for kind, fields in zip(kinds, [first, *updates], strict=True)
    ]
    return [passage.text for passage in map(LogReader().read, events) if passage]


def test_a_title_that_comes_in_an_update_is_shown_once_and_names_the_failure():
    shown = lines({"title": "Terminal"}, {"title": "make"}, {"title": "make"}, {"status": "failed"})
    assert shown == ["• Terminal", "• make", "• failed: make"]


@pytest.mark.parametrize(
    ("title", "raw_input", "expected"),
    [
        ("mcp__acpmux__Agent", {"name": "auth", "message": "Port\nit"}, "• Agent auth: Port it"),
        ("acpmux: SendMessage", {"arguments": {"message": "green"}}, "• SendMessage: green"),
        ("acpmux_WaitAgent", ["not an object"], "• WaitAgent"),
        ("mcp__other__Agent", {"name": "auth"}, "• mcp__other__Agent"),
    ],
)
def test_our_own_tools_say_to_whom_and_what(title, raw_input, expected):
    assert lines({"title": title, "rawInput": raw_input}) == [expected]
