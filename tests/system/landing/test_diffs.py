"""`diff` on real git."""

from pathlib import Path

import pytest

from acpmux_actors import Refusal
from acpmux_actors.protocol.jobs import PATCH_BYTES
from acpmux_actors.view import patches
from tests.rig.repos import git, write


def stats(site, name, **options):
    return {each.path: (each.added, each.removed) for each in site.client.diff(name, **options).files}


def test_a_sessions_diff_has_its_commits_and_its_loose_files_and_changes_nothing(site, project):
    project.commit({"old": "one\ntwo\nthree\n", "gone": "x\n"})
    cwd = Path(site.new("lead", worktree=True).cwd)
    git(cwd, "mv", "old", "new")
    git(cwd, "commit", "-qm", "Rename")
    write(cwd, {"readme": "changed\n", "né w*": "a\nb\n", "x.log": "ignored", "__pycache__/a.pyc": "litter"})
    (cwd / "image").write_bytes(b"\0\1")
    (cwd / "gone").unlink()
    before = git(cwd, "status", "--porcelain"), project.git("count-objects")

    diff = site.client.diff("lead", patch=True)

    assert [(each.path, each.old_path, each.added, each.removed, each.binary) for each in diff.files] == [
        ("gone", None, 0, 1, False),
        ("image", None, 0, 0, True),
        ("new", "old", 0, 0, False),
        ("né w*", None, 2, 0, False),
        ("readme", None, 1, 1, False),
    ]
    assert "-hello\n+changed\n" in diff.patch and (diff.of, diff.truncated) == ("session", False)
    assert (git(cwd, "status", "--porcelain"), project.git("count-objects")) == before
    assert stats(site, "lead", paths=["readme", "*"]) == {"readme": (1, 1)}


def test_landed_work_has_a_diff_after_its_worktree_its_session_and_the_result_branch_are_gone(site, project):
    project.start()
    project.land({"a": "write a one; finish", "b": "write b two; write readme new; finish"}, b="a")
    result = {"a": (1, 0), "b": (1, 0), "readme": (1, 1)}
    assert (site.client.diff("lead").of, stats(site, "lead")) == ("result", result)
    landings = site.client.tasks("lead", landings=True).landings
    assert [(each.name, each.size.files, each.size.added) for each in landings] == [
        ("lead/a", 1, 1),
        ("lead/b", 2, 2),
    ]
    site.client.merge("lead")
    site.client.clean()
    site.client.remove("lead/a")
    assert (stats(site, "lead/a"), stats(site, "lead")) == ({"a": (1, 0)}, result)
    assert stats(site, "lead/b") == {"b": (1, 0), "readme": (1, 1)}


def test_a_task_in_conflict_shows_none_of_the_work_that_landed_before_it(site, project):
    project.start()
    project.race({"a": "write readme A; write other x; finish", "b": "write readme B; finish"})
    assert list(stats(site, "lead/b")) == ["readme"]


def test_a_repositorys_diff_drivers_do_not_run_and_a_huge_patch_is_cut(site, project):
    trap = f"touch {site.folder}/ran; cat"
    for setting in ("diff.external", "diff.x.command", "diff.x.textconv", "core.pager"):
        project.git("config", setting, trap)
    project.commit({".gitattributes": "* diff=x\n"})
    site.new("lead")
    write(project.repo, {"big": f"{'x' * 99}\n" * 50_000})

    diff = site.client.diff("lead", patch=True)

    assert (diff.of, diff.truncated, diff.size.added >= 50_000) == ("directory", True, True)
    assert len(diff.patch) <= PATCH_BYTES and diff.patch.endswith("x\n")
    assert not (site.folder / "ran").exists()


def test_a_directory_outside_any_repository_has_no_diff(site):
    site.new("lead")
    with pytest.raises(Refusal, match="not in a repository"):
        site.client.diff("lead")


def test_a_repository_within_the_worktree_is_named(site, project):
    cwd = Path(site.new("lead", worktree=True).cwd)
    write(cwd, {"app/main.py": "print()\n"})
    git(cwd / "app", "init", "-q")

    assert stats(site, "lead") == stats(site, "lead", paths=["app"]) == {"app/": (0, 0)}
    assert stats(site, "lead", paths=["ap"]) == {}
    assert "app/ is a git repository of its own" in patches.cautions(site.client.diff("lead"))[0]


def test_listings_count_neither_the_work_that_a_conflict_brought_in_nor_the_lines_of_a_moved_file(
    site, project
):
    project.commit({"old": "one\ntwo\nthree\n"})
    project.start()
    project.race({"a": "write readme A; write other x; finish", "b": "write readme B; finish"})
    assert site.client.summary("lead/b").changes.uncommitted == ["readme"]
    assert site.client.wait("lead", tree=True).unlanded == {"lead/b": ["readme"]}

    site.new("mover", worktree=True, policy="approve-all")
    site.client.ask("mover", "sh git mv old new && git commit -qm Move")
    site.client.wait("mover")
    moved = site.client.summary("mover").changes
    assert (moved.commits, moved.added, moved.removed) == (1, 0, 0)
