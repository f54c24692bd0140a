"""The virtual world: it replays from its seed, and its faults do what they say."""

import json
import os
import subprocess
import sys

import pytest

from acpmux_actors import Refusal
from acpmux_actors.actors.messages import Deliver
from acpmux_actors.harness import Swarm
from acpmux_actors.harness.virtual.clock import Stuck

pytestmark = pytest.mark.virtual


def eventful_run(seed):
    with Swarm(seed) as swarm, swarm.racing():
        swarm.world.clock.latency_ms = seed % 2 * 20
        swarm.add_host("box")
        swarm.new("lead", capacity=2, policy="approve-all")
        swarm.attach("lead", tree=True)
        for name in "abcd":
            swarm.new(name, "work 1\nsend .. hi\nask", parent="lead", host="box" if name == "a" else None)
        swarm.crash_daemon()
        swarm.advance(1)
        swarm.lose_power()
        swarm.wait("lead", tree=True)
        swarm.check()
        return json.dumps([swarm.journal, [swarm.events(each.name) for each in swarm.sessions()]])


def test_a_seed_replays_exactly_whatever_the_hash_seed():
    code = f"import runpy; run = runpy.run_path({__file__!r})['eventful_run']; print(run(0), run(1), end='')"
    env = os.environ | {"PYTHONHASHSEED": "12345"}
    elsewhere = subprocess.run(
        [sys.executable, "-c", code], env=env, capture_output=True, text=True, check=True
    )
    assert elsewhere.stdout == f"{eventful_run(0)} {eventful_run(1)}"


def test_seeds_order_simultaneous_events_differently():
    def order(seed):
        with Swarm(seed) as swarm:
            swarm.new("lead", "spawn a work 1\nspawn b work 1\nspawn c work 1")
            swarm.wait("lead", tree=True)
            return tuple(mail.sender for mail in swarm["lead"].mail)

    assert len({order(seed) for seed in range(6)}) > 1


def test_a_crash_keeps_unsynced_output_and_a_power_cut_loses_it(swarm):
    async def talker(turn):
        for word in "kept", "lost":
            await turn.sleep(1)
            turn.say(word)
        await turn.hang()

    swarm.script({"solo": talker})
    swarm.new("solo", "go")
    swarm.advance(1)
    swarm.crash_daemon()
    swarm.send("solo", "synced", wake=False)
    swarm.advance(1)
    swarm.lose_power()
    assert "".join(event.msg.content.text for event in swarm["solo"].events("session_update")) == "kept"


@pytest.mark.parametrize("point", ["before commit", "after commit", "before send", "after send"])
def test_the_daemon_can_die_at_each_point(swarm, point):
    swarm.new("solo")
    swarm.crash_daemon_at(point)
    receipt = swarm.send("solo", "echo once")
    assert bool(receipt.get("duplicate")) == (point != "before commit")
    assert f"*** the daemon dies {point}" in swarm.transcript()
    assert swarm["solo"].texts == ["echo once"]


def test_agents_work_on_while_there_is_no_daemon(swarm):
    swarm.new("solo", "work 60")
    swarm.crash_daemon(restart=False)
    swarm.advance(minutes=5)
    assert len(swarm["solo"].journal("turn_ended")) == 1
    assert swarm["solo"].turns[0].minutes == 5


def test_a_full_disk_refuses_mail_until_there_is_room(swarm):
    swarm.new("solo")
    with swarm.full_disk(), pytest.raises(Refusal, match="disk"):
        swarm.send("solo", "refused")
    swarm.fail_commits(1)
    with pytest.raises(Refusal, match="disk"):
        swarm.send("solo", "refused too")
    swarm.ask("solo", "taken")
    assert swarm["solo"].texts == ["taken"]


def test_a_broken_actor_is_an_expected_fault_and_any_other_bug_is_not(swarm):
    swarm.new("solo")
    with swarm.broken_actor("solo", on=Deliver), pytest.raises(Refusal, match="InjectedBug"):
        swarm.send("solo", "refused")
    swarm.check()

    swarm.world.hooks.messages.append(lambda address, message: isinstance(message, Deliver) and 1 / 0)
    with pytest.raises(Refusal):
        swarm.send("solo", "refused")
    with pytest.raises(AssertionError, match="ZeroDivisionError"):
        swarm.check()
    swarm.journal.clear()


