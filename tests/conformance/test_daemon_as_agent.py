"""The daemon's socket, used by clients that know only ACP."""

import pytest

from tests.rig.acp import IMAGE, LINK, RESOURCE, SERVER, chosen
from tests.rig.peer import text


@pytest.fixture
def first(stage):
    return stage.connect()


@pytest.fixture
def session(first):
    return first.new("lead")


@pytest.fixture
def lead(stage, session):
    return stage.agent("lead")


def current(opened):
    options = {option["id"]: option["currentValue"] for option in opened["configOptions"]}
    return {"mode": opened["modes"]["currentModeId"], **options}


def test_images_and_resources_reach_the_agent_and_are_replayed_before_load_answers(
    stage, first, session, lead
):
    prompt = first.prompt(session, "look", IMAGE, RESOURCE, LINK)
    assert lead.answer("a cat") == [text("look"), IMAGE, RESOURCE, LINK]
    assert (first.stop_reason(prompt), first.said) == ("end_turn", "a cat")
    assert first.updates("user_message_chunk") == []

    second = stage.connect()
    second.open("load", session)
    replayed = second.updates("user_message_chunk", "agent_message_chunk")
    assert [each["content"] for each in replayed] == [text("look"), IMAGE, RESOURCE, LINK, text("a cat")]


def test_resume_replays_nothing_and_shows_other_clients_turns_under_the_name_used(
    stage, first, session, lead
):
    first.prompt(session, "one")
    lead.answer("old")
    stage.client.wait(session)
    second = stage.connect()
    second.open("resume", "lead")
    first.prompt(session, "two")
    lead.answer("new")
    second.until(lambda: second.said)
    assert second.said == "new"
    assert [each["content"] for each in second.updates("user_message_chunk")] == [text("two")]
    assert {each["sessionId"] for each in second.got("session/update")} == {"lead"}


def test_list_filters_by_directory(client, first, session, tmp_path):
    other = client.new("other", cwd=tmp_path)

    def listed(**params):
        return {each["sessionId"]: each["title"] for each in first.call("session/list", **params)["sessions"]}

    assert listed() == {session: "lead", other.session_id: "other"}
    assert listed(cwd=str(tmp_path)) == {other.session_id: "other"}


@pytest.mark.parametrize("is_busy", [False, True])
def test_close_ends_the_work_and_the_process_but_keeps_the_conversation(stage, first, session, lead, is_busy):
    prompt = first.prompt(session, "work")
    lead.turn()
    if not is_busy:
        lead.end()
        stage.client.wait(session)
    assert first.call("session/close", sessionId=session) == {}
    assert first.stop_reason(prompt) == ("cancelled" if is_busy else "end_turn")
    lead.await_exit()

    first.open("resume", session)
    prompt = first.prompt(session, "again")
    restored = stage.agent("lead")
    assert restored.opened["method"] == "session/resume"
    assert restored.answer("back") == [text("again")]
    assert first.stop_reason(prompt) == "end_turn"


def test_delete_ends_the_turn_and_removes_the_tree(stage, first, session, lead):
    prompt = first.prompt(session, "work")
    lead.turn()
    child = stage.child("lead/a", "help")
    assert first.call("session/delete", sessionId=session) == {}
    assert first.stop_reason(prompt) == "cancelled"
    lead.await_exit()
    child.await_exit()
    assert first.call("session/list") == {"sessions": []}
    assert first.refusal("session/load", sessionId=session, cwd="/", mcpServers=[])["code"] == -32002


def test_a_fork_takes_the_conversation_and_its_own_servers(stage, first, session, lead):
    prompt = first.prompt(session, "remember")
    lead.answer("noted")
    first.result(prompt)
    fork = first.open("fork", session, [SERVER])
    twin = stage.agent(stage.client.info(fork["sessionId"]).name)
    assert (twin.opened["method"], twin.servers[1:]) == ("session/fork", [SERVER])


@pytest.mark.parametrize("is_parked", [False, True])
def test_mode_and_options_survive_a_restore_by_another_daemon(stage, first, session, lead, is_parked):
    wanted = {"mode": "plan", "effort": "high", "fast": True}
    if is_parked:
        first.call("session/close", sessionId=session)
        lead.await_exit()
    first.call("session/set_mode", sessionId=session, modeId="plan")
    first.call("session/set_config_option", sessionId=session, configId="effort", value="high")
    result = first.call(
        "session/set_config_option", sessionId=session, configId="fast", type="boolean", value=True
    )
    assert [option["currentValue"] for option in result["configOptions"]] == ["high", True]
    assert is_parked or lead.settings == wanted

    stage.stop_daemon(keep_agents=False)
    second = stage.connect()
    assert current(second.open("resume", session)) == wanted
    second.prompt(session, "go on")
    restored = stage.agent("lead")
    restored.turn()
    assert restored.settings == wanted
    assert current(second.open("resume", session)) == wanted


