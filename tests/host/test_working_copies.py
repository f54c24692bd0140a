"""What a new worktree has, and when it holds work."""

import os
import shutil
import subprocess

import pytest

from acpmux_actors.protocol.frames import RemoveWorktree, Stop, WorktreeRemoved
from acpmux_actors.system.git import REDIRECTIONS
from acpmux_actors.system.projects import uncommitted
from tests.host.rig import shell
from tests.rig.repos import PLAIN, add_submodule, branches, commit, git, new_repo, write


def make(link, script="true", branch="lane", **fields):
    """The files that were left out, and what the script printed there."""
    started = link.start(branch, shell(script), branch=branch, **{"tree_env": PLAIN} | fields)
    output, exited = link.outcome(branch)
    assert exited.detail == "the agent exited with code 0"
    return started.left_out, output


def kept_because(link, branch="lane"):
    link.send(RemoveWorktree(branch, "rm"))
    answer = link.take(WorktreeRemoved, "rm")
    assert os.path.exists(answer.path) == bool(answer.kept_because)
    return answer.kept_because


def state(repo):
    """All of a checkout but the objects, and what is there for worktrees."""
    files = (path for path in repo.rglob("*") if path.is_file())
    shared = {"objects", "worktrees", "lane", "packed-refs"}
    return {path: path.read_bytes() for path in files if shared.isdisjoint(path.relative_to(repo).parts)}


@pytest.fixture
def dirty(repo):
    commit(repo, {".gitignore": "*.log\n", "staged": "old", "deleted": "old", "both": "base"})
    git(repo, "switch", "-qc", "other")
    commit(repo, {"both": "theirs"})
    git(repo, "switch", "-q", "main")
    commit(repo, {"both": "ours"})
    with pytest.raises(subprocess.CalledProcessError):
        git(repo, "merge", "-q", "other")
    write(repo, {"staged": "new", "src/file": "edited", "new é*": "untracked", "a.log": "ignored"})
    git(repo, "add", "staged")
    (repo / "deleted").unlink()
    git(repo, "init", "-q", "nested")
    for hook in ("pre-commit", "post-checkout", "reference-transaction", "post-index-change"):
        write(repo, {f".git/hooks/{hook}": f"#!/bin/sh\ntouch {repo}/hook-ran\n"})
        (repo / ".git/hooks" / hook).chmod(0o700)
    return repo


def test_uncommitted_edits_are_refused_by_name_until_a_choice_is_made(link, dirty, worktrees):
    exited = link.run("a", ["true"], cwd=str(dirty / "src"), branch="lane")[1]
    assert (exited.cause, exited.directory) == ("worktree.dirty", str(dirty))
    assert (
        sorted(exited.files)
        == sorted(uncommitted(dirty / "src"))
        == ["both", "deleted", "src/file", "staged"]
    )
    assert not worktrees.exists() and "lane" not in branches(dirty)
    assert make(link, "cat src/file", with_changes=False) == (["nested/", "new é*"], "original\n")
    assert make(link) == (None, "")  # it exists now, so there is nothing to choose


def test_included_edits_are_one_commit_that_is_no_work_and_the_checkout_stays_as_it_was(
    link, dirty, worktrees
):
    before, lane = state(dirty), worktrees / "lane"
    assert make(link, with_changes=True) == (["nested/"], "")
    for name in ("staged", "src/file", "new é*", "both"):
        assert (lane / name).read_text() == (dirty / name).read_text()
    assert not (lane / "deleted").exists() and not (lane / "a.log").exists()
    assert git(dirty, "rev-list", "--count", "main..lane") == "1\n"
    assert state(dirty) == before
    assert kept_because(link) == "" and "lane" not in branches(dirty)


