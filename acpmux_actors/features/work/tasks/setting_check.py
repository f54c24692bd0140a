"""Reading and replacing a tree's check."""

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.settings import Command
from acpmux_actors.features import settings
from acpmux_actors.features.work import records as r
from acpmux_actors.protocol import wire


class SetCheck(wire.Target):
    check: Command | None = None


class CheckState(wire.Open):
    session_id: str
    check: str | None


@operation("_acpmux/set_check", who="anyone")
def set_check(call: Call, params: SetCheck) -> CheckState:
    if params.check:
        root = settings.may_set(call, params, "check", of_tree=True)
        if not call.store.tree(root.id).worktrees or root.host:
            advice = f"Nothing lands in {root.name}, so it has no use for a check. Start a tree with --check."
            raise Refusal("params.invalid", advice)
        call.lend_environment(root.name)
        call.ask(m.TREE + root.id, m.Configure({"check": params.check}))
        call.ask(r.LANDING + root.id, r.CheckChanged())
    state = call.find(params.session_id)
    return CheckState(state.id, call.store.tree(state.root_id).check)
