"""Methods that open a connection or a session."""

import posixpath
from functools import partial

from acpmux_actors import __version__
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.session.creation import draft, notes
from acpmux_actors.actors.tree_capacity import TreeCapacity
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.state import SessionState, TreeState
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.daemon import identity, views
from acpmux_actors.daemon.calls import Call, Query
from acpmux_actors.presets import REAL, program_for
from acpmux_actors.protocol import acp, tools, wire

CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "embeddedContext": True},
    "mcpCapabilities": {"http": True},
    "sessionCapabilities": {name: {} for name in ("list", "resume", "close", "delete", "fork")},
}


def initialize(call: Call, params: wire.Initialize) -> Query:
    options = params.meta.acpmux if params.meta else wire.InitializeOptions()
    if options.caller_session:
        identity.by_token(call.connection, call.archive, options.caller_session)
    if options.env is not None:
        call.connection.env, call.connection.umask = options.env, options.umask
    return lambda: {
        "protocolVersion": acp.VERSION,
        "agentInfo": {"name": "acpmux", "version": __version__},
        "agentCapabilities": CAPABILITIES,
        "authMethods": [],
        "_meta": {
            "steering": {"supported": True},
            "acpmux": {"caller": "agent" if call.connection.is_agent else "person"},
        },
    }


def new(call: Call, params: wire.NewSession) -> None:
    options = params.meta.acpmux if params.meta else wire.SessionOptions()
    agent = call.agent
    parent = call.find(options.parent) if options.parent else agent
    order = m.Create(
        id=call.runtime.new_id("s"),
        asker=call.asker,
        by_agent=agent is not None,
        name=options.name,
        harness=options.harness,
        model=options.model,
        cwd=params.cwd,
        host=options.host,
        worktree=options.worktree,
        with_changes=options.with_changes,
        coordinator=options.coordinator,
    )
    call.begin_work()
    _keep_servers(call, order.id, params.mcp_servers)
    call.on_refusal = lambda refusal: _forget(call, order.id, refusal)
    if not parent:
        tree = TreeState(
            root_id=order.id,
            capacity=options.capacity or call.runtime.settings.default_capacity,
            worktrees=options.worktrees,
            shared=options.shared,
            max_turns=options.max_turns,
            max_tokens=options.max_tokens,
        )
        found(call, _draft_root(call, order, options), tree, options.env, order.worktree)
    else:
        sets_tree = any(
            (
                options.capacity,
                options.policy,
                options.max_turns,
                options.max_tokens,
                options.worktrees,
                options.shared,
            )
        )
        if sets_tree or options.coordinator or params.mcp_servers or (agent and parent.id != agent.id):
            call.require_person("choose a session's parent, limits, policy or MCP servers")
        if sets_tree:
            advice = "Capacity, policy, budgets, worktrees and sharing belong to the root. Set them there."
            raise Refusal("params.invalid", advice)
        call.lend_environment(parent.name)
        call.runtime.tell(parent.id, order)
        call.on_hangup = m.TREE + parent.root_id, m.Abandon(order.id)
    call.then = lambda born: _opened(call, born.id, born.id) | {"sessionId": born.id}


def _forget(call: Call, session_id: str, refusal: Refusal) -> Refusal:
    call.runtime.secrets.forget(session_id)
    return refusal


def _draft_root(call: Call, order: m.Create, options: wire.SessionOptions) -> SessionState:
    runtime = call.runtime
    if not order.cwd or not posixpath.isabs(order.cwd):
        raise Refusal(
            "params.invalid", "`cwd` must be an absolute path to the directory that the agent works in."
        )
    harness = order.harness or runtime.settings.default_harness or _first_installed(call, options.env)
    policy = options.policy or runtime.settings.permission_policy
    root = draft(runtime, order, harness=harness, cwd=posixpath.normpath(order.cwd), policy=policy)
    root.umask = call.connection.umask if options.umask is None else options.umask
    return root


def _first_installed(call: Call, env: dict[str, str] | None) -> str:
    for harness in REAL:
        program = program_for(harness, call.runtime.settings)[0]
        if call.engine.ports.is_installed(program, env or call.runtime.secrets.daemon_env):
            return harness
    ways = "".join(f"  {harness}: {preset.install}\n" for harness, preset in REAL.items())
    raise Refusal("harness.none", f"No agent is installed.\n{ways}Or see it work without one: `acpmux demo`.")


