"""Each gets an error that names its cause, and leaves the repository as it was."""

import shutil
import sys
from pathlib import Path

import psutil
import pytest

from tests.rig.processes import is_running, peak_mib
from tests.rules.support import refused
from tests.rules.work import RESULT
from tests.system.site import MIB

CASES = '<testcase name="ok"/><testcase name="old"><failure/></testcase>'


def notes(site):
    return "".join(event.msg.text for event in site.client.events("lead", kinds=["landing_note"]))


def test_a_cycle_adds_no_task(site, project):
    project.start()
    project.wait()
    before = project.leftovers()
    with refused("task.invalid") as caught:
        project.add(dict.fromkeys(["free", "one", "two"], "finish"), one="two", two="one")
    assert "after each other" in caught.value.message and "free" not in caught.value.message
    assert (site.client.tasks("lead").tasks, project.leftovers()) == ([], before)


def lacks_repository(project):
    shutil.rmtree(project.repo / ".git")


def lacks_commit(project):
    lacks_repository(project)
    project.git("init", "-q")


def lacks_identity(project):
    project.git("config", "--remove-section", "user")
    project.git("config", "user.useConfigOnly", "true")


unfit = pytest.mark.parametrize(
    ("spoil", "remedy"),
    [(lacks_repository, "git init"), (lacks_commit, "commit once"), (lacks_identity, "user.email")],
)


@unfit
def test_no_tree_is_made_where_nothing_could_land(site, project, spoil, remedy):
    spoil(project)
    before = sorted(project.repo.rglob("*"))
    with refused("start.failed") as caught:
        project.start("write a one\nfinish")
    assert remedy in caught.value.message
    assert (site.client.sessions(), sorted(project.repo.rglob("*"))) == ([], before)


@unfit
def test_a_root_without_a_worktree_pauses_at_its_first_task_where_nothing_could_land(
    site, project, spoil, remedy
):
    spoil(project)
    site.new("lead", worktrees=True)
    project.add({"a": "write a one; finish"})
    waited = project.wait()
    assert (waited.state, project.task("a").state) == ("paused", "ready") and remedy in waited.reason


def test_a_repository_that_goes_missing_pauses_landing_until_it_is_back(site, project):
    project.start()
    project.wait()
    project.close_gate()
    project.add({"a": "write a one; finish"})
    project.await_gate()
    project.repo.rename(away := site.folder / "away")
    project.open_gate()
    waited = project.wait()
    assert waited.state == "paused" and str(project.repo) in waited.reason
    away.rename(project.repo)
    site.client.resume("lead", tree=True)
    assert (project.wait().state, project.landed(), project.task("a").attempts) == ("done", ["a"], 0)


def test_a_check_that_hangs_from_the_start_is_ended_and_nothing_lands_until_there_is_another(site, project):
    site.configure(checkTimeoutMs=1500)
    project.start(check=f"echo $$ > {site.folder}/pid; echo so far; trap '' TERM; sleep 600")
    project.add({"a": "write a one; finish"})
    waited = project.wait()
    assert waited.state == "paused"
    assert all(each in waited.reason for each in ("checkTimeoutMs", "acpmux session check lead", "so far"))
    assert not is_running(int((site.folder / "pid").read_text())) and project.head(RESULT) == project.head()
    site.configure(checkTimeoutMs=60_000)
    site.client.set_check("lead", project.check)
    assert (project.wait().state, project.landed(), project.task("a").attempts) == ("done", ["a"], 0)


def test_a_change_that_makes_the_check_hang_goes_back(site, project):
    site.configure(checkTimeoutMs=2000)
    project.start(check="if [ -e a ]; then sleep 600; fi")
    project.add({"a": "write a one; finish"})
    project.wait()
    assert "ran out of time" in project.sent_back("a")[0] and project.landed() == []


@pytest.mark.parametrize("flood", ["yes a line", "cat /dev/zero", "cat /dev/urandom"])
def test_a_check_that_floods_its_output_costs_little_disk_and_memory(site, project, flood):
    project.start(check=f"[ ! -e a ] || {{ echo first; {flood} | head -c {100 * MIB}; echo last; false; }}")
    project.add({"a": "write a one; finish"})
    project.wait()
    (message,) = project.sent_back("a")
    assert "last\n" in message and len(message) < 10_000 and project.landed() == []
    log = Path(site.client.events("lead", kinds=["check_finished"])[-1].msg.log).read_bytes()
    assert log.startswith(b"first\n") and log.endswith(b"last\n") and b"left out" in log
    assert len(log) < 9 * MIB
    assert max(map(peak_mib, [site.daemon, site.host, *site.host.children()])) < 90


def test_what_a_check_leaves_running_is_ended_before_its_result_counts(site, project):
    daemonise = f'{sys.executable} -c \'import os; os.setsid(); os.execlp("sleep", "sleep", "600")\''
    ways = ["sleep 600", "(trap '' TERM; exec sleep 600)", f"env -i PATH=$PATH {daemonise} >/dev/null 2>&1"]
    project.start(check="".join(f"{way} & echo $! >> {site.folder}/pids; " for way in ways) + "sleep 0.2")
    project.land({"a": "write a one; finish"})
    pids = [int(pid) for pid in (site.folder / "pids").read_text().split()]
    site.strays += map(psutil.Process, filter(is_running, pids))
    assert (len(pids), site.strays, project.landed()) == (6, [], ["a"])


@pytest.mark.parametrize(
    ("report", "why"),
    [
        (f"echo '<a>{CASES}'", "cannot be read as XML"),
        (f"echo '<!DOCTYPE a [<!ENTITY x \"y\">]><a>{CASES}</a>'", "entities"),
        (f"head -c {200 * MIB} /dev/zero", "larger than 128 MiB"),
    ],
    ids=["cut short", "entities", "huge"],
)
def test_a_report_that_cannot_be_used_is_named_with_its_fault(site, project, report, why):
    project.start(check=f'{report} > "$ACPMUX_JUNIT"; false')
    assert project.wait().state == "failed"
    assert why in notes(site)
    assert sum(file.stat().st_size for file in site.home.rglob("*") if file.is_file()) < 10 * MIB


def test_a_change_that_spoils_the_report_of_a_failing_tip_goes_back_with_the_fault(project):
    project.start(check=f"(echo '<a>{CASES}'; [ -e a ] || echo '</a>') > \"$ACPMUX_JUNIT\"; false")
    project.add({"a": "write a one; finish"})
    project.wait()
    assert project.landed() == [] and "cannot be read as XML" in project.sent_back("a")[0]


@pytest.mark.parametrize(
    ("start", "end", "passed"),
    [("<b>", "</b>", 1), ("<b><![CDATA[", "]]></b>", 1), ('<b c="', '"/>', None)],
    ids=["text", "CDATA", "attribute"],
)
def test_a_report_just_under_the_limit_is_read_in_little_memory(site, project, start, end, passed):
    (script := site.folder / "report.py").write_text(
        f"print('<a>{CASES}{start}' + 'x' * {120 * MIB} + '{end}</a>')"
    )
    project.start(check=f'{sys.executable} {script} > "$ACPMUX_JUNIT"; false')
    project.wait()
    assert site.client.tasks("lead").tests_passed == passed and ("one tag" in notes(site)) == (not passed)
    assert max(map(peak_mib, [site.daemon, site.host, *site.host.children()])) < 90
