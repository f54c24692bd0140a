"""What is left when the daemon, a host, an agent, a link or the disk fails."""

import pytest

from acpmux_actors.actors.messages import HostSaid
from acpmux_actors.daemon.inputs import Tell
from acpmux_actors.protocol import jsonrpc
from acpmux_actors.protocol.frames import Lines
from tests.rules.support import (
    MINUTE,
    by_turn,
    errors,
    listen,
    most_turns_at_once,
    prompt,
    read_only,
    refused,
    reports,
    seen,
    slots,
    statuses,
    tree,
    waiting,
    wake_reasons,
)

POINTS = ["before commit", "after commit", "before send", "after send"]


def running(swarm):
    return sorted(process.agent.name for process in swarm.world.processes())


# The daemon


@pytest.mark.parametrize("how", ["crash", "restart"])
def test_the_next_daemon_adopts_each_turn_with_its_age_slot_requests_and_tool_calls(swarm, how):
    tree(swarm, {"asker": "ask", "waiter": "wait 300", "worker": "work 600", "next": "hang"}, capacity=3)
    swarm.advance(60)
    before = swarm.sessions(), swarm.pending()
    swarm.crash_daemon() if how == "crash" else swarm.call("_acpmux/shutdown", keepAgents=True)
    swarm.advance(60)
    assert (swarm.sessions(), swarm.pending()) == before
    assert slots(swarm) == (3, 1)

    swarm.allow("lead/asker")
    swarm.send("lead/waiter", "news", from_agent="ci")
    swarm.wait("lead/worker")
    assert (swarm["lead/asker"].replies, wake_reasons(swarm["lead/waiter"])) == (["allowed"], ["mail"])
    assert swarm["lead/worker"].replies == ["worked 600 s"]
    assert len(swarm["lead/worker"].journal("started")) == 1


def test_what_agents_do_while_there_is_no_daemon_is_taken_up_by_the_next(swarm):
    swarm.script({"lead": read_only})
    tree(swarm, {"a": "sleep 5\necho finished alone", "b": "sleep 5\nsend .. anyone there?\nhang"})
    swarm.crash_daemon(restart=False)
    swarm.advance(60)
    swarm.status()

    assert sorted(swarm["lead"].texts) == ["anyone there?", "finished alone"]
    assert errors(swarm["lead/b"]) == [None]


def test_a_spawn_in_preparation_is_finished_by_the_next_daemon(swarm):
    swarm.traits("lead/a", start_seconds=20)
    swarm.new("lead", "spawn a echo born")
    swarm.crash_daemon()
    swarm.wait("lead", tree=True)

    assert (errors(swarm["lead"]), swarm["lead/a"].replies) == ([None], ["born"])


@pytest.mark.parametrize("skip", [0, 2, 4, 6, 8])
@pytest.mark.parametrize("point", POINTS)
def test_nothing_is_lost_or_repeated_wherever_the_daemon_dies(swarm, point, skip):
    tree(swarm, {"a": None, "b": None}, capacity=1)
    swarm.crash_daemon_at(point, skip)
    swarm.send("lead", "send a send .. from a; work 1\nsend b send .. from b; work 1")
    swarm.advance(5)

    assert any(entry["event"] == "fault" for entry in swarm.journal)
    assert [text.strip() for text in swarm["lead"].texts[1:]] == [
        "from a",
        "worked 1 s",
        "from b",
        "worked 1 s",
    ]
    assert (most_turns_at_once(swarm), slots(swarm)) == (1, (0, 0))


def test_each_of_200_queued_prompts_runs_once_though_the_daemon_keeps_dying(swarm):
    swarm.new("solo", "sleep 1")
    texts = [f"sleep 1\necho {number}" for number in range(200)]
    for text in texts:
        swarm.send("solo", text)
    for point in POINTS * 2:
        swarm.crash_daemon_at(point)
        swarm.advance(20)
    swarm.wait("solo")

    assert swarm["solo"].replies[1:] == [str(number) for number in range(200)]


def test_every_chunk_that_a_client_saw_is_in_the_log_after_a_crash(swarm):
    swarm.new("solo")
    connection = swarm.raw()
    connection.answer(prompt(connection, "solo", "stream 5000"))
    swarm.crash_daemon()

    updates = [each["update"] for each in connection.received("session/update")]
    shown = "".join(each.content.text for each in updates if each.session_update == "agent_message_chunk")
    assert swarm["solo"].replies == [shown] == ["".join(f"{number} " for number in range(5000))]


