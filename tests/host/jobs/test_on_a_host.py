import os
from pathlib import Path

import msgspec
import pytest

from acpmux_actors.protocol.frames import Exited, JobDone, RunJob, Stop
from acpmux_actors.protocol.jobs import Check, Clean, FindStart, Inspect, Retire
from tests.host.jobs.project import ENV, head
from tests.host.rig import python, shell
from tests.rig.processes import is_running
from tests.rig.repos import branches, write


def send(link, stream, job, **fields):
    link.send(RunJob(stream, msgspec.to_builtins(job), "tree", **{"tree_env": ENV} | fields))


def do(link, stream, job, **fields):
    send(link, stream, job, **fields)
    done = link.take(JobDone, stream)
    assert done.error == ""
    return done.result


def check(repo, command, scratch="acpmux-check"):
    return Check(str(repo), scratch, head(repo), command, None, 20_000, 1)


@pytest.fixture
def fifo(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    return tmp_path / "fifo"


def test_a_job_is_answered_once_with_its_result_or_its_error(link, repo):
    send(link, "1", FindStart(str(repo), "fix", ""))
    assert do(link, "1", FindStart(str(repo), "other", ""))["branch"] == "acpmux/fix"
    send(link, "1", FindStart(str(repo), "other", ""))
    send(link, "2", FindStart(str(repo.parent), "fix", ""), delay_ms=50)
    done = link.take(JobDone)
    assert (done.stream, done.result) == ("2", None) and "git init" in done.error


def test_a_stopped_check_is_gone_before_the_next_in_its_worktree_and_others_run_meanwhile(link, repo, fifo):
    send(link, "1", check(repo, f"trap '' TERM; echo $$ > {fifo}; exec sleep 60"))
    pid = int(fifo.read_text())
    send(link, "2", check(repo, f"ps -o stat= -p {pid} | grep -v Z"))
    assert do(link, "3", check(repo, "true", "acpmux-other"))["code"] == 0
    link.send(Stop("1"))
    done = link.take(JobDone)
    assert (done.stream, done.result["output"]) == ("2", "")


def test_a_new_host_ends_the_check_of_one_that_was_killed(rig, link, repo, fifo):
    send(link, "1", check(repo, f"touch left; echo $$ > {fifo}; exec sleep 60"))
    pid = int(fifo.read_text())
    rig.hosts[0].kill()
    rig.hosts[0].wait()
    rig.start_host()
    assert do(rig.link(), "1", check(repo, "ls"))["output"] == "src\n" and not is_running(pid)


AGENT = """
from subprocess import *
server = Popen(["sh", "-c", "sleep 60 </dev/null & echo $!; cat"], stdin=PIPE, start_new_session=True)
command = Popen(["sh", "-c", "sleep 60 | sleep 60 & echo $!; wait"], stdin=DEVNULL, start_new_session=True)
input()
"""


def test_a_job_first_ends_an_agents_commands_but_not_the_agent_or_its_servers(link, repo):
    started = link.start("agent", python(AGENT), branch="acpmux-x")
    pids = list(map(int, link.lines("agent", 2)))
    Path(started.cwd, "new \udcff").touch()
    done = do(link, "1", Inspect(started.cwd, started.commit, "Done"), after=["agent"])
    assert done["unlanded"] == ["new \\udcff"]
    assert is_running(started.pid) and sorted(map(is_running, pids)) == [False, True]


def test_a_removal_waits_for_an_agent_that_is_ending_and_spares_a_live_ones_worktree(link, repo):
    for name in ("ending", "live", "spared"):
        link.start(name, shell("trap '' TERM; echo; sleep 60"), branch=f"acpmux-{name}")
        link.lines(name)
    link.stop("spared")
    link.send(Stop("ending"))
    cleaned = do(link, "1", Clean({}, {}, [], ["acpmux-spared"], force=True))
    assert cleaned["removed"] == ["acpmux-ending"] and link.take(Exited, "ending")
    assert do(link, "2", Retire("acpmux-live"))["kept"] == cleaned["kept"] != []
    assert branches(repo) == ["acpmux-live", "acpmux-spared", "main"]


def test_gits_that_hang_hold_up_no_other_repositorys_job(link, repo, tmp_path):
    write(tmp_path, {"tools/git": "#!/bin/sh\nexec sleep 600\n"})
    (tmp_path / "tools/git").chmod(0o700)
    hanging = ENV | {"PATH": f"{tmp_path}/tools:{ENV['PATH']}"}
    for number in range(4):
        job = msgspec.to_builtins(FindStart(str(repo), f"stuck{number}", ""))
        link.send(RunJob(f"stuck{number}", job, "stuck", hanging))
    assert do(link, "1", FindStart(str(repo), "fix", ""))["branch"] == "acpmux/fix"
