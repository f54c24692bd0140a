"""Real git on a machine that has no copy of the repository."""

import os
from pathlib import Path
from random import Random

import pytest

from acpmux_actors.client.local import LocalEndpoint
from acpmux_actors.client.shutdown import stop_daemon
from acpmux_actors.host.jobs import transfers
from acpmux_actors.host.jobs.dispatch import perform
from acpmux_actors.protocol.jobs import Piece, ReadPiece, Transfer, WritePiece, next_step
from acpmux_actors.system.git import GitError
from acpmux_actors.system.home import Home
from tests.rig.machines import box, config, configure, project, said
from tests.rig.processes import is_running, living_in
from tests.rig.repos import PLAIN, add_submodule, commit, git, new_repo
from tests.rig.waiting import until

__all__ = ["box", "config"]
pytestmark = pytest.mark.slow


@pytest.mark.parametrize("policy", ["approve-all", "sandboxed"])
def test_tasks_land_from_a_machine_with_no_repository_and_leave_nothing_there(client, box, tmp_path, policy):
    repo = project(tmp_path / "repo")
    (repo / ".git/info/exclude").write_text("*.log\n")
    client.new("lead", cwd=repo / "inner", check="true", task_hosts=["box"], policy=policy)
    briefs = {
        "a": "sh echo $WHERE >a\nfinish",
        "b": "sh cat a kept >b\nfinish",
        "c": "sh touch c c.log\nfinish",
    }
    tasks = [{"name": name, "brief": text, "after": ["a"] * (name == "b")} for name, text in briefs.items()]
    client.add_tasks("lead", tasks)
    waited = client.wait("lead", tree=True)
    assert waited.state == "done", said(client, "lead/a")
    client.merge("lead")
    assert (repo / "inner/b").read_text() == "box\nkept\n"
    assert sorted(os.listdir(repo / "inner")) == ["a", "b", "c", "kept"]
    assert set(git(repo, "log", "--format=%an", "--", "inner/a").split()) == {"Test"}
    git(repo, "fsck", "--strict")
    (kept,) = box.home.glob(".acpmux-actors-host/*/worktrees/acpmux-*")  # for its ignored file
    assert kept.name == client.summary("lead/c").branch
    (kept / "inner/c.log").unlink()
    client.remove("lead", tree=True)
    stop_daemon(LocalEndpoint(client.home))
    until(lambda: not list(box.home.glob(".acpmux-actors-host/*/mirrors")))


def test_a_mirror_is_trusted_only_if_the_persons_project_is(client, tmp_path):
    repo = project(tmp_path / "repo")
    commit(repo, {".mcp.json": "{}"})
    client.new("lead", cwd=repo, task_hosts=["box"], policy="ask")
    client.add_tasks("lead", [{"name": "a", "brief": "finish", "harness": "claude"}])
    client.wait("lead", tree=True)
    assert f"acpmux trust {repo}" in client.tasks("lead").tasks[0].reason


class Ends:
    """The jobs of both machines, with no daemon between them."""

    def __init__(self, folder, repo):
        self.repo, self.homes = repo, [Home(str(folder / name)) for name in ("here", "there")]
        self.mirror = folder / "there/mirrors/tree"

    def transfer(self, source, is_homeward=False):
        head = git(source, "rev-parse", "HEAD").strip()
        return Transfer(head, str(self.repo), "tree", "acpmux/lead", "s", is_homeward)

    def do(self, job):
        return perform(self.homes[isinstance(job, ReadPiece) == job.transfer.is_homeward], job, PLAIN)

    def carry(self, job, meddle=lambda job: None):
        """Returns the size of each piece."""
        sizes = []
        while job:
            meddle(job)
            sizes += [len(result.data)] if isinstance(result := self.do(job), Piece) else []
            job = next_step(job, result)
        return sizes

    def send(self, meddle=lambda job: None):
        return self.carry(WritePiece(self.transfer(self.repo)), meddle)


@pytest.fixture
def ends(tmp_path, monkeypatch):
    monkeypatch.setattr(transfers, "PIECE_BYTES", 4_000)
    return Ends(tmp_path, new_repo(tmp_path / "repo", {"large": Random(0).randbytes(20_000).hex()}))


def test_only_what_a_mirror_lacks_is_sent_and_in_bounded_pieces(ends):
    first = ends.send()
    commit(ends.repo, {"small": "new"})
    assert len(first) > 4 and max(first) == 4_000
    assert sum(ends.send()) < 1_000
    assert ends.send() == []
    assert git(ends.mirror, "rev-parse", "acpmux/lead") == git(ends.repo, "rev-parse", "HEAD")
    assert not [file for home in ends.homes for file in Path(home.path).rglob("*-s-*")]