def test_a_parked_session_refuses_a_mode_that_its_agent_does_not_offer(first, session, lead):
    first.call("session/close", sessionId=session)
    lead.await_exit()
    error = first.refusal("session/set_mode", sessionId=session, modeId="wild")
    assert error["code"] == -32602
    assert "ask, plan" in error["message"]


def test_other_clients_hear_of_a_change_of_mode_or_option(stage, first, session, lead):
    second = stage.connect()
    second.open("resume", session)
    first.call("session/set_mode", sessionId=session, modeId="plan")
    first.call("session/set_config_option", sessionId=session, configId="effort", value="high")
    second.call("session/list")
    assert [each["currentModeId"] for each in second.updates("current_mode_update")] == ["plan"]
    assert second.updates("config_option_update")[-1]["configOptions"][0]["currentValue"] == "high"


def test_a_clients_servers_go_beside_ours_and_are_never_stored(stage, first, home):
    web = {"type": "http", "name": "web", "url": "http://127.0.0.1:9/mcp", "headers": []}
    session = first.new("lead", [SERVER, SERVER | {"name": "acpmux"}])
    lead = stage.agent("lead")
    assert [server["name"] for server in lead.servers] == ["acpmux", "notes"]
    assert lead.servers[0]["command"] != SERVER["command"]

    first.open("resume", session, [SERVER, web])
    first.prompt(session, "use them")
    restarted = stage.agent("lead")
    restarted.turn()
    assert restarted.servers[1:] == [SERVER, web]
    assert not [path for path in home.rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()]


def test_steering_follows_the_extension_in_a_turn_and_out_of_one(first, session, lead):
    assert first.greeting["_meta"]["steering"] == {"supported": True}
    assert first.steer(session, "too early", idleBehavior="promptRequired") == "promptRequired"
    assert first.steer(session, "begin") == "startedNewTurn"
    assert lead.turn() == [text("begin")]
    assert first.steer(session, "left", idleBehavior="promptRequired") == "injected"
    assert first.steer(session, "right") == "injected"
    steers = [lead.expect("_session/steering")["params"]["prompt"] for _ in range(2)]
    assert steers == [[text("left")], [text("right")]]
    first.call("session/list")
    assert first.updates("user_message_chunk") == [], "a client's own steer is not echoed to it"


def test_the_first_answer_to_a_permission_request_wins_and_the_rest_are_withdrawn(
    stage, first, session, lead
):
    second = stage.connect()
    second.open("resume", session)
    first.prompt(session, "work")
    lead.turn()
    asking = lead.ask("make deploy")
    requests = {peer: peer.expect("session/request_permission") for peer in (first, second)}
    late = stage.connect()
    late.open("load", session)
    requests[late] = late.expect("session/request_permission")

    second.reply(requests[second], chosen("no"))
    assert lead.result(asking) == chosen("no")
    for peer in first, late:
        assert peer.expect("$/cancel_request")["params"] == {"requestId": requests[peer]["id"]}
        peer.reply(requests[peer], chosen("yes"))
        peer.call("session/list")
    assert second.got("$/cancel_request") == []
    decisions = stage.client.events(session, kinds=["permission_decision"])
    assert [event.msg.option_id for event in decisions] == ["no"]


def test_a_client_that_cannot_show_a_request_leaves_it_open(client, first, session, lead):
    first.prompt(session, "work")
    lead.turn()
    asking = lead.ask("make deploy")
    first.send(id=first.expect("session/request_permission")["id"], error={"code": -32601, "message": "no"})
    first.call("session/list")
    client.allow(session)
    assert lead.result(asking) == chosen("yes")


def test_cancel_answers_the_prompt_and_the_open_request_as_cancelled(first, session, lead):
    prompt = first.prompt(session, "work")
    lead.turn()
    asking = lead.ask("make deploy")
    first.expect("session/request_permission")
    first.notify("session/cancel", sessionId=session)
    assert first.stop_reason(prompt) == "cancelled"
    assert lead.result(asking) == {"outcome": {"outcome": "cancelled"}}


def test_cancel_takes_back_the_clients_prompt_if_it_has_not_begun(client, first, session, lead):
    client.send(session, "someone else's")
    lead.turn()
    prompt = first.prompt(session, "never mind")
    first.notify("session/cancel", sessionId=session)
    assert first.stop_reason(prompt) == "cancelled"
    assert client.info(session).queue == []
