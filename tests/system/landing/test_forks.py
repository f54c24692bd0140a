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
    assert order(site, "second", "write two 1; finish").state == "done"
    assert {"first", "half", "two"} <= set(project.files("acpmux/second"))
    assert project.tell("a", "finish").state == "done"
    assert ("half" in project.files(), "two" in project.files()) == (True, False)
    with refused("params.invalid") as caught:
        site.client.fork("lead/a")
    assert "no worktree" in caught.value.message
    site.client.merge("second")
    assert {"first", "half", "two"} <= set(project.files("main"))
