"""What needs the person is answered in place."""

import json

from playwright.sync_api import expect

from tests.rig.waiting import PATIENCE_SECONDS, until
from tests.web.browsers import PHONE
from tests.web.steps import card, follow, harness_of, is_told, lose_next_answer, mail_of, press, sees


def test_permission_requests_on_a_phone(client, server, visit, tmp_path):
    page = visit(server, device=PHONE)
    sees(page, "No trees yet")
    client.new("lead", "sh touch one\nsh mkdir two\nsh echo a\nsh echo a", cwd=tmp_path)
    card(page, "$ touch one").get_by_role("button", name="Allow", exact=True).tap()
    request = card(page, "$ mkdir two")
    request.get_by_text("Other answers").tap()
    assert page.title().startswith("(1) ")
    request.get_by_label("Why you deny it").fill("Use the old folder.")
    press(request, "Deny")
    card(page, "$ echo a").get_by_role("button", name="in the tree").tap()
    is_told(page, "The tree now allows")
    assert client.wait("lead", timeout=PATIENCE_SECONDS).state == "done"
    sees(page, "Nothing needs you")
    assert [(tmp_path / each).exists() for each in ("one", "two")] == [True, False]
    assert "Use the old folder." in json.dumps(client.events("lead", kinds=["user_message"]))


def test_an_answer_that_has_just_moved_takes_no_tap(client, page):
    for name in "first", "second":
        client.new(name, "ask")
        sees(page, f"{name} asks permission")
    card(page, "second").get_by_role("button", name="Allow", exact=True).click(trial=True)
    # Judged at the moment of the change, so that a slow machine does not miss it.
    page.evaluate("""() => {
        const [first, second] = document.querySelectorAll(".card .primary");
        const { x, y } = first.getBoundingClientRect();
        new MutationObserver(() => {
            if (first.isConnected) return;
            const isHit = document.elementFromPoint(x + 9, y + 9) === second;
            window.seen ??= [second.getBoundingClientRect().y === y, isHit];
        }).observe(document.body, { childList: true, subtree: true });
    }""")
    client.allow("first")
    has_moved_there, is_hit = until(lambda: page.evaluate("window.seen"))
    assert has_moved_there and not is_hit
    press(card(page, "second"), "Allow")
    assert client.wait("second").text == "allowed"


def test_questions_and_offers(client, page):
    asked = json.dumps({"question": "Which colour?", "options": ["Red", "Blue"]})
    orders = (
        f"call AskPerson {asked}\nquestion Which name?\nquestion Why?\noffer tidy echo tidied\noffer skip x"
    )
    client.new("lead", orders)
    card(page, "Which name?").get_by_label("Your answer").fill("Call it Fern")
    press(card(page, "Which colour?"), "Blue")
    is_told(page, "Answered: Blue")
    card(page, "Which name?").get_by_label("Your answer").press("Control+Enter")
    is_told(page, "Answered: Call it Fern")
    press(card(page, "Why?"), "Answer")
    is_told(page, "There is no answer yet")
    press(card(page, "Why?"), "Decline")
    press(card(page, "skip"), "Dismiss")
    press(card(page, "tidy"), "Accept, in a new tree")
    sees(page, "Nothing needs you")
    other = next(each.name for each in client.sessions() if each.name != "lead")
    assert client.wait(other).text == "tidied"
    until(lambda: all(any(word in text for text in mail_of(client, "lead")) for word in ("Blue", "Fern")))


def test_several_choices_and_an_agents_own_options(client, page):
    script = """
from acpmux_actors.harness.agent import turn as turns

async def ask(turn):
    options = [{"optionId": name, "name": f"Go {name}", "kind": "allow_once"} for name in ("fast", "slowly")]
    turns._PERMISSION_OPTIONS = options
    await turn.ask("Leave the plan", "switch_mode")
    form = {"sizes": {"type": "array", "items": {"enum": ["small", "medium", "large"]}}}
    return str((await turn.elicit("Which sizes?", form))["content"]["sizes"])

SCRIPTS = {"*": ask}
"""
    client.new("lead", "go", harness=harness_of(client, script))
    page.get_by_text("Other answers").click()
    page.get_by_role("button", name="Go slowly").click()
    for size in "small", "large":
        page.get_by_label(size).check()
    press(page, "Answer")
    assert client.wait("lead", timeout=PATIENCE_SECONDS).text == "['small', 'large']"
    assert client.events("lead", kinds=["permission_decision"])[0].msg.option_id == "slowly"


