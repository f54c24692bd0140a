"""The rules of landing, where git's own behaviour is the point."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.rig.repos import write
from tests.rules.support import refused
from tests.rules.work import RESULT

HOOKS = (
    *("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "pre-merge-commit", "post-merge"),
    *("post-checkout", "post-rewrite", "reference-transaction", "post-index-change", "pre-auto-gc"),
)


def keeping(**versions):
    keep = [{"path": path, "version": version} for path, version in versions.items()]
    return f"call Finish {json.dumps({'summary': 'Chosen', 'keep': keep})}"


# What lands


def test_a_coordinators_tasks_become_one_checked_branch_and_then_the_persons(site, project):
    start = project.head()
    project.start("task a write a one; finish made a\ntask b write b two; finish", coordinator=True)
    assert (project.wait().state, sorted(project.landed())) == ("done", ["a", "b"])
    assert (project.head(), project.unchecked(), site.outcomes("lead")) == (start, [], ["completed"] * 2)
    assert site.client.merge("lead").commit == project.head() == project.runs()[-1].commit
    assert (project.repo / "a").read_text() == "one\n" and project.git("status", "--porcelain") == ""
    assert (site.client.clean().kept, project.leftovers()) == ([], [])


def test_work_is_not_marked_as_landed_while_some_of_its_commits_are_left_out(project):
    project.start()
    side = "sh git switch -qc side && touch s && git add s && git commit -qm s && git switch -q -"
    project.add({"a": f"sh touch one && git add one && git commit -qm one; {side}; write two 2; finish"})
    assert (project.wait().state, project.landed()) == ("needs_person", [])
    told = project.sent_back("a")[0]
    assert "git merge side" in told and "no git command" not in told and "has all the landed" not in told
    assert project.tell("a", "sh git merge -q --no-edit side; finish").state == "done"
    assert {"one", "two", "s"} < set(project.files())
    assert {"one", "s"} < set(project.git("log", "--format=%s", RESULT).splitlines())


def test_work_that_cannot_land_keeps_its_worktree_and_is_not_tried_for_ever(site, project):
    site.configure(landAttempts=2)
    project.start()
    project.add({"a": "write a BAD; finish"})
    project.wait()
    assert (project.tell("a", "write a BAD again; finish").state, project.landed()) == ("failed", [])
    runs = project.runs()
    assert "unmerged commits" in site.client.clean().kept[0].reason
    assert (project.worktree("a") / "a").read_text() == "BAD again\n"
    assert (project.wait().state, project.runs()) == ("failed", runs)


def test_work_that_is_cancelled_during_its_check_does_not_land(site, project):
    project.start()
    project.wait()
    project.close_gate()
    project.add({"a": "write a one; finish"})
    project.await_gate()
    site.client.cancel_task("lead/a")
    project.open_gate()
    project.land({"b": "write b two; finish"})
    assert project.landed() == ["b"] and "a" not in project.files() and (project.worktree("a") / "a").exists()


def test_ignored_files_and_caches_stay_out_and_only_the_ignored_keep_a_worktree(site, project):
    project.start()
    caches = "write __pycache__/m.pyc x; write node_modules/p/index.js x"
    project.land(
        {"a": f"write a one; write notes.log mine; {caches}; finish", "b": f"write b 2; {caches}; finish"}
    )
    assert project.files() == [".gitignore", "a", "b", "readme"] and not project.worktree("b").exists()
    site.client.merge("lead")
    (kept,) = site.client.clean().kept
    assert "notes.log" in kept.reason and Path(kept.path, "notes.log").read_text() == "mine\n"


def test_mail_to_a_done_task_finds_the_tip_at_the_same_path_and_its_new_work_lands(site, project):
    project.start()
    project.land({"a": "write a one; finish", "b": "write b two; finish"}, b="a")
    path = project.worktree("a")
    assert not path.exists()
    assert site.sh("lead/a", "pwd -P && cat a b").split() == [str(path.resolve()), "one", "two"]
    assert project.tell("a", "write a more; finish").state == "done"
    assert (project.landed(), project.read("a"), path.exists()) == (["a", "b", "a"], b"more\n", False)


def test_no_hook_runs_from_the_first_worktree_to_the_last_removal(site, project):
    for name in HOOKS:
        write(project.repo, {f".git/hooks/{name}": f"#!/bin/sh\necho {name} >> {site.folder}/hooks; exit 1"})
        (project.repo / ".git/hooks" / name).chmod(0o755)
    project.git("config", "commit.gpgSign", "true")
    project.check = f"while [ -e {site.folder}/closed ]; do sleep 0.02; done"
    project.start()
    project.race({"a": "write x one; finish", "b": "write x two; finish"})
    assert project.tell("b", "write x both; finish").state == "done"
    site.client.merge("lead", squash=True)
    assert site.client.clean().kept == [] and not (site.folder / "hooks").exists()
    assert (project.repo / "x").read_text() == "both\n"


# The result branch


def test_landing_waits_while_the_result_is_checked_out_and_goes_on_from_what_was_committed_there(project):
    project.start()
    project.wait()
    project.git("switch", "-q", RESULT)
    project.add({"a": "write a one; finish"})
    waited = project.wait(until_person=True)
    assert waited.state == "needs_person" and str(project.repo) in waited.reason
    assert (project.landed(), project.git("status", "--porcelain")) == ([], "")
    theirs = project.commit({"theirs": "by hand\n"})
    project.git("switch", "-q", "main")
    assert (project.wait().state, project.landed(), project.unchecked()) == ("done", ["a"], [])
    assert project.head(f"{RESULT}^") == theirs


@pytest.mark.parametrize("has_the_work", [False, True])
def test_a_result_that_is_moved_during_a_check_is_checked_and_built_on(site, project, has_the_work):
    project.start()
    project.wait()
    project.close_gate()
    project.add({"a": "write a one; finish"})
    project.await_gate()
    moved = project.commit({"theirs": "by hand\n"} | {"a": "one\n"} if has_the_work else {"theirs": ""})
    project.git("branch", "-f", RESULT, moved)
    project.open_gate()
    assert (project.wait().state, project.unchecked()) == ("done", [])
    assert project.landed() == ([] if has_the_work else ["a"]) and {"a", "theirs"} < set(project.files())
    assert not project.worktree("a").exists()


def test_a_result_that_is_deleted_comes_back_with_all_that_had_landed(project):
    project.start()
    project.land({"a": "write a one; finish"})
    project.git("branch", "-D", RESULT)
    project.land({"b": "write b two; finish"})
    assert project.landed() == ["a", "b"]


# Conflicts


def test_a_conflict_goes_back_with_markers_whatever_the_repository_says_of_merging(project):
    project.commit({"x": "base\n", ".gitattributes": "x merge=ours\n"})
    project.git("config", "merge.ours.driver", "true")
    project.start()
    project.race({"a": "write x one; finish", "b": "write x two; finish"})
    lines = (project.worktree("b") / "x").read_text().splitlines()
    assert [line[:7] for line in lines] == ["<" * 7, "two", "=" * 7, "one", ">" * 7]
    project.tell("b", "finish")
    assert (len(project.sent_back("b")), project.read("x")) == (2, b"one\n")
    assert (project.tell("b", "write x both; finish").state, project.read("x")) == ("done", b"both\n")


@pytest.mark.parametrize(("version", "content"), [("mine", b"\0two"), ("theirs", b"\0one")])
def test_a_binary_conflict_gives_its_author_both_versions_to_choose_from(project, version, content):
    project.commit({"x": "\0base"})
    project.start()
    project.race({"a": r"sh printf '\0one' > x; finish", "b": r"sh printf '\0two' > x; write b 2; finish"})
    copies = [Path(word.rstrip(";.")) for word in project.sent_back("b")[0].split() if word.startswith("/")]
    assert [copy.read_bytes() for copy in copies] == [b"\0two", b"\0one"]
    assert (project.tell("b", "finish").state, project.landed()) == ("needs_person", ["a"])
    assert (project.tell("b", keeping(x=version)).state, project.read("x")) == ("done", content)


@pytest.mark.parametrize(("version", "is_there"), [("mine", False), ("theirs", True)])
def test_deleting_a_file_that_another_has_edited_needs_a_choice(project, version, is_there):
    project.start()
    project.race({"a": "write readme edited; finish", "b": "sh rm readme; finish"})
    assert "Your version deletes it" in project.sent_back("b")[0]
    assert project.tell("b", keeping(readme=version)).state == "done"
    assert ("readme" in project.files(), project.worktree("b").exists()) == (is_there, False)


def test_an_edit_follows_a_rename_and_two_renames_need_a_choice(project):
    project.commit({"x": "".join(f"line {number}\n" for number in range(20))})
    project.start()
    project.race({"a": "sh mv x y; finish", "edit": "sh echo more >> x; finish", "b": "sh mv x z; finish"})
    assert project.landed() == ["a", "edit"] and project.read("y").endswith(b"more\n")
    assert project.tell("b", keeping(y="theirs", z="theirs")).state == "done"
    assert project.files() == [".gitignore", "readme", "y"] and project.read("y").endswith(b"more\n")


# Merging and cleaning


def test_a_tree_that_began_with_uncommitted_edits_merges_over_them(site, project):
    write(project.repo, {"readme": "edited\n", "new": "untracked\n"})
    project.start(with_changes=True)
    project.land({"a": "sh cat readme new > a && echo more >> readme; finish"})
    assert project.git("status", "--porcelain").split() == ["M", "readme", "??", "new"]
    site.client.merge("lead")
    assert [(project.repo / name).read_text() for name in ("a", "readme")] == [
        "edited\nuntracked\n",
        "edited\nmore\n",
    ]
    assert (project.git("status", "--porcelain"), site.client.clean().kept) == ("", [])


@pytest.mark.parametrize("name", ["readme", "new", "x.log"])
def test_a_merge_overwrites_no_edited_untracked_or_ignored_file(site, project, name):
    project.start()
    project.land({"a": f"write {name} landed; write other 1; sh git add -f {name}; finish"})
    write(project.repo, {name: "mine\n"})
    with refused("merge.in_the_way") as caught:
        site.client.merge("lead")
    assert name in caught.value.message and (project.repo / name).read_text() == "mine\n"
    assert not (project.repo / "other").exists() and "other" not in project.files("main")


def test_a_merge_brings_the_reviewed_tip_and_nothing_later(site, project):
    project.start()
    project.land({"a": "write a seen; finish"})
    reviewed = project.head(RESULT)
    project.land({"b": "write b unseen; finish"})
    theirs = project.commit({"theirs": "by hand\n"})
    with refused("merge.changed") as caught:
        site.client.merge("lead", tip=reviewed)
    assert (project.head(), caught.value.data["tip"]) == (theirs, project.head(RESULT))
    assert not site.client.is_merged("lead")
    site.client.merge("lead", tip=project.head(RESULT))  # which first takes in the person's commit
    assert {"a", "b", "theirs"} <= {*project.files("main")} and site.client.is_merged("lead")


def test_a_merge_of_a_branch_brings_the_reviewed_tip_and_nothing_later(site, project):
    site.new("solo", worktree=True)
    tips = []
    for name in "ab":
        site.sh("solo", f"touch {name} && git add {name} && git commit -qm {name}")
        tips.append(project.head(site.client.info("solo").branch))
    for tip in tips[0], "0" * 40:
        with refused("merge.changed"):
            site.client.merge("solo", tip=tip)
    assert site.client.merge("solo", tip=tips[1][:10]).commit == tips[1]


def test_a_tree_goes_on_after_a_squash_and_after_the_persons_own_commits(site, project):
    project.start()
    project.land({"a": "write x one; finish"})
    site.client.merge("lead", squash=True)
    project.land({"b": "write x two; finish"})
    project.commit({"theirs": "by hand\n"})
    site.client.merge("lead", squash=True)
    assert len(project.git("log", "--format=%H").split()) == 4 and project.read("x", "main") == b"two\n"
    assert project.runs()[-1].content == project.head("main^{tree}")
    assert (site.client.clean().kept, project.leftovers()) == ([], [])


def test_a_branch_of_the_persons_that_conflicts_is_repaired_by_the_task_that_merge_names(site, project):
    project.start()
    project.land({"a": "write x one; finish"})
    tip, theirs = project.head(RESULT), project.commit({"x": "by hand\n"})
    with refused("merge.conflict") as caught:
        site.client.merge("lead")
    assert "acpmux task add lead" in caught.value.message
    assert (project.head(RESULT), project.head()) == (tip, theirs)
    project.land({"repair": "sh git merge main; write x both; finish"})
    site.client.merge("lead")
    assert (project.repo / "x").read_text() == "both\n"


def test_a_repair_that_keeps_the_results_side_still_counts_as_the_merge(site, project):
    project.start()
    project.land({"a": "write x one; finish"})
    project.commit({"x": "by hand\n"})
    project.land({"repair": "sh git merge main; write x one; finish"})
    site.client.merge("lead")
    assert (project.repo / "x").read_text() == "one\n"


def test_a_result_is_merged_into_a_branch_that_has_cherry_picked_some_of_it(site, project):
    project.start()
    project.land({"a": "write a one; finish", "b": "write b two; finish"}, b="a")
    project.git("cherry-pick", f"{project.task('b').commit}^2")
    site.client.merge("lead")
    assert project.files("main") == [".gitignore", "a", "b", "readme"] and project.unchecked() == []


def test_clean_keeps_a_result_until_every_commit_of_it_is_cherry_picked(site, project):
    project.start()
    project.land({"a": "write a one; finish", "b": "write b two; finish"}, b="a")
    project.commit({"theirs": "by hand\n"})
    project.git("cherry-pick", f"{project.task('a').commit}^2")
    assert [(each.branch, each.reason) for each in site.client.clean().kept] == [
        (RESULT, "it has unmerged commits")
    ]
    project.git("cherry-pick", f"{project.task('b').commit}^2")
    project.commit({"a": "edited since\n"})
    assert (site.client.clean().kept, project.leftovers()) == ([], [])


def test_another_sessions_branch_is_merged_without_a_tree_that_lands(site, project):
    site.new("lead", "write a one\nfinish", worktree=True)
    project.wait()
    project.commit({"theirs": "by hand\n"})
    site.client.merge("lead")
    assert project.git("ls-files").split() == [".gitignore", "a", "readme", "theirs"]
    assert (site.client.clean().kept, project.leftovers()) == ([], [])


# Python


def test_an_edit_of_the_same_size_within_one_second_is_what_the_check_runs(project):
    project.commit({"m.py": "assert 1\n"})
    project.start(check=f"touch -t 202001010000 m.py; {sys.executable} -S -c 'import m'")
    project.add({"a": "write m.py assert 0; finish"})
    project.wait()
    assert project.landed() == [] and "AssertionError" in project.sent_back("a")[0]
    assert project.tell("a", "write m.py assert 2; finish").state == "done"


def test_with_an_editable_install_the_check_and_the_agents_import_their_own_worktree(site, project):
    project.commit({"pyproject.toml": "", "src/pkg/__init__.py": "value = 'start'\n"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv := site.folder / "venv"], check=True)
    about = json.dumps({"url": project.repo.as_uri(), "dir_info": {"editable": True}})
    installed = {"pkg-1.dist-info/direct_url.json": about, "pkg-1.dist-info/RECORD": "pkg.pth,,\n"}
    write(next(venv.glob("lib/*/site-packages")), installed | {"pkg.pth": f"{project.repo}/src\n"})
    site.acpmux.env["PATH"] = f"{venv}/bin:{site.acpmux.env['PATH']}"
    show = "python -c \"print(__import__('pkg').value)\""
    project.start(check=f"{show} | grep -v broken")
    project.add({"a": f"write src/pkg/__init__.py value = 'broken'; sh {show}; finish"})
    project.wait()
    assert project.landed() == [] and site.said("lead/a")[0].startswith("broken")
    assert project.tell("a", "write src/pkg/__init__.py value = 'mended'; finish").state == "done"
    assert Path(site.client.tasks("lead").log).read_text() == "mended\n"


def test_the_result_is_merged_after_the_worktree_that_it_began_in_is_gone(site, project):
    project.git("worktree", "add", "-qb", "feature", str(linked := site.folder / "linked"))
    site.client.new("lead", cwd=linked, check=project.check)
    project.land({"a": "write a one; finish"})
    project.git("worktree", "remove", str(linked))
    assert (site.client.merge("lead").into, project.read("a", "feature")) == ("feature", b"one\n")
    assert (site.client.clean().kept, project.leftovers()) == ([], ["feature"])


def test_prune_keeps_a_tree_until_its_work_is_merged_and_then_leaves_nothing(site, project):
    project.start("write a one\nfinish")
    project.wait()
    assert "unmerged commits" in site.acpmux("prune", "--older-than", "0s").stdout
    site.client.merge("lead", squash=True)
    (loose := project.worktree("") / "loose").touch()
    assert "uncommitted changes (loose)" in site.acpmux("prune", "--older-than", "0s", "--dry-run").stdout
    loose.unlink()
    assert site.acpmux("prune", "--older-than", "0s", "--dry-run").stdout.startswith("would remove lead")
    assert site.acpmux("prune", "--older-than", "0s").stdout.startswith("removed lead (1 session")
    assert (site.client.sessions(), project.leftovers()) == ([], [])
