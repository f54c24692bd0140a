import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from acpmux_actors.cli.commands.report import for_terminal
from acpmux_actors.view import report_text
from acpmux_actors.view.document import as_markdown
from acpmux_actors.view.reading import read_report
from acpmux_actors.view.report import LostTest, OpenNeed, Setback, as_json
from acpmux_actors.view.text import plain
from tests.rules.work import add, done, landing_tree, tests_of

FORGE = MarkdownIt("gfm-like")
PIECES = ["`", "```", "|", "\\", "\n", "\r", " ", "<img src=x>", "![a](b)", "@me", "www.a.com", "Fixes #1"]
PIECES += ["\x1b[2J", "**", "~~", "# ", "&#64;", "closes: a/b#2", "\u2028"]


def markdown(report):
    return as_markdown(report_text.blocks(report))


@pytest.fixture
def report(swarm):
    async def stubborn(turn):
        turn.files["one"] = "bad"
        await turn.finish("Break it")

    async def quitter(turn):
        turn.files["one"] = "very bad"
        await turn.finish("Which way?", blocked=turn.number > 1)

    async def lead(turn):
        turn.spend(1)
        return "## Status\nPlanned **it**."

    swarm.script({"lead": lead})
    swarm.script({"lead/stubborn": stubborn})
    swarm.script({"lead/quitter": quitter})
    landing_tree(swarm, "Fix the tests", files={"one": "ok", "two": "bad", "three": "bad"})
    briefs = {"good": "cost 0.5; work 90; write two ok; finish Mend two", "skips": "write three skip; finish"}
    add(swarm, briefs | {"stubborn": "go", "quitter": "go", "later": "finish"}, later="stubborn")
    done(swarm)
    return read_report(swarm, "lead")


def test_it_says_what_landed_what_failed_and_why_and_what_it_cost(report):
    work = {each.name.removeprefix("lead/"): each for each in report.work}
    assert (report.state, report.goal) == ("failed", "Fix the tests")
    assert (report.result.before, report.result.after) == ((False, 1, 2), (True, 2, 0))
    good = work["good"]
    assert (good.summary, good.size, good.attempts, good.usage.cost) == ("Mend two", (1, 1, 1), 1, 0.5)
    assert good.worked_ms >= 90_000
    assert report.usage.cost == good.usage.cost + work["lead"].usage.cost
    assert report.usage.cost_is_partial
    assert (work["stubborn"].attempts, work["stubborn"].commits) == (3, [])
    assert (work["later"].state, work["later"].agent) == ("waiting", None)
    assert report.lost_tests == [("suite::three", "lead/skips")]

    failed, blocked = report.setbacks
    assert ("FAILED one" in failed.reason, failed.sent_back) == (True, None)
    assert (blocked.reason, "FAILED one" in blocked.sent_back) == ("Which way?", True)
    said = markdown(report)
    for expected in (
        "## `lead` is not done",
        "  - Before: fails (1 of 3 tests pass)\n  - After: passes (2 of 2 tests pass)",
        "| `good` | landed | +1 -1 | 1 | `scripted",
        "`acpmux session tail lead/stubborn --failures`",
        "`acpmux task retry lead/stubborn [TEXT]`",
        "`acpmux send lead/quitter TEXT`",
    ):
        assert expected in said
    assert "acpmux merge" not in said
    assert json.loads(json.dumps(as_json(report)))["result"]["after"]["testsPassed"] == 2


def test_children_with_no_tasks_are_reported_with_what_they_ask(swarm):
    swarm.new("lead", "spawn a echo All fine.\nspawn b stop max_tokens\nspawn c ask Push")
    swarm.advance(minutes=1)
    report = read_report(swarm, "lead")
    assert (report.state, report.result) == ("failed", None)
    assert [each.state for each in report.work[1:]] == ["done", "failed", "asks you"]
    assert report.work[1].summary == "All fine."
    assert [each.name for each in report.setbacks] == ["lead/b"]
    assert "`acpmux session allow lead/c " in markdown(report)
    assert read_report(swarm, "lead/a")[:4] == ("lead/a", "done", "echo All fine.", "All fine.")


def test_a_question_that_waits_all_night_is_not_work(swarm):
    swarm.new("lead", "work 60\nquestion Which port?")
    swarm.advance(seconds=30)
    assert read_report(swarm, "lead").state == "at_work"
    swarm.advance(hours=8)
    report = read_report(swarm, "lead")
    assert (report.state, report.elapsed_ms < 120_000) == ("needs_person", True)