def test_stuck_tasks_failures_and_pauses(client, page):
    client.new("lead")
    briefs = {"schema": "blocked Which database?", "docs": "blocked Which language?"}
    client.add_tasks("lead", [{"name": name, "brief": brief} for name, brief in briefs.items()])
    client.new("resting", "hang")
    until(lambda: client.summary("resting").last_output_at)
    client.send("resting", "echo awake", steer=False)
    client.cancel("resting")
    client.new("broken", "stop refusal")

    card(page, "Which database?").get_by_label("A message for its agent").fill("finish Took SQLite")
    press(card(page, "Which database?"), "Go on")
    until(lambda: "Took SQLite" in json.dumps(client.events("lead/schema", kinds=["user_message"])))
    press(card(page, "Which language?"), "Cancel task")
    press(page.get_by_role("dialog"), "Cancel the task")
    is_told(page, "Cancelled lead/docs")
    press(card(page, "resting is paused"), "Resume")
    is_told(page, "Resumed")
    assert "awake" in client.wait("resting", timeout=PATIENCE_SECONDS).text
    press(card(page, "broken failed"), "Try again")
    until(lambda: client.summary("broken").last_outcome == "completed")

    page.goto("/session/lead/docs")
    press(page, "Retry")
    is_told(page, "lead/docs tries again")


def test_a_new_tree_asks_for_consent_and_keeps_its_form_until_it_starts(client, project, page):
    with open(f"{project.path}/README.md", "a") as file:
        file.write("- more\n")
    with open(f"{project.path}/.acpmux.json", "w") as file:
        file.write('{"allow": ["make *"]}')
    follow(page, "New tree")
    page.get_by_role("textbox", name="Goal").fill("echo begun")
    page.get_by_label("Directory").fill(f"{project.path}-missing")
    page.get_by_label("Name").fill("fix")
    page.get_by_role("textbox", name="Check").fill("true")
    page.get_by_label("It coordinates").check()
    page.get_by_label("Policy").select_option("approve-reads")
    page.get_by_label("Slots").fill("3")
    page.get_by_label("Budget").fill("2.5")
    press(page, "Start")
    is_told(page, "missing")

    page.reload()
    page.get_by_label("Directory").fill(project.path)
    press(page, "Start")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(".acpmux.json")
    press(dialog, "Back")
    assert (client.sessions(), client.trusted()) == ([], [])
    press(page, "Start")
    press(dialog, "Trust it")
    press(dialog, "Start from HEAD")
    sees(page, "0 of 3")
    sees(page, "of $2.50")
    root = client.summary("fix")
    assert (root.coordinator, root.policy, root.tree.check) == (True, "approve-reads", "true")
    assert client.wait("fix").text == "begun"
    follow(page, "New tree")
    expect(page.get_by_role("textbox", name="Goal")).to_be_empty()


def test_a_tree_whose_answer_was_lost_is_started_once(client, page):
    page.goto("/new")
    page.locator("[name=goal]").fill("echo once")
    lose_next_answer(page)
    press(page, "Start")
    is_told(page, "What you typed is kept")
    press(page, "Start")
    is_told(page, "Started")
    assert len(client.sessions()) == 1


def test_words_beside_a_chosen_option_are_not_dropped(client, page):
    client.new("lead", f"call AskPerson {json.dumps({'question': 'Which?', 'options': ['Red', 'Blue']})}")
    page.get_by_label("Your answer").fill("but only the logo")
    press(page, "Blue")
    is_told(page, "not both")
    expect(page.get_by_label("Your answer")).to_have_value("but only the logo")
