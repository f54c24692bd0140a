"""An operation is declared once, and is then a method of the socket, an agent's tool, or both."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeVar, cast, get_type_hints

from msgspec import Raw

from acpmux_actors.actors.caller import Caller
from acpmux_actors.actors.messages import Message
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mail import Asker
from acpmux_actors.core.state import SessionState
from acpmux_actors.protocol import jsonrpc

F = TypeVar("F", bound=Callable[..., object])
R = TypeVar("R")

# "known" is the person, or an agent whose session is known. Its handler keeps an agent to what is its own.
Who = Literal["anyone", "known", "person"]
LATER = object()


class Call:
    """One call of an operation. Its handler runs outside any actor, and runs again if the batch fails."""

    env: dict[str, str] | None = None  # the client's
    umask: int | None = None

    def __init__(self, runtime: Runtime, caller: Caller, asker: Asker) -> None:
        self.runtime, self.store = runtime, runtime.store
        self.caller, self.asker = caller, asker
        self.tell, self.ask = runtime.tell, runtime.ask
        self.then: Callable[[Any], object] | None = None
        self.on_refusal: Callable[[Refusal], object] | None = None
        self.on_hangup: tuple[str, Message] | None = None  # to tell if the client goes away first
        self.on_reload: tuple[str, Message] | None = None  # to tell again if the actors are dropped

    def find(self, target: str) -> SessionState:
        return self.store.find(self.caller.resolve(self.store, target)[0])

    def may_reach(self, name: str) -> bool:
        return self.caller.may_reach(self.store, name)

    def require_person(self, what: str) -> None:
        if self.caller.is_agent:
            raise Refusal(
                "permission.person_required",
                f"Only the person may {what}, and this caller is an agent. Tell the person what you need.",
            )

    def later(self, then: Callable[[Any], R] | None = None) -> R:
        """A handler's result when an actor will answer `asker`. For a client, `then` makes the result."""
        self.then = then
        return cast(R, LATER)

    def once_all_have_heard(self, root_id: str, result: R) -> R:
        """A handler's result, when what it has told may be passed on to a subtree."""

        def answer() -> None:
            if root_id in self.runtime.broadcasts.under_way:
                self.runtime.broadcasts.add_asker(root_id, self.asker)
            else:
                self.runtime.answer(self.asker, None)

        self.runtime.run_outside(answer)
        return self.later(lambda _: result)

    def begin_work(self, needs_settings: bool = True) -> None:
        """Refuses if the daemon is stopping, and reads config.json again. A tool's turn has already begun."""

    def lend_environment(self, name: str) -> None:
        """If the person calls, a tree whose environment is lost, or lacks a good login, takes theirs."""


class Operation(NamedTuple):
    handler: Callable[[Any, Any], object]
    params: Any
    result: Any
    who: Who
    reads_only: bool

    def run(self, call: Call, name: str, params: Raw) -> None:
        """The asker gets the answer, which may be a Refusal."""
        caller = call.caller
        try:
            if self.who == "person":
                call.require_person(f"call {name}")
            elif self.who == "known" and not caller.id:
                call.require_person(f"call {name} without a session's token")
            result = self.handler(call, jsonrpc.parse(params, self.params, name))
        except Refusal as refusal:
            result = refusal
        if result is not LATER:
            call.then = None
            call.runtime.answer(call.asker, result)


METHODS: dict[str, Operation] = {}
TOOLS: dict[str, Operation] = {}


def operation(
    method: str | None = None, *, tool: str | None = None, who: Who = "person", reads_only: bool = False
) -> Callable[[F], F]:
    """Declares `handler(call, params) -> result`. Its annotations give the schema, and the docstring of
    `params` is what a model is told about the tool."""

    def declare(handler: F) -> F:
        types = get_type_hints(handler)
        for table, name in (METHODS, method), (TOOLS, tool):
            if name:
                table[name] = Operation(handler, types["params"], types["return"], who, reads_only)
        return handler

    return declare
