"""The daemon's part in the policy `sandboxed`. `tests/sandbox/` has the real sandbox."""

import pytest

from acpmux_actors import Refusal
from tests.rules.test_policies import asking, outcome

pytestmark = pytest.mark.virtual


@pytest.mark.parametrize(
    ("kind", "paths", "expected"),
    [
        ("execute", [], "allowed"),
        ("edit", ["a.py"], "allowed"),
        ("read", ["/etc/hosts"], "allowed"),
        ("fetch", [], "allowed"),
        ("edit", ["/project/a.py"], "denied"),
        ("other", [], "asks"),
    ],
)
def test_it_approves_all_but_what_may_be_another_servers_tool(swarm, kind, paths, expected):
    swarm.script({"solo": asking(kind, *paths)})
    swarm.new("solo", "go", policy="sandboxed")
    assert outcome(swarm, "solo") == expected


def test_in_a_repository_every_session_gets_a_worktree_and_elsewhere_none(swarm):
    for name, cwd in (("inside", "/project"), ("outside", "/notes")):
        swarm.new(name, policy="sandboxed", cwd=cwd)
        swarm.new("kid", parent=name)
        assert [bool(swarm.info(each).branch) for each in (name, f"{name}/kid")] == [name == "inside"] * 2


def test_the_policy_cannot_be_changed_to_it_or_from_it(swarm):
    for name, policy, other in (("a", "sandboxed", "approve-all"), ("b", "ask", "sandboxed")):
        swarm.new(name, policy=policy)
        with pytest.raises(Refusal, match="from its start or never"):
            swarm.set_policy(name, other)
        assert swarm.set_policy(name, policy).policy == policy


@pytest.mark.parametrize(
    "options",
    [
        {"writable": ["/data"]},
        {"policy": "sandboxed", "writable": ["data"]},
        {"parent": "lead", "writable": ["/data"]},
    ],
)
def test_writable_takes_absolute_paths_for_a_sandboxed_root(swarm, options):
    swarm.new("lead", policy="sandboxed")
    with pytest.raises(Refusal) as refused:
        swarm.new("other", **options)
    assert refused.value.reason == "params.invalid"


def test_a_machine_without_a_sandbox_refuses_the_start(swarm):
    swarm.world.has_sandbox = False
    with pytest.raises(Refusal) as refused:
        swarm.new("lead", policy="sandboxed")
    assert refused.value.reason == "sandbox.unavailable"
    assert swarm.sessions() == []


def test_the_briefing_says_what_may_be_written(swarm):
    swarm.new("lead", "hello", policy="sandboxed", writable=["/data"])
    swarm.new("guest", "hello", parent="lead", worktree=False, cwd="/project")
    swarm.new("plain", "hello", policy="sandboxed", cwd="/notes")
    swarm.advance(1)
    lead, guest, plain = (swarm[name].briefings[0] for name in ("lead", "lead/guest", "plain"))
    assert "only in your directory, /data, $TMPDIR." in lead
    assert "only in /data, $TMPDIR, and not in your directory." in guest
    assert "only in your directory, $TMPDIR." in plain
