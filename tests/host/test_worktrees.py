import os
import shutil

import pytest

from acpmux_actors.protocol.frames import Exited, RemoveWorktree, Shutdown, Started, Stop, Write
from tests.host.rig import PATIENCE, UNWRITABLE_LOG, shell
from tests.rig.processes import is_running
from tests.rig.repos import branches, git
from tests.rig.waiting import until


def test_agents_started_together_each_edit_their_own_worktree(link, repo, worktrees):
    names = ["a", "b", "c"]
    for name in names:
        link.spawn(name, shell("cat > file"), cwd=str(repo / "src"), branch=name)
        link.send(Write(name, name.encode()))
    for name in names:
        assert link.take(Started, name).cwd == str(worktrees / name / "src")
    files = [worktrees / name / "src/file" for name in names]
    until(lambda: [file.read_text() for file in files] == names)
    assert (repo / "src/file").read_text() == "original\n"
    assert branches(repo) == [*names, "main"]


def test_a_repeated_spawn_keeps_the_worktree_and_sets_it_up_once(link, repo, worktrees):
    fields = {
        "branch": "lane",
        "setup": shell('echo "set up $NAME$ACPMUX_SESSION_TOKEN" >> log'),
        "env": {"NAME": "lane", "ACPMUX_SESSION_TOKEN": "secret"},
    }
    link.run("a", shell("echo work >> log"), **fields)
    assert link.run("b", ["no-such-agent"], **fields)[1].cause == "program.missing"
    assert link.run("c", ["cat", "log"], **fields)[0] == "set up lane\nwork\n"
    shutil.rmtree(worktrees / "lane")
    assert link.run("d", ["cat"], cwd=str(worktrees / "lane"))[1].cause == "cwd.missing"
    assert link.run("e", ["cat", "log"], **fields)[0] == "set up lane\n"


@pytest.mark.parametrize(
    ("argv", "setup", "detail"),
    [
        (["cat"], "touch junk; echo no network; exit 4", "no network"),
        (["no-such-agent"], "touch junk", "install it"),
    ],
)
def test_a_failed_start_leaves_no_worktree(link, repo, worktrees, argv, setup, detail):
    assert detail in link.run("a", argv, branch="lane", setup=shell(setup))[1].detail
    assert (os.listdir(worktrees), branches(repo)) == ([], ["main"])
    assert len(git(repo, "worktree", "list").splitlines()) == 1


def test_stop_ends_a_preparation_and_leaves_nothing(link, repo, worktrees, tmp_path):
    os.mkfifo(fifo := tmp_path / "pid")
    link.spawn("a", ["cat"], branch="lane", setup=shell(f"echo $$ > {fifo}; exec sleep 60"))
    pid = int(fifo.read_text())
    link.send(Stop("a"))
    assert link.take(Started | Exited).cause == "start.failed"
    assert not is_running(pid)
    assert (os.listdir(worktrees), branches(repo)) == ([], ["main"])


def test_a_stopped_preparation_spares_the_worktree_of_the_start_that_replaces_it(
    link, repo, worktrees, tmp_path
):
    os.mkfifo(fifo := tmp_path / "pid")
    link.spawn("old", ["cat"], branch="lane", setup=shell(f"echo $$ > {fifo}; exec sleep 60"))
    fifo.read_text()
    link.spawn("new", ["cat"], branch="lane")
    link.send(Stop("old"))
    assert link.take(Exited, "old").cause == "start.failed"
    assert link.take(Started, "new").cwd == str(worktrees / "lane")
    assert (worktrees / "lane/src/file").read_text() == "original\n"


def test_a_worktree_needs_a_repository_with_a_commit(link):
    assert "git init" in link.run("a", ["cat"], branch="lane")[1].detail
    git(link.cwd, "init", "-q")
    assert "commit once" in link.run("b", ["cat"], branch="lane")[1].detail


def test_removal_spares_uncommitted_and_unmerged_work(rig, link, repo, worktrees):
    names = ["clean", "detached", "edited", "merged", "unmerged", "untracked"]
    for name in names:
        link.spawn(name, ["cat"], branch=name)
    for name in names:
        link.take(Started, name)
    (worktrees / "edited/src/file").write_text("changed")
    (worktrees / "untracked/new").touch()
    git(worktrees / "detached", "switch", "-qd")
    for name in ("detached", "merged", "unmerged"):
        git(worktrees / name, "commit", "--allow-empty", "-qm", name)
    git(repo, "merge", "-q", "merged")
    link.send(*map(RemoveWorktree, [*names, "unknown"]))
    link.say(Shutdown())
    rig.hosts[0].wait()
    kept = ["detached", "edited", "unmerged", "untracked"]
    assert sorted(os.listdir(worktrees)) == kept
    assert branches(repo) == sorted([*kept, "main"])


def test_removal_spares_another_worktree_that_git_ignores_inside(rig, link, repo, worktrees):
    (repo / ".git/info/exclude").write_text(".worktrees\n")
    link.run(
        "a", shell("git worktree add -q .worktrees/try && echo work > .worktrees/try/new"), branch="lane"
    )
    link.send(RemoveWorktree("lane"))
    link.say(Shutdown())
    rig.hosts[0].wait()
    assert (worktrees / "lane/.worktrees/try/new").read_text() == "work\n"


def test_a_removal_that_fails_ends_even_if_it_cannot_be_logged(rig):
    host = rig.start_host(limits=UNWRITABLE_LOG)
    link = rig.link()
    link.send(RemoveWorktree("-no such name"))
    link.say(Shutdown())
    host.wait(PATIENCE)


def test_the_same_subdirectory_of_any_worktree_is_within(link, repo, tmp_path):
    git(repo, "worktree", "add", "-q", tmp_path / "other")
    (repo / "src/escape").symlink_to(tmp_path)

    def cause(cwd):
        return link.run("a", ["true"], cwd=str(cwd), within=[str(repo / "src")])[1].cause

    assert [cause(repo / "src"), cause(tmp_path / "other/src")] == ["exit", "exit"]
    assert [cause(tmp_path / "other"), cause(repo / "src/escape")] == ["cwd.outside", "cwd.outside"]
