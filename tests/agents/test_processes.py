"""Agents' processes: when they end, what they leave, and what they come back with."""

from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from acpmux_actors.client.local import LocalEndpoint
from acpmux_actors.client.shutdown import stop_daemon
from tests.agents.dialects import Call
from tests.agents.model import Hold
from tests.agents.steps import background, codex_tool_names, shell, tool, write
from tests.agents.user import CLAUDE, KEY
from tests.agents.watching import finish, messages, outcomes
from tests.rig.machines import configure
from tests.rig.processes import kill, kill_daemon, survivors
from tests.rig.repos import git, set_identity
from tests.rig.waiting import until

# A model and a mode that are not the defaults, and that model as the API is asked for it.
CHOICES = {
    "claude": ("haiku", "acceptEdits", "haiku"),
    "codex": ("gpt-6.2-sol", "workspace-write", "gpt-6.2-sol"),
    "opencode": ("scripted/second", "plan", "second"),
    "gemini": ("gemini-2.5-flash-lite", "autoEdit", "flash-lite"),
}


@pytest.fixture
def long_command(project):
    (project / "long.sh").write_text('echo "$ACPMUX_SESSION_TOKEN" > token\nexec sleep 987\n')
    return "sh long.sh"


def below_host(client):
    """Each process that the agents have started, with its command line."""
    found = {}
    for process in psutil.Process(client.status().host_pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            found[process] = " ".join(process.cmdline())
    return found


def sleeper(client):
    return until(lambda: [each for each, line in below_host(client).items() if line == "sleep 987"])[0]


def test_cancel_ends_a_permission_request_or_the_running_command(
    client, model, harness, project, long_command
):
    client.new("a", model.script(shell("touch ran")), harness=harness)
    until(client.pending)
    client.cancel("a")
    assert until(lambda: outcomes(client, "a")) == ["interrupted"]
    assert client.pending() == []

    client.set_policy("a", "approve-all")
    client.send("a", f"Remember the word quince. {model.script(shell(long_command))}")
    command = sleeper(client)
    client.cancel("a")
    until(lambda: not survivors([command]))

    assert client.ask("a", script := model.script("back")).text == "back"
    assert "quince" in script.heard
    assert outcomes(client, "a") == ["interrupted", "interrupted", "completed"]
    assert not (project / "ran").exists()
    assert messages(client, "a", "context_lost") == []


def test_stop_leaves_no_process_and_none_showed_a_secret(client, model, harness, project, long_command):
    client.new("a", model.script(shell(long_command)), harness=harness, policy="approve-all")
    sleeper(client)
    processes = below_host(client)
    stop_daemon(LocalEndpoint(client.home))

    assert [line for process, line in processes.items() if survivors([process])] == []
    token = (project / "token").read_text().strip()
    assert token
    assert [line for line in processes.values() if token in line or KEY in line] == []


def test_a_secret_is_masked_in_output_that_the_agent_wraps_or_cuts(client, model, harness):
    script = model.script(shell('for i in $(seq 40000); do printf "%s " "$TEST_KEY"; done'))
    client.new("a", script, harness=harness, policy="approve-all")
    finish(client, "a")
    log = str(client.events("a"))
    assert "*" * len(KEY) in log and KEY[:12] not in log and KEY[-12:] not in log


@pytest.mark.parametrize("config", [{"maxIdleAgents": 0}])
def test_an_idle_agent_stays_for_its_background_command(client, model, harness, long_command):
    client.new("a", model.script(background(long_command)), harness=harness, policy="approve-all")
    finish(client, "a")
    command, pid = sleeper(client), client.info("a").pid
    assert client.ask("a", model.script("still here")).text == "still here"
    assert pid is not None and client.info("a").pid == pid
    assert survivors([command])

    kill(command)
    client.ask("a", model.script())
    until(lambda: not below_host(client))


@pytest.fixture
def background_tasks(user):
    user.add(CLAUDE, env={"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "0", "CLAUDE_AUTO_BACKGROUND_TASKS": "1"})


def test_claude_leaves_no_command_that_would_resume_it(background_tasks, client, model, long_command):
    script = model.script(
        Call("Bash", {"command": long_command, "run_in_background": True}),
        Call("Bash", {"command": long_command, "timeout": 1000}),
    )
    client.new("a", script, harness="claude", policy="approve-all")
    finish(client, "a")
    assert "Monitor" not in script.requests[0].tools
    assert "Command timed out" in script.heard
    until(lambda: "sleep 987" not in below_host(client).values())


@pytest.fixture
def waking_hook(user):
    """It wakes Claude once the file `go` is there. The user also has a hook of the kind that acpmux adds."""
    wake = "until rm go 2>/dev/null; do sleep 0.1; done; echo quince >&2; exit 2"
    hooks = {
        "PostToolUse": [{"hooks": [{"type": "command", "command": wake, "asyncRewake": True}]}],
        "UserPromptSubmit": [{"hooks": [{"type": "command", "command": "echo medlar"}]}],
    }
    user.add(CLAUDE, hooks=hooks)


def test_a_hook_that_would_resume_claude_is_heard_in_its_next_turn(waking_hook, client, model, project):
    client.new("a", first := model.script(tool("ListAgents")), harness="claude")
    finish(client, "a")
    (project / "go").touch()
    until(lambda: "next turn" in str(messages(client, "a", "session_update")) or len(first.requests) > 2)
    assert len(first.requests) == 2
    assert "medlar" in first.heard
    client.ask("a", second := model.script())
    assert "quince" in second.heard


def test_codex_has_no_goal_that_would_resume_it(client, model):
    client.new("a", script := model.script(codex_tool_names()), harness="codex")
    finish(client, "a")
    assert "apply_patch" in script.requests[-1].items[-1][1]
    assert "create_goal" not in script.requests[-1].items[-1][1]


def turn_in_mode(client, model, project, harness, name):
    """Shows by what the agent does: OpenCode's chosen mode never edits, and the others' edit unasked."""
    before = len(messages(client, "a", "permission_request"))
    client.send("a", script := model.script(write(project / name)))
    finish(client, "a")
    assert len(messages(client, "a", "permission_request")) == before
    assert (project / name).exists() == (harness != "opencode")
    return script


@pytest.mark.parametrize("config", [{"maxIdleAgents": 1}])
def test_conversation_model_and_mode_survive_an_idle_stop_and_a_kill(client, model, project, harness):
    chosen_model, mode, api_model = CHOICES[harness]
    client.new("a", harness=harness, model=chosen_model, policy="approve-all")
    client.call("session/set_mode", sessionId="a", modeId=mode)
    client.ask("a", "Remember the word quince.")

    def check(name):
        script = turn_in_mode(client, model, project, harness, name)
        assert "quince" in script.heard
        assert api_model in script.requests[0].model

    check("first")
    processes = below_host(client)
    client.new("other", harness="codex")  # one idle agent too many
    until(lambda: not survivors(processes))
    check("after-stop")
    kill(psutil.Process(client.info("a").pid))
    until(lambda: client.info("a").pid is None)
    check("after-kill")

    assert messages(client, "a", "context_lost") == []
    updates = messages(client, "a", "session_update")
    said = [each.content.text for each in updates if each.session_update == "agent_message_chunk"]
    assert len(said) == 4, "a reply for each turn, and no replay"


def test_a_turn_finishes_across_a_kill_of_the_daemon(client, model, harness):
    script = model.script(tool("ListAgents"), hold := Hold(tool("ListAgents")), "finished")
    client.new("a", script, harness=harness)
    hold.reach()
    before = client.info("a")
    kill_daemon(client)
    hold.release()
    assert finish(client, "a") == "finished"

    assert client.info("a").pid == before.pid
    assert [result.turn_id for result in messages(client, "a", "turn_result")] == [before.turn.turn_id]
    assert len(script.requests) == 3
    assert script.heard.count("capacity\\") == 2


def test_a_fork_remembers_the_conversation(client, model, harness):
    client.new("a", "Remember the word quince.", harness=harness)
    finish(client, "a")
    client.fork("a", "b")
    client.ask("b", f"Also remember medlar. {(forked := model.script(tool('ListAgents')))}")
    client.ask("a", original := model.script())

    assert "quince" in forked.heard
    assert ("extract of your earlier conversation" in forked.heard) == (harness == "gemini")
    assert r"\"name\":\"b\"" in forked.heard
    assert "quince" in original.heard and "medlar" not in original.heard


def test_a_fork_with_a_worktree_of_its_own_works_there(client, model, harness, project, repository):
    set_identity(project)
    source = client.new("a", "Remember the word quince.", harness=harness, check="true", policy="approve-all")
    finish(client, "a")
    fork = client.fork("a", "b")
    client.send("b", script := model.script(shell("touch made"), tool("Finish", summary="Made it")))
    finish(client, "b")

    assert "quince" in script.heard
    assert [Path(each.cwd, "made").exists() for each in (source, fork)] == [False, True]
    assert git(project, "ls-tree", "--name-only", "acpmux/b").split() == ["made", "notes"]


@pytest.mark.parametrize("harness", ["claude", "codex"])
@pytest.mark.parametrize("config", [{"autoResumeDelaysMs": [600_000]}])
def test_a_turn_whose_model_never_answers_is_ended_and_retried(client, model, harness):
    client.new("a", harness=harness)
    client.ask("a", model.script())  # so that a slow first turn is not what stalls
    configure(client, stallMs=4000, stallRetryAfter=1)
    client.send("a", model.script(hold := Hold()))
    until(lambda: outcomes(client, "a")[1:])
    hold.release()
    assert outcomes(client, "a") == ["completed", "errored"] and client.info("a").status == "retrying"
