"""What is left when a daemon or a host is killed, and who starts the next one."""

import os
import time

import psutil
import pytest

from acpmux_actors.client import Record
from acpmux_actors.client.exchange import reply_text
from acpmux_actors.system import launch
from acpmux_actors.system.home import Home, listen
from tests.rig.processes import kill, survivors
from tests.rig.waiting import FULL, until
from tests.system.site import mail, size

QUIET_SECONDS = 1  # several times what a daemon needs to show up as a process


def test_200_queued_prompts_each_run_once_though_the_daemon_dies_as_they_drain(site):
    gate, texts = site.folder / "gate", [f"prompt {number}" for number in range(200)]
    site.new("gated", str(gate))
    wire = site.wire()
    for text in texts:
        wire.request("session/prompt", **mail("gated", text, promptId=text))
    assert [wire.verdict() for _ in texts] == ["queued"] * 200
    daemon = site.daemon
    gate.touch()
    first = wire.response(20)
    kill(daemon)

    assert site.client.wait("gated").state == "done"
    assert site.seen("gated") == [str(gate), *texts]
    assert site.outcomes("gated") == ["completed"] * 201
    again = site.client.start_exchange("gated", "anything", prompt_id=texts[19])
    assert again.receipt.duplicate and site.client.result(again.answer) == first.result
    assert len(site.seen("gated")) == 201


@pytest.mark.parametrize("host_too", [False, True])
def test_every_chunk_that_a_client_saw_is_in_the_log_after_a_kill(site, host_too):
    site.new("solo")
    wire, doomed = site.wire(), [site.daemon, site.host][: 1 + host_too]
    wire.request("session/prompt", **mail("solo", "stream 5000", attach=True))
    seen = []
    while "result" not in (message := wire.take()):
        if message.method == "session/update":
            seen.append(reply_text(Record(kind="session_update", msg=message.params["update"])))
    kill(*doomed)

    assert site.said("solo") == ["".join(seen)] == ["".join(f"{number} " for number in range(5000))]
    assert site.outcomes("solo") == ["completed"]


def test_a_turn_that_ends_while_there_is_no_daemon_is_logged_whole_by_the_next(site):
    foreground = site.acpmux.start("daemon", "run")
    until(site.is_listening)
    gate = site.folder / "gate"
    site.new("gated", str(gate))
    until(lambda: site.seen("gated"))
    foreground.kill()
    foreground.wait()
    gate.touch()
    until(lambda: site.journal("gated", "turn_ended"))

    assert site.client.wait("gated").state == "done"
    assert site.said("gated") == ["before after"]


def test_a_wait_goes_on_across_any_number_of_restarts(site):
    gate = site.folder / "gate"
    site.new("gated", str(gate))
    waiter = site.connect()
    waiting = waiter.start_wait("gated")
    for _ in range(6):
        kill(site.daemon)
        site.client.status()
        list(waiter.notifications(0.1, waiting))
    gate.touch()
    assert waiter.result(waiting).text == "before after"


def test_a_cut_turn_is_interrupted_once_however_often_the_machine_restarts(site):
    site.new("lead", "spawn lane echo started; hang")
    site.client.wait("lead")
    until(lambda: site.client.info("lead/lane").last_line == "started")  # or the turn would be run again
    site.client.send("lead/lane", "recall")
    kill(site.daemon, site.host)
    assert site.client.wait("lead", tree=True).state == "paused"  # its environment is gone
    for _ in range(3):
        site.client.resume("lead", tree=True)
        assert site.client.wait("lead", tree=True).state == "done"
        kill(site.daemon, site.host)

    assert site.outcomes("lead/lane") == ["interrupted", "completed"]
    assert site.seen("lead/lane") == ["echo started\nhang", "recall"]
    assert site.client.last("lead/lane").text == "echo started\nhang"
    reports = [each.body for each in site.journal("lead", "mail") if each.kind == "report"]
    assert ["interrupted" in report for report in reports] == [True, False]


@pytest.mark.parametrize("daemon_too", [False, True])
def test_agents_that_a_killed_host_left_behind_are_ended(site, daemon_too):
    site.new("stubborn", "go")
    site.strays += map(psutil.Process, until(lambda: site.notes("stubborn"))[0])
    until(lambda: site.client.info("stubborn").last_line == "half done")  # or the turn would be run again
    kill(*[site.host, site.daemon][: 1 + daemon_too])

    site.client.wait("stubborn")
    assert site.outcomes("stubborn") == ["interrupted"]
    until(lambda: not survivors(site.strays))


def test_the_host_revives_the_daemon_three_times_a_minute(site):
    site.new("solo", "hang")
    turn, began = until(lambda: site.client.info("solo").turn), time.monotonic()
    for _ in range(3):
        kill(site.daemon)
        until(site.is_listening)
        assert site.client.info("solo").turn == turn
    kill(site.daemon)

    time.sleep(QUIET_SECONDS)
    if FULL or site.running("daemon"):
        until(lambda: site.running("daemon"))
        assert time.monotonic() - began >= 60
    assert site.client.info("solo").turn == turn


@pytest.mark.parametrize("acpmux", ["acpmux", "env -u ACPMUX_SESSION_TOKEN acpmux"])
def test_neither_the_host_nor_an_agents_command_replaces_a_foreground_daemon(site, acpmux):
    foreground = site.acpmux.start("daemon", "run")
    until(site.is_listening)
    gate = site.folder / "gate"
    wait = f"touch {gate}; while test -e {gate}; do sleep 0.05; done; touch {gate}"
    site.new("solo", f"sh {wait}; {acpmux} daemon start & {acpmux} session capacity solo 99")
    until(gate.exists)
    foreground.kill()
    foreground.wait()
    gate.unlink()
    until(gate.exists)

    time.sleep(QUIET_SECONDS)
    assert site.running("daemon") == []
    assert site.client.wait("solo").text.endswith("exit 5")  # the command waited for the person's daemon


def test_of_daemons_that_race_for_a_home_exactly_one_stays(site):
    racers = [launch.spawn("daemon", Home(site.home)) for _ in range(size(3, 12))]
    assert [launch.complaint(racer) for racer in racers] == [""] * len(racers)
    until(lambda: sum(racer.poll() is None for racer in racers) == 1)

    assert [racer.pid for racer in racers if racer.poll() is None] == [site.daemon.pid]
    assert site.running("host") == [site.host]
    assert "daemon stop" in site.acpmux("daemon", "run", code=1).stderr
    assert site.new("solo").name == "solo"


@pytest.mark.parametrize("leftover", ["socket", "file", "dangling link"])
def test_a_dead_daemons_lock_and_sockets_do_not_block_the_next(site, leftover):
    for name in ("daemon.lock", "host.lock"):
        (site.home / name).write_text(str(os.getpid()))  # a pid that is in use again
    for name in ("acpmux.sock", "link.sock", "relay.sock"):
        path = site.home / name
        if leftover == "socket":
            listen(str(path)).close()
        elif leftover == "file":
            path.write_text("junk")
        else:
            path.symlink_to("nowhere")

    assert site.acpmux("run", "echo alive").stdout == "alive\n"
