"""Whoever deletes a worktree, and whenever, its commits land, and no work is taken for done."""

import shutil
import subprocess

import psutil
import pytest

from acpmux_actors.core.errors import Refusal
from tests.rig.processes import kill
from tests.rig.repos import git, set_identity
from tests.rig.waiting import until

COMMIT = "sh touch kept && git add kept && git commit -qm kept"
# In a sandbox, the folder itself cannot be deleted.
EMPTY = 'sh find "$PWD" -mindepth 1 -delete'


@pytest.fixture(params=["approve-all", "sandboxed"])
def start(request, site, project):
    grants = {"writable": [str(site.journal_folder)]} if request.param == "sandboxed" else {}
    return lambda text=None, check="true": project.start(text, check=check, policy=request.param, **grants)


def block_a_task(project):
    project.add({"a": f"{COMMIT}; write lost 1"})
    assert project.wait().state == "needs_person"


def notices(site, name):
    return [text for text in site.seen(name) if "Your directory was deleted" in text]


@pytest.mark.parametrize("agent", ["running", "gone"])
def test_they_are_made_again_with_their_commits(site, project, start, agent):
    start()
    block_a_task(project)
    if agent == "gone":
        kill(psutil.Process(site.client.info("lead/a").pid))
        until(lambda: site.client.info("lead/a").pid is None)
    shutil.rmtree(project.worktree("a").parent)
    assert [each.path for each in site.client.diff("lead/a").files] == ["kept"]

    assert project.tell("a", "write new 1; finish").state == "done"
    site.client.ask("lead", "write root 1\nfinish")
    assert project.wait().state == "done"
    assert {"kept", "lost", "new", "root"} & set(project.files()) == {"kept", "new", "root"}
    assert (len(notices(site, "lead/a")), project.git("status", "--porcelain")) == (1, "")
    site.client.merge("lead")
    assert (site.client.clean().kept, project.leftovers()) == ([], [])


def test_its_commits_land_though_clean_has_removed_the_result_branch(site, project, start):
    start()
    block_a_task(project)
    shutil.rmtree(project.worktree("a"))
    assert "acpmux/lead" in site.client.clean().removed
    assert (project.tell("a", "finish").state, project.landed()) == ("done", ["a"])
    assert "kept" in project.files()


def test_files_that_were_written_in_its_place_are_kept_and_the_task_can_finish(site, project, start):
    start()
    block_a_task(project)
    assert project.tell("a", f"{EMPTY}; write stray 1; finish").state == "needs_person"
    assert project.landed() == []
    (stray,) = (site.home / "landing/recovered").glob("*/1/stray")
    assert str(stray.parent.parent) in notices(site, "lead/a")[0]
    assert (project.tell("a", "finish").state, "kept" in project.files()) == ("done", True)


def test_a_root_that_loses_it_in_a_turn_is_not_done(site, project):
    project.start(f'{COMMIT} && rm -rf "$PWD"')
    waited = project.wait()
    assert (waited.state, waited.unlanded) == ("needs_person", {"lead": ["kept"]})
    assert len(notices(site, "lead")) == 1


def test_a_root_that_loses_it_in_every_turn_fails(site, project):
    site.configure(landAttempts=1)
    site.new("wiper", "go", check="true")
    waited = site.client.wait("wiper", tree=True)
    assert (waited.state, site.outcomes("wiper")) == ("failed", ["completed"] * 2)
    assert "deleted" in waited.reason


def test_a_check_that_loses_its_own_is_run_again_and_blames_nobody(site, project, start):
    once = site.journal_folder / "once"
    start(check=f"if [ -e a ] && mkdir {once}; then {EMPTY[3:]}; fi; test -e readme")
    project.land({"a": "write a 1; finish"})
    assert (once.exists(), project.sent_back("a"), project.landed()) == (True, [], ["a"])


def test_a_check_that_loses_its_files_does_not_pass_what_they_would_have_failed(site, project, start):
    once = site.journal_folder / "once"
    start(check=f"if [ -e bad ] && mkdir {once}; then rm -rf ./*; fi; test ! -e bad")
    project.add({"a": "write bad 1; finish"})
    assert (project.wait().state, once.exists(), project.landed()) == ("needs_person", True, [])


def test_a_check_that_always_deletes_a_file_costs_one_more_run_in_all(site, project):
    project.start(check=f"{project.check} && rm readme")
    project.land({"a": "write a 1; finish", "b": "write b 1; finish"}, b="a")
    assert len(project.runs()) == site.client.tasks("lead").check_runs + 1 == 4


def test_one_that_is_emptied_between_turns_is_made_again_before_the_next(site, project, start):
    start()
    block_a_task(project)
    subprocess.run(["find", project.worktree("a"), "-mindepth", "1", "-delete"], check=True)
    assert project.tell("a", "write new 1; finish").state == "done"
    assert ({"kept", "new"} <= set(project.files()), project.task("a").attempts) == (True, 0)


def test_git_in_an_emptied_one_does_not_reach_a_repository_that_holds_the_home(site, project):
    git(site.home, "init", "-q")
    set_identity(site.home)
    git(site.home, "commit", "--allow-empty", "-qm", "dotfiles")
    before = git(site.home, "log", "--format=%s")
    site.new("lead", worktree=True)
    site.client.ask("lead", "sh rm .git && git commit --allow-empty -qm stray")
    assert git(site.home, "log", "--format=%s") == before
    with pytest.raises(Refusal, match="worktree that has been deleted"):
        site.client.ask("lead", "write stray 1")


def test_clean_keeps_an_open_tasks_work_though_another_branch_has_it_too(site, project):
    project.start(check="true")
    project.add({"a": COMMIT})
    assert project.wait().state == "needs_person"
    project.git("branch", "acpmux/other", project.worktree("a").name)
    assert [each.reason for each in site.client.clean().kept] == [
        "it has unmerged work, and its task is still open"
    ]
    assert (project.tell("a", "finish").state, "kept" in project.files()) == ("done", True)
