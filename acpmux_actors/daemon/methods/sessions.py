"""ACP's methods that open a session, and attach the connection to it."""

import json
import posixpath
import shlex

import msgspec

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.operations import operation
from acpmux_actors.actors.session.creation import draft, notes
from acpmux_actors.core import rules
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.settings import ProjectFile, ProjectSettings
from acpmux_actors.core.state import SessionState, TreeState
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.daemon.calls import ClientCall
from acpmux_actors.features import spawning, summaries
from acpmux_actors.features.work import fallback, placing
from acpmux_actors.presets import REAL, program_for
from acpmux_actors.protocol import tools, wire
from acpmux_actors.protocol.frames import PYTHON
from acpmux_actors.store.store import OPTIONS
from acpmux_actors.system.spelling import laid_over, with_home


@operation("session/new", who="known")
def new(call: ClientCall, params: wire.NewSession) -> Json:
    options = params.meta.acpmux if params.meta else wire.SessionOptions()
    parent = call.find(options.parent) if options.parent else call.store.session(call.caller.id or "")
    if options.check or options.task_hosts:
        options.worktree = options.worktree is not False
        options.worktrees = True
    call.begin_work()
    if not parent:
        _choose_sandbox(call, options, params.cwd or "/")
    order = spawning.order(call, options, params.cwd)
    if not parent:
        call.require_person("create a root")
        root = _draft_root(call, order, options)
        tree = TreeState(
            root_id=order.id,
            capacity=options.capacity or call.runtime.settings.default_capacity,
            worktrees=options.worktrees,
            writable=options.writable,
            task_hosts=options.task_hosts,
            shared=options.shared,
            fallback=options.fallback,
            max_turns=options.max_turns,
            max_tokens=options.max_tokens,
            max_cost=options.max_cost,
            harnesses=_installed(call, options.env) if options.coordinator else [],
        )
        placing.check(call.runtime, tree, root)
        _take_commands(call, root, tree, options)
        if options.fallback:
            fallback.check(call.runtime, tree, root, options.fallback)
        _keep_servers(call, order.id, params.mcp_servers)
        spawning.found(call, root, tree, options.env, order.worktree)
    else:
        sets_tree = any(getattr(options, name) for name in wire.TREE_OPTIONS)
        if sets_tree or options.coordinator or params.mcp_servers or call.caller.id not in (None, parent.id):
            call.require_person("choose a session's parent, limits, policy or MCP servers")
        if sets_tree:
            advice = (
                "Capacity, policy, rules, budgets, worktrees, the check and sharing belong to the root. Set "
                "them there."
            )
            raise Refusal("params.invalid", advice)
        _keep_servers(call, order.id, params.mcp_servers)
        call.lend_environment(parent.name)
        call.tell(parent.id, order)
        call.on_hangup = m.TREE + parent.root_id, m.Abandon(order.id)
        call.on_refusal = lambda _: call.runtime.secrets.forget(order.id)
    return call.later(lambda born: _opened(call, born.id) | {"sessionId": born.id})


def _choose_sandbox(call: ClientCall, options: wire.SessionOptions, cwd: str) -> None:
    """In a repository, a sandbox needs worktrees. On another host it is taken to be in one."""
    if (options.policy or call.runtime.settings.permission_policy) != "sandboxed":
        if options.writable:
            raise Refusal("params.invalid", "--writable adds to a sandbox. Use it with --policy sandboxed.")
    elif options.worktree is False:  # which the host refuses in a repository
        if options.worktrees:
            raise Refusal("params.invalid", "A sandboxed root needs a worktree too. Leave out --no-worktree.")
    elif (
        options.worktree
        or options.worktrees
        or options.host not in (None, "local")
        or call.ports.is_in_repository(cwd)
    ):
        options.worktree = options.worktrees = True


def _draft_root(call: ClientCall, order: m.Create, options: wire.SessionOptions) -> SessionState:
    runtime = call.runtime
    if not order.cwd or not posixpath.isabs(order.cwd) or "\0" in order.cwd:
        raise Refusal(
            "params.invalid", "`cwd` must be an absolute path to the directory that the agent works in."
        )
    harness = order.harness or runtime.settings.default_harness or _first_installed(call, options.env)
    policy = options.policy or runtime.settings.permission_policy
    root = draft(runtime, order, harness=harness, cwd=_as_mapped(call, order), policy=policy)
    root.umask = call.umask if options.umask is None else options.umask
    return root


def _as_mapped(call: ClientCall, order: m.Create) -> str:
    """The root's directory, with its links followed if only that spelling is in its host's `dirs`."""
    cwd, host, move = posixpath.normpath(order.cwd or ""), order.host, call.runtime.settings.move_dir
    if host in call.runtime.settings.hosts and move(cwd, None, host) == cwd:
        real = posixpath.realpath(cwd)
        return real if move(real, None, host) != real else cwd
    return cwd


def _take_commands(
    call: ClientCall, root: SessionState, tree: TreeState, options: wire.SessionOptions
) -> None:
    """The check, the setup and the rules. The project's file adds to what the options give."""
    if options.check and (root.host or not options.worktree):
        advice = "A check needs the root in a worktree on this machine. Leave out --host and --no-worktree."
        raise Refusal("params.invalid", advice)
    file = None if root.host else call.ports.read_project(root.cwd)
    given = file.settings if file else ProjectSettings()
    if isinstance(given, Refusal):
        raise given
    check = given.check if tree.worktrees and not options.check else None
    setup = given.worktree_setup if (tree.worktrees or options.worktree) and not options.setup else None
    allow = given.allow if root.policy not in ("deny-all", "approve-all") else []
    if file and (check or setup or allow or given.deny):
        _require_trust(call, file)
    tree.check, tree.setup = options.check or check, _argv(options.setup or setup)
    tree.allow, tree.deny = rules.checked(options.allow + allow), rules.checked(options.deny + given.deny)