# The host


@pytest.mark.seeds(3)
def test_after_a_reboot_a_cut_turn_settles_once_and_waiting_mail_goes_on(swarm):
    swarm.script({"lead": read_only})
    tree(swarm, {"cut": "echo so far\nhang", "next": "echo ran"}, capacity=1)
    swarm.send("lead/cut", "for later", from_agent="ci", wake=False)
    for _ in range(3):
        swarm.lose_power()
    swarm.resume("lead")
    swarm.advance(hours=5)

    assert (swarm["lead/cut"].outcomes, swarm["lead/cut"].texts) == (["interrupted"], ["echo so far\nhang"])
    assert [(mail.outcome, mail.text) for mail in swarm["lead"].mail] == [
        ("interrupted", "so far"),
        ("completed", "ran"),
    ]
    assert slots(swarm) == (0, 0)


def test_a_reboot_withdraws_the_requests_of_the_turns_that_it_cut(swarm):
    swarm.new("solo", "ask")
    swarm.crash_host()

    assert (swarm.pending(), swarm.wait("solo").state) == ([], "failed")


@pytest.mark.parametrize("restores", ["resume", "load"])
def test_the_next_turn_restores_the_conversation_with_its_mode_and_model(swarm, restores):
    swarm.traits("solo", restores=restores)
    swarm.new("solo", "echo first reply")
    swarm.call("session/set_mode", sessionId="solo", modeId="plan")
    swarm.call("session/set_config_option", sessionId="solo", configId="model", value="large")
    swarm.lose_power()

    assert swarm.ask("solo", "choices").text == '{"mode": "plan", "model": "large"}'
    assert swarm["solo"].journal("opened")[1].method == f"session/{restores}"
    assert str(swarm["solo"].events("session_update")).count("first reply") == 1
    assert "echo first reply" in swarm.ask("solo", "recall").text
    assert swarm["solo"].events("context_lost") == []


@pytest.mark.parametrize(
    "traits", [{"restores": "load", "restore_fails": True}, {"restores": "none"}], ids=str
)
def test_a_conversation_that_cannot_be_restored_starts_from_an_extract_and_the_loss_is_reported(
    swarm, traits
):
    swarm.script({"lead": read_only})
    swarm.traits("lead/a", **traits)
    tree(swarm, {"a": "stream 200 " + "x" * 1000}, model="large")
    swarm.send("lead/a", "echo the latest")
    swarm.kill_agent("lead/a")

    assert '"model": "large"' in swarm.ask("lead/a", "choices").text
    [extract] = seen(swarm["lead/a"], "earlier conversation")
    assert "the latest" in extract.text and len(extract.text) < 40_000
    assert len(swarm["lead/a"].events("context_lost")) == 1
    assert ["could not be restored" in report for report in reports(swarm["lead"])] == [False, False, True]


# An agent


def test_an_agents_exit_fails_only_its_own_turn_with_its_code_and_stderr(swarm):
    swarm.script({"lead": read_only})
    tree(swarm, {"sibling": "work 5", "a": "echo so far\nexit 7"})
    swarm.advance(5)

    assert (swarm["lead/a"].outcomes, swarm["lead/sibling"].outcomes) == (["errored"], ["completed"])
    for words in ("code 7", "the script said exit", "so far"):
        assert words in reports(swarm["lead"])[0]


def test_the_death_of_an_idle_agent_fails_nothing(swarm):
    swarm.new("solo", "echo one")
    swarm.kill_agent("solo")

    assert swarm["solo"].status == "idle"
    assert swarm.send("solo", "echo two", from_agent="ci").delivery == "started"
    assert swarm["solo"].outcomes == ["completed", "completed"]


@pytest.mark.parametrize(
    "noise",
    [
        b"npm WARN deprecated",
        b"\xff\xfe",
        b"[1, 2]",
        b'{"jsonrpc": "2.0", "method": "session/update", "params": {"update": 7}}',
        b'{"jsonrpc": "2.0", "method": 7}',
        b"[" * 100_000,
    ],
    ids=lambda noise: repr(noise[-20:]),
)
def test_noise_on_stdout_is_logged_and_ends_nothing(swarm, noise):
    async def noisy(turn):
        turn.say("before, ")
        turn.raw(noise + b"\n")
        return "after"

    swarm.script({"solo": noisy})
    swarm.new("solo", "go")

    assert (swarm["solo"].outcomes, swarm["solo"].replies) == (["completed"], ["before, after"])
    assert len(swarm["solo"].events("agent_noise")) == 1


