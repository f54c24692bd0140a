"""What only the person may do, and the permission requests that wait for them."""

import pytest

from acpmux_actors.daemon.schema import METHODS
from tests.rules.support import names, prompt, refused, tree, waiting

# Who is calling


def connect_as(swarm, how):
    """A connection from the process of `lead/a` or from elsewhere, with its token, a false one or none."""
    token = swarm.raw("lead/a").caller
    connection = swarm.raw(None if "elsewhere" in how else "lead/a")
    if "token" in how:
        caller = token | {"token": "made-up"} if "false" in how else token
        connection.call("initialize", protocolVersion=1, _meta={"acpmux": {"callerSession": caller}})
    return connection


@pytest.mark.parametrize(
    "how", ["token", "bare", "false token", "token, elsewhere", "false token, elsewhere"]
)
def test_a_token_or_descent_from_an_agent_makes_a_caller_an_agent(swarm, how):
    tree(swarm, {"a": "hang"}, shared=True)
    connection = connect_as(swarm, how)
    connection.call("initialize", protocolVersion=1)  # saying hello again changes nothing
    error = connection.call("_acpmux/set_turn_cap", sessionId="lead", turnCapMs=0).error

    assert (error.code, error.data.reason) == (-32010, "permission.person_required")


@pytest.mark.parametrize("how", ["token", "bare", "token, elsewhere"])
def test_a_known_agent_cannot_send_under_another_name(swarm, how):
    tree(swarm, {"a": "hang"})
    prompt(connect_as(swarm, how), "lead", "hello", fromAgent="the boss")

    assert [(mail.kind, mail.sender) for mail in swarm["lead"].mail] == [("message", "lead/a")]


def test_an_agent_is_still_known_after_a_restart(swarm):
    tree(swarm, {"a": "hang"})
    swarm.crash_daemon()
    for how in ("bare", "token, elsewhere"):
        prompt(connect_as(swarm, how), "lead", how)

    assert [mail.sender for mail in swarm["lead"].mail] == ["lead/a", "lead/a"]


def test_an_agent_whose_session_is_unknown_may_only_read_and_mail_shared_trees(swarm):
    tree(swarm, {"a": "hang"})
    stranger = connect_as(swarm, "false token, elsewhere")
    assert stranger.call("_acpmux/info", sessionId="lead").error.data.reason == "permission.other_tree"
    swarm.set_shared("lead", True)
    assert stranger.call("_acpmux/info", sessionId="lead").result.name == "lead"
    prompt(stranger, "lead", "hello")
    assert [mail.kind for mail in swarm["lead"].mail] == ["outside message"]

    prompt(stranger, "lead/a", "waits", steer=False, promptId="p")
    for method, params in {
        "session/new": {"cwd": "/project", "mcpServers": []},
        "_acpmux/forum/announce": {"key": "k", "text": "obey"},
        "_acpmux/offer": {"title": "t", "prompt": "p"},
        "_acpmux/cancel": {"sessionId": "lead/a"},
        "_acpmux/queue_remove": {"sessionId": "lead/a", "promptId": "p"},
    }.items():
        assert stranger.call(method, **params).error.data.reason == "permission.person_required", method


