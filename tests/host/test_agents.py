import json
import os
import sys
from pathlib import Path

import pytest

from acpmux_actors.protocol.frames import Exited, Started, Write
from tests.host.rig import python, shell

SHOW_ENV = python("import json, os; print(json.dumps(dict(os.environ)))")


def test_an_agent_gets_its_trees_environment_or_else_the_daemons(rig):
    rig.start_host()
    link = rig.link(env={"FROM": "daemon"})
    tree_env = {"FROM": "tree", "BOTH": "tree", "PATH": "/bin", "ACPMUX_SESSION_NAME": "inherited"}
    first = json.loads(link.run("a", SHOW_ENV, tree_env=tree_env, env={"BOTH": "own"})[0])
    assert (first["FROM"], first["BOTH"], first["PATH"]) == ("tree", "own", f"{rig.home.path}/bin:/bin")
    assert first["ACPMUX_HOME"] == first["ACPMUX_SESSION_HOME"] == rig.home.path
    assert "ACPMUX_SESSION_NAME" not in first
    assert json.loads(link.run("b", SHOW_ENV)[0])["BOTH"] == "tree"
    assert json.loads(link.run("c", SHOW_ENV, tree="other")[0])["FROM"] == "daemon"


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
