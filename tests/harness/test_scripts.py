"""What scripts can do, and how each trait behaves. These also pass with --swarm-live."""

import asyncio

import pytest

from acpmux_actors import Refusal
from acpmux_actors.harness import Cancelled, ToolError


@pytest.mark.parametrize(
    ("commands", "reply"),
    [
        ("hello", "You said: hello"),
        ("work on the parser", "You said: work on the parser"),
        ("think hm\necho one\necho two", "one\ntwo"),
        ("stream 3", "0 1 2 "),
        ("sleep 5\nwork 2", "worked 2 s"),
        ("wait", "nothing_running"),
        ("choices", '{"mode": "default", "model": "small"}'),
        ("send .. hi", "session.not_found: You are the root and have no parent. Name a target."),
        ("call Agent {oops", "The arguments are not JSON"),
    ],
)
def test_the_default_script_follows_commands(swarm, commands, reply):
    swarm.new("solo")
    assert swarm.ask("solo", commands).text.startswith(reply)


def test_commands_nest_through_spawns(swarm):
    swarm.new("a", "spawn b spawn c echo one;; echo two; echo three")
    swarm.wait("a", tree=True)
    assert swarm["a/b"].texts[0] == "spawn c echo one; echo two\necho three"
    assert swarm["a/b/c"].replies == ["one\ntwo"]


def test_a_shell_command_waits_for_permission(swarm):
    swarm.new("solo", "sh echo hi")
    assert swarm.deny("solo").tool_call.title == "echo hi"
    assert swarm.wait("solo").text == "denied"
    assert [event.event for event in swarm.until(lambda: swarm.notified)][:1] == ["needs_person"]


def test_a_name_wins_over_patterns_and_a_longer_pattern_over_a_shorter(swarm):
    def saying(text):
        async def script(turn):
            return text

        return script

    swarm.script({"ab": saying("name"), "a?*": saying("long"), "*": saying("short")})
    replies = [swarm.ask(swarm.new(name).name, "go").text for name in ("ab", "abc", "b")]
    assert replies == ["name", "long", "short"]


def test_a_failed_tool_call_raises_with_its_reason(swarm):
    async def lead(turn):
        await turn.spawn("one", "hang")
        try:
            await turn.spawn("two", "hang")
        except ToolError as error:
            return error.reason

    swarm.script({"lead": lead})
    swarm.new("lead", capacity=1)
    assert swarm.ask("lead", "go").text == "capacity.full"
    assert [call.error for call in swarm["lead"].calls] == [None, "capacity.full"]


@pytest.mark.virtual
def test_tasks_run_side_by_side(swarm):
    async def solo(turn):
        for task in [turn.start(turn.work(minutes=10)) for _ in range(3)]:
            await task

    swarm.script({"solo": solo})
    swarm.new("solo", "go")
    swarm.wait("solo")
    assert swarm.minutes == 10


def test_a_cancel_is_raised_in_the_script_and_loses_the_steer_it_had_not_seen(swarm):
    async def solo(turn):
        try:
            await turn.hang()
        except Cancelled:
            turn.say("cleaned up")
            raise

    swarm.script({"solo": solo})
    swarm.new("solo", "go")
    assert swarm.send("solo", "unseen", steer=True).delivery == "steered"
    swarm.cancel("solo")
    assert (swarm["solo"].outcomes, swarm["solo"].replies) == (["interrupted"], ["cleaned up"])
    assert swarm["solo"].texts == ["go"]


@pytest.mark.virtual
@pytest.mark.parametrize(
    ("traits", "arrival", "answers"),
    [
        ({}, ("steer", 1), ["injected"]),
        ({"steering": "none"}, ("attached", 1), []),
        ({"steering": "declines"}, ("prompt", 2), ["failed"]),
        ({"steering": "silent"}, ("prompt", 2), [None]),
        ({"steer_seconds": 8}, ("prompt", 2), ["promptRequired"]),
        ({"steer_seconds": 8, "steering": "starts_turn"}, ("steer", 2), ["startedNewTurn"]),
    ],
)
def test_each_way_of_steering(swarm, traits, arrival, answers):
    swarm.traits("solo", **traits)
    swarm.new("solo", "work 5\nlist")
    swarm.send("solo", "news", from_agent="friend")
    swarm.wait("solo")
    assert [(mail.via, mail.turn) for mail in swarm["solo"].mail if mail.text == "news"] == [arrival]
    assert [entry.outcome for entry in swarm["solo"].journal("steer")] == answers


@pytest.mark.parametrize("restores", ["resume", "load"])
def test_context_survives_a_new_process(swarm, restores):
    async def counter(turn):
        turn.memory["sum"] = turn.memory.get("sum", 0) + int(turn.text)
        return f"{turn.number} {turn.memory['sum']} {turn.choices['model']} {turn.history[0]}"

    swarm.script({"*": counter})
    swarm.traits("*", restores=restores)
    swarm.new("solo", model="large")
    swarm.ask("solo", "5")
    swarm.kill_agent("solo")
    assert swarm.ask("solo", "2").text == "2 7 large ('user', '5')"
    swarm.fork("solo", "twin")
    assert swarm.ask("twin", "1").text == "3 8 large ('user', '5')"
    assert swarm.ask("solo", "3").text == "3 10 large ('user', '5')"
    assert [entry.method for entry in swarm["solo"].journal("opened")] == [
        "session/new",
        f"session/{restores}",
    ]