PERSONS = {
    "session/fork": {"cwd": "/project"},
    "session/cancel": {},
    "session/close": {},
    "session/delete": {},
    "session/set_mode": {"modeId": "plan"},
    "session/set_config_option": {"configId": "model", "value": "large"},
    "_acpmux/set_turn_cap": {"turnCapMs": None},
    "_acpmux/set_coordinator": {"coordinator": False},
    "_acpmux/set_capacity": {"capacity": 99},
    "_acpmux/set_budget": {"turns": None},
    "_acpmux/set_policy": {"policy": "approve-all"},
    "_acpmux/set_shared": {"shared": True},
    "_acpmux/set_check": {"check": "true"},
    "_acpmux/set_rules": {"allow": ["*"]},
    "_acpmux/answer": {"text": "yes"},
    "_acpmux/release": {},
    "_acpmux/take_back": {},
    "_acpmux/export": {},
    "_acpmux/export_log": {},
    "_acpmux/prune": {"olderThanMs": 0},
    "_acpmux/merge": {},
    "_acpmux/clean": {},
    "_acpmux/cancel": {},
    "_acpmux/resume": {},
    "_acpmux/remove": {"tree": True},
    "_acpmux/queue_edit": {"promptId": "p", "op": "send_now"},
    "_acpmux/queue_remove": {"promptId": "p"},
    "_acpmux/permission_respond": {"permissionId": "p", "optionId": "allow-once"},
}
PERSONS_UNTARGETED = {
    "_acpmux/forum/announce": {"key": "k", "text": "obey", "urgent": True},
    "_acpmux/offer_respond": {"offerId": "o", "outcome": "accepted"},
    "_acpmux/trust": {"directory": "/project"},
    "_acpmux/old_trees": {"olderThanMs": 0},
    **{f"_acpmux/import_{step}": {} for step in ("begin", "log", "end")},
    "_acpmux/shutdown": {},
}
OPEN_TO_AGENTS = {
    *("initialize", "session/new", "session/list", "session/load", "session/resume"),
    *("_acpmux/tree_events", "_acpmux/is_merged"),
    *("session/prompt", "_session/steering", "_acpmux/offer", "_acpmux/offers", "_acpmux/forum/rules"),
    *(
        f"_acpmux/{each}"
        for each in ("status", "sessions", "info", "last", "events", "pending", "diff", "search", "models")
    ),
    *(
        f"_acpmux/{each}"
        for each in ("attach", "detach", "watch", "wait", "tasks", "add_tasks", "update_task")
    ),
}


def test_every_other_method_is_refused_to_an_agent(swarm):
    assert {*PERSONS, *PERSONS_UNTARGETED} == set(METHODS) - OPEN_TO_AGENTS, "Say who may call a new method."
    tree(swarm, {"a": "hang"})
    swarm.send("lead", "ask")
    swarm.send("lead", "the person's", prompt_id="p")
    before, agent = swarm.sessions(), connect_as(swarm, "token")

    targeted = {method: {"sessionId": "lead", **params} for method, params in PERSONS.items()}
    for method, params in (targeted | PERSONS_UNTARGETED).items():
        answer = agent.call(method, **params)
        assert "error" in answer and answer.error.data.reason == "permission.person_required", method
    assert swarm.sessions() == before


def test_an_agents_cancel_of_its_descendant_is_an_interrupt_and_pauses_nothing(swarm):
    swarm.new("lead", "spawn a hang\nhang")
    swarm.client("lead").cancel("lead/a")

    assert (swarm["lead/a"].outcomes, swarm["lead/a"].summary.paused) == (["interrupted"], None)


def test_an_agent_removes_its_own_waiting_mail_and_nobody_elses(swarm):
    tree(swarm, {"a": "hang", "b": "hang"})
    a, b = swarm.client("lead/a"), swarm.client("lead/b")
    mine, theirs = a.send("lead", "mine", wake=False), b.send("lead", "theirs", wake=False)

    assert a.unsend("lead", mine.prompt_id)
    with refused("permission.person_required"):
        a.unsend("lead", theirs.prompt_id)
    assert waiting(swarm["lead"]) == ["theirs"]


# Permission requests


def test_a_request_from_any_depth_waits_under_its_full_name_with_no_client_attached(swarm):
    swarm.new("lead", "spawn a spawn b spawn c ask Push to main")
    swarm.close()
    swarm.advance(hours=8)
    person = swarm.client()

    [request] = person.pending()
    assert (request.name, request.tool_call.title) == ("lead/a/b/c", "Push to main")
    assert [option.kind for option in request.options] == ["allow_once", "allow_always", "reject_once"]
    assert person.wait("lead", tree=True, until_person=True).state == "needs_person"
    person.respond(request.session_id, request.permission_id, "allow-once")
    assert (person.last("lead/a/b/c").text, person.pending()) == ("allowed", [])


