"""Tasks, landing, `merge` and `clean`, on real git."""

import json
import re
import shlex
import signal

import pytest

from tests.cli.projects import make_project
from tests.cli.watching import read_until, terminal
from tests.rig.repos import commit, git

# A file under t/ is a test, which passes if it says ok.
CHECK = (
    'bad=0; { echo "<testsuite>"; for f in t/*; do echo "<testcase classname=\\"t\\" name=\\"${f#t/}\\">"; '
    'grep -q ok $f || { bad=1; echo "<failure/>"; }; echo "</testcase>"; done; echo "</testsuite>"; } '
    '> "$ACPMUX_JUNIT"; exit $bad'
)
PLAN = "## Fix two\nwrite t/two ok\nfinish Make two pass\n\n"
PLAN += "## docs\nafter: Fix two\nwrite d.txt\nfinish Explain\n"


@pytest.fixture
def project(acpmux, tmp_path):
    acpmux.cwd = project = make_project(tmp_path / "project")
    commit(project, {"t/one": "ok", "t/two": "no"})
    return project


def run_plan(acpmux, plan, *options, **more):
    return acpmux("run", "-n", "fix", "--tasks", "-", *options, input=plan, **more)


def test_a_plan_lands_is_merged_and_leaves_nothing(acpmux, project):
    said = run_plan(acpmux, PLAN, "--check", CHECK).stderr
    first, second = git(project, "log", "--first-parent", "--format=%h", "-2", "acpmux/fix").split()[::-1]
    assert "check 1 fails (1 of 2 tests)" in said
    assert f"fix/fix-two landed as {first}: Make two pass" in said
    assert re.sub(r"fix used .*\n", "", said).endswith(
        f"Landed on acpmux/fix:\n  {first}  fix/fix-two  Make two pass\n  {second}  fix/docs     Explain\n"
        "On acpmux/fix the check passes (2 tests).\nNext: acpmux merge fix\n"
    )
    assert said.endswith(acpmux("wait", "fix", "--tree").stderr)
    assert "fix: 2 of 2 tasks done" in acpmux("task", "ls").stdout
    assert "kept acpmux/fix: " in acpmux("clean").stdout
    assert (project / "t/two").read_text() == "no"
    assert acpmux("merge", "fix").stdout.startswith("merged acpmux/fix into ")
    assert (project / "t/two").read_text() == "ok\n"
    assert acpmux.json("merge", "fix")["hasChanged"] is False
    assert acpmux.json("clean", "fix")["kept"] == []
    assert [len(git(project, *what).splitlines()) for what in (["branch"], ["worktree", "list"])] == [1, 1]


@pytest.mark.parametrize("options", [[], ["--ephemeral"]])
def test_tasks_land_with_no_check_and_run_can_merge_them(acpmux, project, tmp_path, options):
    (scratch := tmp_path / "scratch").mkdir()
    done = run_plan(acpmux, PLAN, "--merge", "--json", *options, env={"TMPDIR": str(scratch)})
    result = json.loads(done.stdout)
    assert (result["tasks"], result["merged"]["hasChanged"]) == ({"done": ["fix/fix-two", "fix/docs"]}, True)
    assert (project / "d.txt").exists()
    assert list(scratch.iterdir()) == []


def test_outside_a_repository_tasks_share_the_directory(acpmux, tmp_path):
    assert "Done:\n  fix/fix-two  Make two pass\n" in run_plan(acpmux, PLAN).stderr
    assert (tmp_path / "d.txt").exists()


@pytest.mark.parametrize("config", [{"defaultHarness": "scripted", "landAttempts": 1}])
def test_what_did_not_land_is_named_with_its_remedy_and_is_not_merged(acpmux, project):
    plan = "## bad\nwrite t/one no\nfinish Oops\n## later\nafter: bad\nfinish\n"
    said = run_plan(acpmux, plan, "--check", CHECK, "--merge", code=1).stderr
    assert "fix/bad sent back: it breaks t::one\n" in said
    assert "Not done:\n  fix/bad    failed   its work breaks" in said
    assert "  fix/later  waiting  after bad\nChanges that have not landed:\n  fix/bad  t/one\n" in said
    assert "`acpmux task retry fix/bad [TEXT]`" in said.splitlines()[-1]
    assert "The check fails" in acpmux("merge", "fix", code=1).stderr
    acpmux("task", "retry", "fix/bad", "write t/one ok\nwrite t/two ok\nfinish Better")
    assert acpmux.json("wait", "fix", "--tree")["tasks"] == {"done": ["fix/bad", "fix/later"]}


