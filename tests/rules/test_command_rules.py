"""Rules answer a tree's requests to run commands."""

import pytest

from acpmux_actors.core.settings import ProjectFile, ProjectSettings
from acpmux_actors.presets.base import Preset
from tests.rules.support import refused, seen, tree

pytestmark = pytest.mark.virtual


def outcome(swarm, command, name="lead"):
    swarm.send(name, f"sh {command}")
    if swarm.pending():
        return "asks"
    return "denied" if swarm[name].journal("answered")[-1].option.startswith("reject") else "allowed"


@pytest.mark.parametrize(
    ("policy", "command", "expected"),
    [
        ("ask", "cd src && pytest -x > out.txt", "allowed"),
        ("ask", "pytest && make", "asks"),
        ("ask", "cd /elsewhere && pytest", "asks"),
        ("ask", "pytest > ../out.txt", "asks"),
        ("ask", "pytest > .git/hooks/pre-commit", "asks"),
        ("ask", "cd . > notes", "asks"),
        ("ask", "git push", "denied"),
        ("approve-all", "pytest; git push origin", "denied"),
        ("approve-all", "make", "allowed"),
        ("deny-all", "pytest", "allowed"),
        ("deny-all", "make", "denied"),
    ],
)
def test_rules_hold_for_the_whole_tree_and_a_deny_rule_wins(swarm, policy, command, expected):
    tree(swarm, {"a": None}, policy=policy, allow=["pytest *", "git *"], deny=["git push *"])
    assert outcome(swarm, command, "lead/a") == expected


def test_a_title_that_the_model_wrote_matches_no_rule(swarm):
    async def script(turn):
        await turn.ask("pytest", "execute")

    swarm.script({"lead": script})
    swarm.new("lead", "go", allow=["pytest *"])
    assert [each.rules for each in swarm.pending()] == [None]


def test_an_agent_is_told_of_the_rule_that_refused_it(swarm):
    tree(swarm, deny=["git push *"])
    outcome(swarm, "git push")
    assert "'git push *'" in seen(swarm["lead"], "refusal")[0].text


@pytest.mark.parametrize("can_steer", [True, False])
def test_each_different_refusal_of_a_turn_is_explained_once(swarm, can_steer):
    if not can_steer:
        swarm.traits("lead", steering="none")
    swarm.new("lead", "sh git push\nsh rm a\nsh rm b", policy="approve-all", deny=["git push *", "rm *"])
    swarm.wait("lead")
    told = [mail.text for mail in seen(swarm["lead"], "refusal")]
    assert ["'rm *'" in text for text in told] == [False, True]


@pytest.mark.parametrize("options", [{"harness": "codex"}, {"fallback": "codex/small"}])
def test_a_sandboxed_tree_is_told_that_deny_rules_do_not_bind_codex_at_all(swarm, options):
    swarm.world.programs.add("codex-acp")
    swarm.traits("lead", modes=("default", "agent-full-access"))
    (note,) = swarm.new("lead", policy="sandboxed", deny=["git push *"], **options).notes
    assert note.startswith("The deny rules do not bind the codex harness")


def test_the_rules_of_config_json_hold_for_every_tree_but_allow_nothing_under_deny_all(swarm):
    swarm.configure(allow=["pytest *"], deny=["rm *"])
    swarm.new("lead")
    swarm.new("strict", policy="deny-all")
    assert [outcome(swarm, "pytest"), outcome(swarm, "rm x")] == ["allowed", "denied"]
    assert outcome(swarm, "pytest", "strict") == "denied"


def test_a_projects_rules_need_trust(swarm):
    settings = ProjectSettings(allow=["make *"])
    swarm.world.project_file = ProjectFile("/project", "/project/.acpmux.json", "digest", settings)
    with refused("project.untrusted"):
        swarm.new("lead")
    swarm.trust("/project")
    swarm.new("lead")
    assert outcome(swarm, "make") == "allowed"


def test_new_rules_answer_the_open_requests_that_they_cover(swarm):
    tree(swarm, {"a": "sh make", "b": "sh rm x", "c": "sh ls"})
    rules = swarm.set_rules("lead/a", allow=["make   *"], deny=["rm *"])
    assert (rules.allow, [each.name for each in swarm.pending()]) == (["make *"], ["lead/c"])
    assert swarm.set_rules("lead", remove=["make *"]).allow == []
    with refused("rule.not_found"):
        swarm.set_rules("lead", remove=["make *"])


def test_allowing_for_the_tree_adds_the_rule_and_answers_its_like(swarm):
    tree(swarm, {"a": "sh pytest -x", "b": "sh pytest tests", "c": "sh make > /elsewhere"})
    assert swarm.allow("lead/a", tree=True).rules == ["pytest *"]
    with refused("permission.no_rule"):
        swarm.allow("lead/c", tree=True)
    assert [each.name for each in swarm.pending()] == ["lead/c"]


@pytest.mark.parametrize("steering", ["injects", "none"])
def test_a_reason_for_a_denial_reaches_the_agent(swarm, steering):
    swarm.traits("*", steering=steering)
    swarm.new("lead", "sh make")
    swarm.deny("lead", reason="use ninja")
    swarm.wait("lead")
    assert "use ninja" in swarm["lead"].texts[-1]


def test_only_the_person_sets_rules_and_a_bad_one_changes_nothing(swarm):
    tree(swarm)
    with refused("permission.person_required"):
        swarm.client("lead").set_rules("lead", allow=["*"])
    with refused("permission.person_required"):
        swarm.client("lead").new("child", allow=["*"])
    with refused("params.invalid"):
        swarm.set_rules("lead", allow=["make *", "a && b"])
    assert swarm.set_rules("lead").allow == []


def test_a_fork_keeps_the_rules(swarm):
    swarm.new("lead", "hello", deny=["rm *"])
    swarm.fork("lead", "copy")
    assert swarm.set_rules("copy").deny == ["rm *"]


def test_a_tree_with_deny_rules_is_not_offered_always_for_a_command(swarm):
    tree(swarm, deny=["git push *"])
    swarm.send("lead", "sh git status\nask")
    assert [swarm.allow("lead", always=True).option.kind for _ in range(2)] == ["allow_once", "allow_always"]


def test_always_does_not_choose_a_mode_but_an_option_can(swarm):
    async def script(turn):
        for _ in range(2):
            await turn.ask("Ready to code?", "switch_mode")

    swarm.script({"lead": script})
    swarm.new("lead", "go")
    assert swarm.allow("lead", always=True).option.kind == "allow_once"
    assert swarm.allow("lead", option="allow-always").option.kind == "allow_always"


def test_a_request_waits_only_so_long_for_an_update_of_its_tool_call(swarm, monkeypatch):
    monkeypatch.setattr(Preset, "asks_early", lambda *_: True)
    swarm.new("lead", "sh make")
    assert swarm.pending() == []
    swarm.crash_daemon()
    swarm.advance(seconds=5)
    assert [each.command for each in swarm.pending()] == ["make"]