def test_commits_below_included_edits_are_still_work(link, repo, worktrees):
    make(link, branch="parent")
    commit(worktrees / "parent", {"done": "work"})
    write(worktrees / "parent", {"done": "more"})
    make(link, cwd=str(worktrees / "parent"), with_changes=True)
    git(worktrees / "parent", "restore", "done")
    assert [kept_because(link, "parent"), kept_because(link)] == ["", "it has unmerged commits"]


def test_untracked_files_refuse_nothing_and_are_named_up_to_a_limit(link, repo):
    write(repo, {f"{number:0200}": "" for number in range(500)})
    assert make(link)[0] == [f"{number:0200}" for number in range(100)]


def test_a_worktree_has_the_checkouts_settings_and_what_worktreeinclude_names(
    link, repo, worktrees, tmp_path
):
    commit(repo, {".gitignore": ".env*\n*.local.*\n.opencode\nlocal/\n", ".claude/settings.json": "{}"})
    wanted = [
        ".env",
        "local/a/b",
        ".claude/settings.local.json",
        "src/CLAUDE.local.md",
        ".opencode/x",
        "my.json",
    ]
    unwanted = [".env.production", ".opencode/node_modules/a", "notes"]
    write(repo, dict.fromkeys(wanted + unwanted, "text") | {".worktreeinclude": "/.env\nlocal/\nnotes\n"})
    write(tmp_path, {"rules": "shared"})
    (repo / "AGENTS.md").symlink_to("../rules")
    setup = shell('echo "$ACPMUX_SOURCE" > source')
    fields = {"setup": setup, "project_files": ["my.json"], "trusted": [str(repo)]}
    assert make(link, "cat source AGENTS.md", **fields) == (["notes"], f"{repo}\nshared\n")
    assert [name for name in wanted + unwanted if (worktrees / "lane" / name).exists()] == wanted
    assert kept_because(link) == ""


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("echo 1 > out/results.csv", "it has ignored files (out/results.csv)"),
        ("echo 1 >> out/made", "it has ignored files (out/made)"),
        (
            "cd out; touch a b c d e f g",
            "it has ignored files (out/a, out/b, out/c, out/d, out/e and 2 more)",
        ),
        ("touch new; rm src/file", "it has uncommitted changes (src/file, new)"),
        (
            "git worktree add -q --detach out/node_modules/try",
            "it holds another worktree, {}/out/node_modules/try",
        ),
        ("git worktree lock .", "it is locked with `git worktree lock`"),
        ("rm .git", "it is no longer a git worktree, and has files"),
        (
            "cd out; for d in a b node_modules __pycache__; do mkdir $d; touch $d/x; done; "
            "touch a/CACHEDIR.TAG b/pyvenv.cfg",
            "",
        ),
    ],
)
def test_removal_says_what_work_it_kept(link, repo, worktrees, script, reason):
    commit(repo, {".gitignore": "out\n"})
    make(link, f"({script}) 2>/dev/null", setup=shell("mkdir out; touch out/made litter"))
    assert kept_because(link) == reason.format(worktrees / "lane")


def test_removal_says_why_git_failed(link, repo):
    make(link)
    shutil.rmtree(repo)
    assert "not a git repository" in kept_because(link)


def test_removal_waits_only_for_agents_that_are_ending_and_answers_each_request_once(link, repo, worktrees):
    link.start("own", shell("trap '' TERM; echo; sleep 60"), branch="lane")
    link.lines("own")
    link.start("guest", ["cat"], cwd=str(worktrees / "lane/src"))
    assert kept_because(link) == "an agent still works in it"
    link.stop("guest")
    link.send(
        RemoveWorktree("lane", "a"), Stop("own"), RemoveWorktree("lane", "b"), RemoveWorktree("lane", "a")
    )
    link.outcome("own")
    link.send(RemoveWorktree("lane", "c"))
    assert [link.take(WorktreeRemoved, stream).kept_because for stream in "abc"] == ["", "", ""]
    assert kept_because(link) == "" and os.listdir(worktrees) == []
    assert not any(isinstance(frame, WorktreeRemoved) for frame in link.inbox)


