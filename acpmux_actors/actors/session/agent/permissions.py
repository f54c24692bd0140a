"""The agent's permission requests: those that no rule or policy answers wait for the person."""

import posixpath

import msgspec

from acpmux_actors.actors import hooks
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.operations import TOOLS
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.actors.session.context import Context
from acpmux_actors.core import policy, rules, shell
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mail import Mail, Provenance
from acpmux_actors.core.masking import may_be_masked
from acpmux_actors.core.process import Permission, fingerprint
from acpmux_actors.core.state import SessionState
from acpmux_actors.core.vocabulary import Json, Place
from acpmux_actors.presets import SETTINGS_FILES, preset_for
from acpmux_actors.presets.base import FileAccess, ShellCommand
from acpmux_actors.protocol import acp, events, frames, jsonrpc
from acpmux_actors.store.store import PERMISSIONS

MOST_REMINDERS = 3  # turns in a row that such mail starts
UPDATE_WAIT_MS = 5_000


def ask(ctx: Context, request: jsonrpc.RpcMessage) -> None:
    try:
        params = jsonrpc.parse(request.params, acp.PermissionParams, "session/request_permission")
    except Refusal as refusal:
        ctx.note("agent_noise", refusal.message)
        return ctx.write(jsonrpc.response(request.id, refusal))
    tool_call, options = ctx.output.whole(params.tool_call), msgspec.to_builtins(params.options)
    if ctx.preset.is_our_tool(tool_call, TOOLS) and (option_id := policy.option_for("allow", options)):
        return _reply(ctx, bytes(request.id), option_id)
    permission_id = ctx.runtime.new_id("ask")
    ctx.process.locating[permission_id] = Permission(
        id=permission_id,
        request_id=bytes(request.id),
        tool_call=jsonrpc.encode(tool_call),
        options=jsonrpc.encode(options),
        at=ctx.runtime.now,
    )
    return _examine(ctx, permission_id)


def examine_early(ctx: Context, may_wait: bool = True) -> None:
    for permission_id, permission in list(ctx.process.locating.items()):
        if permission.is_early and permission_id in ctx.process.locating:
            _examine(ctx, permission_id, may_wait)


def stop_waiting(ctx: Context) -> None:
    if ctx.state.process:
        examine_early(ctx, may_wait=False)


def _examine(ctx: Context, permission_id: str, may_wait: bool = True) -> None:
    """Finds what the request would do, and has the host say where."""
    state, permission = ctx.state, ctx.process.locating[permission_id]
    tool_call, options = acp.loose(permission.tool_call), _options(permission)
    earlier = ctx.output.tool_calls.get(str(tool_call.get("toolCallId")), {})
    permission.is_early = may_wait and ctx.preset.asks_early(tool_call, earlier)
    if permission.is_early:
        return None if "early" in state.deadlines else ctx.arm("early", UPDATE_WAIT_MS)
    if not any(each.is_early for each in ctx.process.locating.values()):
        ctx.disarm("early")
    access, command = ctx.preset.file_access(tool_call, earlier), ctx.preset.shell_command(tool_call, earlier)
    permission.access = access.kind if access else ctx.preset.other_access(tool_call)
    if _must_keep_asking(ctx, access, command):
        permission.options = jsonrpc.encode(
            [each for each in options if each["kind"] != "allow_always"] or options
        )
    if command:
        permission.command = command.line
        permission.directory = None if command.directory in (".", state.cwd) else command.directory
    paths = access.paths if access and state.policy != "deny-all" else []
    if command and command.directory and not may_be_masked(command.line):
        script = shell.read(command.line)
        paths = [posixpath.join(command.directory, each) for each in script.paths if script.is_certain]
    if not paths or (state.turn and state.turn.cancelled):
        return located(ctx, permission_id, [])
    tree_dirs = [ctx.runtime.settings.move_dir(path, None, state.host) for path in state.within]
    stream = f"{ctx.process.stream}/{permission_id}"
    where = state.cwd, state.root_id, tree_dirs, SETTINGS_FILES
    return ctx.send(frames.Locate(stream, paths, *where, is_edit=not access or access.kind == "edit"))


