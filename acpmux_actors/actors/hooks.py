"""The moments in a session's life at which a feature can act. Each is also a decorator, to register with."""

from collections.abc import Callable
from typing import Generic, ParamSpec

from acpmux_actors.actors.messages import LinkChanged
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.actors.session.context import Context
from acpmux_actors.core.mail import Mail
from acpmux_actors.core.state import Creation, SessionState, TreeState
from acpmux_actors.core.turn import TurnState
from acpmux_actors.protocol.events import TurnResult

P = ParamSpec("P")


class Hook(Generic[P]):
    def __init__(self) -> None:
        self._functions: list[Callable[P, None]] = []

    def __call__(self, function: Callable[P, None]) -> Callable[P, None]:
        self._functions.append(function)
        return function

    def run(self, *args: P.args, **options: P.kwargs) -> None:
        for function in self._functions:
            function(*args, **options)


admitting: Hook[[Runtime, TreeState, SessionState]] = Hook()  # a new session; it may still be refused
published: Hook[[Context, Creation]] = Hook()
mail_accepted: Hook[[Context, Mail]] = Hook()
between_turns: Hook[[Context]] = Hook()  # after each message to a session that has `work`
while_opened: Hook[[Context]] = Hook()  # after each message to a session that is `opened`
forgot: Hook[[Context]] = Hook()  # its conversation was lost or compacted
turn_starting: Hook[[Context]] = Hook()  # what it enqueues goes in with the prompt
calling_tool: Hook[[Context]] = Hook()  # so the model will be asked again in this turn
turn_settled: Hook[[Context, TurnState, TurnResult]] = Hook()
requests_ended: Hook[[Context, bytes | None]] = Hook()  # one of the agent's, or all, can get no answer now
link_changed: Hook[[Context, LinkChanged]] = Hook()  # to its host, while it needs that
worktree_lost: Hook[[Context]] = Hook()  # an open task's, on another machine
removed: Hook[[Context]] = Hook()
