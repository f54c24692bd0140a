"""A thread whose work lands."""

from tests.cli.projects import make_project


def test_a_landing_is_a_tool_call_and_a_check_that_cannot_judge_is_a_notice(open_editor, tmp_path):
    project = make_project(tmp_path / "project")
    editor = open_editor("-m", "scripted", "--cwd", project, "--check", "test -e b.txt")
    prompt = editor.prompt(editor.new("lead"), "write b.txt\nfinish Add b")
    assert editor.stop_reason(prompt) == "end_turn"
    assert "cannot tell a good change from a bad one" in editor.said
    landed = [
        call["status"] for title, call in editor.tool_calls.items() if title.startswith("lead landed as")
    ]
    assert landed == ["completed"]
