"""What agents are told of their place, and of each other's work."""

import json

import pytest

from acpmux_actors.core.settings import ProjectFile, ProjectSettings
from tests.rules.support import refused, reports, tree
from tests.rules.work import add, adding, done, landing_tree

pytestmark = pytest.mark.virtual


def test_a_plain_root_gets_no_briefing_and_a_child_gets_one(swarm):
    tree(swarm, {"child": "hello"})
    swarm.ask("lead/child", "again")
    done(swarm)
    (briefing,) = swarm["lead/child"].briefings
    assert not swarm["lead"].briefings
    assert "your parent, lead" in briefing and "Finish" not in briefing and "check" not in briefing


def test_a_worker_is_told_its_directory_the_check_and_to_finish(swarm):
    landing_tree(swarm)
    add(swarm, {"a": "finish"})
    done(swarm)
    (briefing,) = swarm["lead/a"].briefings
    assert all(each in briefing for each in (swarm.info("lead/a").cwd, "`test`", "Finish", "need not commit"))
    assert "AddTasks" not in briefing


def test_a_worker_is_not_told_that_its_final_message_is_reported(swarm):
    async def worker(turn):
        await turn.call("Finish", {"summary": "Done"})
        return turn.instructions

    swarm.script({"lead/a": worker})
    landing_tree(swarm)
    add(swarm, {"a": "go"})
    done(swarm)
    assert "give Finish, not your final message" in swarm["lead/a"].replies[0]


def test_a_coordinator_is_told_its_means_and_the_checks_first_output_in_under_8_kb(swarm):
    async def lead(turn):
        await turn.work(70)
        tools = [
            (each["name"], each["description"], each["inputSchema"])
            for each in (await turn.mcp("tools/list"))["tools"]
        ]
        return str(
            len(json.dumps(tools, separators=(",", ":"))) + len(turn.instructions) + len(turn.briefing)
        )

    swarm.script({"lead": lead})
    files = {"p": "ok"} | {f"file-{n}": "bad" for n in range(1_000)}
    landing_tree(swarm, "go", files=files, coordinator=True, capacity=3, max_turns=50)
    swarm.advance(71)
    told = "".join(swarm["lead"].briefings)
    assert all(each in told for each in ("AddTasks", "Up to 3", "50 turns", "scripted", "FAILED file-999"))
    assert int(swarm["lead"].replies[0]) < 8_192


def test_a_coordinator_whose_conversation_is_compacted_is_told_of_its_tasks_again(swarm):
    async def lead(turn):
        await adding({"a": "work 5; finish"})(turn)
        for used in (150_000, 20_000) if turn.number == 1 else ():
            turn.update("usage_update", used=used, size=200_000)

    swarm.script({"lead": lead})
    swarm.new("lead", "plan", coordinator=True)
    done(swarm)
    assert ["ListTasks shows them" in each for each in swarm["lead"].briefings] == [False, True]


def test_a_child_whose_conversation_is_lost_is_briefed_again(swarm):
    swarm.traits("lead/child", restore_fails=True)
    tree(swarm, {"child": "hello"})
    swarm.kill_agent("lead/child")
    swarm.ask("lead/child", "again")
    assert len(swarm["lead/child"].briefings) == 2


def test_a_report_says_what_git_says_and_who_else_is_at_work(swarm):
    tree(swarm, {"busy": "hang"}, worktrees=True)
    swarm.new("child", "write a one; two\nfinish", parent="lead")
    swarm.wait("lead/child")
    swarm.ask("lead/child", "write draft x\necho all done")
    first, second = reports(swarm["lead"])
    assert swarm.info("lead/child").branch in first and "1 commit" in first and "+2" in first
    assert "draft" in second and "still at work: 1" in second and "person" in second
    changes = swarm.info("lead/child").changes
    assert (changes.commits, changes.added, changes.uncommitted) == (1, 2, ["draft"])


def test_a_projects_file_applies_once_it_is_trusted_as_it_is(swarm):
    def write(digest):
        settings = ProjectSettings(check="test")
        swarm.world.project_file = ProjectFile("/project", "/project/.acpmux.json", digest, settings)

    write("first")
    swarm.new("plain")
    with refused("project.untrusted"):
        swarm.new("lead", worktrees=True)
    swarm.trust("/project")
    swarm.new("lead", worktrees=True)
    assert swarm.tasks("lead").check == "test"
    write("second")
    with refused("project.untrusted"):
        swarm.new("other", worktrees=True)


def test_a_root_is_told_how_to_ask_the_person(swarm):
    async def lead(turn):
        return turn.instructions

    swarm.script({"lead": lead})
    swarm.new("lead")
    assert "call AskPerson: otherwise the work counts as done" in swarm.ask("lead", "go").text


def test_a_fork_is_told_that_it_is_no_longer_its_source(swarm):
    tree(swarm, {"child": "hello"})
    done(swarm)
    for source, name in (("lead/child", "second"), ("lead", "plain")):
        swarm.ask(swarm.fork(source, name).name, "go")
    (briefing,) = swarm["second"].briefings
    assert "a copy of that of lead/child" in briefing and "You are second" in briefing
    assert not swarm["plain"].briefings


def test_a_coordinator_is_told_which_tasks_are_paused(swarm):
    swarm.script({"lead": adding({"a": "work 100", "b": "work 10"})})
    landing_tree(swarm, "go")
    swarm.advance(5)
    swarm.cancel("lead/a")
    swarm.advance(100)
    assert "until the person resumes them: a." in swarm["lead"].mail[-1].body
