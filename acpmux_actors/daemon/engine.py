"""The whole daemon, less its I/O: bytes and alarms go in, and effects come out through `Ports`."""

import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from random import Random
from typing import Any, TypeVar

from acpmux_actors import features
from acpmux_actors.actors import idle_agents, timer
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.batch import (
    Alarm,
    Answer,
    AtWork,
    AwaitsPrompt,
    Batch,
    Logged,
    News,
    Notify,
    Output,
    PromptEnded,
)
from acpmux_actors.actors.jobs import JOBS
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.actors.secrets import Secrets
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.settings import Settings
from acpmux_actors.core.state import LOCAL
from acpmux_actors.daemon import methods
from acpmux_actors.daemon.broadcasting import Broadcasting
from acpmux_actors.daemon.calls import Services
from acpmux_actors.daemon.connection import ClientConnection
from acpmux_actors.daemon.housekeeping import Housekeeping
from acpmux_actors.daemon.inputs import Do, Input, Tell
from acpmux_actors.daemon.links import Links
from acpmux_actors.daemon.ports import Peer, Ports
from acpmux_actors.daemon.requests import Requests
from acpmux_actors.daemon.step import Stepper
from acpmux_actors.daemon.stopping import Stopping
from acpmux_actors.daemon.subscriptions import Subscriptions
from acpmux_actors.daemon.tunnels import Tunnels
from acpmux_actors.protocol import jsonrpc, wire
from acpmux_actors.store import erasing, packing
from acpmux_actors.store.database import is_damage
from acpmux_actors.store.store import Store

T = TypeVar("T")

DECLARATIONS = (
    features,
    methods,
    idle_agents,
    timer,
)  # importing these makes their actors and operations known

log = logging.getLogger("acpmux")


