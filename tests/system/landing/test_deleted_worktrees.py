"""Whoever deletes a worktree, and whenever, its commits land, and no work is taken for done."""

import shutil

import psutil
import pytest

from tests.rig.processes import kill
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
