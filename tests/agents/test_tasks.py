"""From a goal to one checked branch, with real agents, real git and real tests."""

import re
import subprocess

import pytest

from tests.agents import python_project
from tests.agents.git import git
from tests.agents.python_project import BUGS, module
from tests.agents.steps import read, shell, tool, write
from tests.agents.watching import messages, outcomes
from tests.rig.waiting import until

CHECK = 'pytest --continue-on-collection-errors --junitxml="$ACPMUX_JUNIT"'
WORKERS = dict(zip(BUGS, ["claude", "codex", "opencode", "gemini"], strict=True))


@pytest.fixture
def sums(project, user):
    python_project.make(project, user)


def here(step, path, *more):
    """The step, on a file in the directory that the briefing names."""
    return lambda request: step(f"{directory(request)}/{path}", *more)


def directory(request):
    return re.search(r"Your directory is (\S+),", request.heard_text)[1]


def fix(acpmux, project, script):
    options = ["-n", "fix", "-m", "claude", "--coordinator", "--policy", "approve-all", "--check", CHECK]
    done = acpmux("run", *options, f"Fix every failing test {script}", cwd=project)
    return done.stdout + done.stderr


def run_tests(project):
    return subprocess.run(["pytest", "-q"], cwd=project, capture_output=True, text=True, check=False).stdout


def test_four_agents_fix_a_project_and_the_person_merges_one_branch(sums, client, model, acpmux, project):
    def worker(name):
        path = f"src/sums/{name}.py"
        return model.script(
            here(read, path),
            here(write, path, module(name, BUGS[name][1])),
            shell(f"pytest -q tests/test_{name}.py; python -c 'import sums; print(sums.__file__)'"),
            tool("Finish", summary=f"Fix {name}"),
        )

    workers = {name: worker(name) for name in BUGS}
    tasks = [
        {"name": name, "brief": f"Fix src/sums/{name}.py. {workers[name]}", "harness": WORKERS[name]}
        for name in BUGS
    ]
    tasks[-1]["after"] = ["double"]
    lead = model.script(shell("pytest -q"), tool("AddTasks", tasks=tasks), "Planned.", "All four are fixed.")
    start = git(project, "rev-parse", "HEAD")
    assert "4 failed, 1 passed" in run_tests(project)

    printed = fix(acpmux, project, lead)
    assert "All four are fixed." in printed and "acpmux merge fix" in printed and "__pycache__" not in printed
    assert outcomes(client, "fix") == ["completed"] * 2
    assert "5 tests pass" in lead.heard
    for name, script in workers.items():
        tested = script.requests[3].items[-1][1]
        assert "1 passed" in tested and f"{directory(script.requests[0])}/src/sums/__init__.py" in tested
        assert outcomes(client, f"fix/{name}") == ["completed"]
        assert "give Finish, not your final message" in str(script.requests[0].body)
    assert "Fix double" in workers["negate"].requests[0].heard
    assert git(project, "rev-parse", "HEAD") == start
    assert git(project, "diff", "--name-only", "HEAD", "acpmux/fix").split() == sorted(
        f"src/sums/{name}.py" for name in BUGS
    )

    acpmux("merge", "fix", cwd=project)
    assert "5 passed" in run_tests(project)
    acpmux("clean", cwd=project)
    assert len(git(project, "worktree", "list").splitlines()) == 1
    assert git(project, "branch", "--format=%(refname:short)") == "main"


def test_a_conflict_and_a_broken_test_go_back_to_the_model(sums, client, model, acpmux, project, harness):
    def once_the_other_has_landed(request):
        until(lambda: git(project, "show", "acpmux/fix:CHANGES.md").endswith("theirs"))
        return tool("Finish", summary="Fix everything")

    def once_it_has_begun(request):
        until(lambda: script.requests)
        return shell("echo theirs >>CHANGES.md")

    fixes = [f"echo '{module(name, right)}' >src/sums/{name}.py" for name, (_, right, _) in BUGS.items()]
    script = model.script(
        shell("; ".join([*fixes, "echo mine >>CHANGES.md", "echo ZERO = 1 >src/sums/__init__.py"])),
        once_the_other_has_landed,
        "Handed in.",
        shell("cat CHANGES.md; printf '# Changes\\ntheirs\\nmine\\n' >CHANGES.md"),
        tool("Finish", summary="Keep both lines"),
        "Handed in again.",
        shell("echo ZERO = 0 >src/sums/__init__.py"),
        tool("Finish", summary="Restore ZERO"),
    )
    other = model.script(once_it_has_begun, tool("Finish", summary="Note a change"))
    tasks = [
        {"name": "mine", "brief": script, "harness": harness},
        {"name": "theirs", "brief": other, "harness": "codex"},
    ]
    fix(acpmux, project, model.script(tool("AddTasks", tasks=tasks)))

    assert "conflict markers" in script.requests[3].heard and "<<<<<<<" in script.requests[4].heard_text
    assert "It broke these tests" in script.requests[6].heard and "assert 1 == 0" in script.requests[6].heard
    assert git(project, "show", "acpmux/fix:CHANGES.md") == "# Changes\ntheirs\nmine"
    assert outcomes(client, "fix") == ["completed"] * 2
    acpmux("merge", "fix", cwd=project)
    assert "5 passed" in run_tests(project)


@pytest.mark.parametrize("policy", ["ask", "deny-all"])
def test_the_tools_for_tasks_take_every_argument_unasked(client, model, harness, policy):
    options = {"harness": "scripted", "after": []}
    tasks = [{"name": "one", "brief": "hang", **options}, {"name": "two", "brief": "x", "after": ["one"]}]
    script = model.script(
        tool("AddTasks", tasks=tasks),
        tool("ListTasks", offset=1),
        tool("UpdateTask", name="one", action="cancel", message="Stop.", harness="scripted"),
        tool("Finish", summary="Done", blocked=False, keep=[{"path": "a", "version": "mine"}]),
    )
    client.new("a", harness=harness, policy=policy)
    client.ask("a", script)

    added, listed, updated, finished = (request.items[-1][1] for request in script.requests[1:5])
    assert "Added." in added and "a/two" in listed and "cancelled" in updated and "end it now" in finished
    assert [task.state for task in client.tasks("a").tasks] == ["cancelled"] * 2
    assert messages(client, "a", "permission_request") == []