def test_a_root_whose_changes_have_not_landed_is_not_done(swarm):
    landing_tree(swarm, "write a one")
    assert swarm.wait("lead", tree=True).state == "needs_person"
    report = read_report(swarm, "lead")
    assert report.state == "needs_person"
    assert "`acpmux send lead 'Call Finish" in markdown(report)


@pytest.mark.parametrize("squash", [False, True])
def test_it_suggests_a_merge_only_while_there_is_something_to_merge(swarm, squash):
    landing_tree(swarm)
    for name in "ab":
        add(swarm, {name: f"write {name} ok; finish"})
        done(swarm)
        assert read_report(swarm, "lead").next == ["acpmux diff lead", "acpmux merge lead"]
        swarm.merge("lead", squash=squash)
        report = read_report(swarm, "lead")
        assert (report.next, "; merged" in markdown(report)) == (["acpmux clean lead"], True)


def test_the_persons_secrets_stay_out_of_it(swarm, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "made-up-token-1234")
    check = "DB=postgres://me:hunter2@db API_KEY=made-up-key-5678 check"
    swarm.repository.commit({"readme": "ok"})
    swarm.repository.checks[check] = tests_of
    swarm.new("lead", "echo log in with made-up-token-1234", check=check)
    done(swarm)
    report = read_report(swarm, "lead")
    assert report.goal == f"echo log in with {'*' * 18}"
    assert report.result.check == f"DB=postgres://me:*******@db API_KEY={'*' * 16} check"


def test_an_imported_task_that_never_started_is_retried_not_answered(swarm, report, tmp_path):
    swarm.export_tree("lead", tmp_path / "tree.gz")
    swarm.import_tree(tmp_path / "tree.gz", "copy")
    said = markdown(read_report(swarm, "copy"))
    assert "`acpmux task retry copy/later" in said and "`acpmux send copy/quitter TEXT`" in said
    assert "; 2 landed" in said


def test_on_a_terminal_words_stay_whole_and_quoted_text_keeps_its_margin(report):
    long = " ".join(["overflowing"] * 12)
    report = report._replace(
        reply=long, needs=[OpenNeed("lead asks", long, "Run `acpmux answer lead TEXT`.")]
    )
    lines = [*map(plain, for_terminal(report_text.blocks(report), 60))]
    assert not [line for line in lines if len(line) > 60 and "overflowing" in line]
    assert sum(line.split().count("overflowing") for line in lines) == 24
    assert sum(line.count("overflowing") for line in lines if line.startswith("  │ ")) == 12


def with_text(report, text, times=1):
    return report._replace(
        goal=f"x{text}",
        reply=f"x{text}",
        result=report.result._replace(check=f"x{text}"),
        work=[report.work[1]._replace(name="lead/www.a.com", summary=f"x{text}", agent=f"x{text}")] * times,
        setbacks=[Setback("lead/_a_", "failed", f"x{text}", f"x{text}", "Go on.", None)] * times,
        needs=[OpenNeed("www.a.com asks", f"x{text}", f"Run `acpmux trust {text}`.")] * times,
        lost_tests=[LostTest(f"x{text}", "lead/a")] * times,
        flaky_tests=[f"x{text}"] * times,
    )


def test_agents_text_is_only_ever_code_and_closes_no_issue(report):
    usual = [token.type for token in FORGE.parse(markdown(with_text(report, "")))]

    @settings(deadline=None, derandomize=True, max_examples=40)
    @given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
    def check(text):
        said = markdown(with_text(report, text))
        assert not any(each in said for each in ("\x1b", "\r", "\u2028", " Fixes #1", " closes: a"))
        tokens = FORGE.parse(said)
        assert [token.type for token in tokens] == usual
        for inline in (child for token in tokens for child in token.children or ()):
            assert inline.type in ("text", "code_inline", "strong_open", "strong_close")
            assert inline.type == "code_inline" or not set(inline.content) & set("@#<![")

    check()


def test_it_fits_a_pull_request_however_much_there_is(report):
    said = markdown(with_text(report, ("long " * 200 + "\n") * 30, times=300))
    assert len(said) < 65_536
    assert said.count("more: `acpmux report lead --json`") == 5
