import json
import re

import pytest

from tests.cli.watching import read_until

IGNORES_TOOLS = {"harnesses": {"scripted": {"env": {"ACPMUX_SCRIPT_TRAITS": '{"ignores_tools": true}'}}}}


def test_tree_reports_what_needs_the_person_and_then_each_session(acpmux, client, logged):
    client.new("lead", capacity=1)
    for lane in "tests", "docs":
        client.new(lane, "echo nearly there\nask Delete the cache", parent="lead")
    logged("lead/tests", "permission_request")
    client.new("night")
    client.cancel("night")

    needs, lead, night = acpmux("tree").stdout.split("\n\n")
    assert needs.startswith("Needs you\n  lead/tests asks permission: Delete the cache\n")
    assert "night is paused" in needs
    assert "acpmux session resume night" in needs
    heading, _, *rows = lead.splitlines()
    assert heading.startswith("lead: 1 of 1 slot in use, 1 waiting")
    assert [row.split()[:2] for row in rows] == [
        ["lead", "delegating"],
        ["tests", "needs_person"],
        ["docs", "waits_for_slot"],
    ]
    assert rows[1].endswith("nearly there")
    assert night.splitlines()[-1].split()[:2] == ["night", "paused"]

    subtree = acpmux("tree", "lead/docs").stdout
    assert subtree.startswith("Nothing needs you.\n\nlead: 1 of 1 slot in use")
    assert "tests" not in subtree
    assert [each["name"] for each in acpmux.json("ls")["sessions"]] == [
        "lead",
        "lead/tests",
        "lead/docs",
        "night",
    ]


def test_ls_shows_how_long_a_turn_has_been_silent(acpmux, client):
    client.new("stuck", "hang")
    assert client.wait("stuck", timeout=1.1).state == "timeout"
    assert re.search(r"^stuck +running \d+s, silent \d+s", acpmux("ls").stdout, re.MULTILINE)


def test_wait_on_several_sessions_ends_in_the_worst_state(acpmux, client):
    client.new("quick", "echo finished")
    client.new("slow", "hang")
    assert acpmux("wait", "quick").stdout == "finished\n"
    result = acpmux.json("wait", "quick", "slow", "--timeout", 0.05, code=3)
    assert result["state"] == "timeout"
    assert [each["state"] for each in result["sessions"]] == ["done", "timeout"]
    client.send("quick", "ask")
    assert acpmux.json("wait", "slow", "quick", code=5)["state"] == "needs_person"
    assert "Did you mean quick?" in acpmux("wait", "slow", "quack", code=4).stderr


def test_tail_says_when_it_leaves_out_the_start(acpmux, client):
    client.new("lead")
    client.ask("lead", "echo hello")
    assert not acpmux("session", "tail", "lead").stderr
    client.ask("lead", "work 0\n" * 101)
    assert "--since 0" in acpmux("session", "tail", "lead").stderr


def test_tail_and_attach_show_the_log_as_a_transcript(acpmux, client):
    client.new("lead")
    client.ask("lead", "echo hello\nwork 0")
    lines = re.sub(r"\d\d:\d\d:\d\d ", "", acpmux("session", "tail", "lead").stdout).splitlines()
    assert lines[:6] == ["turn started", "from the person", "  > echo hello", "  > work 0", "hello", "• Work"]
    assert lines[-1] == "turn completed"
    assert acpmux.json("session", "tail", "lead", "--since", 2)["events"] == client.events("lead", 2)
    assert acpmux.json("session", "tail", "lead", "-n", 1)["events"] == client.events("lead")[-1:]

    attached = acpmux.start("attach", "lead")
    read_until(attached.stdout, "turn completed")
    client.send("lead", "echo live", from_agent="ci")
    assert "from ci\n" in read_until(attached.stdout, "turn completed")


@pytest.mark.parametrize("config", [IGNORES_TOOLS])
def test_info_says_when_the_tools_never_connected(acpmux, client):
    client.new("lead", harness="scripted")
    client.ask("lead", "hello")
    assert re.search("tools +never connected", acpmux("session", "info", "lead").stdout)


def test_no_view_lets_an_agent_command_the_terminal(acpmux, client, logged):
    hostile = "a\x1b[2J\x9b1m\x07\u202eb"
    client.new("lead")
    views = [acpmux("send", "lead", f"echo {hostile}"), acpmux("last", "lead"), acpmux("ls")]
    assert acpmux.json("last", "lead")["text"] == hostile
    client.send("lead", f"ask {hostile}")
    client.send("lead", hostile)
    logged("lead", "permission_request")
    for view in "tree", "pending", "session tail lead", "session queue list lead":
        views.append(acpmux(*view.split()))
    for view in views:
        assert r"a\x1b[2J\x9b1m\x07\u202eb" in view.stdout, view.args
        assert view.stdout.replace("\n", "").isprintable(), view.args


def test_a_long_log_is_followed_with_nothing_lost_or_repeated(acpmux, client):
    client.new("lead")
    said = client.ask("lead", "stream 2500").text
    assert said in acpmux("session", "tail", "lead", "--since", 0).stdout
    following = acpmux.start("session", "tail", "lead", "--since", 0, "-f", "--json")
    lines = [following.stdout.readline()]
    client.ask("lead", "hello")
    events = client.events("lead")
    lines += [following.stdout.readline() for _ in events[1:]]
    assert list(map(json.loads, lines)) == events
