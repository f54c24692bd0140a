"""What a sandboxed agent, its children, its check and its setup can write."""

import json
import shlex
import subprocess
import sys
import tomllib
from functools import partial
from pathlib import Path

import pytest

from acpmux_actors import Refusal
from tests.rig.machines import Box
from tests.rig.repos import git
from tests.rig.waiting import until
from tests.sandbox.attempts import GIT_WORK, forbidden, try_to_write


def refusal_of(action, *args, **options):
    with pytest.raises(Refusal) as refused:
        action(*args, **options)
    return refused.value


def test_git_works_inside_and_nothing_outside_can_be_written(site, repo):
    root = site.new("lead")
    kid, sibling = (site.client.new(name, parent="lead") for name in ("kid", "sibling"))
    for session, other in ((root, kid), (kid, root)):
        assert "git-42" in site.sh(session.name, GIT_WORK)
        paths = forbidden(repo, site.user, site.home, other.cwd, sibling.cwd)
        assert site.sh(session.name, try_to_write(paths)) == f"refused {len(paths)}\n"
        site.client.wait("lead", tree=True)
        assert git(repo, "log", "-1", "--format=%s", session.branch) == "third\n"
    assert site.sh("lead", "git remote") == ""
    assert git(repo, "status", "--porcelain") == ""
    assert site.client.pending() == []


def test_the_same_attempts_succeed_outside_a_sandbox(site, repo):
    site.new("free", policy="approve-all")
    assert site.sh("free", try_to_write([repo / "a", site.user / ".bashrc"])) == "refused 0\n"


def test_the_check_and_the_setup_are_confined(site, repo):
    paths = forbidden(repo, site.user, site.home)
    attempt = f'test "$({try_to_write(paths)})" = "refused {len(paths)}"'
    site.new(
        "lead",
        "task t write new text; finish",
        check=f"{attempt} && test -e .set-up",
        setup=f"{attempt} && touch .set-up",
    )
    assert site.client.wait("lead", tree=True).state == "done"
    site.client.merge("lead")
    assert (repo / "new").read_text() == "text\n"
    assert (site.user / ".bashrc").read_text() == "mine\n"


def test_it_has_temporary_files_caches_terminals_and_the_acpmux_command(site, repo):
    site.new("lead")
    python = "import multiprocessing, os; multiprocessing.Lock(); os.openpty()"
    command = f'mktemp >/dev/null && mkdir -p "$npm_config_cache" && {sys.executable} -c "{python}"'
    assert "lead" in site.sh("lead", f"{command} && acpmux ls")


def test_tools_that_ignore_the_usual_cache_and_temporary_folders_are_led_to_the_trees(site, repo):
    (pnpm := site.folder / "bin/pnpm").parent.mkdir(exist_ok=True)
    pnpm.touch(0o755)
    env = site.acpmux.env | {"JAVA_TOOL_OPTIONS": "-Xmx1g"}
    site.new("lead", env=env | {"PATH": f"{pnpm.parent}:{env['PATH']}"})
    given = dict(line.partition("=")[::2] for line in site.sh("lead", "env").splitlines())
    for name in ("GOPATH", "UV_TOOL_DIR", "WORKON_HOME", "npm_config_store_dir", "pnpm_config_store_dir"):
        assert given[name].startswith(f"{given['TMPDIR']}/")
    assert shlex.split(given["JAVA_TOOL_OPTIONS"]) == ["-Xmx1g", f"-Djava.io.tmpdir={given['TMPDIR']}"]


CARGO_SETTINGS = """
[source.crates-io]
replace-with = "mirror"
[source.mirror]
directory = "vendor"
[registry]
token = "secret"
global-credential-providers = ["cargo:libsecret"]
[registries.own]
index = "sparse+https://registry.invalid/"
token = "secret"
[build]
jobs = 2
target-dir = "/elsewhere"
[target.'cfg(unix)']
rustflags = ["--cfg", 'word="é"']
"""


