import re

import pytest

from tests.cli.projects import make_project
from tests.cli.watching import read_until, terminal

pytestmark = pytest.mark.slow

SCRIPT = """
async def lead(turn):
    for key, status in ("build", "completed"), ("test", "failed"):
        turn.update("tool_call", toolCallId=key, title=f"make {key}", kind="execute")
        output = "".join(f"{key} {number}\\n" for number in range(50))
        turn.update("tool_call_update", toolCallId=key, status=status, rawOutput=output)
    await turn.sh("true")
    turn.say("## Result\\n\\nIt is **red**.")
    if turn.text == "hang":
        await turn.work(hours=1, title="make forever")

async def worker(turn):
    turn.update("tool_call", toolCallId="1", title=f"Edit {turn.cwd}/t/one", status="completed")
    turn.files["t/one"] = "oops"
    await turn.finish("I give up", blocked=turn.number > 1)

SCRIPTS = {"lead": lead, "fix/a": worker}
"""


@pytest.fixture
def config(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    return {"defaultHarness": "scripted", "harnesses": {"scripted": {"env": {"ACPMUX_SCRIPT": str(script)}}}}


def test_a_failed_command_is_named_as_it_happens_and_its_output_is_one_command_away(acpmux):
    progress = acpmux("run", "-n", "lead", "--allow", "true", "go").stderr
    assert "lead ✗ make test  failed: test 49\n" in progress
    assert progress.count("true") == 1

    tail = acpmux("session", "tail", "lead")
    assert "✗ make test  failed\n  │ test 0\n" in tail.stdout
    assert re.search(r"test 49\n\S+ • true.*\n## Result\n", tail.stdout)
    assert "test 20" not in tail.stdout
    assert "acpmux session tail lead --full" in tail.stderr
    assert "build 20" in acpmux("session", "tail", "lead", "--full").stdout

    failures = acpmux("session", "tail", "lead", "--failures").stdout
    assert failures.splitlines()[1:] == [f"  │ test {number}" for number in range(50)]
    (listed,) = acpmux.json("session", "tail", "lead", "--failures")["failures"]
    assert (listed["what"], listed["detail"][:13]) == ("✗ make test  failed", "test 0\ntest 1")


def test_a_follower_is_told_of_a_call_that_goes_on_and_a_terminal_gets_markdown_rendered(acpmux, client):
    client.new("lead", policy="approve-all")
    client.ask("lead", "go")
    piped = acpmux.start("session", "tail", "lead", "-f")
    read_until(piped.stdout, "turn completed")
    with terminal(acpmux, "attach", "lead", NO_COLOR="1") as screen:
        screen.expect("  It is red.")
        client.send("lead", "hang")
        screen.expect("● make forever  running")
    read_until(piped.stdout, "● make forever  running")
    client.cancel("lead")
    read_until(piped.stdout, "turn interrupted")


def test_a_blocked_task_says_why_its_work_was_last_sent_back(acpmux, client, tmp_path):
    client.new("fix", cwd=make_project(tmp_path / "project"), check="! grep -r oops t")
    client.add_tasks("fix", [{"name": "a", "brief": "go"}])
    said = acpmux("wait", "fix", "--tree", code=5).stderr
    assert "Last sent back, before it was blocked:\n  fix/a  The check fails with its change" in said
    assert "  │ > t/one:oops\n" in acpmux("session", "tail", "fix/a", "--failures").stdout


def test_progress_gives_a_tasks_paths_from_its_worktree(acpmux, tmp_path):
    acpmux.cwd = make_project(tmp_path / "project")
    progress = acpmux("run", "-n", "fix", "--tasks", "-", "--check", "true", input="## a\ngo\n").stderr
    assert "fix/a • Edit t/one\n" in progress
