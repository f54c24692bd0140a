"""`kill -9` while work lands, judged by git and by the check's own record."""

import os
import time
from collections import Counter
from contextlib import suppress
from random import Random

import psutil

from tests.rig.processes import kill
from tests.rig.waiting import until
from tests.rules.work import RESULT
from tests.system.site import size

KILLS = size(6, 100)
SEED = int(os.environ.get("ACPMUX_SEED", 0))
VICTIMS = ("daemon", "host", "daemon and host", "host and its children")


def strike(site, victims):
    status = site.client.status()
    chosen = [psutil.Process(status.pid)] if "daemon" in victims else []
    if "host" in victims and status.host_pid:
        with suppress(psutil.NoSuchProcess):
            chosen.append(host := psutil.Process(status.host_pid))
            chosen += host.children(recursive=True) if "children" in victims else []
    kill(*chosen)
    if "daemon" in victims:
        until(lambda: not site.is_listening())  # a process that it was starting may hold its socket a moment


def test_killing_the_daemon_and_the_host_loses_nothing_and_lands_nothing_twice_or_unchecked(site, project):
    site.configure(landAttempts=100, loopGuard=0)
    start, random, names = project.commit({"shared": ""}), Random(SEED), []
    project.start(capacity=3)

    def is_landing():
        """It keeps the board supplied, and the tree going: with both dead, its environment is gone."""
        site.client.resume("lead", tree=True)
        board = site.client.tasks("lead")
        assert [each for each in board.tasks if each.state in ("failed", "blocked")] == []
        if sum(each.state != "done" for each in board.tasks) < 4:
            batch = [f"{kind}{len(names)}" for kind in ("good", "bad", "shared", "shared-too", "later")]
            project.add(
                {f"lander-{name}": "go" for name in batch}, **{f"lander-{batch[-1]}": f"lander-{batch[1]}"}
            )
            names.extend(f"lander-{name}" for name in batch)
        return board.queue

    for number in range(KILLS):
        until(is_landing)
        time.sleep(random.uniform(0, 1.2))  # so that what the last kill started again gets somewhere
        until(is_landing)
        time.sleep(random.uniform(0, 0.05))
        strike(site, VICTIMS[number % len(VICTIMS)])
        site.client.close()  # one that loses both takes that for a stop, and starts no daemon
        site.client = project.client = site.connect()
    while (waited := project.wait()).state == "paused" and "environment" in waited.reason:
        site.client.resume("lead", tree=True)

    unfinished = [name for state, each in waited.tasks.items() if state != "done" for name in each]
    troubles = {name: site.client.events(name, kinds=["start_failed"]) for name in unfinished}
    assert waited.state == "done", f"{waited.state}, {waited.reason}: {troubles}"
    runs, landed = project.runs(), project.landed()
    print(KILLS, "kills:", len(names), "tasks,", dict(Counter(run.code for run in runs)), "runs by exit code")
    assert Counter(landed) == Counter(names)
    assert project.unchecked() == [] and {run.code for run in runs} == {"0", "1"}
    assert project.files() == sorted([".gitignore", "readme", "shared", *names])
    assert {project.read(name) for name in names} == {b"good\n"}
    assert sorted(project.read("shared").decode().split()) == sorted(
        each for each in names if "shared" in each
    )
    tips = project.git("log", "--walk-reflogs", "--format=%H", RESULT).split()
    line = project.git("log", "--first-parent", "--format=%H", RESULT).split()
    assert tips == [commit for commit in line if commit in tips]
    assert {each.commit for each in site.client.tasks("lead").tasks} == set(line[: len(names)])
    assert (project.head("main"), project.git("status", "--porcelain")) == (start, "")
    project.git("fsck", "--no-dangling")
    site.client.merge("lead")
    assert (site.client.clean().kept, project.leftovers()) == ([], [])


def test_what_a_failed_check_said_reaches_its_author_after_both_were_killed(site, project):
    project.start(capacity=1)
    project.wait()
    project.add({"a": "write a BAD; finish", "hog": "hang"})
    until(lambda: project.task("a").attempts)
    strike(site, "daemon and host")
    site.client = project.client = site.connect()
    site.client.cancel_task("lead/hog")
    site.client.resume("lead", tree=True)
    project.wait()
    (message,) = project.sent_back("a")
    assert "> a\n" in message and project.task("a").attempts == 1
