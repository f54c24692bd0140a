"""A new session is reserved, then prepared, and only then published."""

import posixpath

from acpmux_actors.actors import hooks
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.actors.session import pausing, removal
from acpmux_actors.actors.session.agent import permissions, process
from acpmux_actors.actors.session.context import Context
from acpmux_actors.actors.session.mcp import tool_calls
from acpmux_actors.actors.session.turn import slot
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mailbox import check_size
from acpmux_actors.core.state import LOCAL, Creation, SessionState
from acpmux_actors.core.vocabulary import Policy
from acpmux_actors.presets import preset_for, program_for
from acpmux_actors.protocol import events
from acpmux_actors.protocol.options import EFFORT, MODE, MODEL


def draft(
    runtime: Runtime,
    order: m.Create,
    *,
    harness: str,
    cwd: str,
    cwd_host: str | None = None,
    policy: Policy,
    parent: SessionState | None = None,
) -> SessionState:
    """The state of a session that has yet to be admitted. Refuses what could never start."""
    harness, _, model = harness.partition("/")
    program_for(harness, runtime.settings)
    host = order.host or (parent.host if parent else None)
    if host == "local" and host not in runtime.settings.hosts:
        host = None
    link = runtime.settings.host(host).link_for(host, order.id) if host else LOCAL
    if order.first_mail:
        check_size(order.first_mail)
    inherited = parent.choices.get(MODEL) if parent and parent.harness == harness else None
    chosen = order.model or model or inherited
    number = runtime.store.next_number()
    return SessionState(
        id=order.id,
        number=number,
        name=names.full_name(parent.name if parent else None, _segment(runtime, order.name, parent, number)),
        root_id=parent.root_id if parent else order.id,
        parent_id=parent.id if parent else None,
        created_at=runtime.now,
        harness=harness,
        cwd=runtime.settings.move_dir(cwd, cwd_host, host),
        host=host,
        link=link,
        within=[*(parent.within if parent else []), *([cwd] if order.cwd and not order.by_agent else [])],
        recognised=parent.recognised if parent and parent.harness == harness else None,
        with_changes=parent.with_changes if parent and order.with_changes is None else order.with_changes,
        umask=parent.umask if parent else None,
        policy=policy,
        choices={
            key: value
            for key, value in ((MODEL, chosen), (EFFORT, order.effort), (MODE, order.mode))
            if value
        },
        coordinator=order.coordinator,
        creation=Creation(
            asker=order.asker,
            first_mail=order.first_mail,
            confined=order.by_agent and bool(order.cwd),
            fork_of=order.fork_of,
        ),
        admitted=order.first_mail is not None,
        claimed_at=runtime.now,
    )


def _segment(runtime: Runtime, wanted: str | None, parent: SessionState | None, number: int) -> str:
    if wanted is not None:
        return wanted
    while runtime.store.is_taken(names.full_name(parent.name if parent else None, f"session-{number}")):
        number += 1
    return f"session-{number}"


def create_child(ctx: Context, order: m.Create) -> None:
    parent = ctx.state
    if parent.removal:
        return ctx.runtime.bounce(order)
    if parent.creation:
        raise Refusal("turn.ended", f"{parent.name} is still starting. Create its children in a turn.")
    if order.by_agent and order.host == "local" and ctx.runtime.store.find(parent.root_id).host:
        advice = (
            "Only the person may put a session of a remote tree on the daemon's machine. Leave `host` out."
        )
        raise Refusal("permission.person_required", advice)
    if parent.paused and order.by_agent:
        raise pausing.refusal(ctx)
    if order.asker.session and parent.turn and parent.turn.cancelled:
        raise Refusal("turn.ended", "This turn has been cancelled. End it.")
    if order.worktree and parent.policy == "sandboxed" and not ctx.runtime.store.find(parent.root_id).branch:
        advice = (
            "This sandboxed tree began outside any git repository, so it has no worktrees. Do without one."
        )
        raise Refusal("params.invalid", advice)
    cwd = posixpath.normpath(posixpath.join(parent.cwd, order.cwd or ""))
    harness = order.harness or parent.harness
    cwd_host = None if posixpath.isabs(order.cwd or "") and not order.by_agent else parent.host
    child = draft(
        ctx.runtime, order, harness=harness, cwd=cwd, cwd_host=cwd_host, policy=parent.policy, parent=parent
    )
    if order.asker.session:
        if not (call := parent.calls.get(order.asker.ticket)):
            return None  # the agent has dropped it already
        call.child = child.id
        tool_calls.send_progress(ctx)
    return ctx.tell_tree(m.Admit(child, order.worktree, order.asker))


def prepare(ctx: Context, _: m.Prepare) -> None:
    ctx.log("created", events.Created(name=ctx.state.name))
    if ctx.state.admitted:
        slot.admitted(ctx, m.Admitted())
    if ctx.is_open_task:  # nobody waits to hear of a failed start, so it is retried as any later one is
        publish(ctx)
    else:
        start(ctx)


def start(ctx: Context) -> None:
    if failure := process.start(ctx):
        fail(ctx, failure.message)


def fork_source(ctx: Context) -> SessionState | None:
    creation = ctx.state.creation
    return ctx.runtime.store.session(creation.fork_of) if creation and creation.fork_of else None


def publish(ctx: Context) -> None:
    state, runtime = ctx.state, ctx.runtime
    creation, state.creation = state.creation, None
    assert creation
    runtime.batch.durable = True
    runtime.store.resolve.cache_clear()
    if creation.first_mail:
        ctx.enqueue(creation.first_mail)
    hooks.published.run(ctx, creation)
    branch = {"branch": state.branch} if state.branch else {}
    said = {"notes": each} if (each := notes(state, runtime)) else {}
    runtime.answer(creation.asker, m.Born(state.id, {"name": state.name, "cwd": state.cwd, **branch, **said}))


def notes(state: SessionState, runtime: Runtime) -> list[str]:
    """What whoever creates the session might not expect."""
    said = permissions.limits_of_deny_rules(runtime, state)
    preset = preset_for(state.harness, runtime.settings, state.recognised)
    if state.policy not in process.APPROVE_COMMANDS and not preset.program:
        said.append(
            f"acpmux does not know the agent of the {state.harness} harness, so the policy {state.policy} "
            "binds only what that agent chooses to ask."
        )
    if EFFORT in state.choices and state.process and EFFORT not in state.in_use:
        said.append("Its agent offers no choice of effort for this model, so none is set.")
    if state.left_out:
        said.append(f"Its worktree lacks these untracked files: {names.listed(state.left_out)}.")
    return said


def fail(ctx: Context, message: str, reason: str = "start.failed", **data: object) -> None:
    state = ctx.state
    assert state.creation
    ctx.runtime.answer(
        state.creation.asker, Refusal(reason, f"{state.name} could not be started: {message}", **data)
    )
    if state.admitted:
        slot.release(ctx, unused=True)
    removal.discard(ctx)


def abandon(ctx: Context, _: m.Abandon) -> None:
    if ctx.state.creation:
        fail(ctx, "its preparation was cancelled.")
