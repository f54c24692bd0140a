"""What a policy approves without the person."""

import pytest

from tests.rules.support import notified, seen


def asking(kind, *paths):
    async def script(turn):
        locations = [{"path": path} for path in paths]
        return "allowed" if await turn.ask("Touch", kind, locations=locations) else "denied"

    return script


def outcome(swarm, name):
    waited = swarm.wait(name, until_person=True)
    return "asks" if waited.state == "needs_person" else swarm[name].replies[0]


@pytest.mark.virtual
@pytest.mark.parametrize(
    ("policy", "kind", "paths", "expected"),
    [
        ("approve-edits", "edit", ["/project/a.py"], "allowed"),
        ("approve-edits", "edit", ["src/a.py"], "allowed"),
        ("approve-edits", "edit", ["/home/me/.bashrc"], "asks"),
        ("approve-edits", "edit", ["/project/../etc/passwd"], "asks"),
        ("approve-edits", "edit", ["/project/a.py", "/home/me/.bashrc"], "asks"),
        ("approve-edits", "edit", ["/project/.git/hooks/pre-commit"], "asks"),
        ("approve-edits", "edit", [], "asks"),
        ("approve-edits", "execute", ["/project/a.py"], "asks"),
        ("approve-reads", "edit", ["/project/a.py"], "asks"),
        ("approve-reads", "read", ["/project/a.py"], "allowed"),
        ("approve-reads", "read", ["/project/.git/HEAD"], "allowed"),
        ("approve-reads", "read", ["/home/me/.ssh/id_rsa"], "asks"),
        ("approve-all", "edit", ["/home/me/.bashrc"], "allowed"),
        ("deny-all", "read", ["/project/a.py"], "denied"),
    ],
)
def test_a_policy_approves_only_paths_in_the_sessions_directory(swarm, policy, kind, paths, expected):
    swarm.script({"solo": asking(kind, *paths)})
    swarm.new("solo", "go", policy=policy)
    assert outcome(swarm, "solo") == expected


@pytest.mark.virtual
def test_a_new_policy_judges_open_requests_by_their_paths(swarm):
    swarm.script({"lead": asking("edit", "a.py"), "lead/b": asking("edit", "/etc/hosts")})
    swarm.new("lead", "go")
    swarm.new("b", "go", parent="lead")
    swarm.advance(1)
    swarm.set_policy("lead", "approve-edits")
    assert [request.name for request in swarm.pending()] == ["lead/b"]


@pytest.mark.virtual
@pytest.mark.parametrize("policy", ["ask", "approve-edits", "approve-all"])
@pytest.mark.parametrize("steering", ["injects", "none"])
def test_an_edit_to_the_persons_checkout_is_refused_and_the_work_goes_on(swarm, policy, steering):
    async def lane(turn):
        if turn.number == 1:
            assert not await turn.ask("Edit", locations=[{"path": "/project/a.py"}])
            turn.stop("cancelled")  # as Codex does
        return "fixed in my own"

    swarm.script({"lead/a": lane})
    swarm.traits("lead/a", steering=steering)
    swarm.new("lead", "spawn a fix /project/a.py", policy=policy, worktrees=True)
    assert swarm.wait("lead", tree=True).state == "done"

    assert swarm["lead/a"].summary.cwd in seen(swarm["lead/a"], "refusal")[0].text
    assert swarm["lead/a"].replies[-1] == "fixed in my own"
    assert "fixed in my own" in swarm["lead"].replies[-1]
    assert not notified(swarm, "needs_person")


@pytest.mark.virtual
def test_an_agent_that_keeps_editing_another_checkout_is_not_woken_for_ever(swarm):
    swarm.script({"solo": asking("edit", "/project/a.py")})
    swarm.traits("solo", steering="none")
    swarm.new("solo", "go", worktree=True)
    swarm.wait("solo")
    assert swarm["solo"].replies == ["denied"] * 4


@pytest.mark.virtual
@pytest.mark.parametrize(("policy", "is_said"), [("deny-all", True), ("approve-all", False)])
def test_creating_an_unknown_agent_says_that_the_policy_binds_only_what_it_asks(swarm, policy, is_said):
    swarm.world.programs.add("my-agent")
    swarm.configure(harnesses={"mine": {"argv": ["my-agent"]}})
    notes = swarm.new("solo", harness="mine", policy=policy).notes
    assert any("only what that agent chooses to ask" in note for note in notes) == is_said
    assert swarm.new("known", policy=policy).notes == []


@pytest.mark.virtual
def test_a_child_told_to_have_no_worktree_has_none_in_a_tree_of_worktrees(swarm):
    swarm.new("lead", 'call Agent {"name": "a", "message": "hi", "worktree": false}', worktrees=True)
    swarm.wait("lead", tree=True)
    assert (swarm["lead/a"].summary.branch, swarm["lead/a"].summary.cwd) == (None, "/project")


@pytest.mark.virtual
def test_a_worktree_stays_until_the_last_session_in_it_is_removed(swarm):
    source = swarm.new("source", worktree=True)
    swarm.new("inside", cwd=f"{source.cwd}/src")
    (kept,) = swarm.remove("source").kept
    assert (kept.path, kept.reason) == (source.cwd, "it is the directory of inside")
    assert list(swarm.repository.worktrees) == [source.branch]
    assert swarm.remove("inside").kept == []
    assert not swarm.repository.worktrees
