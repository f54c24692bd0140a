"""A session's views, and what survives a change of address, a sleep or a restart."""

from playwright.sync_api import expect

from tests.web.steps import (
    card,
    follow,
    harness_of,
    is_told,
    lose_next_answer,
    mail_of,
    press,
    sees,
    set_hidden,
)

OUTPUT = "\n".join(f"line {number}." for number in range(300))
SCRIPT = f"""
async def talk(turn):
    for number in range(int(turn.text)):
        call = {{"toolCallId": str(number), "rawInput": {{"command": f"step {{turn.number}}.{{number}}"}}}}
        turn.update("tool_call", title="Run", kind="execute", status="in_progress", **call)
        turn.update("tool_call_update", status="completed", rawOutput="" if number else {OUTPUT!r}, **call)
    return f"Turn **{{turn.number}}** is over."

SCRIPTS = {{"*": talk}}
"""


def talker(client, calls):
    client.new("lead", harness=harness_of(client, SCRIPT))
    client.ask("lead", str(calls))


def call(page, number):
    return page.get_by_text(f"step {number}", exact=True)


def top_of(element):
    return round(element.bounding_box()["y"])


def test_send_steer_cancel_resume_and_the_mailbox(client, server, visit):
    client.new("lead")
    page = visit(server, "/session/lead")
    sees(page, "Nothing has been said")
    box = page.get_by_label("Message to lead")

    def write(text, button):
        box.fill(text)
        press(page, button)
        expect(box).to_be_empty()

    write("echo **working**\nhang", "Send")
    expect(page.locator(".speech strong")).to_have_text("working")
    write("echo steered", "Steer")
    is_told(page, "steered into the running turn")
    for text in "echo early", "echo never", "echo later":
        write(text, "Send")
    follow(page, "Mailbox")
    press(card(page, "echo never"), "Delete")
    press(card(page, "echo early"), "Send now")
    expect(page.locator(".card")).to_have_count(1)
    press(page, "Cancel")
    press(page.get_by_role("dialog"), "Cancel it")
    sees(page, "paused", "#head")
    press(page, "Resume")
    sees(page, "No mail waits")
    page.go_back()
    expect(page.locator(".speech").last).to_contain_text("later")
    assert {*mail_of(client, "lead")[1:]} == {"echo steered", "echo early", "echo later"}


def test_mail_whose_answer_was_lost_is_kept_and_goes_once(client, server, visit):
    client.new("lead")
    page = visit(server, "/session/lead")
    lose_next_answer(page)
    page.get_by_label("Message to lead").fill("echo once")
    press(page, "Send")
    is_told(page, "What you typed is kept")
    press(page, "Send")
    is_told(page, "not sent again")
    client.wait("lead")
    assert mail_of(client, "lead") == ["echo once"]


def test_a_long_log_is_folded_read_backwards_and_searched(client, server, visit):
    talker(client, 350)
    page = visit(server, "/session/lead")
    expect(page.get_by_text("is over")).to_be_in_viewport()
    client.ask("lead", "60")
    expect(page.get_by_text("Turn 2 is over")).to_be_in_viewport()
    expect(call(page, "1.0")).to_have_count(0)

    page.get_by_role("link", name="Earlier").scroll_into_view_if_needed()
    before = top_of(call(page, "1.200"))
    follow(page, "Earlier")
    expect(call(page, "1.0")).to_have_count(1)
    assert abs(top_of(call(page, "1.200")) - before) <= 1

    entry = page.locator(".entry", has=call(page, "1.0"))
    assert "line 50." not in entry.inner_text() and "line 299." in entry.inner_text()
    call(page, "1.0").click()
    assert "line 50." in entry.inner_text() and "line 150." not in entry.inner_text()
    follow(entry, "100 more lines")
    expect(entry).to_contain_text("line 150.", use_inner_text=True)

    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("step 1.77")
    page.keyboard.press("Enter")
    follow(page, "step 1.77")
    expect(page.locator(".found")).to_contain_text("step 1.77")
    expect(page.locator(".found")).to_be_in_viewport()
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("step 1.77")


def test_streamed_words_do_not_crowd_out_what_went_before(client, server, visit):
    script = """
async def talk(turn):
    for number in range(600):
        turn.say(f"w{number} ")
        turn.update("usage_update", used=number, size=1000)  # so that the daemon joins no two

SCRIPTS = {"*": talk}
"""
    client.new("lead", harness=harness_of(client, script))
    client.ask("lead", "the first order")
    page = visit(server, "/session/lead")
    sees(page, "w599")
    sees(page, "the first order")


def test_a_draft_a_fold_and_the_place_survive_everything(client, acpmux, serve, visit):
    talker(client, 150)
    page = visit(server := serve(), "/session/lead")
    box, mark = page.get_by_label("Message to lead"), call(page, "1.20")
    call(page, "1.0").click()
    box.fill("half a thought")
    mark.scroll_into_view_if_needed()
    place = top_of(mark)

    def is_as_it_was(turn):
        client.ask("lead", "100")
        sees(page, f"Turn {turn} is over")
        expect(box).to_have_value("half a thought")
        assert abs(top_of(mark) - place) <= 1
        assert page.locator("details[open]").count() == 1

    is_as_it_was(2)
    expect(box).to_be_focused()
    follow(page, "Trees")
    sees(page, "1 session")
    page.go_back()
    is_as_it_was(3)
    page.reload()
    is_as_it_was(4)

    set_hidden(page, True)
    client.ask("lead", "1")
    set_hidden(page, False)
    is_as_it_was(6)
    acpmux("daemon", "restart")
    is_as_it_was(7)
    set_hidden(page, True)
    acpmux("daemon", "stop")
    set_hidden(page, False)
    sees(page, "acpmux daemon start", "#trouble")
    acpmux("daemon", "start")
    is_as_it_was(8)
    expect(page.locator("#trouble")).to_be_hidden()

    server.stop()
    sees(page, "No answer from acpmux web", "#trouble")
    server = serve("web", "--port", server.port)
    expect(page.get_by_label("Type the secret")).to_be_visible()
    (tab := page.context.new_page()).goto(server.link)
    sees(tab, "lead")
    set_hidden(page, False)
    is_as_it_was(9)


def test_tabs_opened_in_the_background_leave_the_browsers_connections_free(client, server, visit):
    client.new("lead")
    page = visit(server, "/session/lead")
    for _ in range(6):
        tab = page.context.new_page()
        tab.add_init_script('Object.defineProperty(document, "hidden", { value: true, configurable: true })')
        tab.goto("/trees")
    page.get_by_label("Message to lead").fill("echo through")
    press(page, "Send")
    sees(page, "through", ".speech")
    set_hidden(tab, False)
    sees(tab, "through")
