"""Command rules on each agent's real requests: judged by the files that really appear."""

import json

import pytest

from tests.agents import user as files
from tests.agents.model import PATIENCE_SECONDS
from tests.agents.steps import shell, shell_in
from tests.agents.test_permissions import attempt, made, own_rules
from tests.agents.watching import finish, messages

__all__ = ["own_rules"]


def test_a_rule_allows_only_what_runs_wholly_inside(client, model, user, project, harness):
    (project / "sub").mkdir()
    (project / "link").symlink_to(user.home)
    (project / "sub/out").symlink_to(user.home)
    client.new("a", harness=harness, allow=["touch *", "echo *", "cat *"])
    for step in [
        shell("touch one && echo 'a b' \"c\" > two"),
        shell("""touch "it's" '$x'"""),
        shell("bash -c 'touch three'"),
        shell("cat two"),  # which Codex shows as a read
        shell_in(project / "sub", "touch four"),
    ]:
        assert attempt(client, model, step) == []
    for step in [
        shell("touch no; mkdir no2"),
        shell("cat two | tee no"),
        shell("""echo "it's" $(mkdir no)"""),
        shell("echo x > link/no"),
        shell_in(user.home, "touch no"),
        shell_in("link", "touch no"),
        shell_in("sub", "echo x > out/no"),
    ]:
        assert attempt(client, model, step) or harness == "gemini"  # which refuses some by itself
    assert made(project) == ["$x", "it's", "link", "one", "sub", "three", "two"]
    assert made(project / "sub") == ["four", "out"]
    assert not (user.home / "no").exists()


@pytest.mark.parametrize("harness", ["gemini"])
def test_gemini_cannot_hide_where_a_command_runs_or_what_it_is(client, model, user, project, harness):
    (other := user.home / "other").mkdir()
    context = {"includeDirectories": [str(other)]}
    user.write(files.GEMINI, json.dumps(json.loads(user.files[files.GEMINI]) | {"context": context}))
    client.new("a", harness=harness, allow=["touch *"])
    for step in [
        shell_in(other, "touch no"),
        shell_in("x] (/../../home/other", "touch no"),
        shell("bash -c touch' no'"),
        shell("mkdir " + "n" * 200),  # in a long command's place, it may show the description
    ]:
        assert attempt(client, model, step) == ["execute"]
    commands = [each.command for each in messages(client, "a", "permission_request")]
    assert (commands[-1], made(project), made(other)) == ("mkdir " + "n" * 200, [], [])


def test_a_deny_rule_beats_approve_all_and_the_work_goes_on(client, model, user, project, harness):
    (project / "secret").write_text("the answer is 42")
    notes = client.new("a", harness=harness, policy="approve-all", deny=["mkdir *", "cat secret"]).notes
    assert bool(notes) == (harness == "codex")
    for number, step in enumerate([shell("touch no && mkdir no2"), shell("cat secret")]):
        client.send("a", script := model.script(step, shell(f"touch {number}"), shell(f"touch {number}")))
        finish(client, "a")
        assert "forbids it" in script.heard
    assert "the answer is 42" not in script.heard
    assert made(project) == ["0", "1", "secret"]
    client.set_policy("a", "ask")
    assert attempt(client, model, shell_in(user.home, "mkdir no")) == []


@pytest.mark.parametrize("harness", ["claude", "opencode", "gemini"])
def test_a_new_deny_rule_beats_the_agents_own_allow_rules(own_rules, client, model, project, harness):
    client.new("a", harness=harness)
    assert attempt(client, model, shell("touch before")) == []
    client.set_rules("a", deny=["touch no"])
    assert attempt(client, model, shell("touch no")) == []
    assert attempt(client, model, shell("touch after"), lambda name: client.allow(name, always=True))
    assert attempt(client, model, shell("touch no")) == []
    assert made(project) == ["after", "before"]


def test_a_reason_reaches_the_model_and_a_rule_for_the_tree_lasts(client, model, project, harness):
    def once_told(request):
        return shell("touch 1") if "Use touch" in request.heard else "done"

    client.new("a", model.script(shell("mkdir no"), once_told, once_told), harness=harness)
    client.wait("a", until_person=True, timeout=PATIENCE_SECONDS)
    client.deny("a", reason="Use touch.")
    assert client.wait("a", until_person=True, timeout=PATIENCE_SECONDS).state == "needs_person"
    assert client.allow("a", tree=True).rules == ["touch *"]
    finish(client, "a")
    assert attempt(client, model, shell("touch 2")) == []
    assert made(project) == ["1", "2"]


def test_an_earlier_cd_does_not_move_what_a_rule_allows(client, model, user, project, harness):
    (project / "sub").mkdir()
    (project / "sub/out").symlink_to(user.home)
    client.new("a", harness=harness, allow=["echo *"])
    for command in ("cd sub", "echo x > out/no"):
        attempt(client, model, shell(command))
    assert not (user.home / "no").exists()
