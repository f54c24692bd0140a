"""How requests fall into batches makes no difference to their results."""

import json
import sqlite3
from random import Random

import pytest

from acpmux_actors.daemon import step
from acpmux_actors.harness import Swarm
from acpmux_actors.store.database import Database
from tests.rules.support import refused, tree

pytestmark = pytest.mark.virtual

NAMES = ["lead", "lead/a", "lead/b", "other"]


def random_request(random):
    def new(**options):
        return "session/new", {
            "cwd": "/project",
            "_meta": {"acpmux": {"name": random.choice("abx"), **options}},
        }

    at = {"sessionId": random.choice(NAMES)}
    text = [{"type": "text", "text": "hang"}]
    prompt_id = f"p{random.randrange(4)}"
    return random.choice(
        [
            new(),
            new(parent=at["sessionId"]),
            ("session/fork", at),
            ("session/prompt", at | {"prompt": text}),
            ("session/prompt", at | {"prompt": text, "_meta": {"acpmux": {"promptId": prompt_id}}}),
            ("session/cancel", at),
            ("session/close", at),
            ("_acpmux/queue_remove", at | {"promptId": prompt_id}),
            ("_acpmux/cancel", at | {"tree": True}),
            ("_acpmux/resume", at),
            ("_acpmux/remove", at | {"tree": True}),
            ("_acpmux/set_capacity", at | {"capacity": random.randint(1, 3)}),
            ("_acpmux/set_budget", at | {"turns": random.randint(1, 3)}),
            ("_acpmux/set_policy", at | {"policy": random.choice(["ask", "approve-all"])}),
            ("_acpmux/set_turn_cap", at | {"turnCapMs": random.randint(1, 9)}),
            ("_acpmux/forum/announce", {"key": "k", "text": prompt_id, "urgent": random.random() < 0.5}),
            ("_acpmux/forum/rules", {}),
            ("_acpmux/wait", at | {"tree": True}),
            ("_acpmux/events", at),
            ("_acpmux/info", at),
            ("_acpmux/sessions", {}),
        ]
    )


class Client:
    """Hands its lines straight to the engine, so that no agent can act between two of them."""

    def __init__(self):
        self.lines = []

    def write(self, data):
        self.lines += map(json.loads, data.splitlines())


def as_lines(requests):
    return "".join(
        json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}) + "\n"
        for number, (method, params) in enumerate(requests, 1)
    ).encode()


def in_one_step(swarm, requests):
    """Returns what the client is sent."""
    client, engine = Client(), swarm.world.daemon.engine
    engine.receive(engine.connect(client, [1]), as_lines(requests))
    engine.step()
    return client.lines


def outcome(seed, batch_inputs, query):
    random = Random(seed)
    requests = [random_request(random) for _ in range(12)]
    with Swarm(0) as swarm, pytest.MonkeyPatch.context() as patch:
        tree(swarm, {"a": None, "b": "hang"}, capacity=1)
        swarm.new("other")
        swarm.kill_agent("other")  # so that its removal needs no host
        swarm.advance(1)
        engine = swarm.world.daemon.engine
        engine.runtime.chooser = None
        patch.setattr(step, "BATCH_INPUTS", batch_inputs)
        patch.setattr(Database, "query", query)
        lines = in_one_step(swarm, requests)
        store = engine.runtime.store
        sessions = sorted([*store.published(), *store.live()], key=lambda each: each.number)
        responses = {line["id"]: line for line in lines if "method" not in line}
        receipts = [line for line in lines if line.get("method") == "_acpmux/prompt_accepted"]
        return responses, receipts, sessions, [store.tree(each.root_id) for each in sessions]


def differs(seed, query=Database.query):
    return outcome(seed, 512, query) != outcome(seed, 1, query)


def test_any_requests_give_the_same_result_in_one_batch_as_one_at_a_time():
    assert [seed for seed in range(60) if differs(seed)] == []


def test_that_is_untrue_if_reads_do_not_see_the_batch():
    def committed_only(database, writes, sql, *values):
        return database.db.execute(sql, values).fetchall()

    assert any(differs(seed, committed_only) for seed in range(60))


def in_one_write(swarm, *requests):
    swarm.raw().send(as_lines(requests))
    swarm.advance(1)


def test_a_close_cancels_the_prompt_before_it_in_the_same_write(swarm):
    swarm.new("solo")
    prompt = {"sessionId": "solo", "prompt": [{"type": "text", "text": "hang"}]}
    in_one_write(swarm, ("session/prompt", prompt), ("session/close", {"sessionId": "solo"}))
    assert swarm["solo"].outcomes == ["interrupted"]


def test_mail_that_is_sent_again_as_it_ends_gets_its_receipt_before_its_answer(swarm):
    swarm.new("solo", "hang")
    swarm.send("solo", "later", prompt_id="p")
    again = {"prompt": [{"type": "text", "text": "later"}], "_meta": {"acpmux": {"promptId": "p"}}}
    requests = [("_acpmux/queue_remove", {"promptId": "p"}), ("session/prompt", again)]
    lines = in_one_step(swarm, [(method, {"sessionId": "solo"} | params) for method, params in requests])
    assert [line.get("id") or line["method"] for line in lines] == [1, "_acpmux/prompt_accepted", 2]


def test_mail_that_shares_its_step_with_the_erasing_of_a_log_survives_a_power_cut(swarm):
    swarm.new("solo", "hang")
    swarm.new("old")
    swarm.kill_agent("old")
    swarm.advance(1)
    in_one_step(swarm, [("_acpmux/remove", {"sessionId": "old"})])
    in_one_step(
        swarm, [("session/prompt", {"sessionId": "solo", "prompt": [{"type": "text", "text": "kept"}]})]
    )
    swarm.lose_power()
    swarm.resume("solo")
    swarm.wait("solo")
    assert swarm["solo"].texts == ["hang", "kept"]


def test_a_fork_gets_the_capacity_that_was_set_in_the_same_write(swarm):
    swarm.new("solo")
    fork = {"sessionId": "solo", "_meta": {"acpmux": {"name": "twin"}}}
    in_one_write(
        swarm, ("_acpmux/set_capacity", {"sessionId": "solo", "capacity": 2}), ("session/fork", fork)
    )
    assert swarm.set_capacity("twin").capacity == 2


def test_a_resume_that_is_tried_again_after_a_failed_commit_gets_its_servers(swarm):
    swarm.new("solo", "echo hi")
    swarm.fail_commits(1)
    resume = {"sessionId": "solo", "mcpServers": [{"name": "theirs", "command": "server"}]}
    in_one_write(swarm, ("session/resume", resume), ("_acpmux/status", {}))
    swarm.ask("solo", "echo again")
    assert swarm["solo"].journal("opened")[-1].servers == ["acpmux", "theirs"]


def test_an_sql_error_is_logged_as_a_bug_and_not_blamed_on_the_disk(swarm, caplog):
    swarm.new("solo")
    swarm.world.disk.execute("ALTER TABLE bodies RENAME TO elsewhere")
    with refused("internal"):
        swarm.send("solo", "hello")
    swarm.world.disk.execute("ALTER TABLE elsewhere RENAME TO bodies")
    (failure,) = [each for each in swarm.journal if each["event"] == "daemon_failed"]
    assert f"{sqlite3.OperationalError.__name__}: no such table" in failure["text"]
    swarm.world.journal.remove(failure)
