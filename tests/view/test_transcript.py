"""`calls/` has what each real agent sent for one script: commands, a read, edits, mail and a denial."""

import json
import subprocess
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acpmux_actors.client import Record
from acpmux_actors.view import entries, markdown, tool_calls, words
from acpmux_actors.view.failures import without_successes
from acpmux_actors.view.text import plain
from acpmux_actors.view.transcript import LogReader

KEYS = "title kind status rawInput rawOutput command content type text newText path locations todos entries"
ANY_JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["diff", "edit", "failed", "\x1b[2J", "a\nb\rc", "\n"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner),
    max_leaves=8,
)


def events(pairs):
    pairs = json.loads(json.dumps(pairs), object_hook=Record)
    return [Record(kind=kind, msg=msg, at=0, seq=seq) for seq, (kind, msg) in enumerate(pairs, 1)]


def update(name, /, **fields):
    return "session_update", {"sessionUpdate": name, **fields}


def call(first, *updates, key="1"):
    later = (update("tool_call_update", toolCallId=key, **each) for each in updates)
    return [update("tool_call", toolCallId=key, **first), *later]


def say(text):
    return update("agent_message_chunk", content={"type": "text", "text": text})


def recorded(agent):
    return [*map(json.loads, (Path(__file__).parent / f"calls/{agent}.jsonl").read_text().splitlines())]


def transcript(pairs):
    read = entries.Entries("/project")
    for event in events(pairs):
        read.take(event)
    return read.passages


def shown(pairs, full=False):
    """Without the times."""
    return [
        plain(line[1:] if number == 0 and each.kind != "speech" else line)
        for each in transcript(pairs)
        for number, line in enumerate(entries.lines(each, full))
    ]


def news(pairs):
    return [each.text for each in map(LogReader("/project").read, events(pairs)) if each and each.text]


@pytest.mark.parametrize("agent", ["claude", "codex", "opencode", "gemini"])
def test_each_call_of_a_real_agent_is_one_entry_with_its_outcome_and_its_output_or_diff(agent):
    runs = [each.run for each in transcript(recorded(agent)) if each.run and "todo" not in each.run.label]
    exits, read, edit, write, works, _, missing, _, mail, denied = runs
    assert exits.label.startswith("echo one; sleep")
    assert (exits.output[-1], exits.may_have_failed) == ("two", True)
    assert exits.outcome == {"claude": "failed", "gemini": ""}.get(agent, "exit 3")
    assert "calc.py" in read.label
    assert "/" not in read.label
    assert read.excerpt().head == []
    assert [text for text, _ in edit.rows()[-2:]] == ["-    return a - b", "+    return a + b"]
    assert write.rows() == [("+written", "green")]
    assert (works.label, works.state, works.output) == ("touch x; echo fine", "done", ["fine"])
    assert missing.state == mail.state == "failed"
    assert "No session is named" in mail.output[0]
    assert (denied.label, denied.outcome, denied.rows()) == ("rm x", "denied by you", [])


@pytest.mark.parametrize("agent", ["claude", "codex", "opencode"])
def test_progress_names_a_call_once_and_says_how_it_failed(agent):
    start, failure, *_ = (line for line in news(recorded(agent)) if not line.startswith("plan"))
    assert start.startswith("• echo one;")
    assert failure.startswith("✗ echo one;")
    assert failure.endswith(": two")


@pytest.mark.parametrize(
    ("title", "raw_input", "expected"),
    [
        ("mcp__acpmux__Agent", {"name": "auth", "message": "Port\nit"}, "• Agent auth: Port it"),
        ("acpmux: SendMessage", {"arguments": {"message": "green"}}, "• SendMessage: green"),
        ("acpmux_AddTasks", {"tasks": [{"name": "a"}, {"name": "b"}]}, "• AddTasks a, b"),
        ("WaitAgent (acpmux MCP Server)", ["not an object"], "• WaitAgent"),
        ("mcp__other__Agent", {"name": "auth"}, "• mcp__other__Agent"),
    ],
)
def test_our_own_tools_say_to_whom_and_what(title, raw_input, expected):
    assert news(call({"title": title, "rawInput": raw_input})) == [expected]


def test_what_a_request_asks_for_is_shown_whole():
    def asked(**fields):
        return shown([("permission_request", {"permissionId": "p", "options": [], **fields})])

    assert asked(toolCall={"title": "Tidy"}, command="ls\nrm x", directory="/etc") == [
        "▲ ls rm x  asks permission",
        *("  │ $ ls", "  │ rm x", "  │ in /etc"),
    ]
    assert asked(toolCall={"title": "fetch", "rawInput": {"url": "u"}})[1] == '  │ {"url": "u"}'


def test_long_output_is_folded_and_a_failure_keeps_more():
    def ran(status):
        output = "\n".join(map(str, range(100)))
        return call({"title": "make", "kind": "execute"}, {"status": status, "rawOutput": output})

    assert shown(ran("completed"))[:4] == ["• make", "  │ 0", "  │ … 95 more lines", "  │ 96"]
    assert shown(ran("failed"))[5:7] == ["  │ … 80 more lines", "  │ 84"]
    assert shown(ran("failed"), full=True) == ["✗ make  failed", *(f"  │ {n}" for n in range(100))]