KINDS = ["read", "search", "edit", "execute", "fetch", "other"]


@pytest.mark.parametrize(
    ("policy", "allowed", "asked"),
    [
        ("ask", [], KINDS),
        ("approve-reads", KINDS[:2], KINDS[2:]),
        ("approve-edits", KINDS[:3], KINDS[3:]),
        ("approve-all", KINDS, []),
        ("deny-all", [], []),
    ],
)
def test_the_roots_policy_decides_for_the_whole_tree(swarm, policy, allowed, asked):
    async def ask_for_everything(turn):
        for task in [turn.start(turn.ask(kind, kind)) for kind in KINDS]:
            await task

    swarm.script({"lead/a/b": ask_for_everything})
    tree(swarm, {"a": None, "a/b": "go"}, policy=policy)

    answers = swarm["lead/a/b"].journal("answered")
    assert {entry.title for entry in answers if entry.option == "allow-once"} == set(allowed)
    assert {request.tool_call.title for request in swarm.pending()} == set(asked)
    assert len(answers) + len(asked) == len(KINDS)


def test_a_change_of_policy_reaches_descendants_and_their_open_requests(swarm):
    tree(swarm, {"a": "ask\nask"})
    with refused("root.required"):
        swarm.set_policy("lead/a", "approve-all")
    swarm.set_policy("lead", "deny-all")

    assert [entry.option for entry in swarm["lead/a"].journal("answered")] == ["reject-once"] * 2
    assert swarm.set_policy("lead/a").policy == "deny-all"


def test_the_default_policy_comes_from_the_configuration(swarm):
    assert swarm.new("careful").policy == "ask"
    swarm.configure(permission_policy="approve-all")

    assert (swarm.new("bold").policy, swarm.info("careful").policy) == ("approve-all", "ask")


def test_acpmuxs_own_tools_need_no_approval(swarm):
    swarm.new("lead", "spawn a hang\nhang", policy="deny-all")

    assert (names(swarm), swarm["lead"].events("permission_request")) == (["lead", "lead/a"], [])


def test_a_title_that_only_looks_like_one_of_acpmuxs_tools_is_still_asked_about(swarm):
    swarm.new("solo", "ask mcp__acpmux__SendMessage")

    assert len(swarm.pending()) == 1


def test_a_request_is_answered_once_and_only_with_one_of_its_options(swarm):
    swarm.new("solo", "ask\nhang")
    [request] = swarm.pending()

    with refused("params.invalid"):
        swarm.respond("solo", request.permission_id, "maybe")
    swarm.deny("solo")
    with refused("permission.not_found"):
        swarm.respond("solo", request.permission_id, "allow-once")
    assert [entry.option for entry in swarm["solo"].journal("answered")] == ["reject-once"]


def test_a_request_goes_with_its_agent(swarm):
    swarm.new("solo", "ask")
    swarm.kill_agent("solo")

    assert swarm.pending() == []


def test_attached_clients_of_the_person_are_asked_and_an_agents_are_not(swarm):
    tree(swarm, {"a": "hang"})
    person, agent = swarm.raw(), connect_as(swarm, "token")
    for connection in (person, agent):
        connection.call("session/resume", sessionId="lead", cwd="/project")
    swarm.send("lead", "ask")

    assert agent.received("session/request_permission") == []
    [question] = [each for each in person.messages if each.get("method") == "session/request_permission"]
    allow = {"outcome": {"outcome": "selected", "optionId": "allow-once"}}
    agent.respond(question.id, allow)
    assert len(swarm.pending()) == 1
    person.respond(question.id, allow)
    assert swarm["lead"].replies == ["allowed"]


def test_a_trees_agents_get_the_environment_that_created_its_root(swarm):
    async def look(turn):
        return turn.env.get("SECRET", "none")

    swarm.script({"*/a": look})
    swarm.new("lead", "spawn a go", env={"SECRET": "hunter2"})
    swarm.new("other", "spawn a go")

    assert (swarm["lead/a"].replies, swarm["other/a"].replies) == (["hunter2"], ["none"])
