import json
import os
import sys
from pathlib import Path

import pytest

from acpmux_actors.protocol.frames import Exited, ForgetTree, MakeFolders, Shutdown, Started, Write
from tests.host.rig import python, shell
from tests.rig.waiting import until

SHOW_ENV = python("import json, os; print(json.dumps(dict(os.environ)))")


def test_an_agent_gets_its_trees_environment_and_never_the_daemons(rig):
    rig.start_host(limits="export FROM=host")
    link = rig.link(env={"FROM": "daemon"})
    tree_env = {"FROM": "tree", "BOTH": "tree", "PATH": "/bin", "ACPMUX_SESSION_NAME": "inherited"}
    first = json.loads(link.run("a", SHOW_ENV, tree_env=tree_env, env={"BOTH": "own"})[0])
    assert (first["FROM"], first["BOTH"], first["PATH"]) == ("tree", "own", f"{rig.home.path}/bin:/bin")
    assert first["ACPMUX_HOME"] == first["ACPMUX_SESSION_HOME"] == rig.home.path
    assert "ACPMUX_SESSION_NAME" not in first
    assert json.loads(link.run("b", SHOW_ENV)[0])["BOTH"] == "tree"
    assert json.loads(link.run("c", SHOW_ENV, tree="other")[0])["FROM"] == "host"


def test_programs_are_found_on_the_agents_path_where_acpmux_comes_first(rig, link, tmp_path):
    program = tmp_path / "my-agent"
    program.write_text("#!/bin/sh\ncommand -v acpmux\n")
    program.chmod(0o700)
    shim = Path(link.run("a", ["my-agent"], env={"PATH": str(tmp_path)})[0].strip())
    assert shim == Path(rig.home.file("bin/acpmux"))
    assert sys.executable in shim.read_text()


def test_a_file_word_becomes_a_path_while_the_agent_lives(link):
    argv = ["sh", "-c", 'echo "$0"; cat "$0"', "{policy.toml}"]
    path, text = link.run("a", argv, files={"{policy.toml}": "deny"})[0].splitlines()
    assert (path[-5:], text) == (".toml", "deny")
    assert not os.path.exists(path)


def test_an_exit_reports_its_code_and_the_end_of_stderr_without_secrets(rig, link):
    secrets = {"ACPMUX_SESSION_TOKEN": "t0ken", "MY_API_KEY": "sk-123456789"}
    script = 'printf half; seq 100000 >&2; echo "$ACPMUX_SESSION_TOKEN $MY_API_KEY bye" >&2; exit 3'
    output, exited = link.run("a", shell(script), env=secrets)
    assert (output, exited.cause) == ("half\n", "exit")
    assert "code 3" in exited.detail
    assert exited.detail.endswith("100000\n***** ************ bye")
    assert len(exited.detail) < 5000
    link.start("b", ["cat"], env=secrets)
    on_disk = b"".join(path.read_bytes() for path in Path(rig.cwd).rglob("*") if path.is_file())
    assert not any(secret.encode() in on_disk for secret in secrets.values())


def test_a_signal_is_reported_by_number(link):
    assert "signal 9" in link.run("a", shell("kill -9 $$"))[1].detail


def test_a_line_past_the_limit_ends_only_that_agent(link):
    link.start("other", ["cat"])
    output, exited = link.run("a", shell("echo before; exec cat /dev/zero"))
    assert (output, exited.cause) == ("before\n", "frame.too_large")
    assert "64 MiB" in exited.detail
    link.send(Write("other", b"fine\n"))
    assert link.lines("other") == ["fine"]


@pytest.mark.parametrize(
    ("argv", "fields", "cause", "remedy"),
    [
        (["no-such-agent"], {}, "program.missing", "install it"),
        (["cat"], {"cwd": "/no/such/folder"}, "cwd.missing", "create it"),
        (["cat"], {"within": ["/usr"]}, "cwd.outside", "choose a directory"),
        (["/etc/passwd"], {}, "start.failed", "config.json"),
        (["cat"], {"env": {"A": "\0"}}, "start.failed", "config.json"),
        ([], {}, "start.failed", "config.json"),
    ],
)
def test_a_failed_start_gives_its_cause_and_remedy(link, argv, fields, cause, remedy):
    link.spawn("a", argv, **fields)
    answer = link.take(Started | Exited)
    assert (answer.cause, answer.writes) == (cause, 0)
    assert remedy in answer.detail