def test_removal_gives_up_on_a_git_that_hangs(rig, tmp_path):
    rig.start_host(removal=0.5)
    link, repo = rig.link(), new_repo(tmp_path / "repo", {"file": ""})
    (tools := tmp_path / "tools").mkdir()
    make(link, cwd=str(repo), tree_env=PLAIN | {"PATH": f"{tools}:{PLAIN['PATH']}"})
    write(tools, {"git": "#!/bin/sh\nexec sleep 60\n"})
    (tools / "git").chmod(0o700)
    assert kept_because(link) == "git did not finish within 0.5 seconds"


@pytest.fixture
def library(repo, tmp_path):
    """A submodule that has one of its own. Neither can be fetched any more."""
    origin = new_repo(tmp_path / "origins/library", {"code": "library\n", ".gitignore": "out\n"})
    add_submodule(origin, "inner", new_repo(tmp_path / "origins/inner", {"code": "inner\n"}))
    add_submodule(repo, "deps/library", origin)
    shutil.rmtree(tmp_path / "origins")
    return repo / "deps/library"


def test_submodules_are_there_and_go_with_the_worktree(link, repo, library):
    before = state(repo)
    script = (
        "git submodule -q update --recursive; git status --porcelain; cd deps/library; cat code inner/code"
    )
    assert make(link, script)[1] == "library\ninner\n"
    assert kept_because(link) == ""
    assert state(repo) == before


def test_edits_in_a_submodule_are_included_too(link, repo, library):
    write(library, {"inner/code": "edited\n"})
    before = state(repo)
    assert link.run("a", ["true"], branch="lane")[1].files == ["deps/library"]
    assert (
        make(link, "git status --porcelain; cat deps/library/inner/code", with_changes=True)[1] == "edited\n"
    )
    assert kept_because(link) == ""
    assert state(repo) == before


def test_work_in_a_submodule_keeps_the_worktree(link, repo, library, worktrees):
    make(link)
    copy = worktrees / "lane/deps/library"
    write(copy, {"out": "results"})
    assert kept_because(link) == "it has ignored files (deps/library/out)"
    (copy / "out").unlink()
    commit(copy, {"code": "better"})
    commit(worktrees / "lane", {})
    git(repo, "merge", "-q", "lane")
    assert kept_because(link) == "it has unmerged commits in the submodule deps/library"
    git(library, "fetch", "-q", "--no-recurse-submodules", copy, "HEAD")
    assert kept_because(link) == ""


def test_filters_are_found_on_the_trees_path_with_the_checkouts_keys(link, repo, tmp_path):
    commit(repo, {".gitattributes": "vault filter=crypt\n", "vault": "locked\n"})
    unlock = '#!/bin/sh\ncat >/dev/null; exec cat "$(git rev-parse --git-dir)/git-crypt/$1"\n'
    write(tmp_path, {"tools/unlock": unlock})
    (tmp_path / "tools/unlock").chmod(0o700)
    write(repo, {".git/git-crypt/smudge": "open\n", ".git/git-crypt/clean": "locked\n"})
    for name, value in {"smudge": "unlock smudge", "clean": "unlock clean", "required": "true"}.items():
        git(repo, "config", f"filter.crypt.{name}", value)
    detail = link.run("a", ["true"], branch="lane", tree_env=PLAIN, with_changes=False)[1].detail
    assert "unlock" in detail and "not found" in detail
    env = PLAIN | {"PATH": f"{tmp_path}/tools:{PLAIN['PATH']}"}
    assert make(link, "cat vault; touch vault", tree_env=env)[1] == "open\n"
    assert kept_because(link) == ""