def test_a_client_that_stops_reading_holds_up_nobody_and_misses_nothing(swarm):
    async def verbose(turn):
        for _ in range(20):
            turn.say("x" * 100_000)
            await turn.sleep(1)

    swarm.script({"solo": verbose})
    swarm.new("solo")
    slow = swarm.raw()
    slow.call("_acpmux/attach", sessionId="solo", afterSeq=0)
    slow.stop_reading()
    swarm.send("solo", "go")

    assert swarm.wait("solo", timeout=21).state == "done"
    assert slow.received("_acpmux/event") == swarm["solo"].events()


# The disk, and bugs


def test_with_the_disk_full_new_mail_is_refused_and_work_goes_on_when_there_is_room(swarm):
    swarm.script({"lead": read_only})
    tree(swarm, {"a": "sleep 5\nsend .. meanwhile\nwork 1"})
    swarm.send("lead/a", "echo accepted")
    with swarm.full_disk():
        with refused("store.full"):
            swarm.send("lead/a", "echo refused")
        swarm.advance(minutes=2)
        assert swarm["lead/a"].summary.queued == 1

    assert swarm.wait("lead", tree=True).state == "done"
    assert [text.strip() for text in swarm["lead"].texts] == ["meanwhile", "worked 1 s", "accepted"]


def test_a_deadline_that_passes_while_the_disk_is_full_is_not_lost(swarm):
    swarm.new("solo", "exit")
    with swarm.full_disk():
        swarm.advance(minutes=2)

    assert swarm.wait("solo").state == "done"


@pytest.mark.seeds(4)
def test_a_bug_in_one_actor_costs_no_other_session_anything(swarm):
    swarm.script({"lead": read_only})
    tree(swarm, {"broken": None, "a": "work 5", "b": "work 5"})
    with swarm.broken_actor("lead/broken"):
        connection = swarm.raw()
        swarm.advance(5, ms=-1)
        with swarm.racing():
            requests = [prompt(connection, f"lead/{name}", "echo hi") for name in ("a", "broken", "b")]
        answers = [connection.answer(request) for request in requests]

    assert ["error" in answer for answer in answers] == [False, True, False]
    assert swarm["lead/a"].replies == swarm["lead/b"].replies == ["worked 5 s", "hi"]
    assert swarm.ask("lead/broken", "echo mended").text == "mended"


# Idle processes


def test_an_idle_process_is_stopped_and_the_next_turn_has_its_context(swarm):
    swarm.new("solo", "echo remember me")
    swarm.send("solo", "for later", from_agent="ci", wake=False)
    before = swarm.sessions()
    swarm.advance(minutes=10, ms=-1)
    assert running(swarm) == ["solo"]

    swarm.advance(ms=1)
    assert (running(swarm), swarm.sessions()) == ([], before)
    assert "echo remember me" in swarm.ask("solo", "recall").text


def test_beyond_the_most_idle_agents_the_longest_idle_are_stopped(swarm):
    swarm.configure(max_idle_agents=2)
    swarm.new("busy", "hang")
    for name in "abcd":
        swarm.new(name, "echo hi")
        swarm.advance(1)

    assert running(swarm) == ["busy", "c", "d"]


def test_an_agent_that_cannot_restore_its_conversation_is_never_stopped(swarm):
    swarm.configure(max_idle_agents=0)
    swarm.traits("solo", restores="none")
    swarm.new("solo", "echo hi")
    swarm.advance(hours=5)

    assert running(swarm) == ["solo"]


def test_an_agent_is_not_stopped_while_it_runs_a_background_command(swarm):
    async def leave_a_server(turn):
        turn.leave_running(3600)

    swarm.script({"solo": leave_a_server})
    swarm.new("solo", "go")
    swarm.advance(minutes=59)
    assert running(swarm) == ["solo"]

    swarm.advance(minutes=12)
    assert running(swarm) == []


@pytest.mark.seeds(8)
def test_mail_that_comes_as_an_idle_process_is_stopped_is_delivered_once(swarm):
    swarm.configure(idle_agent_ms=MINUTE)
    swarm.new("solo", "echo hi", shared=True)
    swarm.new("sender", "sleep 60\nsend solo echo again")
    swarm.advance(61)

    assert (swarm["solo"].outcomes, swarm["solo"].replies) == (["completed"] * 2, ["hi", "again"])


# Another machine


