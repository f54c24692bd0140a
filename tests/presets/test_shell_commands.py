"""What a request would run, and where. The frames have the shapes that the real agents send."""

import pytest

from acpmux_actors.presets import REAL


def given(kind="execute", **raw_input):
    return {"kind": kind, "rawInput": raw_input}


def gemini(title, said="[current working directory /p] (in [x])"):
    content = [{"type": "content", "content": {"type": "text", "text": said}}]
    return {"toolCallId": "run_shell_command__1", "title": title, "content": content}


@pytest.mark.parametrize(
    ("harness", "tool_call", "earlier", "command"),
    [
        ("codex", given(command="cat a", cwd="/p"), {"kind": "read"}, ("cat a", "/p")),
        (
            "codex",
            given(command="\"echo '\"'$x'\"'\"", cwd="/p"),
            given(command="echo '$x'"),
            ("echo '$x'", "/p"),
        ),
        ("codex", given(command="'ls a'", cwd="/p"), given(command="'ls a'"), ("'ls a'", "/p")),
        ("opencode", given(command="ls"), given(command="ls", workdir="sub"), ("ls", "sub")),
        ("opencode", given(command="ls"), given(cwd="/p"), ("ls", None)),
        ("opencode", given("other", command="ls", directories=["/out"]), {}, ("ls", None)),
        ("gemini", gemini("ls"), {}, ("ls", ".")),
        ("gemini", gemini("ls", "[in sub] (A test)"), {}, ("ls", "sub")),
        ("gemini", gemini("ls", "[in x] (/../../out] (A test)"), {}, ("ls", None)),
        ("gemini", gemini("ls", "[in x] (/../../out) [background]"), {}, ("ls", None)),
        ("gemini", gemini("bash -c 'ls a'"), {}, ("bash -c 'ls a'", ".")),
        ("gemini", gemini("bash -c ls' a'"), {}, ("bash -c ls' a'", None)),
    ],
)
def test_a_directory_is_given_only_if_all_is_certain(harness, tool_call, earlier, command):
    assert REAL[harness].shell_command(tool_call, earlier) == command