@pytest.mark.parametrize("seed", range(4))
def test_a_transfer_ends_whole_though_jobs_run_twice_and_its_files_are_lost(ends, seed):
    random, faults = Random(seed), iter(range(4))

    def meddle(job):
        if random.random() < 0.4 and next(faults, None) is not None:
            ends.do(job)
            for file in Path(random.choice(ends.homes).path).rglob("*-s-*.pack"):
                file.unlink()

    ends.send(meddle)
    git(ends.mirror, "fsck", "--full")
    assert git(ends.mirror, "show", "acpmux/lead:large") == (ends.repo / "large").read_text()


def test_a_stop_in_the_middle_of_a_transfer_leaves_no_pack(client, home, ends):
    client.status()
    ends.homes[0] = client.home
    ends.do(ReadPiece(ends.transfer(ends.repo), have=[]))
    assert list(home.rglob("*.pack"))
    stop_daemon(LocalEndpoint(client.home))
    until(lambda: not LocalEndpoint(client.home).has_host())
    assert not list(home.rglob("*.pack"))


def test_the_pack_of_a_transfer_that_was_given_up_goes_once_it_is_old(ends):
    home, first = ends.homes[0], ReadPiece(ends.transfer(ends.repo), have=[])
    piece = ends.do(first)
    (pack,) = Path(home.path).rglob("*.pack")
    os.utime(pack, (0, 0))
    ends.do(ReadPiece(first.transfer, [], piece.pack, len(piece.data)))
    transfers.discard_abandoned(home)
    assert pack.exists()
    os.utime(pack, (0, 0))
    transfers.discard_abandoned(home)
    assert not pack.exists()


def test_a_shallow_clone_is_mirrored_as_one(ends, tmp_path):
    commit(ends.repo, {"second": ""})
    git(tmp_path, "clone", "-q", "--depth=1", f"file://{ends.repo}", "shallow")
    ends.repo = tmp_path / "shallow"
    ends.send()
    assert git(ends.mirror, "rev-list", "--count", "acpmux/lead") == "1\n"


def test_a_commit_that_would_write_into_dot_git_does_not_come_home(ends):
    ends.send()
    blob = git(ends.mirror, "rev-parse", "acpmux/lead:large").strip()
    (listing := ends.mirror / "listing").write_bytes(b"100644 .git\0" + bytes.fromhex(blob))
    tree = git(ends.mirror, "hash-object", "-w", "--literally", "-t", "tree", str(listing)).strip()
    git(ends.mirror, "update-ref", "HEAD", git(ends.mirror, "commit-tree", "-m", "Bad", tree).strip())
    before = git(ends.repo, "count-objects", "-v")
    with pytest.raises(GitError, match="hasDotgit"):
        ends.carry(ReadPiece(ends.transfer(ends.mirror, is_homeward=True), have=[]))
    assert git(ends.repo, "count-objects", "-v") == before


def test_what_git_alone_cannot_carry_is_refused_with_the_remedy(ends, tmp_path, monkeypatch):
    monkeypatch.setattr(transfers, "PACK_BYTES", 10_000)
    with pytest.raises(GitError, match="shallow clone"):
        ends.send()
    add_submodule(ends.repo, "library", new_repo(tmp_path / "library", {"file": ""}))
    with pytest.raises(GitError, match=r"uses submodules.*Run its tasks here"):
        ends.send()
    commit(ends.repo, {"deep/.gitattributes": "secret filter=git-crypt\n"})
    with pytest.raises(GitError, match="uses a filter"):
        ends.send()
    assert not ends.mirror.exists()


def test_a_task_on_another_machine_has_a_diff_before_and_after_it_lands(client, tmp_path):
    client.new(
        "lead", cwd=project(tmp_path / "repo"), task_hosts=["box"], policy="approve-all", worktrees=True
    )
    client.add_tasks("lead", [{"name": "a", "brief": "write a one"}])
    for state in ("needs_person", "done"):
        assert client.wait("lead", tree=True).state == state
        assert "+one" in client.diff("lead/a", patch=True).patch
        client.send("lead/a", "finish")


def test_a_worktree_that_is_kept_keeps_no_other_trees_mirror(client, box, tmp_path):
    repo = project(tmp_path / "repo")
    for root, policy, brief in [
        ("plain", "approve-all", "write a one\nblocked why"),
        ("confined", "sandboxed", "write a one\nblocked why"),
        ("over", "approve-all", "write a one\nfinish"),
    ]:
        client.new(root, cwd=repo, task_hosts=["box"], policy=policy, worktrees=True)
        client.add_tasks(root, [{"name": "a", "brief": brief}])
        client.wait(root, tree=True)
    needed = {client.summary(root).session_id for root in ("plain", "confined")}
    stop_daemon(LocalEndpoint(client.home))
    until(lambda: not living_in(box.home))
    assert {each.stem for each in box.home.glob(".acpmux-actors-host/*/mirrors/*")} == needed