@pytest.fixture
def far(swarm):
    """A running child on another machine, which holds its tree's only slot."""
    swarm.add_host("box")
    swarm.script({"lead": read_only, "lead/far": listen})
    tree(swarm, capacity=1)
    swarm.new("far", "go", parent="lead", host="box")
    swarm.new("next", "hang", parent="lead")
    return swarm["lead/far"]


def test_an_unreachable_session_keeps_its_slot_accepts_mail_and_is_adopted(swarm, far):
    swarm.drop_link("box")
    swarm.send("lead/far", "end", from_agent="ci")
    swarm.crash_daemon()
    swarm.advance(minutes=5)
    assert statuses(swarm) == {"far": "unreachable", "next": "waits_for_slot"}

    swarm.restore_link("box")
    swarm.advance(30)
    assert (by_turn(far), far.outcomes, len(far.journal("started"))) == ([["go", "end"]], ["completed"], 1)


def test_a_link_that_only_blinks_is_dialled_again_at_once(swarm, far):
    swarm.world.drop_link("box")
    swarm.world.restore_link("box")

    assert far.status == "running"


def test_a_host_that_comes_back_as_a_new_process_has_cut_its_turns(swarm, far):
    swarm.drop_link("box")
    swarm.send("lead/far", "end", from_agent="ci")
    swarm.crash_host("box")
    swarm.restore_link("box")
    swarm.advance(30)

    assert (far.outcomes, waiting(far)) == (["interrupted"], ["end"])
    assert statuses(swarm) == {"far": "waits_for_slot", "next": "running"}


def test_a_cancel_settles_an_unreachable_turn_at_once_and_is_enforced_when_the_link_returns(swarm, far):
    swarm.drop_link("box")
    swarm.cancel("lead/far")
    assert (far.outcomes, swarm["lead/next"].status) == (["interrupted"], "running")
    assert "lead/far" in running(swarm)

    swarm.restore_link("box")
    swarm.advance(30)
    assert "lead/far" not in running(swarm)
    assert len(reports(swarm["lead"])) == 1


def test_a_steer_is_not_given_up_for_a_silence_that_is_the_link_s(swarm):
    swarm.add_host("box")
    swarm.traits("solo", steering="starts_turn", steer_seconds=5)
    swarm.new("solo", "work 2", host="box")
    swarm.send("solo", "echo late", steer=True)
    swarm.advance(3)
    swarm.drop_link("box")
    swarm.advance(minutes=5)
    swarm.restore_link("box")
    swarm.wait("solo")
    assert swarm["solo"].texts == ["work 2", "echo late"]


def test_a_late_call_from_a_cancelled_turn_is_no_sign_that_the_next_prompt_was_read(swarm):
    swarm.new("solo", "hang")
    swarm.cancel("solo")
    swarm.advance(1)
    swarm.world.process("solo").stdin.pause(True)
    swarm.send("solo", "next")
    swarm.advance(1)
    runtime = swarm.world.daemon.engine.runtime
    state = runtime.store.find("solo")
    call = jsonrpc.request(99, "tools/call", {"name": "ListAgents", "arguments": {}})
    late = HostSaid(Lines(f"{state.process.stream}/0", call))
    swarm.world.daemon.engine.submit(Tell(runtime, state.id, late))
    swarm.advance(1)
    swarm.crash_host()
    swarm.advance(60)
    assert swarm["solo"].texts == ["hang", "next"]


def test_removing_a_tree_takes_each_child_however_their_names_sort(swarm):
    for name in ("t", "t/a", "t/a/x", "t/a/x/y", "t/a-b", "t/a-b/_", "t/a0", "t/B", "t/B/z", "t0", "t-"):
        swarm.new(name.rpartition("/")[2], parent=name.rpartition("/")[0] or None)
    swarm.remove("t", tree=True)
    assert [each.name for each in swarm.sessions()] == ["t0", "t-"]


def test_a_prompt_that_was_refused_as_busy_is_kept_though_a_steer_began_work_that_is_cut(swarm):
    async def script(turn):
        if turn.number == 1:
            turn.busy()
        await turn.work(30)

    swarm.script({"solo": script})
    swarm.traits("solo", steering="starts_turn", steer_seconds=1)
    swarm.new("solo")
    with swarm.racing():
        swarm.send("solo", "first")
        swarm.send("solo", "second", steer=True)
    swarm.advance(3)
    assert swarm["solo"].texts == ["second"]
    swarm.kill_agent("solo")
    swarm.wait("solo")
    assert "first" in swarm["solo"].texts
