import sys

import pytest
from textual import events

from tests.cli.projects import make_project


async def test_keys_typed_in_a_burst_reach_the_right_session_as_text(client, top):
    client.new("lead")
    client.new("lane", "hang", parent="lead")
    async with top(size=(80, 24)) as view:
        await view.sees("lane", "running")
        view.press("down", "s", *"xyq", "ctrl+j", *"two", "enter")
        await view.sees("steered into the running turn of lead/lane")
        steer = client.events("lead/lane", kinds=["user_message"])[-1].msg
        assert (steer.text, steer.steer) == ("xyq\ntwo", True)

        view.press("m")
        await view.sees("Message to lead/lane")
        view.app.post_message(events.Paste("pasted\rlines"))
        await view.sees("lines")
        view.app.screen.set_focus(None)  # as a click beside the dialog does
        view.press("enter")
        await view.sees("queued for the next turn of lead/lane")
        assert [mail.text for mail in client.info("lead/lane").queue] == ["pasted\nlines"]


async def test_a_request_is_answered_with_its_command_in_view(client, top):
    client.new("lead", "sh echo first\nsh echo second\nsh echo third\nsh echo fourth")
    async with top(size=(80, 24)) as view:
        for command, key in ("first", "y"), ("second", "n"), ("third", "Y"):
            await view.sees("Press a for what needs you", f"lead asks permission: echo {command}")
            view.press("a")
            await view.sees("y Allow", "n Deny")
            await view.sees(f"$ echo {command}")
            view.press(key)
        await view.sees("lead asks permission: echo fourth")
        view.press("a")
        await view.sees("y Allow", "n Deny")
        client.deny("lead")
        await view.sees("answered elsewhere")
        await view.loses("y Allow")
    decisions = [event.msg.option_id for event in client.events("lead", kinds=["permission_decision"])]
    assert decisions == ["allow-once", "reject-once", "allow-always", "reject-once"]


async def test_the_selected_sessions_request_comes_first(client, top, logged):
    for name in "older", "newer":
        client.new(name, f"sh echo {name}")
        logged(name, "permission_request")
    async with top() as view:
        await view.sees("2 open")
        view.press("down", "a")
        await view.sees("y Allow")
        view.press("n")
        await view.sees("Denied: echo newer")
    assert [request.name for request in client.pending()] == ["older"]


async def test_offers_are_accepted_or_dismissed_in_any_order(client, top):
    client.new("lead", "offer Lint echo linted\noffer Rewrite echo rewritten")
    async with top() as view:
        await view.sees("2 open", "lead offers: Lint")
        view.press("a")
        await view.sees("tab Next")
        view.press("tab")
        await view.until(lambda: "Accept" in view.text and "│   > echo rewritten" in view.text)
        view.press("n")
        await view.sees("Dismissed the offer")
        await view.loses("2 open")
        assert [offer.title for offer in client.offers()] == ["Lint"]
        view.press("a")
        await view.sees("y Accept")
        view.press("y")
        await view.sees("done", "linted")
        await view.loses("Press a")


async def test_held_mail_is_sent_now_or_deleted(client, top, logged):
    client.new("lead", "hang")
    client.set_turn_cap("lead", 1)
    logged("lead", "turn_started")
    for text in "stays", "urgent", "noise":
        client.send("lead", text, from_agent="ci")
    async with top() as view:
        await view.sees("3 held")
        view.press("b")
        await view.sees("ci", "held by the turn cap")
        await view.pilot.press("down", "s")
        await view.sees("Mailbox of lead: 2 waiting")
        view.press("d")
        await view.sees("Mailbox of lead: 1 waiting")
        view.press("escape")
        await view.sees("> urgent")
    assert [mail.text for mail in client.info("lead").queue] == ["stays"]


async def test_cancel_asks_first_and_resume_lifts_the_pause(client, top):
    client.new("lead", "hang")
    client.new("lane", "hang", parent="lead")
    async with top() as view:
        await view.sees("2 running")
        view.press("x")
        await view.sees("With its 1 descendant")
        view.press("escape")
        await view.loses("Cancel lead?")
        assert not client.info("lead").paused
        view.press("x", "y")
        await view.sees("▌lead", "paused: the person cancelled it")
        assert not client.info("lead/lane").paused
        view.press("x", "t")
        await view.sees("2 sessions", "2 paused")
        view.press("r")
        await view.until(lambda: not any(summary.paused for summary in client.sessions()))


async def test_cap_and_capacity_are_set_and_bad_values_are_explained(client, top):
    client.new("lead", coordinator=True)
    client.new("lane", parent="lead")
    async with top() as view:
        await view.sees("lane")
        view.press("t", *"1441", "enter")
        await view.sees("'1441' will not do", "1 to 1440 minutes")
        view.press("7", "enter")
        await view.sees("turn cap 7 min")
        assert client.info("lead").turn_cap_ms == 420_000
        view.press("t", *"off", "enter")
        await view.sees("turned off")
        view.press("t", *"default", "enter")
        await view.sees("turn cap 20 min (default)")
        view.press("down", "c", "0", "enter")
        await view.sees("'0' will not do")
        view.press("3", "enter")
        await view.sees("□□□ 0 of 3 slots in use")


@pytest.mark.parametrize(
    "config", [{"harnesses": {"claude": {"argv": [sys.executable, "-m", "acpmux_actors.harness.agent"]}}}]
)
async def test_accepting_an_offer_asks_for_trust(client, top, tmp_path):
    project = make_project(tmp_path / "app", has_settings=True)
    client.trust(project)
    client.new("lead", harness="claude", cwd=project)
    client.ask("lead", "offer Tidy echo tidy")
    client.revoke_trust(project)
    async with top() as view:
        await view.sees("lead offers: Tidy")
        view.press("a")
        await view.sees("y Accept")
        view.press("y")
        await view.sees("y Trust it")
        view.press("y")
        await view.sees("Started")
    assert client.trusted() == [str(project)]


async def test_a_question_is_answered_in_place(client, top):
    client.new("lead", 'call AskPerson {"question": "Which [b]one?", "options": ["Postgres", "SQLite"]}')
    async with top() as view:
        await view.sees("lead asks: Which [b]one?")
        view.press("a")
        await view.sees("2. SQLite")
        view.press(*"xq", "escape")
        await view.loses("2. SQLite")
        view.press("a")
        await view.sees("2. SQLite")
        view.press("y", "enter")
        await view.sees("My answer: xqy")


async def test_a_request_is_allowed_for_the_tree_or_by_its_own_option(client, top):
    client.new("lead", "sh true 1\nsh true 2\nask Last")
    async with top() as view:
        for subject, shown, key in ("true 1", "allow 'true *'", "T"), ("Last", "2. ", "2"):
            await view.sees("needs you", subject)
            view.press("a")
            await view.sees(shown)
            view.press(key)
        await view.sees("• Last", "allowed by you")
    assert client.events("lead", kinds=["permission_decision"])[-1].msg.option_id == "allow-always"
    assert client.set_rules("lead").allow == ["true *"]
