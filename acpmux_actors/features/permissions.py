"""The person's side of permission requests: listing them, answering them, and the rules that answer them."""

import msgspec

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.actors.session.agent.permissions import limits_of_deny_rules, missing_rules
from acpmux_actors.core import names, policy, rules
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mail import text_block
from acpmux_actors.core.mailbox import check_text_size
from acpmux_actors.core.process import Permission
from acpmux_actors.core.settings import Command
from acpmux_actors.core.state import SessionState
from acpmux_actors.features import mail, questions
from acpmux_actors.protocol import acp, wire


class Pending(wire.Open):
    pending: list[wire.PendingPermission]
    questions: list[questions.OpenQuestion]


@operation("_acpmux/pending", who="anyone")
def pending(call: Call, params: wire.Nothing) -> Pending:
    states = [state for state in call.store.live() if call.may_reach(state.name)]
    requests = [_shown(call, state, each) for state in states for each in call.store.permissions(state)]
    return Pending(sorted(requests, key=lambda request: request.at), questions.listing(states))


def _shown(call: Call, state: SessionState, permission: Permission) -> wire.PendingPermission:
    tool_call, options = acp.loose(permission.tool_call), msgspec.json.decode(permission.options)
    return wire.PendingPermission(
        session_id=state.id,
        name=state.name,
        permission_id=permission.id,
        tool_call=tool_call,
        options=options,
        at=permission.at,
        command=permission.command,
        directory=permission.directory,
        always=policy.always_option(tool_call, options),
        rules=missing_rules(call.runtime, state, permission),
    )


@operation("_acpmux/permission_respond")
def respond(call: Call, params: wire.PermissionRespond) -> wire.Responded:
    state = call.find(params.session_id)
    added = _rules_for(call, state, params) if params.tree else []
    check_text_size(params.reason or "")
    call.ask(state.id, m.Decide(params.permission_id, params.option_id))
    if params.reason:
        text = f"About your last request for permission: {params.reason}\nGo on with your work."
        blocks, options = [text_block(text)], wire.PromptOptions(steer=True)
        call.ask(state.id, m.Deliver(mail.compose(call, state.name, blocks, options)))
    if added:
        set_rules(call, SetRules(state.root_id, allow=added))
    return wire.Responded(rules=added)


def _rules_for(call: Call, state: SessionState, params: wire.PermissionRespond) -> list[str]:
    if not (permission := call.store.permission(state, params.permission_id)):
        return []
    if (added := missing_rules(call.runtime, state, permission)) is None:
        advice = (
            "No rule can allow this request. Rules are for shell commands that can be read for certain, and "
            "that run and redirect inside the session's directory. Allow it without --tree."
        )
        raise Refusal("permission.no_rule", advice)
    return added


class SetRules(wire.Target):
    """Each list is added to the tree's rules, or removed from both kinds."""

    allow: list[Command] = []
    deny: list[Command] = []
    remove: list[Command] = []


class CommandRules(wire.Open):
    session_id: str  # the root's
    allow: list[str]
    deny: list[str]
    config_allow: list[str]  # these two hold for every tree
    config_deny: list[str]
    notes: list[str]  # on agents that its deny rules do not wholly bind


@operation("_acpmux/set_rules", who="anyone")
def set_rules(call: Call, params: SetRules) -> CommandRules:
    if has_changes := params.allow or params.deny or params.remove:
        call.require_person("set the rules")
    state = call.find(params.session_id)
    tree, settings = call.store.tree(state.root_id), call.runtime.settings
    if has_changes:
        gone = rules.checked(params.remove)
        if unknown := [rule for rule in gone if rule not in tree.allow + tree.deny]:
            advice = f"The tree has no rule {unknown[0]!r}. One from config.json is removed there."
            raise Refusal("rule.not_found", advice)
        allow = rules.checked([*(rule for rule in tree.allow if rule not in gone), *params.allow])
        deny = rules.checked([*(rule for rule in tree.deny if rule not in gone), *params.deny])
        call.ask(m.TREE + tree.root_id, m.Configure({"allow": allow, "deny": deny}))
        for asker in [each for each in call.store.live(names.root_of(state.name)) if each.open_permissions]:
            call.ask(asker.id, m.RulesChanged())
        tree = call.store.tree(tree.root_id)
    members = call.store.published(names.root_of(state.name)) if params.deny else ()
    notes = sorted({note for each in members for note in limits_of_deny_rules(call.runtime, each)})
    return CommandRules(tree.root_id, tree.allow, tree.deny, settings.allow, settings.deny, notes)