def test_a_task_that_moved_leaves_no_empty_worktree_once_its_machine_is_back(client, box, tmp_path):
    configure(client, hostGoneMs=1)
    client.new("lead", cwd=project(tmp_path / "repo"), task_hosts=["box", "local"], worktrees=True)
    brief = 'sh test -z "$WHERE" || { touch ~/began; sleep 600; }\nfinish'
    client.add_tasks("lead", [{"name": "a", "brief": brief}])
    until(lambda: (box.home / "began").exists())
    (old,) = box.home.glob(".acpmux-actors-host/*/worktrees/acpmux-*")
    box.cut()
    assert client.wait("lead", tree=True).state == "done"
    (moved,) = client.events("lead/a", kinds=["handed_over"])
    assert str(old) in str(moved.msg)
    box.mend()
    client.new("caller", host="box", cwd=tmp_path)  # which dials at once
    until(lambda: not old.exists())


@pytest.mark.parametrize("place", ["core.excludesFile", "XDG_CONFIG_HOME", "HOME"])
def test_a_mirror_ignores_what_the_person_ignores_everywhere(ends, tmp_path, monkeypatch, place):
    ignore = tmp_path / ".config/git/ignore"
    ignore.parent.mkdir(parents=True)
    ignore.write_text("*.key")
    (ends.repo / ".git/info/exclude").write_text("!public.key\n")
    if place == "core.excludesFile":
        git(ends.repo, "config", place, str(ignore))
    else:
        monkeypatch.setitem(PLAIN, place, str(tmp_path if place == "HOME" else tmp_path / ".config"))
    ends.send()
    monkeypatch.undo()
    assert git(ends.mirror, "check-ignore", "secret.key", "public.key", "other") == "secret.key\n"


@pytest.mark.parametrize("wiped", ["*", "*/worktrees/acpmux-*"])
@pytest.mark.parametrize("is_stopped", [True, False])
def test_a_task_whose_worktree_was_wiped_starts_again(client, box, tmp_path, wiped, is_stopped):
    configure(client, autoResumeDelaysMs=[])
    client.new("lead", cwd=(repo := project(tmp_path / "repo")), task_hosts=["box"], worktrees=True)
    client.add_tasks("lead", [{"name": "a", "brief": "write old one"}])
    assert client.wait("lead", tree=True).state == "needs_person"
    if is_stopped:
        stop_daemon(LocalEndpoint(client.home))
        client.close()
        until(lambda: not living_in(box.home))
    (folder,) = box.home.glob(f".acpmux-actors-host/{wiped}")
    running = living_in(box.home)
    folder.rename(tmp_path / "wiped")  # in one step
    until(lambda: wiped != "*" or not any(is_running(each.pid) for each in running))
    client.send("lead/a", "write new two\nfinish")
    assert client.wait("lead", tree=True).state == "done", client.tasks("lead").tasks[0].reason
    assert git(repo, "show", "acpmux/lead:new").strip() == "two"


def test_a_task_whose_worktree_was_emptied_gets_another_with_its_commits(client, tmp_path):
    client.new("lead", cwd=(repo := project(tmp_path / "repo")), task_hosts=["box"], worktrees=True)
    brief = "sh touch own && git add own && git commit -qm own && find . -mindepth 1 -delete\nwrite stray 1"
    client.add_tasks("lead", [{"name": "a", "brief": brief}])
    assert client.wait("lead", tree=True).state == "needs_person"
    client.send("lead/a", "finish")
    assert client.wait("lead", tree=True).state == "done", client.tasks("lead").tasks[0].reason
    assert "own" in git(repo, "ls-tree", "--name-only", "acpmux/lead").split()


def test_the_diff_of_a_task_that_was_sent_back_has_only_its_own_files(client, tmp_path):
    client.new("lead", cwd=project(tmp_path / "repo"), task_hosts=["box"], worktrees=True)
    client.add_tasks("lead", [{"name": "late", "brief": "write shared late"}])
    client.wait("lead", tree=True)
    client.add_tasks("lead", [{"name": "early", "brief": "write shared early\nwrite other one\nfinish"}])
    client.wait("lead", tree=True)
    client.send("lead/late", "finish")
    client.wait("lead", tree=True)
    assert [each.path for each in client.diff("lead/late").files] == ["shared"]
