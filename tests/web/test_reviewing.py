"""A diff moves on while it is reviewed. What is commented on, and merged, is what the person saw."""

import pytest
from playwright.sync_api import expect

from tests.rig.waiting import until
from tests.web.steps import is_told, mail_of, press, sees


@pytest.fixture
def land(client, project):
    """`land(task, command)` returns once what the command did has landed in the tree `fix`."""
    client.new("fix", cwd=project.path, check="true", env=project.env, policy="approve-all")

    def run(task, command):
        client.add_tasks("fix", [{"name": task, "brief": f"sh {command}\nfinish Done"}])
        until(lambda: f"fix/{task}" in [each.name for each in client.tasks("fix", landings=True).landings])
        client.wait("fix", tree=True)

    return run


def comment_on(page, row, words):
    row.get_by_role("button").click()
    page.keyboard.type(words)


def comments_to(client, name):
    return [text for text in mail_of(client, name) if text.startswith("A review comment")]


def test_work_that_lands_meanwhile_is_not_merged_unseen(land, project, server, visit):
    land("first", "echo seen > a.txt")
    page = visit(server, "/review/fix")
    sees(page, "seen")
    press(page, "Merge")
    expect(dialog := page.get_by_role("dialog")).to_be_visible()
    land("second", "echo later > b.txt")
    press(dialog, "Merge")
    is_told(page, "Nothing was merged")
    assert "a.txt" not in project.git("ls-tree", "main")

    sees(page, "later")
    press(page, "Merge")
    expect(dialog).to_contain_text("Landed since you opened this review: fix/second.")
    press(dialog, "Merge")
    is_told(page, "Merged into main")


def test_a_change_of_line_endings_alone_can_be_seen(land, project, server, visit):
    land("first", r"printf 'a\r\nb\r\n' > dos.txt; printf 'a\n' > ends.txt; printf 'a\nb\n' > unix.txt")
    land("second", r"printf 'a\r\nc\r\n' > dos.txt; printf a > ends.txt; printf 'a\r\nb\n' > unix.txt")
    page = visit(server, "/review/fix?task=fix/second")
    expect(page.locator(".added .ending")).to_have_text(["no newline at the end", "CRLF"])
    expect(page.locator(".ending")).to_have_count(2)


def test_nothing_is_merged_while_work_is_landing(land, client, project, server, visit, tmp_path):
    land("first", "echo seen > a.txt")
    client.set_check("fix", f"until test ! -e b.txt -o -e {tmp_path}/gate; do sleep 0.05; done")
    client.add_tasks("fix", [{"name": "second", "brief": "write b.txt later\nfinish Done"}])
    until(lambda: client.tasks("fix").queue)
    page = visit(server, "/review/fix")
    sees(page, "seen")
    press(page, "Merge")
    try:
        is_told(page, "second is landing")
    finally:
        (tmp_path / "gate").touch()


def test_changes_that_are_shown_but_have_not_landed_are_not_called_merged(land, client, server, visit):
    client.ask("fix", "write a.txt unlanded")
    page = visit(server, "/review/fix")
    sees(page, "unlanded")
    press(page, "Merge")
    is_told(page, "None of this has landed")


def test_a_comment_on_a_line_that_several_wrote_goes_to_the_author_of_that_one(land, client, server, visit):
    land("first", "(echo one; echo pass) > a.txt")
    land("second", "(echo two; echo pass) >> a.txt")
    page = visit(server, "/review/fix")
    for at, author in enumerate(["fix/first", "fix/second"]):
        comment_on(page, page.locator(".row", has_text="pass").nth(at), "echo Why?")
        press(page, "Send comment")
        is_told(page, author)
        expect(page.locator(".comment")).to_have_count(0)


def test_a_draft_follows_its_line_and_outlasts_it(land, client, server, visit):
    land("first", "(echo one; echo two) > a.txt")
    page = visit(server, "/review/fix")
    comment_on(page, page.locator(".row", has_text="one"), "echo Of one")
    comment_on(page, page.locator(".row", has_text="two"), "echo Of two")
    land("second", "(echo x; echo y; echo z; echo two) > a.txt")
    expect(page.locator(".row:has-text('two') + .comment textarea")).to_be_focused()
    page.reload()
    moved = page.locator(".row:has-text('two') + .comment")
    expect(moved.get_by_label("Your comment")).to_have_value("echo Of two")
    apart = page.locator(".comment", has_text="a.txt, line 1: one")
    expect(apart.get_by_label("Your comment")).to_have_value("echo Of one")
    press(moved, "Send comment")
    assert until(lambda: comments_to(client, "fix/first")) == [
        "A review comment on a.txt, line 4:\n\n> two\n\necho Of two"
    ]


def test_a_diff_hides_neither_the_end_of_a_line_nor_the_kind_of_a_file(land, server, visit):
    land("first", "printf %6000s hidden > a.txt; ln -s a.txt link; echo true > run; chmod +x run")
    page = visit(server, "/review/fix")
    page.get_by_text("1,000 more characters").click()
    expect(page.locator(".row", has_text="hidden")).to_contain_text("hidden", use_inner_text=True)
    expect(page.locator(".file[data-file=link] h2")).to_contain_text("symbolic link")
    expect(page.locator(".file[data-file=run] h2")).to_contain_text("executable")


def test_a_merge_of_a_branch_names_what_is_shown_but_not_committed(client, project, server, visit):
    client.new("solo", cwd=project.path, worktree=True, env=project.env, policy="approve-all")
    client.ask("solo", "sh echo kept > a.txt; git add a.txt; git commit -qm Add; echo loose > b.txt")
    until(lambda: (changes := client.summary("solo").changes) and changes.uncommitted)
    page = visit(server, "/review/solo")
    sees(page, "loose")
    press(page, "Merge")
    expect(page.get_by_role("dialog")).to_contain_text("Not committed, so not merged: b.txt.")