def found(
    call: Call, root: SessionState, tree: TreeState, env: dict[str, str] | None, worktree: bool | None = None
) -> None:
    """Starts a new tree."""
    runtime = call.runtime
    env = call.connection.env if env is None else env
    tree.uses_daemon_env = env is None
    call.keep_env(root.id, runtime.secrets.daemon_env if env is None else env)
    TreeCapacity.start(runtime, tree, root.name)
    runtime.tell(m.TREE + root.id, m.Admit(root, worktree, call.asker))
    call.on_hangup = m.TREE + root.id, m.Abandon(root.id)


def found_like(call: Call, source: SessionState, order: m.Create, env: dict[str, str] | None) -> SessionState:
    """Starts a new tree with the harness, directory, policy, capacity and budget of `source`."""
    runtime, like = call.runtime, call.archive.tree(source.root_id)
    assert like
    call.on_refusal = lambda refusal: _forget(call, order.id, refusal)
    call.begin_work()
    root = draft(
        runtime, order, harness=source.harness, cwd=source.cwd, cwd_host=source.host, policy=source.policy
    )
    root.choices, root.within = source.choices | root.choices, source.within
    root.recognised, root.with_changes, root.umask = source.recognised, source.with_changes, source.umask
    root.tokens = None if source.tokens is None else 0
    tree = TreeState(root_id=root.id, capacity=like.capacity, worktrees=like.worktrees)
    tree.max_turns, tree.max_tokens = like.max_turns, like.max_tokens
    found(call, root, tree, env or runtime.secrets.tree_env.get(source.root_id))
    return root


def fork(call: Call, params: wire.OpenSession) -> None:
    source = call.find(params.session_id)
    options = params.meta.acpmux if params.meta else wire.SessionOptions()
    if options != wire.SessionOptions(name=options.name, env=options.env, umask=options.umask):
        raise Refusal(
            "params.invalid", "A fork takes only `name`, `env` and `umask`. Change the rest once it exists."
        )
    order = m.Create(
        call.runtime.new_id("s"), call.asker, False, options.name, host=source.host, fork_of=source.id
    )
    _keep_servers(call, order.id, params.mcp_servers)
    root = found_like(call, source, order, options.env)
    root.umask = source.umask if options.umask is None else options.umask
    call.then = lambda born: _opened(call, born.id, born.id) | {"sessionId": born.id}


def resume(call: Call, params: wire.OpenSession, replay: bool = False) -> Query:
    state = call.find(params.session_id)
    if not call.connection.is_agent and _keep_servers(call, state.id, params.mcp_servers):
        call.runtime.tell(state.id, m.Park(or_later=True))  # its next process gets them

    def query() -> Json:
        if replay:
            current = call.find(state.id)
            call.engine.feed.replay(call.connection, current, 0, current.last_seq, params.session_id)
        return _opened(call, state.id, params.session_id)

    return query


def load(call: Call, params: wire.OpenSession) -> Query:
    return resume(call, params, replay=True)


def _keep_servers(call: Call, session_id: str, servers: list[Json]) -> bool:
    """Returns whether they are new. One named like ours would take its place, so it is left out."""
    kept = call.runtime.secrets.mcp_servers
    if not all(
        isinstance(each.get("name"), str) and isinstance(each.get("command", each.get("url")), str)
        for each in servers
    ):
        raise Refusal(
            "params.invalid", "Each item of `mcpServers` needs a `name`, and a `command` or a `url`."
        )
    servers = [server for server in servers if server.get("name") != tools.SERVER]
    if not servers or kept.get(session_id) == servers:
        return False
    call.runtime.batch.undo.append(partial(kept.__setitem__, session_id, kept.get(session_id, [])))
    kept[session_id] = servers
    return True


def _opened(call: Call, session_id: str, known_as: str) -> Json:
    state, feed = call.archive.find(session_id), call.engine.feed
    feed.acp.setdefault(state.id, {})[call.connection] = known_as
    for permission_id in state.permissions:
        feed.ask(call.connection, state, permission_id, known_as)
    options = {name: value for name, value in call.archive.options(state.number).items() if name != "models"}
    summary = views.summary(call.archive, state, call.runtime.now)
    summary.notes = notes(state, call.runtime.settings)
    return options | {"_meta": {"acpmux": summary}}
