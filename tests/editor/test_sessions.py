"""Opening, reopening and ending threads."""

import json

from tests.rig.acp import IMAGE, SERVER, chosen
from tests.rig.peer import encode, text


def test_new_threads_get_the_options_environment_and_servers_and_only_roots_are_listed(stage, open_editor):
    editor = open_editor("-n", "work", "--capacity", "3", "--policy", "deny-all", env={"FROM_EDITOR": "yes"})
    threads = [editor.new(servers=[SERVER]), editor.new()]
    root = stage.agent("work")
    assert root.servers[1:] == [SERVER]
    assert root.env["FROM_EDITOR"] == stage.child("work/a", "x").env["FROM_EDITOR"] == "yes"
    summary = stage.client.info(threads[1])
    assert (summary.name, summary.policy, summary.tree.capacity) == ("work-2", "deny-all", 3)
    assert [each["sessionId"] for each in editor.call("session/list")["sessions"]] == threads


def test_the_tree_outlives_the_editor_and_load_replays_it_and_follows_on(
    stage, open_editor, editor, thread, lead
):
    editor.prompt(thread, "Look", IMAGE)
    lead.turn()
    finished, running = stage.child("lead/a", "quick"), stage.child("lead/b", "slow")
    lead.end("Delegated.")
    stage.client.wait("lead")
    editor.process.stdin.close()
    editor.process.wait()
    finished.end("Quickly done.")
    lead.answer("One left.")
    asking = running.ask("make")
    stage.client.wait("lead")

    later = open_editor()
    later.open("load", thread)
    assert [each["content"] for each in later.updates("user_message_chunk")] == [text("Look"), IMAGE]
    assert later.said == "Delegated.\n\nOne left."
    assert later.tool_calls["lead/a: quick"]["text"] == "Quickly done."
    assert later.tool_calls["lead/b: slow"]["status"] == "in_progress"
    later.reply(later.expect("session/request_permission"), chosen("yes"))
    assert running.result(asking) == chosen("yes")
    running.end("Slowly done.")
    later.until(lambda: later.tool_calls["lead/b: slow"]["text"] == "Slowly done.")


def test_resume_shows_only_what_still_runs_and_mail_from_the_command_line(stage, editor):
    stage.client.new("lead", "old prompt")
    lead = stage.agent("lead")
    lead.answer("old reply")
    stage.client.wait("lead")
    stage.child("lead/a", "still going")
    editor.open("resume", "lead")
    stage.client.send("lead", "new prompt")
    lead.answer("new reply")
    editor.until(lambda: editor.said)
    assert (editor.said, list(editor.tool_calls)) == ("new reply", ["lead/a: still going"])
    assert [each["content"] for each in editor.updates("user_message_chunk")] == [text("new prompt")]


def test_close_cancels_the_tree_and_delete_removes_it(stage, editor, thread, lead):
    prompt = editor.prompt(thread, "go")
    lead.turn()
    child = stage.child("lead/a", "x")
    assert editor.call("session/close", sessionId=thread) == {}
    assert editor.stop_reason(prompt) == "cancelled"
    child.expect("session/cancel")
    assert len(stage.client.sessions()) == 2
    assert editor.call("session/delete", sessionId=thread) == {}
    assert stage.client.sessions() == []


def test_a_thread_can_be_deleted_after_the_daemon_was_stopped(stage, editor, thread, lead):
    stage.stop_daemon(keep_agents=False)
    editor.until(lambda: "The daemon was stopped" in editor.said)
    assert editor.call("session/delete", sessionId=thread) == {}
    assert stage.client.sessions() == []


def test_a_restart_of_the_daemon_loses_and_repeats_nothing(stage, editor, thread, lead):
    prompt = editor.prompt(thread, "go")
    lead.turn()
    child = stage.child("lead/a", "x")
    asking = child.ask("make")
    request = editor.expect("session/request_permission")
    lead.say("Before. ")
    editor.until(lambda: editor.said)
    stage.stop_daemon(keep_agents=True)
    lead.end("During.")
    editor.reply(request, chosen("yes"))
    stage.client.status()
    assert child.result(asking) == chosen("yes")
    stage.client.wait("lead")
    child.end("Made.")
    lead.answer("After.")
    assert editor.stop_reason(prompt) == "end_turn"
    assert editor.said == "Before. During.\n\nAfter."
    assert editor.tool_calls["lead/a: x"]["text"] == "Made."
    assert len(editor.got("session/request_permission")) == 1


def test_a_stopped_daemon_stays_stopped_until_the_next_prompt_which_has_the_servers_again(
    stage, editor, home
):
    thread = editor.new("lead", [SERVER])
    stage.agent("lead")
    stage.stop_daemon(keep_agents=False)
    editor.until(lambda: "The daemon was stopped" in editor.said)
    assert not (home / "acpmux.sock").exists()
    prompt = editor.prompt(thread, "again")
    lead = stage.agent("lead")
    lead.answer("Here.")
    assert (editor.stop_reason(prompt), lead.servers[1:]) == ("end_turn", [SERVER])
    assert editor.said.endswith("Here.")


def test_bad_input_gets_errors_and_the_rest_of_a_file_is_still_answered(acpmux, tmp_path):
    def request(number, method, **params):
        return encode(id=number, method=method, params=params).decode().strip()

    lines = [
        "{not json",
        '{"jsonrpc": "2.0", "id": 1}',
        request(2, "session/fly"),
        request(3, "session/prompt", sessionId="lead", prompt="hi"),
        request(4, "session/prompt", sessionId="lead", prompt=[text("hi")]),
        request(5, "session/new", cwd="relative", mcpServers=[]),
        request(6, "session/new", cwd="/", mcpServers=[], _meta={"acpmux": {"harness": "nobody"}}),
        request(7, "initialize", protocolVersion="2"),
    ]
    (tmp_path / "input").write_text("\n".join(lines))
    with (tmp_path / "input").open() as stdin:
        stdout, stderr = acpmux.start("acp", stdin=stdin).communicate()
    answers = {frame["id"]: frame for frame in map(json.loads, stdout.splitlines())}
    assert (answers.pop(7)["result"]["protocolVersion"], stderr) == (1, "")
    codes = {number: frame["error"]["code"] for number, frame in answers.items()}
    assert codes == {None: -32700, 1: -32600, 2: -32601, 3: -32602, 4: -32002, 5: -32602, 6: -32010}


def test_resume_gives_the_latest_slash_commands(stage, editor):
    stage.client.new("lead", "go")
    lead = stage.agent("lead")
    lead.turn()
    for name in "old", "review":
        lead.update("available_commands_update", availableCommands=[{"name": name, "description": name}])
    lead.end()
    stage.client.wait("lead")
    editor.open("resume", "lead")
    editor.until(lambda: editor.updates("available_commands_update"))
    assert [each["availableCommands"][0]["name"] for each in editor.updates("available_commands_update")] == [
        "review"
    ]