def _must_keep_asking(ctx: Context, access: FileAccess | None, command: ShellCommand | None) -> bool:
    """After "always", the agent would not ask about things that the policy or a deny rule must refuse."""
    if command:
        return bool(deny_rules(ctx.runtime, ctx.state))
    return bool(access and access.kind == "edit" and ctx.preset.always_covers_any_file)


def located(ctx: Context, permission_id: str, places: list[Place]) -> None:
    """Only now does the request exist for the policy and the person."""
    state = ctx.state
    if not (permission := ctx.process.locating.pop(permission_id, None)):
        return
    tool_call = acp.loose(permission.tool_call)
    permission.places = places
    permission.order = ctx.log(
        "permission_request",
        events.PermissionRequest(
            permission_id, tool_call, _options(permission), permission.command, permission.directory
        ),
    )
    ctx.runtime.store[PERMISSIONS].put((state.number, permission_id), permission)
    state.open_permissions += 1
    if state.turn and state.turn.cancelled:
        cancel_all(ctx)
    elif not _apply_policy(ctx, permission):
        ctx.notify(
            "needs_person", permissionId=permission_id, title=permission.command or tool_call.get("title")
        )


def deny_rules(runtime: Runtime, state: SessionState) -> list[str]:
    return [*runtime.store.tree(state.root_id).deny, *runtime.settings.deny]


def limits_of_deny_rules(runtime: Runtime, state: SessionState) -> list[str]:
    """Of its own harness, and for a root of the tree's fallback too."""
    if not deny_rules(runtime, state):
        return []
    presets = {state.harness: preset_for(state.harness, runtime.settings, state.recognised)}
    if not state.parent_id and (fallback := runtime.store.tree(state.root_id).fallback):
        harness = fallback.partition("/")[0]
        presets.setdefault(harness, preset_for(harness, runtime.settings, None))
    return [
        f"The deny rules do not bind the {harness} harness, which asks about no command in the sandbox."
        if state.policy == "sandboxed" and preset.sandboxed_mode
        else f"The {harness} harness cannot be made to ask before every command, so the deny rules bind "
        "only those that it does ask about."
        for harness, preset in presets.items()
        if not preset.can_ask_for_every_command
    ]


def missing_rules(runtime: Runtime, state: SessionState, permission: Permission) -> list[str] | None:
    """Those that would have to be added to allow it. None if no rule can."""
    if permission.command is None or set(permission.places) != {"own"}:
        return None
    general = runtime.settings.allow if state.policy != "deny-all" else []
    return rules.rules_for(
        shell.read(permission.command), [*runtime.store.tree(state.root_id).allow, *general]
    )


def _apply_policy(ctx: Context, permission: Permission) -> bool:
    """Returns whether that has answered it."""
    state = ctx.state
    verdict, by, why = policy.verdict(state.policy, permission.access, permission.places), "policy", ""
    denied = deny_rules(ctx.runtime, state) if permission.command else []
    if rule := denied and rules.denying(shell.read(permission.command or ""), denied):
        verdict, by = "reject", "rule"
        why = (
            f"A command of yours was refused, because the person's rule {rule!r} forbids it, or may. "
            "Do not look for another way to do what that forbids. Go on with the rest of your work."
        )
    elif verdict != "allow" and missing_rules(ctx.runtime, state, permission) == []:
        verdict, by = "allow", "rule"
    elif policy.edits_another_checkout(permission.access, permission.places):
        why = (
            "An edit of yours was refused, because the file is in another checkout of this repository. "
            f"Your own is {state.cwd}: use the same file there, also where your brief names another path. "
            "Make that edit there if you have not yet, and go on with your work."
        )
    option_id = verdict and policy.option_for(verdict, _options(permission))
    if is_answered := bool(option_id) or verdict == "reject":
        _close(ctx, permission, option_id, by)
    if why:
        _explain(ctx, why)
    return is_answered


