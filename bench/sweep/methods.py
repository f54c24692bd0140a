"""The cases for wire methods, each on a connection of its own."""

from collections.abc import Callable
from time import monotonic
from typing import Any

from acpmux_actors.daemon.schema import METHODS
from bench.rig.checks import check
from bench.sweep.case import (
    BOARD,
    DEEP,
    HOME,
    LEAD,
    LINES,
    LOG,
    MAILBOX,
    MESSAGE,
    POSTS,
    REPLY,
    REPOSITORY,
    TREE,
    TYPO,
    Action,
    Case,
)
from bench.sweep.stage import Stage
from tests.rig.peer import prompt_params

Params = dict[str, Any]
NAMES = list(METHODS)


def method(name: str, given: str, params: Params | Callable[[Stage], Params], spoils: bool = False) -> Case:
    def prepare(stage: Stage) -> Action:
        chosen = params(stage) if callable(params) else params
        peer = stage.agent if name == "_acpmux/offer" else stage.acpmux.connect()
        peer.call("_acpmux/status")

        def act() -> float:
            start = monotonic()
            if "fromAgent" in chosen:  # held mail has only a receipt
                peer.post("lead", "One more finding", **chosen)
            elif given == TYPO:
                check("error" in peer.attempt(name, **chosen), "it was not refused")
            else:
                peer.call(name, **chosen)
            ms = (monotonic() - start) * 1000
            if peer is not stage.agent:
                stage.acpmux.hang_up([peer])
            return ms

        return act

    return Case("method", name, given, prepare, spoils)


def on(session: str, **params: object) -> Params:
    return {"sessionId": session, **params}


def _new(stage: Stage, **options: object) -> Params:
    return {"cwd": stage.cwd, "_meta": {"acpmux": options}}


def _allow(stage: Stage) -> Params:
    session, permission = stage.asking()
    return on(session, permissionId=permission, optionId="allow")


def _whole_list(stage: Stage) -> Params:
    root, tasks = stage.whole_list()
    return on(root, tasks=tasks)


def _to_import(stage: Stage) -> Params:
    return {
        "tree": stage.peer.call("_acpmux/export", sessionId="lead"),
        "cwd": stage.cwd,
        "name": stage.name(),
    }


def importing(name: str, given: str, root: str) -> Case:
    """The first page of a log, or the end of an import whose logs are empty."""

    def prepare(stage: Stage) -> Action:
        peer = stage.acpmux.connect()
        tree = peer.call("_acpmux/export", sessionId=root)
        for session in tree["sessions"]:
            session |= {"lastSeq": 0, "last": None}
        peer.call("_acpmux/import_begin", tree=tree, cwd=stage.cwd, name=stage.name())
        page = peer.call("_acpmux/export_log", sessionId=root, untilSeq=10**9) if name.endswith("log") else {}

        def act() -> float:
            start = monotonic()
            peer.call(name, **page)
            return (monotonic() - start) * 1000

        return act

    return Case("method", name, given, prepare, spoils=name.endswith("end"))


