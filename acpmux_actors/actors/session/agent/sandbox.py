"""The daemon's part in the policy `sandboxed`: saying what a session may write. The host holds it to that."""

import msgspec

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.session.context import Context
from acpmux_actors.core import names
from acpmux_actors.core.state import Pause, SessionState
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol import frames
from acpmux_actors.protocol.sandbox import Sandbox


def describe(ctx: Context) -> Json | None:
    state, runtime = ctx.state, ctx.runtime
    if state.policy != "sandboxed":
        return None
    tree, root = (
        runtime.store.tree(state.root_id),
        runtime.store.find(state.root_id) if state.parent_id else state,
    )
    sandbox = Sandbox(
        writable=[runtime.settings.move_dir(path, None, state.host) for path in tree.writable],
        worktree=_owner(ctx).branch or "",
        directory="" if root.branch else runtime.settings.move_dir(root.cwd, root.host, state.host),
        folders=ctx.preset.folders,
        is_new=bool(state.creation and not state.parent_id and not tree.is_copy),
    )
    described: Json = msgspec.to_builtins(sandbox)
    return described


def may_write_cwd(ctx: Context) -> bool:
    """Not in the person's checkout, nor in a sibling's worktree."""
    owner, cwd = _owner(ctx), ctx.state.cwd
    if not owner.branch:
        return f"{cwd}/".startswith(
            f"{ctx.runtime.settings.move_dir(owner.cwd, owner.host, ctx.state.host)}/"
        )
    return (names.worktree_of(cwd) or ("", ""))[1] == owner.branch


def _owner(ctx: Context) -> SessionState:
    """The session itself or its nearest ancestor with a worktree, or else the root."""
    owner = ctx.state
    while not owner.branch and owner.parent_id:
        owner = ctx.runtime.store.find(owner.parent_id)
    return owner


def settings_changed(ctx: Context, frame: frames.SettingsChanged) -> None:
    reason = (
        f"{names.listed(frame.files)} changed while its agents could write there, "
        "and can run commands outside the sandbox"
    )
    if ctx.state.paused:  # for another reason, which stays
        ctx.note("paused", reason)
        ctx.notify("tree_paused", reason=reason)
    ctx.runtime.tell(ctx.state.id, m.PauseTree(Pause(reason, ctx.runtime.new_id("pause"), "settings")))
