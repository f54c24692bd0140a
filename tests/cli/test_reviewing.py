"""`report` and `diff`, on real git."""

import subprocess

import pytest

from tests.cli.projects import make_project
from tests.cli.watching import terminal

pytestmark = pytest.mark.slow

PLAN = "## a\ncost 0.25\nwrite new.txt one; \x9b2Jtwo\nfinish Add a\n\n"
PLAN += "## b\nwrite b.txt draft\nblocked Which port?\n"


def test_the_work_of_a_tree_is_reported_and_shown(acpmux, tmp_path):
    acpmux.cwd = make_project(tmp_path / "project")
    acpmux("run", "-n", "fix", "--tasks", "-", "--check", "true", input=PLAN, code=5)

    said = acpmux("report", "fix").stdout
    assert said.startswith("## `fix` needs you\n")
    assert "+2 -0, in 1 file" in said
    assert "`fix/b` blocked:\n\n```\nWhich port?\n```" in said
    assert acpmux.json("report", "fix")["usage"]["cost"] == 0.25
    with terminal(acpmux, "report", "fix", PAGER="sed s/^/paged:/", NO_COLOR="1") as screen:
        screen.expect("paged:fix needs you")
        screen.expect("Add a")
        assert screen.exit_code() == 0

    assert acpmux("diff", "fix", "--stat").stdout == " new.txt | 2 ++\n 1 file changed, +2 -0\n"
    assert acpmux("diff", "fix/a").stdout.endswith("+one\n+\\x9b2Jtwo\n")
    assert acpmux.json("diff", "fix/a")["patch"].endswith("+one\n+\x9b2Jtwo\n")
    subprocess.run(
        ["git", "apply"], input=acpmux("diff", "fix/b").stdout, text=True, cwd=acpmux.cwd, check=True
    )
    assert (acpmux.cwd / "b.txt").read_text() == "draft\n"
    assert acpmux("diff", "fix", "other").stderr.startswith("fix has changed nothing in those paths")
    with terminal(acpmux, "diff", "fix/b", PAGER="sed s/^/paged:/", NO_COLOR="1") as screen:
        screen.expect("paged:+draft")
        assert screen.exit_code() == 0

    for command in "report", "diff":
        assert "Did you mean fix?" in acpmux(command, "fixx", code=4).stderr
        words = {
            "COMP_WORDS": f"acpmux {command} fix/",
            "COMP_CWORD": "2",
            "_ACPMUX_COMPLETE": "bash_complete",
        }
        assert acpmux(env=words).stdout.split() == ["plain,fix/a", "plain,fix/b"]