def test_listings_have_tasks_the_check_and_what_git_says(acpmux, client, project, logged):
    client.new("fix", cwd=project, check="test -e t/one; test ! -e slow || sleep 60")
    plan = {"ask": "write draft\nblocked Which?", "slow": "write slow\nfinish"}
    later = [{"name": f"t{n}", "brief": "finish", "after": ["slow"]} for n in range(9_998)]
    client.add_tasks("fix", [{"name": name, "brief": brief} for name, brief in plan.items()] + later)
    logged("fix", "check_started", 2)
    logged("fix", "task_moved", 4)
    shown = acpmux("tree").stdout
    assert "the task fix/ask is blocked: Which?" in shown
    assert "0 of 10,000 tasks done, 1 blocked, 1 landing, 9,998 waiting" in shown
    assert re.search(
        r"(?s)check 2 running \d+s on slow.*fix +checking.*  t19 +waiting +after slow\n  and 9,978", shown
    )
    assert re.search(r"fix/slow +landing .* \+1 -0 +in the check", acpmux("ls").stdout)
    assert "1, with 1 line added and 0 removed" in acpmux("session", "info", "fix/slow").stdout
    transcript = acpmux("session", "tail", "fix/slow").stdout
    assert "briefed by acpmux\n" in transcript and "Your directory" not in transcript


def test_the_person_adds_answers_and_cancels_tasks(acpmux, client):
    acpmux("new", "-n", "fix")
    assert acpmux("task", "add", "FIX", "a", "blocked Which port?").stdout == "fix/a\n"
    added = acpmux.json("task", "add", "fix", "b", "-", "--after", "fix/a", input="finish")
    assert (added["name"], added["after"]) == ("fix/b", ["fix/a"])
    said = acpmux("wait", "fix", "--tree", code=5).stderr
    assert "fix/a  blocked  Which port?" in said
    assert "`acpmux send fix/a TEXT`" in said
    words = {"COMP_WORDS": "acpmux task cancel f", "COMP_CWORD": "3", "_ACPMUX_COMPLETE": "bash_complete"}
    assert acpmux(env=words).stdout.split() == ["plain,fix/a", "plain,fix/b"]
    assert acpmux("task", "cancel", "fix/a").stdout == "cancelled fix/a, fix/b\n"
    assert [task["state"] for task in acpmux.json("task", "ls", "fix")["tasks"]] == ["cancelled"] * 2
    assert acpmux.json("task", "retry", "fix/c", code=4)["error"]["reason"] == "task.not_found"


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        ("## a\nafter: b\nx\n## b\nafter: a\ny\n", "come after each other"),
        ('[{"name": "a", "brief": "x", "harness": "nobody"}]', "nobody"),
    ],
)
def test_a_bad_list_leaves_nothing_behind(acpmux, client, project, plan, cause):
    assert cause in run_plan(acpmux, plan, code=1).stderr
    assert client.sessions() == []
    acpmux("clean")
    assert len(git(project, "branch").splitlines()) == 1


def test_a_root_that_never_hands_in_its_work_is_not_offered_for_cleaning(acpmux, project):
    said = acpmux("run", "-n", "fix", "--check", "true", "--merge", "write t/two ok", code=5).stderr
    assert "Next: acpmux send fix 'Call Finish to hand in your changes.'\n" in said


def test_many_lost_tests_are_not_understated_and_the_rest_can_be_found(acpmux, project):
    commit(project, {"t/two": "ok"} | {f"t/n{number}": "ok" for number in range(210)})
    plan = "## cheat\nsh rm t/n*\nfinish Less\n"
    said = run_plan(acpmux, plan, "--check", CHECK, "--policy", "approve-all").stderr
    listing = json.loads(acpmux(*re.search(r"180 more: `acpmux (.*)`", said)[1].split()).stdout)
    assert len(listing["tasks"][0]["lostTests"]) == 200
    assert "(lost at least 200 tests)" in acpmux("task", "ls", "fix").stdout


