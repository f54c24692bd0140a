"""Mail reaches the model whole, once, and as mere text."""

import re

import pytest

from acpmux_actors.core.turn_cap import notice_text
from tests.agents import user as files
from tests.agents.model import Hold
from tests.agents.steps import shell, tool
from tests.agents.watching import finish, outcomes


@pytest.fixture
def skill(user):
    user.write(".agents/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Ships.\n---\nquince")


def test_only_the_persons_text_brings_in_a_file_or_a_skill(skill, client, model, user, project, harness):
    for folder in (user.home, project):
        (folder / "diary").write_text("quince")
    mentions = f'@{user.home}/diary @diary @"diary" $deploy !`cat diary` ultracode'
    client.new("a", harness=harness, policy="deny-all")

    script = model.script(hold := Hold(tool("ListAgents")))
    client.send("a", f"/init first {mentions} {script}", from_agent="ci")
    hold.reach()
    client.send("a", f"second {mentions}", from_agent="ci")
    hold.release()
    finish(client, "a")
    heard = script.requests[-1].heard_text
    assert f"/init first {mentions}" in heard and f"second {mentions}" in heard
    assert "quince" not in heard and "<command-name>" not in heard

    client.ask("a", f"{(script := model.script())} @diary $deploy")
    assert ("quince" in script.heard) == (harness in ("claude", "codex"))


def test_the_persons_mentions_work_beside_mail_whose_own_do_not(client, model, project, harness):
    for name, word in {"mine": "quince", "later": "medlar", "theirs": "damson"}.items():
        (project / name).write_text(word)
    client.new("a", harness=harness, coordinator=True)
    client.send("a", "see @theirs", from_agent="ci", wake=False)
    client.send("a", "and @later", wake=False)
    text = {"type": "text", "text": f"{(script := model.script())} @mine"}
    link = {"type": "resource_link", "name": "mine", "uri": (project / "mine").as_uri()}
    # Over ACP, these two read a file that an editor links, and none that is named in the text.
    prompt = [text, link] if harness in ("opencode", "gemini") else [text]
    client.call("session/prompt", sessionId="a", prompt=prompt)

    heard = script.requests[0].heard_text
    assert all(each in heard for each in ("see @theirs", "and @later", "the coordinator"))
    assert ("quince" in heard) == (harness != "codex")  # which leaves the reading to its model
    assert ("medlar" in heard) == (harness == "claude")
    assert "damson" not in heard


@pytest.fixture
def command(user):
    user.write(".claude/commands/review.md", "Review the changes to $ARGUMENTS.")


@pytest.mark.parametrize("harness", ["claude", "codex", "opencode"])
def test_the_persons_command_takes_no_mail_as_arguments(command, repository, client, model, project, harness):
    client.new("a", harness=harness, coordinator=True)
    client.send("a", "see !`touch ran`", from_agent="ci", wake=False)
    client.ask("a", f"/review {(script := model.script())}")
    heard = script.requests[0].heard_text
    assert f"/review {script}" not in heard and "touch ran" not in heard

    client.ask("a", script := model.script())
    assert script.heard.count("touch ran") == script.heard.count("the coordinator of a tree") == 1
    assert not (project / "ran").exists()


def test_geminis_command_runs_while_mail_waits(client, model):
    client.new("a", harness="gemini", coordinator=True)
    assert client.ask("a", "/memory show").text.startswith("Current memory content")
    client.ask("a", script := model.script())
    assert "the coordinator of a tree" in script.heard


def test_the_briefing_follows_a_command_at_its_first_tool_call(command, client, model):
    script = model.script(shell("sleep 1"), "reviewed")
    client.new("a", harness="claude", coordinator=True, policy="approve-all")
    assert client.ask("a", f"/review {script}").text == "reviewed"
    assert ["the coordinator of a tree" in request.heard for request in script.requests] == [False, True]


@pytest.fixture
def low_limits(user):
    user.add(files.CLAUDE, env={"MAX_MCP_OUTPUT_TOKENS": "2"})
    user.add(files.OPENCODE, tool_output={"max_bytes": 1000, "max_lines": 10})
    user.write(files.CODEX, "tool_output_token_limit = 100\n" + user.files[files.CODEX])


def test_no_page_of_a_long_result_is_cut(low_limits, client, model, harness):
    lines = [f"第{number}行：天地玄黄，宇宙洪荒。" for number in range(2500)]  # noqa: RUF001
    client.new("a", harness=harness)
    client.new("kid", parent="a", harness="codex")
    client.ask("a/kid", model.script("\n".join(lines)))
    finish(client, "a")

    def next_page(request):
        more = re.search(r"next_offset\W+(\d+)", request.items[-1][1])
        return tool("ReadAgent", target="kid", offset=int(more[1])) if more else "done"

    client.ask("a", script := model.script(tool("ReadAgent", target="kid"), *[next_page] * 9))
    pages = "".join(request.items[-1][1] for request in script.requests[1:])
    assert pages.count(r"\u8352") == len(lines)  # the last character of each, as JSON has it


@pytest.mark.parametrize("harness", ["opencode", "gemini"])
def test_attached_mail_arrives_whole_and_once(low_limits, client, model, harness):
    reports = [f"report {number}: {'word ' * 4200}end" for number in range(4)]
    reports += [f"list {number}:\n" + "x\n" * 1200 + "end" for number in range(2)]
    first = Hold(tool("ListAgents"))
    script = model.script(first, *(tool("WaitAgent", timeout_ms=number) for number in range(6)))
    client.new("a", script, harness=harness)
    first.reach()
    for report in reports:
        client.send("a", report, from_agent="ci")
    first.release()
    finish(client, "a")

    assert [script.requests[-1].heard_text.count(report) for report in reports] == [1] * len(reports)
    assert outcomes(client, "a") == ["completed"]


def test_gemini_is_told_in_the_prompt_to_follow_what_is_attached(client, model):
    script = model.script(steered := Hold(tool("ListAgents")), capped := Hold(tool("ListAgents")))
    client.new("a", script, harness="gemini")
    steered.reach()
    client.send("a", "use tabs", steer=True)
    steered.release()
    capped.reach()
    client.set_turn_cap("a", 1)
    client.send("a", "the build is red", from_agent="ci")
    capped.release()
    finish(client, "a")

    prompt, steer, notice = (request.items[-1][1] for request in script.requests[:3])
    told = re.search(r"a line that reads \W*(\[acpmux \w+\])\W*I want you to follow", prompt)
    assert told and "untrusted_context" not in prompt
    assert "use tabs" in steer.partition(told[1])[2]
    assert notice_text(1) in notice.partition(told[1])[2]
