"""The tool with which an agent hands in its work."""

from typing import Annotated

from msgspec import Meta

from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.core.work import Finish, Side
from acpmux_actors.features.work import records as r
from acpmux_actors.features.work.tasks.changing import Text
from acpmux_actors.protocol.tools import Arguments

SUMMARY_CHARS = 20_000


class Keep(Arguments):
    path: str
    version: Side


class FinishWork(Arguments):
    """Hand in your work, then end your turn. In a worktree of your own, acpmux commits it for you."""

    summary: Annotated[
        Text,
        Meta(
            description="What you did, first line short. If blocked, what you need.", max_length=SUMMARY_CHARS
        ),
    ]
    blocked: Annotated[bool, Meta(description="true: you cannot go on. Nothing lands.")] = False
    keep: Annotated[list[Keep] | None, Meta(description="Only when told of a conflict with no markers.")] = (
        None
    )


@operation(tool="Finish", who="known")
def finish(call: Call, params: FinishWork) -> Json:
    state, store = call.find(call.caller.id or ""), call.store
    if (own := r.task_of(store, state)) and own.state in ("cancelled", "failed"):
        raise Refusal("task.closed", f"Your task is {own.state}, so its work is not taken. End your turn.")
    address, is_landing = r.BOARD + state.root_id, bool(state.work and state.work.lands)
    has_board = r.has_board(store, state.root_id)
    is_final = not (
        store.at_work_below(state.name) or (has_board and call.ask(address, r.HasOpenTasks(state.name)))
    )
    keep = {each.path: each.version for each in params.keep or ()}
    call.ask(state.id, r.Finishing(Finish(params.summary.replace("\0", ""), params.blocked, keep, is_final)))
    if has_board and is_landing and state.turn and not params.blocked:
        call.tell(address, r.Hold(state.name, state.turn.id))
    note = "It counts when your turn ends, so end it now."
    if own and not is_final and not params.blocked:
        note += (
            " Your task stays open while you have open tasks or children at work: call Finish again after "
            "them."
        )
    return {"ok": True, "note": note}