@pytest.mark.parametrize("traits", [{"restores": "none"}, {"restore_fails": True}])
def test_an_agent_that_cannot_restore_starts_afresh(swarm, traits):
    swarm.traits("solo", **traits)
    swarm.new("solo", "first")
    swarm.kill_agent("solo")
    swarm.ask("solo", "second")
    assert [(mail.kind, mail.turn) for mail in swarm["solo"].mail][1:] == [
        ("person", 1),
        ("earlier conversation", 1),
    ]


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        ("exits", "fails at start"),
        ("needs_login", "Authentication required"),
        pytest.param("hangs", "not ready within", marks=pytest.mark.virtual),
    ],
)
def test_a_start_can_fail(swarm, start, cause):
    swarm.traits("solo", start=start)
    with pytest.raises(Refusal, match=cause):
        swarm.new("solo")


@pytest.mark.virtual
@pytest.mark.parametrize(
    ("failure", "minutes", "kinds"),
    [
        (lambda turn: turn.overloaded(), 1 / 6, ["person", "auto-resume"]),
        (lambda turn: turn.usage_limit(hours=5), 300, ["person", "auto-resume"]),
        (lambda turn: turn.exit(3), 1 / 6, ["person", "auto-resume"]),
        (lambda turn: turn.busy(), 1 / 6, ["person"]),
    ],
)
def test_each_failure_is_one_that_the_daemon_retries(swarm, failure, minutes, kinds):
    async def solo(turn):
        return failure(turn) if turn.number == 1 else "ok"

    swarm.script({"solo": solo})
    swarm.new("solo", "go")
    assert (swarm.wait("solo").text, swarm.minutes) == ("ok", minutes)
    assert [mail.kind for mail in swarm["solo"].mail] == kinds


@pytest.mark.virtual
def test_an_agent_can_ignore_cancel_and_its_tools(swarm):
    swarm.traits("solo", ignores_cancel=True, ignores_tools=True)
    swarm.new("solo", "list\nhang")
    swarm.cancel("solo")
    swarm.until(lambda: swarm["solo"].outcomes)
    assert swarm.minutes == 10 / 60
    assert [call.error for call in swarm["solo"].calls] == ["tools.unavailable"]


@pytest.mark.virtual
def test_a_dropped_call_noise_late_text_and_tokens_reach_the_daemon(swarm):
    async def lead(turn):
        await turn.spawn("busy", "hang")
        with pytest.raises(ToolError, match=r"tools\.timeout"):
            await turn.call("WaitAgent", timeout=1)
        await turn.sleep(1)
        turn.note((await turn.list())["agents"][0]["status"])
        turn.raw("not JSON\n")
        turn.say_later("late", seconds=5)
        turn.tokens = 1234

    swarm.script({"lead": lead})
    swarm.new("lead", "go")
    swarm.advance(10)
    member = swarm["lead"]
    assert (member.notes, member.replies, member.summary.usage.tokens) == (["running"], [""], 1234)
    assert [event.msg.text for event in member.events("agent_noise")] == ["not JSON"]
    assert member.events("session_update")[-1].msg.content.text == "late"


@pytest.mark.virtual
def test_long_work_is_no_stall_but_long_silence_is(swarm):
    swarm.new("worker", "work 7200")
    swarm.new("sleeper", "sleep 7200")
    swarm.advance(hours=2)
    assert [len(swarm[name].events("stalled")) for name in ("worker", "sleeper")] == [0, 1]


def test_a_mistyped_trait_is_refused_with_the_choices(swarm):
    with pytest.raises(ValueError, match="Use: steering, steer_seconds"):
        swarm.traits("*", steers=False)
    with pytest.raises(ValueError, match="Use: injects, none"):
        swarm.traits("*", steering="no")


async def awaits_asyncio(turn):
    await asyncio.sleep(0)


async def returns_a_number(turn):
    return 7


async def forgets_a_failed_task(turn):
    turn.start(turn.send("nobody", "hi"))
    await turn.sleep(1)


@pytest.mark.virtual
@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (awaits_asyncio, "cannot await asyncio"),
        (returns_a_number, "final text or None"),
        (forgets_a_failed_task, "session.not_found"),
    ],
)
def test_a_faulty_script_fails_its_turn_and_the_check(swarm, script, cause):
    swarm.script({"solo": script})
    swarm.new("solo", "go")
    assert swarm.wait("solo").state == "failed"
    with pytest.raises(AssertionError, match=cause):
        swarm.check()
    swarm.journal.clear()