@pytest.mark.parametrize("setting", ["core.worktree", "core.bare"])
def test_git_acts_on_the_worktree_whatever_variables_and_settings_say(
    link, repo, worktrees, tmp_path, setting
):
    other = new_repo(tmp_path / "other", {"theirs": "untouched"})
    git(repo, "config", "extensions.worktreeConfig", "true")
    git(repo, "config", setting, str(other) if setting == "core.worktree" else "true")
    before = state(other)
    env = PLAIN | {
        "GIT_DIR": f"{other}/.git",
        "GIT_WORK_TREE": str(other),
        "GIT_INDEX_FILE": f"{other}/index",
    }
    script = "git rev-parse --show-toplevel; git branch --show-current; git status --porcelain; ls"
    assert make(link, script, tree_env=env)[1] == f"{worktrees}/lane\nlane\nsrc\n"
    assert kept_because(link) == "" and state(other) == before


def test_every_variable_that_git_calls_local_is_known(repo):
    settings = {"GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT"}
    assert set(git(repo, "rev-parse", "--local-env-vars").split()) - settings <= REDIRECTIONS


def test_a_sparse_checkout_gives_a_sparse_worktree_that_loses_nothing(link, repo):
    commit(repo, {"docs/page": "text"})
    git(repo, "sparse-checkout", "set", "src")
    write(repo, {"src/file": "edited"})
    assert make(link, "ls; git diff --name-only main", with_changes=True)[1] == "src\nsrc/file\n"


def test_a_bare_repository_can_have_a_worktree(link, repo, tmp_path):
    git(tmp_path, "clone", "-q", "--bare", repo, "bare.git")
    assert make(link, "cat src/file", cwd=str(tmp_path / "bare.git"))[1] == "original\n"
    assert kept_because(link) == ""


def test_the_umask_holds_for_the_files_the_setup_and_the_agent(link, repo, worktrees):
    make(link, "touch agents", setup=["touch", "setups"], umask=0o027)
    modes = {(worktrees / "lane" / name).stat().st_mode & 0o777 for name in ("src/file", "setups", "agents")}
    assert modes == {0o640}


def test_caches_are_not_named_among_the_files_left_out(link, repo):
    write(repo, {"__pycache__/a.pyc": "", "draft": ""})
    assert make(link, cwd=str(repo))[0] == ["draft"]


@pytest.mark.parametrize("folder", [".husky/_", "./node_modules/.hooks/"])
def test_the_hooks_that_a_tool_has_generated_run_in_a_worktree_too(link, repo, folder):
    commit(repo, {".gitignore": "node_modules\n"})
    write(repo / folder, {".gitignore": "*", "pre-commit": "#!/bin/sh\necho no >&2; exit 1"})
    (repo / folder / "pre-commit").chmod(0o700)
    git(repo, "config", "core.hooksPath", folder)
    script = "git -c user.name=A -c user.email=a@b commit -qm Try --allow-empty 2>&1; echo $?"
    assert make(link, script) == (None, "no\n1\n")
    assert kept_because(link) == ""


def test_a_submodule_has_its_settings_and_what_either_worktreeinclude_names(link, repo, library, worktrees):
    wanted = ["CLAUDE.local.md", "out", "inner/.env", "inner/keys/a"]
    unwanted = ["inner/.env.production", "inner/keys/b", "notes"]
    write(library, dict.fromkeys(wanted + unwanted, "text") | {"inner/.gitignore": ".env*\nkeys\n"})
    write(library, {".worktreeinclude": "/out\n"})
    write(repo, {".worktreeinclude": ".env\n/deps/library/inner/keys/a\nnotes\n"})
    make(link)
    assert [name for name in wanted + unwanted if (worktrees / "lane/deps/library" / name).exists()] == wanted
    assert kept_because(link) == ""


def test_a_file_that_differs_as_soon_as_it_is_checked_out_is_no_work(link, repo):
    commit(repo, {"dos": "a\r\n"})
    write(repo, {".gitattributes": "* text eol=lf\n"})
    git(repo, "add", ".gitattributes")
    git(repo, "commit", "-qm", "Normalize")
    make(link, with_changes=False)
    assert kept_because(link) == ""