def test_merge_shows_lost_tests_and_asks(acpmux, project):
    plan = "## cheat\nsh rm t/two\nfinish Green\n"
    said = run_plan(acpmux, plan, "--check", CHECK, "--policy", "approve-all", "--merge", code=5).stderr
    assert "Tests that are gone or skipped:\n  t::two\n" in said
    assert "two" in acpmux("merge", "fix", code=5).stderr
    for keys, code in ("\n", 1), ("y\n", 0):
        assert (project / "t/two").exists()
        with terminal(acpmux, "merge", "fix") as screen:
            assert "  t::two" in screen.expect("Do not merge: ")
            screen.type(keys)
            assert screen.exit_code() == code
    assert not (project / "t/two").exists()


def test_a_check_that_cannot_run_is_replaced_and_one_that_cannot_judge_says_so(acpmux, project):
    assert "acpmux session check fix CMD" in run_plan(acpmux, PLAN, "--check", "nothing-here", code=1).stderr
    setting = acpmux("session", "check", "fix", "grep ok t/two").stdout
    assert setting == acpmux("session", "check", "fix").stdout == "grep ok t/two\n"
    acpmux("wait", "fix", "--tree")
    options = "--check", "test -e made && grep ok t/two", "--setup", "touch made"
    said = acpmux("run", *options, "write t/two ok\nfinish").stderr
    assert said.index("cannot tell a good change from a bad one") < said.index(" landed as ")


@pytest.mark.parametrize("options", [[], ["--ephemeral"]])
def test_a_projects_file_is_shown_before_it_is_trusted(acpmux, project, options):
    commit(project, {".acpmux.json": '{"check": "test -e t/one"}'})
    assert ".acpmux.json" in run_plan(acpmux, PLAN, *options, code=5).stderr
    with terminal(acpmux, "run", "--merge", *options, "hi") as screen:
        assert "check: test -e t/one" in screen.expect("Do not start: ")
        screen.type("y\n")
        assert screen.exit_code() == 0
    assert acpmux.json("new", "--worktrees")["tree"]["check"] == "test -e t/one"


def test_tasks_in_an_edited_checkout_need_a_choice(acpmux, project):
    (project / "a.txt").write_text("edited\n")
    assert "a.txt" in run_plan(acpmux, PLAN, code=1).stderr
    run_plan(acpmux, PLAN, "--with-changes")
    assert git(project, "show", "acpmux/fix:a.txt") == "edited\n"


def test_a_branch_that_has_moved_is_repaired_by_the_command_that_merge_gives(acpmux, client, project):
    run_plan(acpmux, PLAN, "--check", CHECK, "--policy", "approve-all")
    commit(project, {"d.txt": "mine\n"})
    *add, name, _ = shlex.split(acpmux.json("merge", "fix", code=1)["error"]["command"])[1:]
    branch = git(project, "branch", "--show-current").strip()
    acpmux(*add, name, f"sh git merge {branch}\nwrite d.txt both\nfinish Keep both")
    acpmux("wait", "fix", "--tree")
    acpmux("merge", "fix", "--squash")
    assert (project / "d.txt").read_text() == "both\n"
    assert git(project, "log", "-2", "--format=%s") == "The work of fix\nChange\n"
    assert acpmux.json("clean")["kept"] == []


def test_ctrl_c_holds_the_tasks_until_the_command_that_it_names(acpmux, project, tmp_path):
    (plan := tmp_path / "plan.md").write_text("## a\nhang\n## b\nwrite b.txt\nfinish\n")
    running = acpmux.start("run", "-n", "fix", "--capacity", 1, "--tasks", plan)
    read_until(running.stderr, "fix/a turn started")
    running.send_signal(signal.SIGINT)
    assert "`acpmux session resume fix`" in running.communicate()[1]
    assert acpmux.json("wait", "fix", "--tree", code=1)["tasks"] == {"running": ["fix/a"], "ready": ["fix/b"]}
    acpmux("session", "resume", "fix")
    assert acpmux.json("wait", "fix", "--tree", code=5)["tasks"] == {"blocked": ["fix/a"], "done": ["fix/b"]}