def _explain(ctx: Context, text: str) -> None:
    """A refusal has no reason, and some agents end their turn at one. So mail gives it, and wakes them."""
    state, turn = ctx.state, ctx.state.turn
    if turn and (once := f"refusal-{fingerprint(turn.id + text)[:12]}") not in ctx.mailbox.by_prompt_id:
        turn.had_refusal = True
        mail = Mail.of_text(once, text, Provenance("refusal"), wake=state.refusals < MOST_REMINDERS)
        ctx.enqueue(mail)
        ctx.mailbox.let_steer(mail)


def set_policy(ctx: Context, message: m.SetPolicy) -> None:
    ctx.state.policy = message.policy
    if not ctx.state.parent_id:
        ctx.tell_below(message)
    review(ctx, m.RulesChanged())


def review(ctx: Context, _: m.RulesChanged) -> None:
    for permission in ctx.runtime.store.permissions(ctx.state):
        _apply_policy(ctx, permission)


def decide(ctx: Context, message: m.Decide) -> None:
    permission = ctx.runtime.store.permission(ctx.state, message.permission_id)
    if not permission:
        raise Refusal(
            "permission.not_found",
            f"{ctx.state.name} has no open request {message.permission_id!r}. `acpmux pending` lists them.",
        )
    offered = [option["optionId"] for option in _options(permission)]
    if message.option_id is not None and message.option_id not in offered:
        raise Refusal(
            "params.invalid", f"{message.option_id!r} is not an option. Use one of: {', '.join(offered)}."
        )
    _close(ctx, permission, message.option_id, by="person")
    ctx.tell_tree(m.PersonActed())


def withdraw(ctx: Context, request_id: bytes) -> None:
    _cancel_locating(ctx, request_id)
    hooks.requests_ended.run(ctx, request_id)
    for permission in ctx.runtime.store.permissions(ctx.state):
        if permission.request_id == request_id:
            _close(ctx, permission, None, by="agent")


def _cancel_locating(ctx: Context, request_id: bytes | None = None) -> None:
    for permission_id, permission in list(ctx.process.locating.items()) if ctx.state.process else ():
        if request_id in (None, permission.request_id):
            del ctx.process.locating[permission_id]
            _reply(ctx, permission.request_id, None)


def cancel_all(ctx: Context) -> None:
    _cancel_locating(ctx)
    hooks.requests_ended.run(ctx, None)
    for permission in ctx.runtime.store.permissions(ctx.state):
        _close(ctx, permission, None, by="cancel")


def _options(permission: Permission) -> list[Json]:
    return msgspec.json.decode(permission.options, type=list[Json])


def _close(ctx: Context, permission: Permission, option_id: str | None, by: str) -> None:
    ctx.runtime.store[PERMISSIONS].delete((ctx.state.number, permission.id))
    ctx.state.open_permissions -= 1
    ctx.log(
        "permission_decision",
        events.PermissionDecision(permission_id=permission.id, option_id=option_id, by=by),
    )
    if ctx.state.turn:
        ctx.turn.note_activity(ctx.runtime.now)
    if ctx.state.process:
        if ctx.preset.makes_no_folders and permission.access == "edit":
            _make_folders_if_allowed(ctx, permission, option_id)
        _reply(ctx, permission.request_id, option_id)


def _make_folders_if_allowed(ctx: Context, permission: Permission, option_id: str | None) -> None:
    allowing = [each["optionId"] for each in _options(permission) if each["kind"].startswith("allow")]
    if option_id in allowing and (access := ctx.preset.file_access(acp.loose(permission.tool_call), {})):
        own = [path for path, place in zip(access.paths, permission.places, strict=False) if place == "own"]
        ctx.send(frames.MakeFolders(ctx.process.stream, own))


def _reply(ctx: Context, request_id: bytes, option_id: str | None) -> None:
    outcome = (
        {"outcome": "cancelled"} if option_id is None else {"outcome": "selected", "optionId": option_id}
    )
    ctx.write(jsonrpc.response(request_id, {"outcome": outcome}))