def test_agents_keep_the_users_limits_though_the_host_needs_more(rig):
    rig.start_host(limits="ulimit -Sn 40; umask 027")
    link = rig.link()
    for number in range(20):
        link.start(f"idle{number}", ["cat"])
    assert link.run("a", shell("ulimit -Sn; umask"))[0].split() == ["40", "0022"]


def test_a_host_out_of_descriptors_refuses_starts_and_can_still_end_agents(rig):
    rig.start_host(limits="ulimit -n 70")
    link = rig.link()
    link.start("first", ["cat"])
    for number in range(20):
        link.spawn(f"more{number}", ["cat"])
    assert "ulimit -n" in link.take(Exited).detail
    assert link.stop("first").cause == "exit"


def test_a_local_host_gives_a_new_daemon_the_environments_of_the_trees_that_remain(rig, link):
    for tree, value in [("a", "1"), ("b", "1"), ("c", "2"), ("d", "3"), ("d", "4")]:
        link.run("s", ["true"], tree=tree, tree_env={"KEY": value})
    link.send(ForgetTree("c"), ForgetTree("unknown"))
    link.run("s", ["true"], tree="a")
    assert rig.resume(link).welcome.environments == [[{"KEY": "1"}, ["a", "b"]], [{"KEY": "4"}, ["d"]]]


def test_a_remote_host_tells_no_environment_and_keeps_its_logins_umask(rig):
    rig.start_host("--remote", limits="umask 027")
    link = rig.link()
    assert link.run("a", shell("umask"), tree_env={"KEY": "1"})[0] == "0027\n"
    assert link.run("b", shell("umask"), umask=0)[0] == "0000\n"
    assert rig.resume(link).welcome.environments is None


def temporary_folder(link, tree, **env):
    script = 'mkdir -p "$TMPDIR/sealed/in"; chmod 500 "$TMPDIR/sealed"; echo "$TMPDIR"'
    return Path(link.run("a", shell(script), tree=tree, tree_env=env)[0].strip())


def test_each_tree_has_a_private_temporary_directory_until_it_is_forgotten(link, tmp_path):
    one, again, two = (temporary_folder(link, tree) for tree in ("one", "one", "two"))
    assert one == again != two
    assert (one.stat().st_mode & 0o777, str(one.parent)) == (0o700, os.path.realpath("/tmp"))
    link.start("last", ["cat"], tree="one")
    link.send(ForgetTree("one"))
    assert temporary_folder(link, "two") == two and one.exists()
    link.stop("last")
    until(lambda: not one.exists())
    assert two.exists()


def test_the_temporary_directory_is_below_the_trees_own_unless_that_is_in_its_home(link):
    base = temporary_folder(link, "base")
    assert temporary_folder(link, "a", TMPDIR=str(base)).parent == base
    assert temporary_folder(link, "b", TMPDIR=str(base), HOME=str(base)).parent == base.parent
    assert temporary_folder(link, "c", TMPDIR=str(base / "missing")).parent == base.parent


def test_temporary_directories_go_with_their_host_or_else_with_the_next(rig, link):
    left = temporary_folder(link, "tree")
    rig.hosts[0].kill()
    rig.hosts[0].wait()
    host = rig.start_host()
    assert not left.exists()
    folder = temporary_folder(link := rig.link(), "tree")
    link.say(Shutdown())
    host.wait()
    assert not folder.exists()


def test_folders_are_made_with_the_agents_umask_before_it_reads_what_follows(link, tmp_path):
    link.start("a", ["sh", "-c", "read line; ls -ld new/inner"], cwd=str(tmp_path), umask=0o027)
    link.send(MakeFolders("gone", ["other/file"]), MakeFolders("a", ["new/inner/file"]), Write("a", b"\n"))
    assert link.outcome("a")[0].startswith("drwxr-x---")
