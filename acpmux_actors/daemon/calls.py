"""A client's request, from its line to its response."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Raw

from acpmux_actors.actors.messages import Lift, Message
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mail import Asker
from acpmux_actors.core.state import SessionState
from acpmux_actors.daemon.connection import Connection
from acpmux_actors.protocol import jsonrpc
from acpmux_actors.system.home import without_session

if TYPE_CHECKING:
    from acpmux_actors.daemon.engine import Engine

LATER = object()  # from `then`: the response is still to come
NOBODY = Asker("")  # for a message whose answer no client waits for

Query = Callable[[], object]
P = TypeVar("P")


class Call:
    """A handler either returns a query to run after the commit, or tells an actor that answers `asker`."""

    def __init__(self, engine: "Engine", connection: Connection, request: jsonrpc.Message) -> None:
        self.engine = engine
        self.runtime = engine.runtime
        self.archive = engine.runtime.archive
        self.connection = connection
        self.method = request.method or ""
        self.params = request.params.copy()
        self.asker = Asker(engine.runtime.new_id("m"))
        self.then: Callable[[Any], object] = lambda answer: answer  # makes the response of an actor's answer
        self.on_refusal: Callable[[Refusal], object] = lambda refusal: refusal
        self.prompt: tuple[str, str] | None = None  # the session and promptId whose outcome it waits for
        self.is_plain = False  # a prompt with no acpmux options, as any ACP client sends
        self.standing: tuple[str, Message] | None = None  # to tell again if the actors are reloaded
        self.on_hangup: tuple[str, Message] | None = None
        self._id = request.id.copy()

    def forget_params(self) -> None:
        self.params = Raw()

    def respond(self, result: object) -> None:
        if self._id:
            self.connection.send(jsonrpc.response(self._id, result))

    @property
    def agent(self) -> SessionState | None:
        """The caller's session, if it is an agent and known."""
        agent_id = self.connection.caller.id
        return self.archive.session(agent_id) if agent_id else None

    @property
    def agent_name(self) -> str | None:
        return agent.name if (agent := self.agent) else None

    def find(self, target: str) -> SessionState:
        return self.connection.caller.find(self.archive, target)

    def may_reach(self, name: str) -> bool:
        return self.connection.caller.may_reach(self.archive, name)

    def keep_env(self, root_id: str, env: dict[str, str]) -> None:
        secrets = self.runtime.secrets
        secrets.keep_env(root_id, without_session(env))
        self.runtime.batch.undo.append(lambda: secrets.tree_env.pop(root_id))

    def lend_environment(self, name: str) -> None:
        """A tree that has lost its environment takes the person's, and goes on."""
        connection, secrets = self.connection, self.runtime.secrets
        if connection.is_agent:
            return
        root_id, root = self.archive.resolve(names.root_of(name))
        if root_id in secrets.tree_env:
            return
        env, tree = connection.env, self.archive.tree(root_id)
        if env is None:
            is_daemons = tree and tree.uses_daemon_env
            env = secrets.daemon_env if is_daemons else self.engine.ports.environment_of(connection.pid)
        if env is not None:
            self.keep_env(root_id, env)
            for session_id, _ in [(root_id, root), *self.archive.below(root)]:
                self.runtime.tell(session_id, Lift(cause="environment"))

    def require_person(self, what: str | None = None) -> None:
        if self.connection.is_agent:
            raise Refusal(
                "permission.person_required",
                f"Only the person may {what or f'call {self.method}'}, and this caller is an agent. "
                "Tell the person what you need.",
            )

    def check_not_stopping(self) -> None:
        if self.engine.stopping.has_begun:
            raise Refusal("daemon.stopping", "The daemon is stopping. Try again in a moment.")

    def begin_work(self) -> None:
        self.check_not_stopping()
        self.engine.reload_settings()


def query(read: Callable[[Call, P], object]) -> Callable[[Call, P], Query]:
    """Makes a handler of a function that only reads."""
    return lambda call, params: lambda: read(call, params)