class Engine:
    def __init__(self, store: Store, ports: Ports, secrets: Secrets, chooser: Random | None = None) -> None:
        self.ports = ports
        self.runtime = Runtime(store, Settings(), secrets, chooser)
        try:
            self.reload_settings()
        except Refusal as refusal:
            if not any(state.turn for state in store.live()):
                raise
            self.runtime.settings_problem = refusal.message  # running agents need a daemon all the same
        self.runtime.trusted = list(ports.read_trusted())
        self._stepper = Stepper(self.runtime, ports, self)
        self.submit: Callable[[Input], None] = self._stepper.submit
        self.ring = self._stepper.ring
        set_alarm = self._stepper.set_alarm
        self.subscriptions = Subscriptions(store, set_alarm)
        self.links = Links(self.runtime, ports, self.submit, Tunnels(self).heard)
        self.stopping = Stopping(self.runtime, ports, self.submit, self._emit, set_alarm)
        services = Services(self.runtime, ports, self.subscriptions, self.links, self.stopping)
        self._requests = Requests(services, self.submit)
        self.runtime.on_answer = self._requests.conclude
        self.receive: Callable[[ClientConnection, bytes], None] = self._requests.receive
        self.seal: Callable[[Batch], None] = self.links.seal
        self.inputs_after_reload: Callable[[], list[Input]] = self._requests.inputs_after_reload
        self._erasing = Housekeeping(self.runtime, self.submit, erasing.erase_slice)
        self._packing = Housekeeping(self.runtime, self.submit, packing.pack_slice)
        self._broadcasting = Broadcasting(self.runtime, self.submit)
        self._at_work: set[str] = set()  # the trees, by root
        self._unflushed: dict[ClientConnection, None] = {}
        self._emitters: dict[type, Callable[[Any], None]] = {
            Logged: self.subscriptions.logged,
            Answer: self._requests.respond,
            News: self.subscriptions.pass_on,
            AwaitsPrompt: self._requests.await_prompt,
            PromptEnded: self._requests.prompt_ended,
            AtWork: self._note_work,
            Alarm: lambda alarm: set_alarm(alarm.at),
            Notify: self._notify,
        }

    def start(self) -> None:
        """Adopts whatever the last daemon left running."""
        runtime = self.runtime
        live = list(runtime.store.live())
        for state in live:
            self.submit(Tell(runtime, state.id, m.Adopt()))
        jobs = runtime.store[JOBS].scan()
        roots = {state.root_id for state in live} | {job.root_id for job in jobs}
        for root_id in sorted(roots - {""}):
            self.submit(Do(partial(runtime.tell, m.TREE + root_id, m.Review())))  # to hear if it is at work
        self.ring()
        if erasing.next_to_erase(runtime.store):
            self._erasing.begin()
        packing.find_unpacked(runtime.store)
        in_use = [state.link for state in live if state.needs_host] + runtime.store.links_with_unsent_frames()
        for link in dict.fromkeys([LOCAL, *in_use, *(job.link for job in jobs)]):
            self.ports.dial(link)

    def reload_settings(self) -> None:
        self.runtime.settings, self.runtime.settings_problem = self.ports.read_settings(), None

    def close(self) -> None:
        self.runtime.abort()

    # Clients

    def connect(self, peer: Peer, lineage: list[int]) -> ClientConnection:
        """`lineage` is the id of the client's process, then those of its ancestors."""
        connection = ClientConnection(peer, self._unflushed.setdefault, lineage[0] if lineage else 0)
        connection.identify_by_lineage(self.runtime.store, lineage, self.links[LOCAL].host_pid)
        return connection

    def can_write(self, connection: ClientConnection) -> None:
        """Ends a `ClientConnection.pause`."""
        connection.resume()
        self._unflushed[connection] = None
        self.ports.wake()

    def is_idle(self, connection: ClientConnection) -> bool:
        return connection.is_quiet and not self.subscriptions.has(connection)

    def say_goodbye(self, connection: ClientConnection) -> None:
        """Tells a client which requests may have had an effect, so that it can send the others again."""
        begun = self._requests.begun_by(connection)
        connection.send(jsonrpc.notification("_acpmux/closing", wire.Closing(begun=begun)))
        _contained(connection.flush)

    def disconnect(self, connection: ClientConnection) -> None:
        def hang_up() -> None:
            self._requests.hang_up(connection)
            self.runtime.batch.afterwards.append(lambda: self.subscriptions.forget(connection))
            if arrival := connection.arrival:
                self.runtime.batch.afterwards.append(partial(self._give_up_import, arrival.numbers.values()))

        connection.close()
        self.submit(Do(hang_up))

    def _give_up_import(self, numbers: Iterable[int]) -> None:
        self.runtime.store.arriving.difference_update(numbers)
        self._erasing.begin()

    # The step

    def step(self) -> None:
        if not self.links.has_tried_local:  # its host may have the trees' environments
            return
        if self.runtime.settings_problem:
            with suppress(Refusal):
                self.reload_settings()
        self._stepper.step()
        self.flush()

    def flush(self) -> None:
        for connection in list(self._unflushed):
            has_more = _contained(self._flush, connection)
            if has_more is None:
                connection.abort()
            if has_more:
                self.ports.wake()
            else:
                self._unflushed.pop(connection, None)

    def _flush(self, connection: ClientConnection) -> bool | None:
        """None cuts the client off. It then asks again for what it has missed."""
        try:
            return connection.flush()
        except Exception as error:
            if is_damage(error) and self.runtime.store.repair():
                return None
            raise

    def publish(self, batch: Batch) -> None:
        runtime = self.runtime
        self.links.publish(batch)
        for output in batch.outputs:
            _contained(self._emitters[type(output)], output)
        _contained(self.subscriptions.changed, batch, runtime.now)
        for action in batch.afterwards:
            _contained(action)
        if self.stopping.has_begun:
            self.stopping.review(self._stepper.is_disk_full, self._requests.under_way)
        elif self.links[LOCAL].is_outdated:
            self.links.replace_outdated_host()
        if removed := [state.id for state in batch.removed]:
            self._erasing.begin()
            self._at_work.difference_update(removed)
        self._broadcasting.go_on()
        if runtime.store.to_pack:
            self._packing.begin()
        self.ports.keep_awake(bool(self._at_work) and runtime.settings.keep_awake)
        runtime.sweep(removed)

    def _emit(self, output: Output) -> None:
        self._emitters[type(output)](output)

    def _note_work(self, output: AtWork) -> None:
        (self._at_work.add if output.is_at_work else self._at_work.discard)(output.root_id)

    def _notify(self, output: Notify) -> None:
        if argv := self.runtime.settings.notify_command:
            self.ports.notify(argv, jsonrpc.encode(output.event) + b"\n")


def _contained(action: Callable[..., T], *args: Any) -> T | None:
    """After the commit nothing can be undone, so a bug in one output must not cost the others."""
    try:
        return action(*args)
    except Exception:
        log.exception("An output could not be sent")
        return None
