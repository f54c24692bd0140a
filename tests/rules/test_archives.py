"""Exporting, importing and pruning trees."""

import gzip
import itertools
import json
import re

import pytest

from acpmux_actors import Refusal
from acpmux_actors.client import archives
from acpmux_actors.features import long_reads
from acpmux_actors.view.transcript import LogReader
from tests.rules.work import add, landing_tree

SECRET = "sk-made-up-for-this-test"
DAY = 24 * 3600


@pytest.fixture
def exported(swarm, tmp_path):
    options = {"policy": "approve-all", "allow": ["make *"], "shared": True, "mode": "plan", "setup": "make"}
    landing_tree(swarm, f"cost 0.5\necho the key is {SECRET}", env={"API_KEY": SECRET}, **options)
    add(swarm, {"a": "write a one; finish made a", "b": "hang", "c": "echo later"}, c="b")
    swarm.advance(300)
    swarm.export_tree("lead", path := tmp_path / "tree.gz")
    return path


def rows(swarm):
    return [
        swarm.world.disk.execute(f"SELECT count(*) FROM {each}").fetchone() for each in ("events", "bodies")
    ]


def test_an_imported_tree_has_its_history_but_no_secret_and_nothing_that_runs_or_allows(swarm, exported):
    root = swarm.import_tree(exported, "copy", cwd="/elsewhere")
    swarm.crash_daemon()

    assert SECRET not in gzip.decompress(exported.read_bytes()).decode()
    assert swarm.last("copy").text == f"the key is {'*' * len(SECRET)}"
    assert [(each.at, each.kind) for each in swarm.events("copy/a")] == [
        (each.at, each.kind) for each in swarm.events("lead/a")
    ]
    assert [each.where for each in swarm.search("write a one", "copy/a")] == ["prompt"]
    assert (root.usage.cost, root.tree.check, root.tree.shared, root.mode) == (0.5, None, False, None)
    assert swarm.set_rules("copy").allow == []
    assert {(each.policy, each.paused, each.cwd, each.branch) for each in swarm.sessions("copy")} == {
        ("ask", "it was imported", "/elsewhere", None)
    }
    swarm.resume("copy")
    assert [each.state for each in swarm.tasks("copy").tasks] == ["done", "blocked", "blocked"]
    assert [swarm.info(each.name).pid for each in swarm.sessions("copy")] == [None] * 3


def test_an_imported_session_goes_on_from_an_extract_and_its_task_can_be_retried(swarm, exported):
    swarm.import_tree(exported, "copy", cwd="/")
    assert swarm.ask("copy", "echo again").text.startswith("again")
    assert any("the key is" in mail.body for mail in swarm["copy"].mail)
    old_directory = swarm.info("lead").cwd
    assert any(old_directory in each.msg.text for each in swarm.events("copy", kinds=["user_message"]))
    assert not any(old_directory in mail.body for mail in swarm["copy"].mail)
    swarm.retry_task("copy/b")
    assert swarm.info("copy/b").status == "running"


def test_a_turn_that_ran_at_the_export_is_over_in_the_copy(swarm, tmp_path):
    swarm.new("lead", policy="ask", capacity=4)
    swarm.new("kid", "echo so far\nask", parent="lead")
    swarm.advance(4)
    swarm.export_tree("lead", tmp_path / "tree.gz")
    assert swarm.import_tree(tmp_path / "tree.gz", "copy").tree.capacity == 4
    assert swarm.summary("copy/kid").worked_ms == 4000

    def open_calls(name):
        reader = LogReader()
        for event in swarm.events(name):
            reader.read(event)
        return [run.outcome for run in reader.runs.values()]

    assert (open_calls("lead/kid"), open_calls("copy/kid")) == (["asks permission"], [])
    assert [each.kind for each in swarm.events("copy/kid")][-2:] == ["turn_result", "slot_released"]
    assert swarm.summary("copy/kid").last_outcome == "interrupted"
    swarm.resume("copy", tree=True)
    assert swarm.ask("copy/kid", "echo again").text.startswith("again")
    seqs = [each.seq for each in swarm.events("copy/kid")]
    assert seqs == list(range(1, len(seqs) + 1))


def edited(change):
    def damage(data):
        lines = [*map(json.loads, gzip.decompress(data).splitlines()[1:])]
        change(lines)
        return gzip.compress(
            archives.FIRST_LINE + "".join(f"{json.dumps(each)}\n" for each in lines).encode()
        )

    return damage