def test_a_remote_agent_outlives_its_link_but_not_its_host(swarm):
    swarm.add_host("box", {"/project": "/srv/project"})
    swarm.new("far", "work 60", host="box")
    swarm.drop_link("box")
    swarm.advance(minutes=5)
    assert swarm["far"].status == "unreachable"
    swarm.restore_link("box")
    assert swarm.wait("far").text == "worked 60 s"
    swarm.send("far", "hang")
    swarm.crash_host("box")
    assert swarm["far"].outcomes == ["completed", "interrupted"]
    assert swarm["far"].journal("opened")[0].cwd == "/srv/project"


@pytest.mark.parametrize("host", [None, "box"])
def test_an_agents_client_is_known_for_that_agent(swarm, host):
    swarm.add_host("box")
    swarm.new("caller", "hang", host=host)
    swarm.new("other", shared=True)
    swarm.client("caller").send("other", "hi")
    assert swarm["other"].mail[0].sender == "caller"
    refusal = swarm.raw("caller").call("_acpmux/resume", sessionId="other").error
    assert refusal.data.reason == "permission.person_required"


def test_a_raw_client_that_stops_reading_misses_nothing(swarm):
    editor = swarm.raw()
    session = editor.call("session/new", cwd="/project", mcpServers=[]).result.session_id
    editor.stop_reading()
    prompt = editor.request("session/prompt", sessionId=session, prompt=[{"type": "text", "text": "hi"}])
    swarm.ask(session, f"stream 2000 {'x' * 500}")
    assert editor.answer(prompt).result.stop_reason == "end_turn"
    chunks = [each["update"] for each in editor.received("session/update")]
    said = "".join(each.content.text for each in chunks if each.session_update == "agent_message_chunk")
    assert said == "You said: hi" + "x" * 1_000_000


def test_stopping_the_daemon_ends_every_process(swarm):
    swarm.new("lead", "spawn a hang\nhang")
    swarm.call("_acpmux/shutdown")
    swarm.advance()
    assert swarm.world.processes() == []
    assert swarm["lead"].summary.paused == "the daemon was stopped"


def test_a_background_command_keeps_an_idle_process(swarm):
    async def solo(turn):
        turn.leave_running(3600)

    swarm.script({"kept": solo})
    swarm.new("kept", "go")
    swarm.new("stopped", "go")
    swarm.advance(minutes=30)
    assert [process.agent.name for process in swarm.world.processes()] == ["kept"]


def test_the_host_refuses_what_is_missing_or_outside(swarm):
    swarm.world.missing_dirs.add("/gone")
    swarm.configure(harnesses={"other": {"argv": ["not-installed"]}})
    with pytest.raises(Refusal, match="/gone does not exist"):
        swarm.new("a", cwd="/gone")
    with pytest.raises(Refusal, match="'not-installed' was not found"):
        swarm.new("a", harness="other")
    swarm.new("a")
    assert "outside" in swarm.ask("a", 'call Agent {"name": "b", "message": "hi", "cwd": "/etc"}').text


def test_waiting_for_what_cannot_happen_fails_at_once(swarm):
    swarm.configure(stall_ms=0)
    swarm.new("solo", "hang")
    assert (swarm.wait("solo", timeout=90).state, swarm.minutes) == ("timeout", 1.5)
    with pytest.raises(Stuck, match="Nothing is left to happen"):
        swarm.wait("solo")
    with pytest.raises(Stuck, match="still false"):
        swarm.until(lambda: swarm["solo"].outcomes)


def test_the_transcript_keeps_agents_text_harmless(swarm):
    swarm.new("solo", "echo \x1b[2J")
    swarm.wait("solo")
    assert r"turn 1 ends (end_turn): \x1b[2J" in swarm.transcript()
    assert "\x1b" not in swarm.transcript()


def test_the_transcript_has_the_requests_that_change_something(swarm):
    swarm.new("solo")
    swarm.call("_acpmux/set_rules", sessionId="solo", allow=["make *"])
    swarm.rules()
    assert "the person: set_rules" in swarm.transcript()
    assert "forum/rules" not in swarm.transcript()