CASES = [
    method("initialize", HOME, {"protocolVersion": 1}),
    method("session/new", HOME, _new),
    method("session/new", TREE, lambda stage: _new(stage, parent="lead")),
    method("session/load", LOG, on("log")),
    method("session/resume", LOG, on("log")),
    method("session/fork", LOG, on("log")),
    method("session/list", HOME, {}),
    method("session/prompt", LOG, prompt_params("log", "echo hi")),
    method("session/prompt", TREE, prompt_params("lead/lane-00001", "echo hi")),
    method("session/prompt", MESSAGE, lambda stage: prompt_params("lead/lane-00002", stage.text)),
    method("session/prompt", MAILBOX, {"fromAgent": "sender-0"}),
    method("session/cancel", TREE, lambda stage: on(stage.busy())),
    method("session/close", TREE, lambda stage: on(stage.busy())),
    method("session/delete", LOG, on("log"), spoils=True),
    method("session/set_mode", LOG, on("log", modeId="plan")),
    method("session/set_config_option", LOG, on("log", configId="effort", value="high")),
    method("_session/steering", MAILBOX, prompt_params("lead", "Go on.")),
    method("_session/steering", MESSAGE, lambda stage: prompt_params("lead/worker", stage.text)),
    method("_acpmux/status", HOME, {}),
    method("_acpmux/sessions", HOME, {}),
    method("_acpmux/info", LOG, on("log")),
    method("_acpmux/info", LEAD, on("lead")),
    method("_acpmux/info", TYPO, on("lead/lane-0000x")),
    method("_acpmux/last", REPLY, on("talker")),
    method("_acpmux/events", f"{LOG}, last 200", on("log", last=200)),
    method("_acpmux/events", f"{LOG}, a rare kind", on("log", kinds=["paused"])),
    method("_acpmux/events", LINES, lambda stage: on(stage.printer, last=10**6)),
    method("_acpmux/tree_events", TREE, on("lead", kinds=["turn_started", "turn_result"])),
    method("_acpmux/sessions", DEEP, on("lead/a")),
    method("_acpmux/attach", f"{LOG}, from its start", on("log", afterSeq=0)),
    method("_acpmux/attach", TREE, on("lead", tree=True)),
    method("_acpmux/search", HOME, {"text": "quince"}),
    method("_acpmux/search", f"{LOG}, many matches", on("log", text="review")),
    method("_acpmux/models", LOG, on("log")),
    method("_acpmux/release", TREE, lambda stage: on(stage.openable())),
    method("_acpmux/take_back", LOG, on("log")),
    method("_acpmux/diff", REPOSITORY, lambda stage: on(stage.result(), patch=True), spoils=True),
    method("_acpmux/diff", f"{REPOSITORY}, a worktree", lambda stage: on(f"{stage.board}/first", patch=True)),
    method("_acpmux/export", LEAD, on("lead")),
    method("_acpmux/export_log", LOG, on("log", untilSeq=10**9)),
    method("_acpmux/import_begin", LEAD, _to_import),
    importing("_acpmux/import_log", LOG, "log"),
    importing("_acpmux/import_end", LEAD, "lead"),
    method("_acpmux/old_trees", HOME, {"olderThanMs": 0}),
    method("_acpmux/prune", LOG, on("log", olderThanMs=0), spoils=True),
    method("_acpmux/detach", LOG, on("log")),
    method("_acpmux/watch", HOME, {}),
    method("_acpmux/wait", TREE, on("lead", tree=True, timeoutMs=0)),
    method("_acpmux/set_turn_cap", LEAD, on("lead", turnCapMs=1)),
    method("_acpmux/set_coordinator", LEAD, on("lead", coordinator=True)),
    method("_acpmux/set_capacity", LEAD, on("lead", capacity=100)),
    method("_acpmux/set_budget", LEAD, on("lead", turns=10**6)),
    method("_acpmux/set_policy", LEAD, on("lead", policy="approve-reads"), spoils=True),
    method("_acpmux/set_shared", LEAD, on("lead", shared=True)),
    method("_acpmux/set_rules", LEAD, on("lead", allow=["make *"])),
    method("_acpmux/answer", TREE, lambda stage: on(stage.questioning(), text="Yes")),
    method("_acpmux/trust", HOME, lambda stage: {"directory": f"{stage.cwd}/{stage.name()}"}),
    method("_acpmux/cancel", LEAD, on("lead", tree=True), spoils=True),
    method("_acpmux/resume", LEAD, lambda stage: on(stage.paused(), tree=True), spoils=True),
    method("_acpmux/remove", LEAD, on("lead", tree=True), spoils=True),
    method("_acpmux/queue_edit", MAILBOX, lambda stage: on("lead", promptId=stage.held(), op="send_now")),
    method("_acpmux/queue_remove", MAILBOX, lambda stage: on("lead", promptId=stage.held())),
    method("_acpmux/pending", HOME, {}),
    method("_acpmux/permission_respond", TREE, _allow),
    method(
        "_acpmux/forum/announce", f"{POSTS}, urgent", {"key": "stop", "text": "Push nothing.", "urgent": True}
    ),
    method("_acpmux/forum/rules", POSTS, {}),
    method("_acpmux/offer", POSTS, {"title": "Tidy up", "prompt": "echo tidy"}),
    method("_acpmux/offers", POSTS, {}),
    method("_acpmux/offer_respond", POSTS, lambda stage: {"offerId": stage.offer(), "outcome": "accepted"}),
    method(
        "session/new",
        f"{REPOSITORY}, with a check",
        lambda stage: _new(stage, check="true") | {"cwd": str(stage.repository.path)},
        spoils=True,
    ),
    method("session/new", BOARD, lambda stage: _new(stage, parent=stage.board, worktree=False)),
    method("_acpmux/add_tasks", f"{BOARD}, all at once", _whole_list),
    method("_acpmux/tasks", BOARD, lambda stage: on(stage.board)),
    method("_acpmux/wait", BOARD, lambda stage: on(stage.board, tree=True, timeoutMs=0)),
    method("_acpmux/update_task", BOARD, lambda stage: {"name": stage.waiting_task(), "action": "cancel"}),
    method(
        "_acpmux/update_task",
        f"{BOARD}, cancel all",
        lambda stage: {"name": f"{stage.board}/first", "action": "cancel"},
        spoils=True,
    ),
    method("_acpmux/set_check", BOARD, lambda stage: on(stage.board, check="true")),
    method("_acpmux/merge", REPOSITORY, lambda stage: on(stage.result()), spoils=True),
    method("_acpmux/is_merged", REPOSITORY, lambda stage: on(stage.result()), spoils=True),
    method("_acpmux/clean", REPOSITORY, lambda stage: on(stage.merged()), spoils=True),
    method("_acpmux/shutdown", LEAD, {}, spoils=True),
]