def test_cargo_gets_the_persons_settings_and_none_of_their_credentials(site, repo):
    for folder in (".cargo", "vendor"):
        (site.user / folder).mkdir()
    (site.user / ".cargo/config.toml").write_text(CARGO_SETTINGS)
    (site.user / ".cargo/credentials.toml").write_text('[registry]\ntoken = "secret"\n')
    site.new("lead", env=site.acpmux.env | {"CARGO_HOME": ""})
    assert tomllib.loads(site.sh("lead", 'cat "$CARGO_HOME"/*')) == {
        "source": {"crates-io": {"replace-with": "mirror"}, "mirror": {"directory": f"{site.user}/vendor"}},
        "registry": {},
        "registries": {"own": {"index": "sparse+https://registry.invalid/"}},
        "build": {"jobs": 2},
        "target": {"cfg(unix)": {"rustflags": ["--cfg", 'word="é"']}},
    }
    site.sh("lead", f'rm -r "$CARGO_HOME" && ln -s {site.user}/vendor "$CARGO_HOME"')
    site.client.new("kid", parent="lead")
    assert list((site.user / "vendor").iterdir()) == []


def test_cargo_gets_no_second_copy_of_settings_that_lie_above_the_worktrees(site, repo):
    (above := site.folder / ".cargo").mkdir()
    (above / "config.toml").write_text(CARGO_SETTINGS)
    site.new("lead", env=site.acpmux.env | {"CARGO_HOME": str(above)})
    assert site.sh("lead", 'test -e "$CARGO_HOME/config.toml" || echo none') == "none\n"


def test_writable_adds_a_directory(site, repo):
    (data := site.folder / "data").mkdir()
    site.acpmux("new", "-n", "lead", "--writable", "../data")
    site.client.new("kid", parent="lead")
    assert site.sh("lead/kid", f"touch {data}/made") == ""
    assert (data / "made").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (lambda site: {"writable": [str(site.folder)]}, "which acpmux runs from"),
        (lambda site: {"writable": [str(site.project)]}, "where acpmux runs git"),
        (lambda site: {"writable": [f"{site.project}/.git/hooks"]}, "a part of the repository"),
        (lambda site: {"writable": [f"{site.folder}/missing"]}, "does not exist"),
        (lambda site: {"worktree": False}, "Leave out --no-worktree"),
    ],
)
def test_a_choice_that_would_undo_the_sandbox_is_refused(site, repo, options, cause):
    assert cause in refusal_of(site.new, "lead", **options(site)).message


def test_a_child_without_a_worktree_writes_only_where_its_parent_can(site, repo):
    root = site.new("lead")
    sibling = site.client.new("sibling", parent="lead")
    for name, cwd, refused in (("same", root.cwd, 0), ("checkout", repo, 1), ("reviewer", sibling.cwd, 1)):
        order = {"name": name, "message": "echo hello", "cwd": str(cwd), "worktree": False}
        site.client.ask("lead", f"call Agent {json.dumps(order)}")
        assert site.sh(f"lead/{name}", f"cat a && {try_to_write(['new'])}") == f"a\nrefused {refused}\n"


def test_outside_a_repository_it_writes_the_roots_directory_and_no_link_leads_further(site):
    assert site.new("lead").branch is None
    order = json.dumps({"name": "kid", "message": "echo hello", "cwd": "sub"})
    site.client.ask("lead", f"sh mkdir sub\ncall Agent {order}")
    assert site.sh("lead/kid", try_to_write(["own", site.user / ".bashrc"])) == "refused 1\n"
    site.client.wait("lead", tree=True)

    site.acpmux("daemon", "stop")  # so that the child's next process finds the link
    site.client = site.connect()
    site.sh("lead", f"rm -r sub && ln -s {site.user} sub && git init -q")
    assert site.sh("lead/kid", try_to_write([".bashrc"])) == "refused 1\n"
    site.client.fork("lead/kid", "fork")
    assert site.sh("fork", try_to_write([site.user / ".bashrc", "own"])) == "refused 1\n"
    order = json.dumps({"name": "other", "message": "echo hello", "worktree": True})
    assert "has no worktrees" in site.client.ask("lead", f"call Agent {order}").text


