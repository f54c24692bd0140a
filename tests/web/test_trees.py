"""A tree's work: watching it land, reviewing it and merging it."""

import re

from playwright.sync_api import expect

from tests.rig.waiting import until
from tests.web.steps import follow, is_told, mail_of, press, sees


def line(page, text):
    return page.locator(".row", has_text=text)


def test_from_the_running_check_to_the_merge(client, project, server, visit, tmp_path):
    gate = tmp_path / "gate"
    check = f"yes waiting-$((6*7)) | head -3000; until test -e {gate}; do sleep 0.05; done"
    client.new("fix", cwd=project.path, check=check, env=project.env, max_cost=4)
    first = {"name": "first", "brief": "cost 1\nwrite pay.py def pay(): return 1\nfinish Add pay"}
    second = {"name": "second", "brief": "write pay.py def pay(): return 1; RATE = 2\nfinish Add the rate"}
    client.add_tasks("fix", [first, second | {"after": ["first"]}])
    page = visit(server, "/tree/fix")
    sees(page, "waiting-42", "#landing")
    sees(page, "In the queue: first", "#landing")
    expect(page.locator(".node .node-state")).to_have_text([re.compile("landing"), re.compile("waiting")])
    sees(page, "$1.00 of $4.00", "#figures")
    gate.touch()
    sees(page, "2 of 2", "#figures")
    sees(page, "the check passes", "#landing")

    follow(page, "Timeline")
    sees(page, "Where the time went")
    follow(page, "Report")
    expect(page.get_by_role("row", name="second landed")).to_contain_text("Add the rate")

    follow(page, "Review")
    expect(line(page, "def pay").locator(".t-keyword").first).to_have_text("def")
    for code, words in ("def pay", "Name it charge."), ("RATE", "write rate.txt three\nfinish Explain"):
        line(page, code).get_by_role("button").click()
        page.keyboard.type(words)
    page.reload()
    for author in "first", "second":
        press(page.locator(".comment").first, "Send comment")
        is_told(page, f"fix/{author}")
        expect(page.locator(".comment")).to_have_count(1 if author == "first" else 0)
    texts = [until(lambda name=name: mail_of(client, name)[1:])[-1] for name in ("fix/first", "fix/second")]
    assert texts == [
        "A review comment on pay.py, line 1:\n\n> def pay(): return 1\n\nName it charge.",
        "A review comment on pay.py, line 2:\n\n> RATE = 2\n\nwrite rate.txt three\nfinish Explain",
    ]
    expect(line(page, "three")).to_be_visible()  # the answer to a comment lands too

    follow(page, "second")
    expect(page.locator(".row.added code")).to_have_text(["RATE = 2", "three"])
    client.wait("fix", tree=True)
    press(page, "Merge")
    press(page.get_by_role("dialog"), "Merge as one commit")
    is_told(page, "Merged into main")
    assert project.git("show", "main:pay.py") == "def pay(): return 1\nRATE = 2"
    assert project.git("rev-list", "--count", "main") == "2"


def test_a_long_diff_has_pages_and_a_failing_result_is_merged_only_on_purpose(client, project, server, visit):
    client.new("fix", cwd=project.path, check="false", env=project.env, policy="approve-all")
    client.ask("fix", "sh seq 1000 > long.txt; echo last > z.txt")
    page = visit(server, "/changes/fix")
    sees(page, "Page 1 of 2")
    follow(page, "z.txt")
    expect(line(page, "last")).to_be_in_viewport()
    sees(page, "continued")
    page.locator(".row button").first.focus()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".comment [name=line]")).to_have_value("601")
    press(page, "Discard")
    expect(page.locator(".comment")).to_have_count(0)

    client.ask("fix", "finish Count")
    client.wait("fix", tree=True)
    page.goto("/review/fix")
    sees(page, "the check fails")
    press(page, "Merge")
    press(dialog := page.get_by_role("dialog"), "Merge")
    expect(dialog).to_contain_text("The check fails")
    assert "z.txt" not in project.git("ls-tree", "main")
    press(dialog, "Merge anyway")
    is_told(page, "Merged into main")
    assert "z.txt" in project.git("ls-tree", "main")
