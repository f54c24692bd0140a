"""What the person decides in an editor before a thread's session is created."""

import json
from pathlib import Path

from tests.cli.projects import SETTINGS, make_project
from tests.rig.acp import chosen
from tests.rig.peer import text


def test_the_first_prompt_asks_about_edits_and_declining_starts_nothing(stage, open_editor, tmp_path):
    editor = open_editor("-n", "lead", "--worktree", "--cwd", make_project(tmp_path / "app", is_edited=True))
    thread = editor.new()
    declined = editor.prompt(thread, "never")
    request = editor.expect("session/request_permission")
    assert (request["params"]["sessionId"], "a.txt" in str(request["params"]["toolCall"])) == (thread, True)
    editor.reply(request, chosen("n"))
    assert (editor.stop_reason(declined), stage.client.sessions()) == ("cancelled", [])

    prompt = editor.prompt(thread, "go")
    editor.reply(editor.expect("session/request_permission"), chosen("y"))
    assert stage.agent("lead").answer("Done.")[0] == text("go")
    assert editor.stop_reason(prompt) == "end_turn"
    assert Path(stage.client.info(thread).cwd, "a.txt").read_text() == "edited\n"


def test_a_new_sessions_notes_are_shown(editor, thread):
    editor.until(lambda: "binds only" in str(editor.updates("agent_message_chunk")))


def test_the_first_prompt_asks_for_trust(stage, open_editor, home, tmp_path):
    config = json.loads((home / "config.json").read_text())
    config["harnesses"]["claude"] = config["harnesses"]["puppet"]
    (home / "config.json").write_text(json.dumps(config))
    project = make_project(tmp_path / "app", has_settings=True)
    editor = open_editor("-m", "claude", "--cwd", project)
    thread = editor.new()
    editor.prompt(thread, "go")
    request = editor.expect("session/request_permission")
    assert SETTINGS in str(request["params"]["toolCall"])
    editor.reply(request, chosen("y"))
    assert stage.agent(thread).turn() == [text("go")]
    assert stage.client.trusted() == [str(project)]
