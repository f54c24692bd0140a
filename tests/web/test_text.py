"""Agents' text stays text, in every view."""

import pytest
from playwright.sync_api import expect

from acpmux_actors.web import hunks
from acpmux_actors.web.markup import markdown, with_code
from tests.web.steps import sees

TAG = "<img/src=x/onerror=alert(1)><script>alert(2)</script>"
FILE = "\"'><img\u202e=onerror=alert(3)>.py"
PICTURE = "![a picture](http://127.0.0.1:9/a.png) [run](javascript:alert(4)) [here](/api/act/send) **bold**"


def test_no_view_makes_an_element_of_it(client, project, page):
    client.new("lead", cwd=project.path, check=f"echo '{TAG}'", env=project.env)
    briefs = {"good": f"write {FILE} x = '{TAG}'\nfinish {TAG}", "stuck": f"blocked {TAG}"}
    client.add_tasks("lead", [{"name": name, "brief": brief} for name, brief in briefs.items()])
    client.add_tasks("lead", [{"name": "last", "brief": "finish", "after": ["good", "stuck"]}])
    client.wait("lead", tree=True)
    client.send("lead", f"echo {TAG} {PICTURE}\noffer {TAG} {TAG}\nquestion {TAG} {PICTURE}\nsh echo '{TAG}'")
    sees(page, "asks permission")
    client.send("lead", TAG)

    views = "tree/lead", "session/lead", "mailbox/lead", "review/lead", "changes/lead/good", "report/lead"
    for address in "", *views, "search?q=onerror", f"search?q={TAG}", "session/<img src=x onerror=alert(1)>":
        page.goto(f"/{address}")
        sees(page, "onerror=alert(1)>")
        assert page.locator("#page :is(img, script, iframe, style, [onerror], [style])").count() == 0, address
        assert "\u202e" not in page.locator("#page").inner_text()
    page.goto("/review/lead")
    expect(page.locator(".file h2 code")).to_have_text(FILE.replace("\u202e", "\\u202e"))
    page.goto("/session/lead")
    speech = page.locator(".speech", has_text="a picture")
    expect(speech.locator("strong")).to_have_text("bold")
    assert [each.get_attribute("href") for each in speech.locator("a").all()] == ["http://127.0.0.1:9/a.png"]


def test_the_browser_would_stop_markup_that_got_through(server, browser):
    with browser.new_context() as context:
        (page := context.new_page()).goto(server.origin)
        attempt = """() => new Promise((done) => {
            const refused = [];
            addEventListener("securitypolicyviolation", (event) => {
                if (refused.push(event.effectiveDirective) === 2) done(refused.sort());
            });
            try { document.body.innerHTML = "<b>"; } catch {}
            document.body.append(Object.assign(new Image(), { src: `http://localhost:${location.port}/` }));
        })"""
        assert page.evaluate(attempt) == ["img-src", "require-trusted-types-for"]


def test_markdown_has_no_class_style_or_control_character_of_the_agents():
    html = markdown("```card urgent\nx\n```\n\n|a|\n|:-:|\n|b|\n\n&#x202e;<b>\n\n# Title")
    assert [each for each in ("urgent", "card", "style=", "\u202e", "<b>", "<h1>") if each in html] == []
    assert markdown("- one\n- two").count("<li>") == 2


@pytest.mark.parametrize(
    "text",
    [
        "see __init__.py, `x` and C:\\*",
        ">" * 30 + " deep",
        "|a|\n|-|\n|b|hidden|",
        "*a " * 2000 + " a*" * 2000,
    ],
    ids=["no markup", "deep", "wide", "nested"],
)
def test_markdown_loses_nothing(text):
    assert markdown(text).striptags() == " ".join(text.replace("`", "").split())


def test_a_command_in_advice_is_code_and_nothing_else_is_markup():
    assert with_code("Run `a <b>` & <i>") == "Run <code>a &lt;b&gt;</code> &amp; &lt;i&gt;"


def test_a_patch_is_numbered_whatever_its_files_are_called_or_hold(project):
    project.git("mv", "check.py", "run it.py")
    for name in "a b/c d.txt", 'q"\té.txt':
        project.git("update-index", "--add", "--cacheinfo", f"100644,{_blob(project)},{name}")
    patch = project.git("-c", "core.quotePath=false", "diff", "--cached", "--find-renames")
    files = {each.path: each for each in hunks.parse(patch)}
    assert [*files] == ["a b/c d.txt", 'q"\té.txt', "run it.py"]
    assert files["run it.py"].notes == ["was check.py"]
    assert [line[:3] for line in files["a b/c d.txt"].lines()][1:] == [
        ("+", 1, "diff --git a/x b/x"),
        ("+", 2, "@@ -7 +7 @@\\x0c"),
    ]

    (file,) = hunks.parse("diff --git a/x.py b/x.py\n@@ -3,2 +5,2 @@\n a = 1\n-b = '<'\n+if b: pass\n")
    lines = [*file.lines()]
    assert [line[:2] for line in lines[1:]] == [("=", 5), ("-", 4), ("+", 6)]
    marked = hunks.marked(file.path, lines)
    assert [each.striptags() for each in marked] == [line.text for line in lines]
    assert "t-string" in marked[2] and "t-keyword" in marked[3]


def _blob(project):
    return project.git("hash-object", "-w", "--stdin", stdin="diff --git a/x b/x\n@@ -7 +7 @@\x0c\n")