def _require_trust(call: ClientCall, file: ProjectFile) -> None:
    if file.digest not in call.ports.read_trusted().get(file.project, {}).get("digests", ()):
        checkout = posixpath.dirname(file.path)
        advice = (
            f"{file.path} says which commands to run, and you have not trusted it as it now is. "
            f"Read it, and allow that with `acpmux trust {shlex.quote(checkout)}`."
        )
        commands = [
            f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            for key, value in msgspec.to_builtins(file.settings).items()
            if value
        ]
        raise Refusal(
            "project.untrusted", advice, directory=checkout, files=[".acpmux.json"], commands=commands
        )


def _argv(command: list[str] | str | None) -> list[str] | None:
    return ["sh", "-c", command] if isinstance(command, str) else command


def _installed(call: ClientCall, env: dict[str, str] | None) -> list[str]:
    settings, env = call.runtime.settings, env or call.env or call.runtime.secrets.daemon_env
    programs = {harness: program_for(harness, settings)[0] for harness in (*REAL, *settings.harnesses)}
    envs = {harness: laid_over(env, entry.env) for harness, entry in settings.harnesses.items()}
    return [
        harness
        for harness, program in programs.items()
        if program == PYTHON or call.ports.is_installed(with_home(program, env), envs.get(harness, env))
    ]


def _first_installed(call: ClientCall, env: dict[str, str] | None) -> str:
    if harness := next((each for each in _installed(call, env) if each in REAL), None):
        return harness
    ways = "".join(f"  {harness}: {preset.install}\n" for harness, preset in REAL.items())
    raise Refusal("harness.none", f"No agent is installed.\n{ways}Or see it work without one: `acpmux demo`.")


@operation("session/fork")
def fork(call: ClientCall, params: wire.OpenSession) -> Json:
    source = call.find(params.session_id)
    options = params.meta.acpmux if params.meta else wire.SessionOptions()
    if options != wire.SessionOptions(name=options.name, env=options.env, umask=options.umask):
        advice = "A fork takes only `name`, `env` and `umask`. Change the rest once it exists."
        raise Refusal("params.invalid", advice)
    if source.branch and source.work and (source.work.is_deleted or not source.work.has_worktree):
        advice = f"{source.name} has no worktree to fork. Fork a session that has one, or start a new tree."
        raise Refusal("params.invalid", advice)
    root, tree = spawning.draft_like(call, source, options.name, is_fork=True)
    assert root.creation
    root.briefed_as = source.name if source.is_briefed else source.briefed_as
    if not root.host:  # even with no worktree of its own, it may add tasks that land
        tree.check = call.store.tree(source.root_id).check
    root.creation.fork_of, root.umask = source.id, source.umask if options.umask is None else options.umask
    _keep_servers(call, root.id, params.mcp_servers)
    spawning.found(call, root, tree, options.env or call.runtime.secrets.tree_env.get(source.root_id))
    return call.later(lambda born: _opened(call, born.id) | {"sessionId": born.id})


@operation("session/resume", who="anyone")
def resume(call: ClientCall, params: wire.OpenSession) -> Json:
    state = call.find(params.session_id)
    if not call.caller.is_agent and _keep_servers(call, state.id, params.mcp_servers):
        call.ask(state.id, m.Park(or_later=True))  # its next process gets them
    return _opened(call, params.session_id)


@operation("session/load", who="anyone")
def load(call: ClientCall, params: wire.OpenSession) -> Json:
    state, replay = call.find(params.session_id), call.subscriptions.replay
    call.before_responding(lambda: replay(call.connection, state, 0, state.last_seq, params.session_id))
    return resume(call, params)


def _keep_servers(call: ClientCall, session_id: str, servers: list[Json]) -> bool:
    """Returns whether they are new. One named like ours would take its place, so it is left out."""
    for each in servers:
        if not (isinstance(each.get("name"), str) and isinstance(each.get("command", each.get("url")), str)):
            advice = "Each item of `mcpServers` needs a `name`, and a `command` or a `url`."
            raise Refusal("params.invalid", advice)
    servers = [server for server in servers if server.get("name") != tools.SERVER]
    return call.runtime.secrets.keep_servers(session_id, servers, call.runtime.batch.undo)


def _opened(call: ClientCall, known_as: str) -> Json:
    def attach() -> None:
        call.subscriptions.acp.setdefault(state.id, {})[call.connection] = known_as
        for permission in call.store.permissions(state):
            call.subscriptions.ask(call.connection, state, permission, known_as)

    state = call.find(known_as)
    call.before_responding(attach)
    options = call.store[OPTIONS].get(state.number) or {}
    summary = summaries.summary(call.store, state, call.runtime.now)
    summary.notes = notes(state, call.runtime)
    if not state.parent_id and (problem := call.notify_problem()):
        summary.notes.append(problem)
    return {name: each for name, each in options.items() if name != "models"} | {"_meta": {"acpmux": summary}}