DAMAGE = {
    "cut": lambda data: data[:-9],
    "not ours": lambda data: b"hello",
    "no tree": edited(list.clear),
    "a log missing": edited(list.pop),
    "a page twice": edited(lambda lines: lines.append(lines[-1])),
    "a policy": edited(lambda lines: lines[0]["sessions"][0].update(policy="approve-all")),
    "a child of another tree": edited(lambda lines: lines[0]["sessions"][1].update(name="other/a")),
    "a cycle": edited(lambda lines: lines[0]["tasks"][1].update(after=["lead/c"])),
    "a bad event": edited(lambda lines: lines[-1]["events"][0].update(msg={"name": 1})),
    "a seq of the next session": edited(lambda lines: lines[-1]["events"][-1].update(seq=2**36 + 1)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_changes_nothing(swarm, exported, damage):
    exported.write_bytes(DAMAGE[damage](exported.read_bytes()))
    before, client = (len(swarm.sessions()), rows(swarm)), swarm.client()
    with pytest.raises(Refusal) as refused:
        client.import_tree(exported, "copy")
    client.close()
    swarm.advance(1)
    assert (refused.value.reason, len(swarm.sessions()), rows(swarm)) == ("import.damaged", *before)


def test_a_taken_name_and_an_oversized_file_are_refused(swarm, exported, monkeypatch):
    with pytest.raises(Refusal, match="lead already exists"):
        swarm.import_tree(exported)
    monkeypatch.setattr(archives, "ARCHIVE_BYTES", 1000)
    for attempt in (lambda: swarm.import_tree(exported, "copy"), lambda: swarm.export_tree("lead", exported)):
        with pytest.raises(Refusal, match="over the limit"):
            attempt()
    assert [each.name for each in exported.parent.iterdir()] == ["tree.gz"]


def test_prune_removes_only_old_trees_that_hold_nothing(swarm):
    swarm.configure(stallRetryAfter=0)
    landing_tree(swarm, "write a one\nfinish")
    swarm.new("edited", "write b two", worktree=True)
    swarm.new("busy", "hang")
    for name in ("old", "mailed", "recent"):
        swarm.new(name, "echo hi")
    swarm.send("mailed", "unread", wake=False)
    swarm.advance(15 * DAY)
    swarm.new("kid", "echo hi", parent="recent")

    def pruned(**options):
        return {each.name: bool(each.kept_because) for each in swarm.prune(14 * DAY, **options)}

    expected = {"lead": True, "edited": True, "mailed": True, "old": False}
    assert pruned(dry_run=True) == expected and len(swarm.sessions()) == 7
    assert pruned() == expected and len(swarm.sessions()) == 6
    swarm.merge("lead")
    assert not pruned()["lead"] and "acpmux/lead" not in swarm.repository.branches


def test_an_imported_tree_has_no_diff_and_is_as_young_as_its_import(swarm, tmp_path):
    swarm.new("a", "echo hi")
    swarm.export_tree("a", tmp_path / "a.gz")
    swarm.advance(15 * DAY)
    swarm.import_tree(tmp_path / "a.gz", "copy")
    with pytest.raises(Refusal, match="its files stayed"):
        swarm.diff("copy")
    assert [each.name for each in swarm.prune(14 * DAY)] == ["a"]


@pytest.mark.parametrize("commits", range(6))
def test_an_import_that_ends_in_slices_is_whole_though_a_commit_fails(swarm, exported, monkeypatch, commits):
    monkeypatch.setattr(long_reads, "SLICE_ITEMS", 1)
    passes = itertools.count()

    def fail_one(point):
        swarm.world.disk.failing_commits += point == "before commit" and next(passes) == commits

    swarm.world.hooks.points.append(fail_one)
    try:
        swarm.import_tree(exported, "copy", cwd="/elsewhere")
    except Refusal as refusal:
        assert (refusal.reason, len(swarm.sessions())) == ("store.full", 3)
        swarm.import_tree(exported, "copy", cwd="/elsewhere")
    swarm.world.hooks.points.remove(fail_one)
    assert (len(swarm.sessions("copy")), len(swarm.tasks("copy").tasks)) == (3, 3)
    assert swarm.info("copy").tree.spent.turns == sum(each.turn_count for each in swarm.sessions("copy"))


def test_an_imported_session_is_told_that_its_files_did_not_come_along(swarm, exported):
    swarm.import_tree(exported, "copy", cwd="/")
    swarm.ask("copy", "echo again")
    swarm.retry_task("copy/b")
    swarm.advance(1)
    assert all("imported without its files" in swarm[name].briefings[0] for name in ("copy", "copy/b"))


def test_an_extract_has_each_tool_call_once_under_its_last_title(swarm, tmp_path):
    async def lead(turn):
        turn.update("tool_call", toolCallId="1", title="Terminal")
        turn.update("tool_call_update", toolCallId="1", title="make test")
        turn.update("tool_call_update", toolCallId="1", status="completed")

    swarm.script({"lead": lead})
    swarm.ask(swarm.new("lead").name, "go")
    swarm.export_tree("lead", tmp_path / "tree.gz")
    swarm.ask(swarm.import_tree(tmp_path / "tree.gz", "copy").name, "echo again")
    assert re.findall(r"\[tool: (.*)]", "".join(mail.body for mail in swarm["copy"].mail)) == ["make test"]
