"""Asking the host to start and stop the session's agent process."""

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.operations import TOOLS
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.actors.session.agent import permissions, sandbox
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.mcp import tool_calls
from acpmux_actors.core import policy
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.process import ProcessState, fingerprint
from acpmux_actors.core.retry import Failure
from acpmux_actors.core.state import Pause
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.presets import program_for
from acpmux_actors.presets.base import Launching
from acpmux_actors.protocol import frames
from acpmux_actors.store.store import LANDINGS

APPROVE_COMMANDS = ("approve-all", "sandboxed")
WORKTREE_PATIENCE = 10  # times the start timeout, since a set-up command may install a project
LOST_ENVIRONMENT = (
    "its environment variables, which are never stored, went with the last daemon and host. "
    "It takes those of your next send or resume"
)


def start(ctx: Context) -> Failure | None:
    state, settings, secrets = ctx.state, ctx.runtime.settings, ctx.runtime.secrets
    if problem := ctx.runtime.settings_problem:
        return Failure("lasting", problem)
    if has_lost_environment(ctx):
        return Failure("lasting", LOST_ENVIRONMENT)
    needs_no_trust = state.policy in APPROVE_COMMANDS
    token, strict = secrets.new_token(), state.policy == "deny-all"
    has_deny_rules = bool(permissions.deny_rules(ctx.runtime, state))
    asking = policy.asking(strict, has_deny_rules)
    tree_env = None if state.host else secrets.tree_env.get(state.root_id)
    env = settings.harnesses[state.harness].env if state.harness in settings.harnesses else {}
    try:
        program, confinement = program_for(state.harness, settings), sandbox.describe(ctx)
        how = Launching(asking, TOOLS, bool(state.recognised), sandboxed=bool(confinement))
        launch = ctx.preset.launch(program, how)
        within = [settings.move_dir(path, None, state.host) for path in state.within]
        trusted = {settings.move_dir(path, None, state.host) for path in ctx.runtime.trusted}
    except Refusal as refusal:
        return Failure("lasting", refusal.message)
    identity = {
        "ACPMUX_SESSION_ID": state.id,
        "ACPMUX_SESSION_NAME": state.name,
        "ACPMUX_SESSION_TOKEN": token,
    }
    creation, new_worktree = state.creation, _new_worktree(ctx)
    spawn = frames.Spawn(
        stream=f"{state.id}.{ctx.runtime.new_id('p')}",
        argv=launch.argv,
        cwd=state.work.source if state.work and new_worktree else state.cwd,
        tree=state.root_id,
        tree_env=tree_env,
        env=env | launch.env | identity,
        expands=sorted(env.keys() - launch.env.keys() - identity.keys()),
        files=launch.files,
        within=within if creation and creation.confined else [],
        branch=None,
        setup=None,
        with_changes=state.with_changes,
        merged=launch.merged,
        umask=state.umask,
        project_files=ctx.preset.project_files,
        trusted=None if needs_no_trust else sorted({*trusted, *ctx.runtime.trusted}),
        sandbox=confinement,
    )._replace(**new_worktree)
    state.process = ProcessState(
        stream=spawn.stream, token_hash=fingerprint(token), strict=strict, needs_no_trust=needs_no_trust
    )
    state.process.has_deny_rules = has_deny_rules
    state.process.shows_tool_calls = bool(ctx.preset.program)  # every built-in one does
    state.tools_connected = None
    ctx.send(spawn, secret=True)
    ctx.arm("start", settings.agent_start_timeout_ms * (WORKTREE_PATIENCE if spawn.branch else 1))
    return None


def _new_worktree(ctx: Context) -> Json:
    """The fields of a Spawn that make the session's worktree, if it lacks that."""
    state, store = ctx.state, ctx.runtime.store
    if not state.branch or not state.work or (state.work.has_worktree and not state.work.is_deleted):
        return {}
    tree, landing = (
        store.tree(state.root_id),
        store[LANDINGS].get(state.root_id) if state.work.lands else None,
    )
    return {
        "branch": state.branch,
        "setup": tree.setup or ctx.runtime.settings.worktree_setup,
        "start": (state.work.mirrored if state.host else landing and landing.tip) or None,
        "needs_identity": state.work.lands,
        "replaces": state.work.has_worktree,
    }


def has_lost_environment(ctx: Context) -> bool:
    return not ctx.state.host and ctx.state.root_id not in ctx.runtime.secrets.tree_env


def lost_environment(runtime: Runtime) -> m.PauseTree:
    return m.PauseTree(Pause(LOST_ENVIRONMENT, runtime.new_id("pause"), "environment"))


def suits_policy(ctx: Context) -> bool:
    preset = ctx.preset
    if preset.project_files and ctx.process.needs_no_trust and ctx.state.policy not in APPROVE_COMMANDS:
        return False
    if not preset.has_own_allow_rules:
        return True
    has_deny_rules = bool(permissions.deny_rules(ctx.runtime, ctx.state))
    return ctx.process.asking == policy.asking(ctx.state.policy == "deny-all", has_deny_rules)


def stop(ctx: Context) -> None:
    """Exited follows."""
    if ctx.process.phase != "stopping":
        ctx.process.become("stopping")
        ctx.disarm("start")
        ctx.send(frames.Stop(ctx.process.stream))


def drop(ctx: Context) -> None:
    """Stops the process without waiting to hear that it has gone."""
    if ctx.state.process:
        stop(ctx)
        forget(ctx)


def forget(ctx: Context) -> None:
    process, ctx.state.process = ctx.process, None
    if ctx.preset.saves_cost_at_exit and not process.is_starting:
        ctx.state.meter.exited(is_clean=process.phase != "ready" and not ctx.state.turn)
    ctx.disarm("start", "idle")
    permissions.cancel_all(ctx)
    tool_calls.end_all(ctx)
    if process.idle:
        ctx.runtime.tell(m.IDLE_AGENTS, m.Idle(ctx.state.id, is_idle=False))
    for request in process.requests.values():
        ctx.runtime.answer(
            request.asker, Refusal("agent.exited", "The agent exited before it answered. Try again.")
        )
