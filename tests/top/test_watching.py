import asyncio
import os
import signal

import pytest

from acpmux_actors.cli.top import cells, dashboard, transcript_pane
from acpmux_actors.client import ClientRequest
from acpmux_actors.view import entries


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
async def test_it_shows_slots_waiters_caps_held_mail_and_silence(client, top, size, monkeypatch):
    monkeypatch.setattr(cells, "NOTABLE_SILENCE_MS", 0)
    client.new("lead", "hang", capacity=1)
    client.new("busy", "hang", parent="lead")
    client.new("next", "echo late", parent="lead")
    client.set_turn_cap("lead/busy", 600_000)
    client.set_turn_cap("lead", 1)
    client.send("lead", "news", from_agent="ci")
    async with top(size=size) as view:
        await view.sees("lead", "1 of 1 slot in use, 1 waiting")
        await view.sees("▌lead", "running", "1/1", "━━━━━", "1 held")
        await view.sees("├ busy", "running", "■", "/10m", "silent")
        await view.sees("└ next", "wants slot", "□")
        await view.sees("told to end its turn")
        await view.sees("from acpmux (turn cap)")
        view.press("end")
        await view.sees("the slots are held by busy")
        await view.sees("? Help", "q Quit")


async def test_it_follows_the_selected_session_as_it_streams_and_asks_nothing(client, top, monkeypatch):
    client.new("first")
    client.new("second")
    async with top() as view:
        await view.sees("second", "idle")
        view.press("down")
        client.ask("second", "echo opened")
        await view.sees("> echo opened")
        client.ask("second", "echo attached")  # the first may have come with the page that it read
        await view.sees("> echo attached")

        sent, line = [], ClientRequest.line

        def note(request):
            sent.append(request.method)
            return line(request)

        client.ask("first", "tokens 4321\necho elsewhere")
        client.send("second", "work 0\necho half way\nhang", from_agent="reviewer")
        monkeypatch.setattr(
            ClientRequest, "line", note
        )  # the view has had no chance to run since those calls
        await view.sees("from reviewer")
        await view.sees("• Work")
        await view.sees("│   half way")
        await view.sees("first", "done", "4.3k", "elsewhere")
        await view.until(lambda: "● running 0s" not in view.text and "● running 1s" not in view.text)
        assert "> echo elsewhere" not in view.text
        assert sent == []


async def test_it_catches_up_after_a_crash_and_leaves_a_stopped_daemon_stopped(client, top, acpmux):
    client.new("lead", "echo before\nhang")
    async with top() as view:
        await view.sees("│   before")
        os.kill(pid := client.status().pid, signal.SIGKILL)
        assert client.status().pid != pid
        client.new("late", "offer Tidy the docs\nask Push", parent="lead")
        client.send("lead", "and after", steer=True)
        await view.sees("2 open", "lead/late asks permission: Push")
        await view.sees("> and after")
        await view.loses("Reconnecting")
        assert view.text.count("│   before") == 1

        acpmux("daemon", "stop")
        await view.sees("The daemon was stopped")
        view.press(*"mkept", "enter")
        await view.sees("No daemon is running")
        acpmux("daemon", "status", code=1)
        acpmux("daemon", "start")
        await view.loses("The daemon was stopped")
        await view.sees("▌lead", "paused")
        view.press("m")
        await view.sees("Message to lead")
        view.press("enter")
        await view.sees("> kept")


async def test_it_calls_no_home_empty_before_it_has_read_it(top, monkeypatch):
    monkeypatch.setattr(dashboard.AsyncClient, "watch", lambda *_: asyncio.Future())
    async with top() as view:
        await view.sees("SESSION")
        assert "sessions" not in view.text


async def test_sessions_can_be_folded_found_and_removed(client, top):
    async with top(size=(100, 30)) as view:
        await view.sees("No sessions yet")
        view.press("m", "x", "b", "r", "left", "c")
        client.new("lead")
        client.new("review", parent="lead")
        client.new("tests", "hang", parent="lead/review")
        await view.sees("└ tests", "running")
        view.press("left")
        await view.sees("▌lead +2")
        view.press("/", *"TES", "enter")
        await view.sees("▌", "└ tests")
        await view.sees("> hang")
        client.remove("lead/review", tree=True)
        await view.sees("Nothing matches")
        await view.loses("> hang")
        view.press("escape")
        await view.sees("▌lead", "idle")
        view.press("i")
        await view.sees("idle hidden")
        await view.loses("▌lead")
        view.press("?")
        await view.sees("Keys and signs")


async def test_a_name_limits_it_to_that_tree(client, top):
    client.new("other", "ask Elsewhere")
    client.new("lead")
    child = client.new("child", parent="lead")
    client.wait("other", until_person=True)
    async with top("lead", child.session_id) as view:
        await view.sees("▌└ child")
        view.press("a")
        await view.sees("Nothing waits for your answer")
        assert "other" not in view.text


async def test_a_long_log_opens_at_its_end_and_scrolls_back_whole(client, top, monkeypatch):
    monkeypatch.setattr(dashboard, "PAGE_EVENTS", 70)
    client.new("lead")
    client.ask("lead", "\n".join(f"stream 1 {number},\nthink on" for number in range(100)))
    client.ask("lead", "work 0\n" * 40)
    async with top(size=(80, 24)) as view:
        pane = view.app.dashboard.transcript
        await view.sees("turn completed")
        assert pane.entries.first_seq > 200
        view.press("z")
        await view.until(lambda: pane.has_focus)
        while (first := pane.entries.first_seq) > 1:
            view.press("home")
            await view.until(lambda: pane.entries.first_seq < first)
        view.press("home")
        await view.sees("> stream 1 0,")
        said = ["".join(text for text, _ in line.spans) for line in pane.lines if line.margin]
        assert said == ["".join(f"{number}," for number in range(100)), *["worked 0 s"] * 40]


async def test_a_stream_is_kept_within_bounds_and_holds_still_while_it_is_read(client, top, monkeypatch):
    monkeypatch.setattr(transcript_pane, "KEPT_LINES", 30)
    monkeypatch.setattr(entries, "LONGEST_SPEECH", 100)
    client.new("lead")
    async with top(size=(80, 24)) as view:
        pane = view.app.dashboard.transcript
        client.ask("lead", "echo opened")
        await view.sees("turn completed")
        client.ask("lead", "\n".join(f"echo line {number}.\nthink on" for number in range(200)))
        await view.sees("│   line 199.")
        assert len(pane.lines) <= 61
        view.press("tab")
        await view.until(lambda: pane.has_focus)
        view.press("pageup")
        await view.sees("more lines below")
        read = [line for line in view.text.split("\n") if "│   line" in line]
        client.ask("lead", "echo newer")
        await view.sees("3 turns")
        assert [line for line in view.text.split("\n") if "│   line" in line] == read
        view.press("end")
        await view.sees("│   newer")


async def test_a_root_is_not_done_while_its_tree_works_and_a_cut_short_turn_has_failed(client, top):
    client.new("lead")
    client.ask("lead", "hello")
    client.new("busy", "hang", parent="lead")
    client.new("short", "stop max_tokens", parent="lead/busy")
    async with top() as view:
        await view.sees("▌lead", "delegating")
        await view.sees("└ short", "failed", "max_tokens")
        await view.sees("acpmux", "1 failed")
