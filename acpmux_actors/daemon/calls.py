"""A client's call, and what only such a call can reach."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from acpmux_actors.actors.jobs import SendAgain
from acpmux_actors.actors.messages import JOBS, TREE, Lift, TrustLogin
from acpmux_actors.actors.operations import Call
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mail import Asker
from acpmux_actors.daemon.connection import ClientConnection
from acpmux_actors.daemon.links import Links
from acpmux_actors.daemon.ports import Ports
from acpmux_actors.daemon.stopping import Stopping
from acpmux_actors.daemon.subscriptions import Subscriptions
from acpmux_actors.protocol import jsonrpc


class Services(NamedTuple):
    runtime: Runtime
    ports: Ports
    subscriptions: Subscriptions
    links: Links
    stopping: Stopping


class ClientCall(Call):
    def __init__(self, services: Services, connection: ClientConnection, request: jsonrpc.RpcMessage) -> None:
        runtime, self.ports, self.subscriptions, self.links, self.stopping = services
        super().__init__(runtime, connection.caller, Asker(runtime.new_id("m")))
        self.connection = connection
        self.method = request.method or ""
        self.id, self.params = request.id.copy(), request.params.copy()
        self.has_begun = False
        self.prompt: tuple[str, str] | None = None  # the session and promptId whose outcome it waits for
        self.effects: list[Callable[[], object]] = []

    def before_responding(self, effect: Callable[[], object]) -> None:
        """For a change to the connection, which must come at its place among the batch's outputs."""
        self.effects.append(effect)
        self.runtime.batch.undo.append(self.effects.clear)

    def restorer(self) -> Callable[[], None]:
        """Returns what makes it wait again for what it waits for now."""
        now = self.then, self.on_reload, self.on_hangup

        def restore() -> None:
            self.then, self.on_reload, self.on_hangup = now

        return restore

    def begin_work(self, needs_settings: bool = True) -> None:
        if self.stopping.has_begun:
            raise Refusal("daemon.stopping", "The daemon is stopping. Try again in a moment.")
        try:
            self.runtime.settings, self.runtime.settings_problem = self.ports.read_settings(), None
        except Refusal:
            if needs_settings:
                raise

    def notify_problem(self) -> str | None:
        argv = self.runtime.settings.notify_command
        with suppress(Refusal):
            argv = self.ports.read_settings().notify_command
        problem = argv and self.ports.notify_problem(argv)
        return f"notifyCommand {problem}, so you may not be told when you are needed." if problem else None

    def lend_environment(self, name: str) -> None:
        secrets = self.runtime.secrets
        if self.caller.is_agent:
            return
        root = self.store.resolve(names.root_of(name))
        tree = self.store.tree(root[0])
        if root[0] in secrets.tree_env and not tree.doubted_logins:
            return
        if (env := self.env) is None:
            env = (
                secrets.daemon_env if tree.uses_daemon_env else self.ports.environment_of(self.connection.pid)
            )
        if env is not None:
            secrets.keep_env(root[0], env, self.runtime.batch.undo)
            self.tell(TREE + root[0], TrustLogin())
            self.tell(JOBS, SendAgain(root[0]))
            self.tell(root[0], lift := Lift(cause="environment"))
            self.runtime.tell_below(*root, lift)