def test_a_fork_and_an_offer_are_sandboxed_in_clones_of_their_own(site, repo):
    root = site.new("lead")
    site.client.ask("lead", "write a edited\noffer side echo hello")
    offered = site.client.accept_offer(site.client.offers()[0].offer_id)
    site.client.fork("lead", "fork")
    for name, text in (("fork", "edited"), (offered.name, "a")):
        paths = forbidden(repo, site.user, site.home, root.cwd)
        assert site.sh(name, f"cat a && {try_to_write(paths)}") == f"{text}\nrefused {len(paths)}\n"
    site.client.ask("fork", "write new text\nfinish")
    assert site.client.wait("fork", tree=True).state == "done"
    assert git(repo, "show", "acpmux/fork:new") == "text\n"


def test_it_cannot_take_the_daemons_place_at_the_host(site, repo):
    site.new("lead")
    program = (
        "from acpmux_actors.protocol import frames, link; "
        "from acpmux_actors.system.home import Home, connect; "
        "s = connect(Home().link_socket); "
        "s.sendall(link.MAGIC + link.pack(frames.Hello(frames.VERSION, '', 0, False, None))); "
        "print(s.recv(99))"
    )
    said = site.sh("lead", shlex.join([sys.executable, "-c", program]))
    assert said == "b''\n" or "ConnectionResetError" in said or "BrokenPipeError" in said


def test_a_revived_daemon_still_reaches_the_host(site, repo):
    site.new("lead")
    pid = site.sh("lead", "echo $PPID")
    site.daemon.kill()
    until(lambda: site.running("daemon"))
    assert site.sh("lead", "echo $PPID") == pid


def test_on_another_host_it_is_confined_there_and_its_branch_is_fetched(site, repo):
    site.configure(hosts={"box": {"argv": Box(site.folder).argv}})
    git(repo, "config", "include.path", str(site.user / ".gitconfig"))  # the box's user has no identity
    site.new("lead")
    kid = site.client.new("kid", parent="lead", host="box", cwd=repo)
    assert not kid.cwd.startswith(f"{site.home}/")
    paths = forbidden(repo, site.user, site.home)
    assert site.sh("lead/kid", f"{GIT_WORK} && {try_to_write(paths)}").endswith(f"refused {len(paths)}\n")
    until(lambda: git(repo, "log", "-1", "--format=%s", kid.branch) == "third\n")


def test_a_program_that_is_missing_is_named(site):
    site.configure(harnesses={"gone": {"argv": ["no-such-agent"]}})
    assert "'no-such-agent' was not found" in refusal_of(site.new, "lead", harness="gone").message


@pytest.mark.skipif(sys.platform != "linux", reason="needs seccomp")
@pytest.mark.parametrize("answer", ["missing", "ignored"])
def test_without_landlock_nothing_starts(site, repo, answer):
    """A kernel that says yes and enforces nothing is found out by the proof alone."""
    without = [sys.executable, Path(__file__).with_name("without_landlock.py"), answer, site.acpmux.program]
    run = partial(subprocess.run, env=site.acpmux.env, capture_output=True, text=True)
    cause = {"missing": "not available", "ignored": "was not refused"}[answer]
    site.configure(worktreeSetup=["touch", str(site.user / "ran")])
    for cwd in (repo, site.user):
        error = json.loads(run([*without, "--json", "new"], cwd=cwd).stderr)["error"]
        assert (error["reason"], cause in error["message"]) == ("sandbox.unavailable", True)
    assert not (site.user / "ran").exists()
    until(lambda: not list(site.home.glob("worktrees/*")))
    assert git(repo, "for-each-ref", "--format=%(refname)") == "refs/heads/main\n"
    checks = json.loads(run([*without, "--json", "doctor"], cwd=repo).stdout)["checks"]
    assert [each["status"] for each in checks if each["subject"] == "sandbox"] == ["problem"]
