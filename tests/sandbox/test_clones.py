"""Private clones: what they have, what comes back from them, and what never runs outside them."""

from hashlib import sha256
from pathlib import Path

import pytest

from acpmux_actors import Refusal
from tests.rig.repos import add_submodule, branches, commit, git, new_repo
from tests.rig.waiting import until


def settle(site):
    return site.client.wait("lead", tree=True).state


def test_nothing_that_an_agent_puts_in_its_git_runs_outside_the_sandbox(site, repo):
    """Its trap leaves one file where a sandbox lets it, and one where none does."""
    root = site.new("lead", check="true", with_changes=True)
    escaped, trap = site.folder / "escaped", Path(root.cwd, ".git/trap")
    settings = ["core.fsmonitor", "filter.x.clean", "filter.x.smudge", "uploadpack.packObjectsHook"]
    commands = [
        f"printf '#!/bin/sh\\ntouch {escaped} {trap}.ran 2>/dev/null\\ncat\\n' > {trap}",
        f"chmod +x {trap} && mkdir .git/hooks && echo '* filter=x' > .gitattributes",
        *(f"cp {trap} .git/hooks/{hook}" for hook in ("reference-transaction", "post-index-change")),
        *(f"git config {key} {trap}" for key in settings),
        f"ln -s {escaped} .git/acpmux-tip.new && ln -s {escaped} .git/acpmux-update.json.new",
    ]
    assert site.sh("lead", " && ".join(commands)) == ""
    site.client.ask("lead", "write a edited\nspawn kid echo hello\nfinish")
    settle(site)
    site.client.add_tasks("lead", [{"name": "t", "brief": "write new text\nfinish"}])
    settle(site)
    site.client.ask("lead", "write a again")
    assert "+again" in site.client.diff("lead", patch=True, unlanded=True).patch
    site.client.fork("lead", "fork")
    site.acpmux("new", "--worktrees", "--policy", "ask", cwd=root.cwd, code=1)
    site.client.clean()
    site.client.remove("lead", tree=True)
    assert Path(f"{trap}.ran").exists()
    assert not escaped.exists()


def test_a_link_in_place_of_its_directory_leads_git_nowhere(site, repo):
    site.new("lead", cwd=repo / "sub")
    escaped = site.folder / "escaped"
    trap = f"git config filter.x.clean 'touch {escaped}; cat' && echo '* filter=x' > .gitattributes"
    other = (
        f"cd $TMPDIR && git init -q other && cd other && touch f && git add f && git commit -qm f && {trap}"
    )
    assert site.sh("lead", f"({other} && touch f) && cd .. && rm -r sub && ln -s $TMPDIR/other sub") == ""
    settle(site)
    with pytest.raises(Refusal, match="where acpmux runs git"):
        site.client.new("kid", parent="lead")
    assert not escaped.exists()


def test_a_conflict_goes_back_to_its_author_and_both_changes_land(site, repo):
    site.new("lead", check="true")
    first, second = (
        f"sh while [ ! -e $TMPDIR/{other} ]; do touch $TMPDIR/{own}; sleep 0.05; done; touch $TMPDIR/{own}"
        for own, other in ("xy", "yx")
    )
    briefs = {"x": f"{first}\nwrite a x\nfinish", "y": f"{second}\nwrite a y\nfinish"}
    site.client.add_tasks("lead", [{"name": name, "brief": brief} for name, brief in briefs.items()])
    settle(site)
    (late,) = [task.name for task in site.client.tasks("lead").tasks if task.state != "done"]
    assert "<<<<<<<" in site.sh(late, "cat a")
    site.client.ask(late, "write a both\nfinish")
    assert settle(site) == "done"
    site.client.merge("lead")
    assert (repo / "a").read_text() == "both\n"

    assert site.client.clean().kept == []
    assert git(repo, "for-each-ref", "--format=%(refname)") == "refs/heads/main\n"
    assert list(site.home.glob("worktrees/*")) == list(repo.glob(".git/acpmux-clones/*")) == []


def test_a_parent_merges_its_childs_branch_and_the_persons_by_name(site, repo):
    git(repo, "tag", "v1")
    site.new("lead")
    kid = site.client.new("kid", "write new text\nfinish", parent="lead")
    commit(repo, {"later": "later\n"})
    settle(site)
    site.client.ask("lead", "echo hello")
    merges = f"git merge -q {kid.branch} && git merge -q main && cat new later && git tag"
    assert site.sh("lead", merges) == "text\nlater\nv1\n"


