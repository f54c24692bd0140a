"""docs/acpmux-schema.json, and the check of frames against ACP's own."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from pydantic import ValidationError

from acpmux_actors.daemon import schema
from acpmux_actors.protocol.frames import PYTHON
from tests.cli.projects import make_project
from tests.rig import official
from tests.rig.waiting import until

DOCUMENT = Path(__file__).parents[2] / "docs" / "acpmux-schema.json"


def test_the_committed_schema_is_current():
    assert DOCUMENT.read_text() == schema.render(), "run `acpmux daemon schema > docs/acpmux-schema.json`"


def test_real_results_notifications_and_events_fit_the_schema(stage, tmp_path):
    document = json.loads(schema.render())
    for definition in document["$defs"].values():  # so that a field which the schema lacks is found too
        definition.setdefault("additionalProperties", False)
    peer, called = stage.connect(), set()

    def fits(value, shape):
        Draft202012Validator(shape | {"$defs": document["$defs"]}).validate(value)

    def call(name, caller=peer, /, **params):
        method = f"_acpmux/{name}"
        called.add(method)
        result = caller.call(method, **params)
        fits(params, document["methods"][method]["params"])
        fits(result, document["methods"][method]["result"])
        return result

    call("watch")
    peer.new("lead")
    lead, target = stage.agent("lead"), {"sessionId": "lead"}
    call("attach", **target, afterSeq=0, tree=True)
    call("set_turn_cap", **target, turnCapMs=600_000)
    call("set_coordinator", **target, coordinator=True)
    call("set_capacity", **target, capacity=2)
    call("set_budget", **target, turns=50)
    call("set_policy", **target, policy="ask")
    call("set_shared", **target, shared=True)
    assert call("trust", directory="/nowhere")["directories"] == ["/nowhere"]
    call("trust", directory="/nowhere", revoke=True)
    call("forum/announce", key="style", text="Be brief.")
    peer.prompt("lead", "go")
    lead.turn()
    stage.child("lead/a", "help").end("helped")
    call("wait", sessionId="lead/a")
    lead.ask("make")
    peer.expect("session/request_permission")
    for prompt_id in "p1", "p2":
        stage.client.send("lead", "later", prompt_id=prompt_id)
    as_lead = stage.connect()
    caller = {"sessionId": lead.env["ACPMUX_SESSION_ID"], "token": lead.env["ACPMUX_SESSION_TOKEN"]}
    as_lead.call("initialize", protocolVersion=1, _meta={"acpmux": {"callerSession": caller}})
    offer = call("offer", as_lead, title="Tidy", prompt="Tidy up.")
    for name in "status", "sessions", "offers", "forum/rules":
        call(name)
    assert call("info", **target)["queue"]
    call("offer_respond", offerId=offer["offerId"], outcome="dismissed")
    lead.request("elicitation/create", mode="form", sessionId="s", message="Sure?", requestedSchema={})
    until(lambda: call("pending")["questions"])
    call("answer", **target, text="yes")
    (request,) = call("pending")["pending"]
    call("permission_respond", **target, permissionId=request["permissionId"], optionId="yes")
    call("queue_edit", **target, promptId="p1", op="send_now")
    call("queue_remove", **target, promptId="p2")
    call("cancel", **target, tree=True)
    call("wait", **target, tree=True)
    call("resume", **target)
    call("last", sessionId="lead/a")
    call("events", **target)
    call("tree_events", **target, kinds=["queued"])
    call("detach", **target)
    call("add_tasks", **target, tasks=[{"name": "t", "brief": "Do it.", "after": []}])
    call("update_task", name="lead/t", action="cancel")
    call("tasks", **target)
    call("set_check", **target)
    call("set_rules", **target, allow=["make *"])
    stage.client.new("solo", cwd=str(make_project(tmp_path / "app")), worktree=True)
    call("merge", sessionId="solo")
    call("is_merged", sessionId="solo")
    call("diff", sessionId="solo", patch=True)
    call("clean", sessionId="solo")
    assert call("search", text="help")["matches"]
    call("models", **target)
    tree = call("export", sessionId="solo")
    call("import_begin", tree=tree, cwd="/", name="copy")
    call("import_log", **call("export_log", sessionId="solo", untilSeq=tree["sessions"][0]["lastSeq"]))
    call("import_end")
    assert call("old_trees", olderThanMs=0)["trees"]
    call("prune", sessionId="copy", olderThanMs=0)
    like_claude = {"argv": [PYTHON, "-P", "-m", "acpmux_actors.harness.agent"], "preset": "claude"}
    config = Path(stage.client.home.config)
    (settings := json.loads(config.read_text()))["harnesses"]["like"] = like_claude
    config.write_text(json.dumps(settings))
    stage.client.new("own", harness="like")
    stage.client.ask("own", "echo hi")
    call("release", sessionId="own")
    call("take_back", sessionId="own")
    call("remove", **target, tree=True)
    call("shutdown")
    peer.until(lambda: peer.has_ended)

    assert called == {method for method in document["methods"] if method.startswith("_acpmux/")}
    for method, shape in document["notifications"].items():
        assert peer.got(method), method
        for params in peer.got(method):
            fits(params, shape)
    for event in peer.got("_acpmux/event"):
        fits(event["msg"], document["events"][event["kind"]])


@pytest.mark.parametrize(
    "result",
    [{}, {"stopReason": "paused"}, {"stop_reason": "end_turn"}, {"stopReason": "end_turn", "more": 1}],
)
def test_the_check_against_acp_refuses_a_wrong_frame(result):
    with pytest.raises(ValidationError):
        official.check({"jsonrpc": "2.0", "id": 1, "result": result}, {1: "session/prompt"})