def test_calls_keep_their_places_and_one_that_outlasts_its_turn_says_so():
    slow, quick = call({"title": "slow"}), call({"title": "quick"}, {"status": "completed"}, key="2")
    assert shown(slow + quick) == ["● slow  running", "• quick"]
    ending = ("turn_result", {"outcome": "interrupted"})
    assert shown([*slow, *quick, ending]) == ["○ slow  unfinished", "• quick", "turn interrupted"]


def test_a_plan_is_listed_once_and_then_counted():
    def plan(*statuses):
        steps = [{"content": text, "status": status} for text, status in zip("ab", statuses, strict=True)]
        return update("plan", entries=steps)

    first, second = plan("in_progress", "pending"), plan("completed", "in_progress")
    assert shown([first, first, second]) == ["plan", "  ▸ a", "  · b", "plan: 1 of 2 done, now: b"]
    assert shown(recorded("opencode"))[:3] == ["plan", "  ✓ Run the tests", "  ▸ Fix add"]


def test_markdown_is_rendered_however_it_was_cut():
    text = "# Done\n\n* **two** `x`\n* [see](http://a.b)\n\n```py\n# a\n\n**b**\n```\n\n"
    text += "|k|v|\n|-|-|\n|long|1|"
    expected = ["Done", "", "- two x", "- see (http://a.b)", "", "  # a", "  ", "  **b**", ""]
    assert shown([*map(say, text)]) == [*expected, "k     v", "long  1"]
    assert ("two", "bold") in markdown.lines(text)[2]


@pytest.mark.parametrize(
    "text",
    [
        "see __init__.py, 2*3*4, <b>&#27; and C:\\*",
        ">" * 30 + " deep",
        "|a|\n|-|\n|b|hidden|",
        "*a " * 2000 + " a*" * 2000,
    ],
    ids=["no markup", "deep", "wide", "nested"],
)
def test_what_markdown_would_change_or_drop_stays_as_written(text):
    assert shown([say(text)]) == text.split("\n")


def test_a_very_long_message_is_cut_into_entries_that_stay_in_their_fence(monkeypatch):
    monkeypatch.setattr(entries, "LONGEST_SPEECH", 20)
    said = [say("```\n"), *[say("# not a title\n")] * 9, say("```\n# Title")]
    assert len(transcript(said)) > 3
    assert [*filter(str.strip, shown(said))] == [*["  # not a title"] * 9, "Title"]


@settings(deadline=None, derandomize=True, max_examples=50)
@given(st.lists(st.dictionaries(st.sampled_from(KEYS.split()), ANY_JSON), min_size=1, max_size=3))
def test_updates_of_any_shape_give_printable_lines(updates):
    pairs = [*call(*updates), update("plan", **updates[0]), say(str(updates[0].get("text")))]
    assert all(line.isprintable() for line in [*shown(pairs, full=True), *news(pairs[:-1])])


@pytest.mark.parametrize("seed", range(30))
def test_an_edit_is_shown_as_a_diff_that_git_can_apply(seed, tmp_path):
    random = Random(seed)
    old = [f"{random.randrange(6)}\n" for _ in range(random.choice((1, 3, 40)))]
    new = [each for line in old for each in random.choice([[line]] * 9 + [[], ["x\n"], [line, "y\n"]])] + [
        "z\n"
    ]
    (tmp_path / "f").write_text("".join(old))
    rows = tool_calls.diff_rows({"oldText": "".join(old), "newText": "".join(new)})
    patch = "".join(f"{line}\n" for line in ("--- a/f", "+++ b/f", *(text for text, _ in rows)))
    subprocess.run(["git", "apply"], input=patch, text=True, cwd=tmp_path, check=True)
    assert (tmp_path / "f").read_text() == "".join(new)


def test_a_childs_report_is_called_a_report():
    assert words.sender("lane_report", "lead/a") == "lead/a (report)"


@pytest.mark.parametrize("agent", ["claude", "codex", "opencode", "gemini"])
def test_leaving_out_what_went_well_loses_no_failure_wherever_the_turn_ends(agent):
    def failures(log):
        read = entries.Entries("/project")
        for event in log:
            read.take(event)
        return sorted(str(entries.lines(each, True)) for each in read.passages if entries.is_failure(each))

    pairs = recorded(agent)
    for end in range(len(pairs) + 1):
        log = events([*pairs[:end], ("turn_result", {"outcome": "errored", "error": "cut"})])
        assert failures(without_successes(log)) == failures(log)
    assert len(failures(log)) > 2 and len([*without_successes(log)]) < len(log)


def test_a_running_command_is_shown_though_its_start_was_not_read():
    piece = {"terminal_output_delta": {"data": "still going\n"}}
    update = {"sessionUpdate": "tool_call_update", "toolCallId": "a", "_meta": piece}
    run = LogReader().read(*events([("session_update", update)])).run
    assert (run.label, run.output) == ("an earlier call", ["still going"])
