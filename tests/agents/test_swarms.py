"""Trees of real agents."""

from itertools import accumulate
from pathlib import Path

import pytest

from acpmux_actors.core.turn_cap import notice_text
from tests.agents.git import git
from tests.agents.model import Hold
from tests.agents.steps import read, shell, tool, write
from tests.agents.watching import finish, messages, outcomes
from tests.rig.processes import kill_daemon
from tests.rig.waiting import until


def spawn(name, script, **options):
    return tool("Agent", name=name, message=script, **options)


def deliveries(client, name, text):
    """For each time that mail with this text went to the agent: whether it went into a running turn."""
    return [mail.get("steer", False) for mail in messages(client, name, "user_message") if text in mail.text]


def peak_slots(client):
    changes = [
        (event.at, 1 if event.kind == "slot_taken" else -1)
        for session in client.sessions()
        for event in client.events(session.name, kinds=["slot_taken", "slot_released"])
    ]
    return max(accumulate(change for _, change in sorted(changes)))


def test_a_claude_coordinator_is_steered_under_its_cap_and_gets_a_digest_past_it(client, model):
    early = Hold(tool("SendMessage", message="early news"))
    late = [Hold(tool("SendMessage", message=f"late news {number}")) for number in (1, 2)]
    sent = [Hold(), Hold()]
    under_cap, past_cap = Hold(tool("ListAgents")), Hold(tool("ListAgents"))
    lead = model.script(
        spawn("one", model.script(early, late[0], sent[0])),
        spawn("two", model.script(late[1], sent[1])),
        spawn("three", model.script()),
        under_cap,
        past_cap,
    )
    client.new("lead", lead, harness="claude", capacity=2, coordinator=True)
    under_cap.reach()
    assert "capacity.full" in lead.heard
    assert [session.name for session in client.sessions()] == ["lead", "lead/one", "lead/two"]

    early.release()
    late[0].reach()
    until(lambda: deliveries(client, "lead", "early news"))
    under_cap.release()
    past_cap.reach()

    client.set_turn_cap("lead", 1)
    for send, after in zip(late, sent, strict=True):
        send.release()
        after.reach()
    assert client.info("lead").held == 2
    past_cap.release()
    until(lambda: len(outcomes(client, "lead")) == 2)

    capped, digest = lead.requests[-2].heard, lead.heard
    assert capped.count("early news") == capped.count(notice_text(1)) == 1
    assert "late news" not in capped
    assert digest.count("late news 1") == digest.count("late news 2") == digest.count(notice_text(1)) == 1
    assert deliveries(client, "lead", "early news") == [True]
    assert deliveries(client, "lead", "late news") == [False, False]

    client.set_turn_cap("lead", 0)
    for after in sent:
        after.release()
    finish(client, "lead")
    assert len(deliveries(client, "lead", "Final text:")) == 2
    assert peak_slots(client) == 2


def test_one_tree_mixes_all_four_agents_across_a_restart(client, model, acpmux, project):
    """lead is Claude, lead/mid is OpenCode, lead/mid/leaf is Codex and lead/last is Gemini."""
    leaf_work = Hold(tool("SendMessage", message="leaf to mid"))
    leaf = model.script(shell("touch by-leaf"), leaf_work, leaf_end := Hold("leaf is done"))
    mid_work = Hold(tool("SendMessage", message="mid to lead"))
    mid = model.script(
        spawn("leaf", leaf, harness="codex"),
        mid_under_cap := Hold(tool("SendMessage", message="mid to leaf", target="leaf")),
        mid_work,
        mid_end := Hold("mid is done"),
    )
    last = model.script(tool("SendMessage", message="last to lead"), "last is done")
    lead = model.script(
        spawn("mid", mid, harness="opencode"),
        lead_full := Hold(spawn("last", last, harness="gemini")),
        tool("SendMessage", message="lead to mid", target="mid"),
        lead_capped := Hold(tool("ListAgents")),
    )
    client.new("lead", lead, harness="claude", capacity=2)

    assert [request.name for request in until(client.pending)] == ["lead/mid/leaf"]
    lead_full.release()
    lead_capped.reach()
    assert "capacity.full" in lead.heard
    mid_under_cap.release()
    mid_work.reach()
    assert "lead to mid" in mid.heard

    before = {session.name: (session.turn, client.info(session.name).pid) for session in client.sessions()}
    acpmux("daemon", "restart")
    assert {name: (client.info(name).turn, client.info(name).pid) for name in before} == before
    assert not (project / "by-leaf").exists()
    client.allow("lead/mid/leaf")
    leaf_work.reach()
    until((project / "by-leaf").exists)

    for name in ["lead", "lead/mid"]:
        client.set_turn_cap(name, 1)
    leaf_work.release()
    leaf_end.reach()
    mid_work.release()
    mid_end.reach()
    assert notice_text(1) in mid.heard and "leaf to mid" not in mid.heard
    kill_daemon(client)
    lead_capped.release()
    until(lambda: len(outcomes(client, "lead")) == 2)
    assert notice_text(1) in lead.requests[-2].heard and "mid to lead" not in lead.requests[-2].heard

    for name in ["lead", "lead/mid"]:
        client.set_turn_cap(name, 0)
    for hold in [leaf_end, mid_end]:
        hold.release()
    finish(client, "lead")
    client.send("lead", again := model.script(spawn("last", last, harness="gemini")))
    finish(client, "lead")
    client.ask("lead/last", "lead to last", from_agent="lead")
    finish(client, "lead")

    for script, texts in [
        (again, ["mid to lead", "mid is done", "last to lead", "last is done", notice_text(1)]),
        (mid, ["lead to mid", "leaf to mid", "leaf is done", notice_text(1)]),
        (leaf, ["mid to leaf"]),
        (last, ["lead to last"]),
    ]:
        assert {text: script.heard.count(text) for text in texts} == dict.fromkeys(texts, 1)
    assert {outcome for each in client.sessions() for outcome in outcomes(client, each.name)} == {"completed"}
    assert peak_slots(client) == 2


@pytest.mark.parametrize("pair", [("claude", "codex"), ("opencode", "gemini")], ids="-".join)
def test_two_children_edit_the_same_file_in_their_own_worktrees(repository, client, model, project, pair):
    starts = {name: Hold(read("notes")) for name in pair}
    spawns = [spawn(name, model.script(starts[name], write("notes", name)), harness=name) for name in pair]
    client.new("lead", model.script(*spawns), harness="claude", policy="approve-edits", worktrees=True)
    for start in starts.values():
        start.reach()
    for start in starts.values():
        start.release()
    finish(client, "lead")

    for name in pair:
        child = client.info(f"lead/{name}")
        assert Path(child.cwd, "notes").read_text() == f"{name}\n"
        assert git(child.cwd, "branch", "--show-current") == child.branch
        git(project, "worktree", "remove", "--force", child.cwd)
    assert git(project, "status", "--porcelain") == ""