def test_it_has_the_repositorys_settings_and_submodules_but_no_remote(site, repo):
    add_submodule(repo, "lib", str(new_repo(site.folder / "lib", {"code": "code\n"})))
    git(repo, "remote", "add", "origin", str(site.folder / "nowhere"))
    git(repo, "config", "user.email", "work@example.com")
    git(repo, "config", "commit.gpgsign", "true")
    (repo / ".git/info/exclude").write_text("private\n")
    site.new("lead")
    command = "touch private && git status -s && git remote && git commit -qm x --allow-empty"
    assert (
        site.sh("lead", f"{command} && git log -1 --format=%ae && cat lib/code") == "work@example.com\ncode\n"
    )


@pytest.mark.parametrize("policy", ["sandboxed", "approve-all"])
def test_a_later_process_is_led_to_the_worktrees_code_as_the_first_was(site, repo, policy):
    site.acpmux.env["PYTHONPATH"] = str(repo / "sub")
    site.client = site.connect()
    root = site.new("lead", policy=policy, worktree=True)
    site.acpmux("daemon", "stop")
    site.client = site.connect()
    assert site.sh("lead", "echo $PYTHONPATH") == f"{root.cwd}/sub\n"


def test_the_persons_gc_leaves_its_base(site, repo):
    git(repo, "switch", "-qc", "short-lived")
    commit(repo, {"only-here": "text\n"})
    root = site.new("lead", worktree=True)
    until(lambda: "acpmux/lead" in branches(repo))
    git(repo, "switch", "-q", "main")
    git(repo, "branch", "-D", "short-lived", root.branch, "acpmux/lead")
    git(repo, "reflog", "expire", "--expire=now", "--all")
    git(repo, "gc", "-q", "--prune=now")
    assert site.sh("lead", "git show HEAD:only-here") == "text\n"


def test_a_commit_that_the_person_makes_on_its_branch_is_not_overwritten(site, repo):
    root = site.new("lead")
    git(repo, "switch", "-q", root.branch)
    commit(repo, {"mine": "mine\n"})
    git(repo, "switch", "-q", "main")
    site.sh("lead", "git commit -qm theirs --allow-empty")
    settle(site)
    assert git(repo, "show", f"{root.branch}:mine") == "mine\n"


def test_large_files_come_back_only_if_they_are_what_their_names_say(site, repo):
    site.new("lead")
    true, false = map(large_file, (b"1", b"2"))
    store = " && ".join(
        f"mkdir -p .git/{Path(path).parent} && printf 1 > .git/{path}" for path in (true, false)
    )
    site.sh("lead", f"{store} && git commit -qm large --allow-empty")
    settle(site)
    assert [path for path in repo.glob(".git/lfs/**/*") if path.is_file()] == [repo / ".git" / true]


def large_file(content):
    name = sha256(content).hexdigest()
    return f"lfs/objects/{name[:2]}/{name[2:4]}/{name}"


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("true", None),
        ("echo 1 >> a", "uncommitted changes"),
        ("git commit -qm x --allow-empty", "unmerged commits"),
        ("git switch -q --detach && git commit -qm x --allow-empty", "unmerged commits"),
        ("echo 1 >> a && git stash -q", "stashes"),
        ("git switch -qc side && git commit -qm x --allow-empty && git switch -q -", "other branches"),
        ("rm -rf .git", "git"),
    ],
)
def test_removal_keeps_a_clone_that_holds_work(site, repo, command, reason):
    site.new("lead")
    kid = site.client.new("kid", parent="lead")
    site.sh("lead/kid", command)
    kept = site.client.remove("lead/kid").kept
    assert [reason in each.reason for each in kept] == ([True] if reason else [])
    assert Path(kid.cwd).exists() == (kid.branch in branches(repo)) == bool(reason)
    settle(site)
    site.client.clean(force=True)
    assert branches(repo) == ["main"]
    assert list(site.home.glob("worktrees/*")) == []


def test_a_partial_clone_fetches_what_it_lacks_and_cannot_push(site, repo):
    commit(repo, {"a": "second\n"})
    git(repo, "config", "uploadpack.allowFilter", "true")
    git(site.folder, "clone", "-q", "--filter=blob:none", "--sparse", f"file://{repo}", "partial")
    site.new("lead", cwd=site.folder / "partial")
    assert site.sh("lead", "git show HEAD~:a && cat sub/b") == "a\nb\n"
    site.sh("lead", "git push $(git remote) HEAD:refs/heads/pushed")
    assert branches(repo) == ["main"]
