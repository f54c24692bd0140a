"""A fork of a session whose work lands is a tree of its own, whose work lands apart."""

import pytest

from tests.rules.support import refused


@pytest.fixture(params=["approve-all", "sandboxed"])
def source(request, site, project):
    grants = {"writable": [str(site.journal_folder)]} if request.param == "sandboxed" else {}
    project.start("write first 1\nfinish", check="test ! -e bad", policy=request.param, **grants)
    assert project.wait().state == "done"


def order(site, name, orders):
    site.client.send(name, orders.replace("; ", "\n"))
    return site.client.wait(name, tree=True)


def test_its_work_merges_with_what_it_began_with_and_leaves_its_source_alone(site, project, source):
    site.client.fork("lead", "second")
    assert order(site, "second", "write two 1; finish").state == "done"
    site.client.fork("second", "third")
    assert order(site, "third", "write three 1; finish").state == "done"
    assert order(site, "lead", "write own 1; finish").state == "done"
    assert site.client.merge("third").into == "main"
    assert set(project.files("main")) - {".gitignore", "readme"} == {"first", "two", "three"}
    assert set(project.files()) - {".gitignore", "readme"} == {"first", "own"}
    assert project.git("status", "--porcelain") == ""


def test_it_has_its_sources_check(site, project, source):
    site.client.fork("lead", "second")
    assert order(site, "second", "write bad 1; finish").state == "failed"
    assert "bad" not in project.files("acpmux/second")


def test_a_workers_fork_starts_from_its_edits_which_stay_its_own(site, project, source):
    project.add({"a": "write half 1"})
    assert project.wait().state == "needs_person"
    site.client.fork("lead/a", "second")
    site.client.wait("second", tree=True)
    assert "half" not in project.files("acpmux/second")
    assert order(site, "second", "write two 1; finish").state == "done"
    assert {"first", "half", "two"} <= set(project.files("acpmux/second"))
    assert project.tell("a", "finish").state == "done"
    assert ("half" in project.files(), "two" in project.files()) == (True, False)
    with refused("params.invalid") as caught:
        site.client.fork("lead/a")
    assert "no worktree" in caught.value.message
    assert [each.path for each in site.client.diff("second").files] == ["first", "half", "two"]
    site.client.merge("second")
    assert {"first", "half", "two"} <= set(project.files("main"))


def test_it_has_what_has_landed_and_merges_where_its_source_would(site, project, source):
    project.land({"a": "write a 1; finish"})
    project.git("switch", "-qc", "elsewhere")
    site.client.fork("lead", "second")
    assert order(site, "second", "sh cp a copied; finish").state == "done"
    assert site.client.merge("second").into == "main"
    assert {"first", "a", "copied"} <= set(project.files("main"))


def test_it_has_its_sources_edits_though_that_left_out_the_persons(site, project):
    (project.repo / "readme").write_text("the person's")
    project.start("write draft 1", check="true", with_changes=False)
    project.wait()
    site.client.fork("lead", "second")
    assert order(site, "second", "finish").state == "done"
    assert "draft" in project.files("acpmux/second")
    assert project.read("readme", "acpmux/second") == b"hello\n"


def test_tests_that_its_source_has_lost_hold_up_its_merge_too(site, project):
    project.commit({"hard": ""})
    case = "<testcase name='hard'><failure/></testcase>"
    report = f"<testsuite><testcase name='easy'/>$([ -e hard ] && echo \"{case}\")</testsuite>"
    project.start("sh rm hard\nfinish", check=f'echo "{report}" > "$ACPMUX_JUNIT"; test ! -e hard')
    assert project.wait().obstacle.kind == "lost_tests"
    site.client.fork("lead", "second")
    order(site, "second", "write two 1; finish")
    with refused("merge.tests_lost"):
        site.client.merge("second")


def test_a_worker_with_conflicts_cannot_be_forked(site, project):
    project.start()
    project.race({"a": "write readme one; finish", "b": "write readme two; finish"})
    with refused("start.failed") as caught:
        site.client.fork("lead/b")
    assert "conflicts that are not resolved" in caught.value.message


def test_an_offer_brings_only_its_own_work(site, project, source):
    order(site, "lead", "write unfinished 1; offer side echo hello")
    (offer,) = site.client.offers()
    name = site.client.accept_offer(offer.offer_id).name
    assert order(site, name, "write side 1; finish").state == "done"
    site.client.merge(name)
    assert project.files("main") == [".gitignore", "readme", "side"]


def test_one_of_a_plain_child_has_the_check_for_its_tasks(site, project, source):
    site.client.new("kid", parent="lead")
    assert site.client.tasks(site.client.fork("lead/kid").name).check == "test ! -e bad"
