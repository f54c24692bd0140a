"""Creating sessions: children, and roots with their trees."""

from typing import Annotated

from msgspec import Meta

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.actors.session.creation import draft
from acpmux_actors.actors.tree_capacity import TreeCapacity
from acpmux_actors.core.mail import Mail, Provenance
from acpmux_actors.core.state import SessionState, TreeState
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.core.work import Work
from acpmux_actors.protocol.tools import Arguments
from acpmux_actors.protocol.wire import SessionOptions


class Agent(Arguments):
    """Start a child agent on a task. It runs beside you and sees only `message`, not your conversation.
    Each time it ends a turn you get its final message as a report. Fails at once if the tree has no
    free slot. For changes to the code, prefer AddTasks."""

    name: Annotated[str, Meta(description="Short: letters, digits, _ - and . Its full name is yours/name.")]
    message: Annotated[str, Meta(description="The whole task.")]
    harness: Annotated[str | None, Meta(description="claude, codex, opencode, gemini... Default: yours.")] = (
        None
    )
    model: Annotated[str | None, Meta(description="Default: yours.")] = None
    effort: Annotated[str | None, Meta(description="How hard it thinks: low, medium, high...")] = None
    cwd: Annotated[str | None, Meta(description="Inside the root's directory. Default: yours.")] = None
    worktree: Annotated[bool | None, Meta(description="Whether it gets its own git worktree.")] = None
    with_changes: Annotated[bool | None, Meta(description="Whether that has your uncommitted edits.")] = None
    host: Annotated[str | None, Meta(description="A configured machine. Default: yours.")] = None


@operation(tool="Agent", who="known")
def spawn(call: Call, params: Agent) -> Json:
    assert call.caller.id
    provenance = Provenance("subsession_message", call.caller.name)
    first_mail = Mail.of_text(call.runtime.new_id("m"), params.message, provenance)
    call.tell(call.caller.id, order(call, params, params.cwd, first_mail))
    return call.later()


def order(call: Call, wanted: Agent | SessionOptions, cwd: str | None, mail: Mail | None = None) -> m.Create:
    return m.Create(
        id=call.runtime.new_id("s"),
        asker=call.asker,
        by_agent=call.caller.is_agent,
        name=wanted.name,
        harness=wanted.harness,
        model=wanted.model,
        effort=wanted.effort,
        mode=getattr(wanted, "mode", None),
        cwd=cwd,
        host=wanted.host,
        worktree=wanted.worktree,
        with_changes=wanted.with_changes,
        coordinator=getattr(wanted, "coordinator", False),
        first_mail=mail,
    )


def draft_like(
    call: Call, source: SessionState, name: str | None, first_mail: Mail | None = None, is_fork: bool = False
) -> tuple[SessionState, TreeState]:
    """A new tree with the harness, directory, policy, capacity and budget of `source`."""
    call.begin_work()
    like = call.store.tree(source.root_id)
    wanted = SessionOptions(name=name, host=source.host, with_changes=source.with_changes)
    top = call.store.find(source.root_id)  # it has a new policy before its descendants do
    # Outside a repository, a sandbox grants the directory, so that must be the one that the person chose.
    place = top if top.policy == "sandboxed" and not like.worktrees else source
    root = draft(
        call.runtime,
        order(call, wanted, None, first_mail),
        harness=source.harness,
        cwd=place.cwd,
        cwd_host=place.host,
        policy=top.policy,
    )
    root.choices, root.within, root.umask = source.choices, source.within, source.umask
    root.recognised, root.tokens = source.recognised, None if source.tokens is None else 0
    root.meter.is_countable = source.meter.is_countable
    tree = TreeState(root_id=root.id, capacity=like.capacity, worktrees=like.worktrees)
    tree.setup, tree.harnesses = like.setup, like.harnesses
    tree.allow, tree.deny, tree.fallback = like.allow, like.deny, like.fallback
    tree.writable, tree.task_hosts, tree.is_copy = like.writable, like.task_hosts, True
    if not source.host and (_needs_clone(root, tree) or (source.work and source.work.lands)):
        # In its source's worktree, its edits would land as its source's. An offer is work apart from that.
        root.work, root.with_changes = Work(), is_fork
        root.cwd = root.cwd if is_fork else top.source
    elif _needs_clone(root, tree) and root.with_changes is None:
        root.with_changes = True  # as if it shared its source's directory
    tree.max_turns, tree.max_tokens, tree.max_cost = like.max_turns, like.max_tokens, like.max_cost
    return root, tree


def _needs_clone(root: SessionState, tree: TreeState) -> bool:
    return root.policy == "sandboxed" and tree.worktrees


def found(
    call: Call, root: SessionState, tree: TreeState, env: dict[str, str] | None, worktree: bool | None = None
) -> None:
    """Starts a new tree. The asker hears when its root is ready."""
    runtime, env = call.runtime, call.env if env is None else env
    worktree = worktree or bool(root.work) or _needs_clone(root, tree)
    tree.uses_daemon_env = env is None
    runtime.secrets.keep_env(root.id, runtime.secrets.daemon_env if env is None else env, runtime.batch.undo)
    TreeCapacity.start(runtime, tree, root.name)
    call.tell(m.TREE + root.id, m.Admit(root, worktree, call.asker))
    call.on_hangup = m.TREE + root.id, m.Abandon(root.id)
    call.on_refusal = lambda refusal: runtime.secrets.forget(root.id)
