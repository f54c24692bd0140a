"""Well-typed parameters for each method, aimed at a session named `target`."""

from tests.system.site import mail

TARGET = {"sessionId": "target"}
NEW = {"name": "fresh", "harness": "absent", "model": "small", "policy": "ask", "capacity": 2}
NEW |= {"coordinator": True, "worktree": False, "worktrees": False, "maxTurns": 5, "maxTokens": 5}
SEND = {
    "steer": False,
    "steerOnly": False,
    "interrupt": False,
    "wake": False,
    "promptId": "p",
    "fromAgent": "me",
}

SESSION = {"name": "target", "harness": "absent", "model": "m", "effort": "e", "modelInUse": "m"}
SESSION |= {"coordinator": False, "createdAt": 1, "lastSeq": 0, "lastOutputAt": 1, "lastLine": "", "turns": 0}
SESSION |= {"workedMs": 0, "tokens": 0, "tokenKinds": [0, 0, 0, 0], "cost": 0.5}
SESSION |= {"costIsEstimate": False, "costIsPartial": False}

EXAMPLES = {
    "initialize": {
        "protocolVersion": 1,
        "_meta": {"acpmux": {"callerSession": {"sessionId": "s", "token": "t"}}},
    },
    "session/new": {"cwd": "/", "mcpServers": [], "_meta": {"acpmux": NEW | {"env": {"A": "b"}}}},
    "session/load": TARGET | {"mcpServers": []},
    "session/resume": TARGET | {"mcpServers": []},
    "session/fork": TARGET | {"mcpServers": [], "_meta": {"acpmux": {"name": "target"}}},
    "session/list": {"cwd": "/", "cursor": "1"},
    "session/prompt": mail("target", "echo hello", **SEND),
    "session/cancel": TARGET,
    "session/close": TARGET,
    "session/delete": {"sessionId": "nobody"},
    "session/set_mode": TARGET | {"modeId": "plan"},
    "session/set_config_option": TARGET | {"configId": "model", "value": "large"},
    "_session/steering": mail("target", "echo hello"),
    "_acpmux/status": {},
    "_acpmux/sessions": TARGET,
    "_acpmux/info": TARGET,
    "_acpmux/last": TARGET,
    "_acpmux/events": TARGET | {"afterSeq": 0, "limit": 5, "kinds": ["queued"], "last": 1},
    "_acpmux/tree_events": TARGET | {"kinds": ["queued"], "cursor": [5, 5]},
    "_acpmux/search": TARGET | {"text": "hello", "cursor": [5, 5]},
    "_acpmux/models": TARGET,
    "_acpmux/release": TARGET,
    "_acpmux/take_back": TARGET,
    "_acpmux/attach": TARGET | {"tree": True, "afterSeq": 0},
    "_acpmux/detach": TARGET,
    "_acpmux/watch": TARGET,
    "_acpmux/wait": TARGET | {"tree": True, "timeoutMs": 1, "untilPerson": True},
    "_acpmux/set_turn_cap": TARGET | {"turnCapMs": 60_000},
    "_acpmux/set_coordinator": TARGET | {"coordinator": True},
    "_acpmux/set_capacity": TARGET | {"capacity": 3},
    "_acpmux/set_budget": TARGET | {"turns": 1000, "tokens": 1_000_000, "cost": 1000.5},
    "_acpmux/set_policy": TARGET | {"policy": "approve-all"},
    "_acpmux/set_shared": TARGET | {"shared": True},
    "_acpmux/set_rules": TARGET | {"allow": ["make *"], "deny": ["rm *"], "remove": []},
    "_acpmux/answer": TARGET | {"text": "yes", "questionId": "q"},
    "_acpmux/tasks": TARGET | {"landings": True},
    "_acpmux/diff": TARGET | {"patch": True, "paths": ["a"], "unlanded": False},
    "_acpmux/add_tasks": TARGET | {"tasks": [{"name": "t", "brief": "b", "after": [], "harness": "absent"}]},
    "_acpmux/update_task": {"name": "target/t", "action": "retry", "message": "m", "harness": "absent"},
    "_acpmux/set_check": TARGET | {"check": "true"},
    "_acpmux/merge": TARGET | {"squash": False, "force": False, "acceptLostTests": False, "tip": "0123abc"},
    "_acpmux/is_merged": TARGET,
    "_acpmux/clean": TARGET | {"force": False},
    "_acpmux/export": TARGET,
    "_acpmux/export_log": TARGET | {"afterSeq": 0, "untilSeq": 5},
    "_acpmux/import_begin": {"tree": {"sessions": [SESSION], "tasks": []}, "cwd": "/", "name": "target"},
    "_acpmux/import_log": {"name": "target", "events": []},
    "_acpmux/import_end": {},
    "_acpmux/old_trees": {"olderThanMs": 10**9},
    "_acpmux/prune": {"sessionId": "nobody", "olderThanMs": 10**9},
    "_acpmux/trust": {"directory": "/nowhere", "revoke": False},
    "_acpmux/cancel": TARGET | {"tree": True},
    "_acpmux/resume": TARGET | {"tree": True},
    "_acpmux/remove": {"sessionId": "nobody", "tree": True},
    "_acpmux/queue_edit": TARGET | {"promptId": "p", "op": "send_now"},
    "_acpmux/queue_remove": TARGET | {"promptId": "p"},
    "_acpmux/pending": {},
    "_acpmux/permission_respond": TARGET | {"permissionId": "p", "optionId": "o"},
    "_acpmux/forum/announce": {"key": "k", "text": "rule", "urgent": False, "retire": False},
    "_acpmux/forum/rules": {},
    "_acpmux/offer": {"title": "t", "prompt": "p"},
    "_acpmux/offers": {},
    "_acpmux/offer_respond": {"offerId": "o", "outcome": "dismissed"},
    "_acpmux/shutdown": {"keepAgents": False},
}
