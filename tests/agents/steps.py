"""Steps for a script. Like a real model, each calls only a tool that the request offers."""

import json

from tests.agents.dialects import Call

NO_TOOL = "I have no such tool."


def our_tools(request):
    """The acpmux tools on offer, by their own names."""
    return {
        name.rpartition("_")[2]: name
        for name, namespace in request.tools.items()
        if "acpmux" in f"{namespace}{name}"
    }


def tool(name, /, **arguments):
    """Calls an acpmux tool."""

    def step(request):
        known_as = our_tools(request).get(name)
        return Call(known_as, arguments, request.tools[known_as]) if known_as else NO_TOOL

    return step


def _first_offered(**calls):
    def step(request):
        offered = (Call(name, calls[name], request.tools[name]) for name in calls if name in request.tools)
        return next(offered, NO_TOOL)

    return step


def _in_codex(function, argument):
    """Codex's model reaches most tools from JavaScript, which by default yields after 30 s."""
    return '// @exec: {"yield_time_ms": 600000}\n' + f"text(await tools.{function}({json.dumps(argument)}))"


def shell(command, *, outside_sandbox=True):
    escalation = {"sandbox_permissions": "require_escalated", "justification": "It writes."}
    escalation = escalation if outside_sandbox else {}
    return _first_offered(
        Bash={"command": command},
        bash={"command": command, "description": "A test"},
        run_shell_command={"command": command},
        exec=_in_codex("exec_command", {"cmd": command, "yield_time_ms": 30_000, **escalation}),
    )


def shell_in(directory, command):
    """Claude's tool takes no directory."""
    escalation = {"sandbox_permissions": "require_escalated", "justification": "It writes."}
    return _first_offered(
        Bash={"command": f"cd '{directory}' && {command}"},
        bash={"command": command, "workdir": str(directory), "description": "A test"},
        run_shell_command={"command": command, "dir_path": str(directory), "description": "A test"},
        exec=_in_codex("exec_command", {"cmd": command, "workdir": str(directory), **escalation}),
    )


def own_question(text, *labels):
    """With the agent's own tool. Codex has the one that waits only when it plans."""
    options = [{"label": label, "description": f"Use {label}."} for label in labels]
    question = {"question": text, "header": "Choice", "options": options}
    return _first_offered(
        AskUserQuestion={"questions": [question | {"multiSelect": False}]},
        exec=_in_codex("message_user__request_user_input", {"questions": [question | {"id": "choice"}]}),
    )


def question_aside(text, *labels):
    """Codex goes on while this is open."""
    return _first_offered(request_user_input_async={"questions": [{"title": text, "options": labels}]})


def background(command):
    return _first_offered(
        Bash={"command": f"{command} >/dev/null 2>&1 &"},
        bash={"command": f"{command} >/dev/null 2>&1 &", "description": "A test"},
        run_shell_command={"command": command, "is_background": True},
        exec=_in_codex("exec_command", {"cmd": command, "yield_time_ms": 250}),
    )


def write(path, text="written"):
    added = text.replace("\n", "\n+")
    return _first_offered(
        Write={"file_path": str(path), "content": f"{text}\n"},
        write={"filePath": str(path), "content": f"{text}\n"},
        write_file={"file_path": str(path), "content": f"{text}\n"},
        exec=_in_codex("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{added}\n*** End Patch"),
    )


def move(source, target):
    """Only Codex is offered a tool for it. The file must hold the line "written"."""
    patch = f"*** Update File: {source}\n*** Move to: {target}\n@@\n-written\n+moved"
    return _first_offered(exec=_in_codex("apply_patch", f"*** Begin Patch\n{patch}\n*** End Patch"))


def codex_tool_names():
    return _first_offered(exec='text(ALL_TOOLS.map(tool => tool.name).join(" "))')


def read(path):
    return _first_offered(
        Read={"file_path": str(path)},
        read={"filePath": str(path)},
        read_file={"file_path": str(path)},
        exec=_in_codex("exec_command", {"cmd": f"cat {path}"}),
    )


def their_tool():
    """Calls the tool of `mcp_server.py`."""
    return _first_offered(
        mcp__theirs__touch={}, theirs_touch={}, mcp_theirs_touch={}, exec=_in_codex("mcp__theirs__touch", {})
    )
