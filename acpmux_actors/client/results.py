"""The types of results. To a type checker they are the daemon's own, so the two cannot differ.

They are the wire's, such as `Summary`, and each feature's, such as `budgets.BudgetState`. At run time each is
a `Record`, which spares every command the import of the daemon.
"""

import sys
from typing import TYPE_CHECKING, Any, Literal

from acpmux_actors.client.record import Record

if TYPE_CHECKING:
    from acpmux_actors.daemon.methods.process import Trusted as Trusted
    from acpmux_actors.features import *  # noqa: F403
    from acpmux_actors.features.offers import Offers
    from acpmux_actors.features.work.diffs import Diff as Diff
    from acpmux_actors.features.work.merging import IsMerged as IsMerged
    from acpmux_actors.features.work.merging import ResultMerged as ResultMerged
    from acpmux_actors.features.work.tasks import CheckState as CheckState
    from acpmux_actors.features.work.tasks import Tasks as Tasks
    from acpmux_actors.features.work.tasks import TaskView as TaskView
    from acpmux_actors.features.work.tasks import Updated as Updated
    from acpmux_actors.protocol import wire
    from acpmux_actors.protocol.archive import ArchivedLog as ArchivedLog
    from acpmux_actors.protocol.archive import ArchivedTree as ArchivedTree
    from acpmux_actors.protocol.jobs import Cleaned as Cleaned
    from acpmux_actors.protocol.jobs import FileDiff as FileDiff
    from acpmux_actors.protocol.wire import *  # noqa: F403

    Notification = (
        tuple[Literal["_acpmux/event"], wire.Event]
        | tuple[Literal["_acpmux/session_changed"], wire.Summary]
        | tuple[Literal["_acpmux/session_removed"], wire.Gone]
        | tuple[Literal["_acpmux/offers_changed"], Offers]
        | tuple[Literal["_acpmux/tasks_changed"], wire.Gone]
    )

    class PromptAnswer:
        stop_reason: str

    class PromptReply(PromptAnswer):
        text: str

    class AnsweredPermission(wire.PendingPermission, kw_only=True):
        option: dict[str, Any]

    class Archived:
        name: str
        path: str
        sessions: int
        tasks: int

    class AcceptedOffer:
        session_id: str
        name: str

else:

    def __getattr__(name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return Record if name[0].isupper() else sys.modules[__name__]
