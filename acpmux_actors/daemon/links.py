"""The daemon's end of each host's link. Its numbers are stored with the effects of the frames they count."""

from collections.abc import Callable
from typing import Literal

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.batch import Batch, Send
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.state import LOCAL
from acpmux_actors.daemon.ports import Ports
from acpmux_actors.daemon.step import Do, Input
from acpmux_actors.protocol import frames
from acpmux_actors.protocol.link import ACK_BYTES, MAGIC, LinkError, Reader, Window, pack
from acpmux_actors.store.changes import LinkChange

COMMAND_STREAM = "command/"


class Link:
    def __init__(self, name: str, run: str, window: Window) -> None:
        self.name = name
        self.run = run
        self.window = window
        self.reader: Reader | None = None  # one per connection
        self.is_welcomed = False
        self.is_up = False  # the welcome has been committed
        self.host_pid: int | None = None
        self.acknowledged = 0  # by the host, and not yet deleted from the store
        self.owed_bytes = 0  # received since an acknowledgement last covered the `newest` frame
        self.newest = 0


class HostInput(Input):
    def __init__(self, links: "Links", link: Link, number: int, frame: frames.FromHost) -> None:
        self._links, self._link, self._number, self._frame = links, link, number, frame
        self._fault: m.Fault | None = None
        self._is_given_up = False

    def apply(self) -> None:
        links, link, frame = self._links, self._link, self._frame
        change = links.change(link)
        if self._number <= change.received:
            return
        change.received = self._number
        links.runtime.batch.durable |= link.name != LOCAL  # a remote host outlives this machine's power
        if frame.stream.startswith(COMMAND_STREAM):
            links.runtime.batch.afterwards.append(lambda: links.on_command(link.name, frame))
        elif not self._is_given_up:
            links.runtime.tell(frame.stream.partition(".")[0], self._fault or m.HostSaid(frame))

    def instead(self, refusal: Refusal, session_id: str | None) -> list[Input]:
        if self._is_given_up:
            return []
        self._is_given_up, self._fault = bool(self._fault), m.Fault(refusal.message, self._frame)
        return [self]


class Links:
    def __init__(
        self,
        runtime: Runtime,
        ports: Ports,
        submit: Callable[[Input], None],
        on_command: Callable[[str, frames.FromHost | None], None],
    ) -> None:
        self.runtime = runtime
        self.on_command = on_command  # with None when the link has gone down
        self._ports = ports
        self._submit = submit
        self._links: dict[str, Link] = {}

    def __getitem__(self, name: str) -> Link:
        if name not in self._links:
            self._links[name] = Link(name, *self.runtime.archive.link(name))
        return self._links[name]

    # For whoever holds the connection

    def opened(self, name: str, revive: bool) -> bytes:
        """A new connection is there. Returns the first bytes to send on it."""
        link, is_local = self[name], name == LOCAL
        link.reader, link.is_welcomed, link.is_up = Reader(), False, False
        env = self.runtime.secrets.daemon_env if is_local else None
        return MAGIC + pack(
            frames.Hello(frames.VERSION, link.run, link.window.received, revive and is_local, env)
        )

    def receive(self, name: str, data: bytes) -> bool:
        """Returns whether a host has answered. Raises LinkError if the other end is none of this version."""
        link = self[name]
        assert link.reader
        link.owed_bytes += len(data)
        for acknowledged, number, frame in link.reader.feed(data):
            if isinstance(frame, frames.Welcome):
                self._welcomed(link, frame)
            elif link.is_up and link.window.acknowledge(acknowledged):
                link.acknowledged = acknowledged
            if isinstance(frame, frames.FromHost):
                link.newest = number
                self._submit(HostInput(self, link, number, frame))
        return link.is_welcomed

    def closed(self, name: str, why: str = "", is_lost: bool = False) -> None:
        """`why` explains a dial that failed. `is_lost` says that the host and its agents are gone."""
        link = self[name]
        link.reader, link.is_up = None, False
        self.on_command(name, None)
        self._submit(
            Do(lambda: self._lose(link, "", why) if is_lost else self._tell_sessions(name, "down", why))
        )

    def is_needed(self, name: str) -> bool:
        live = self.runtime.archive.live()
        has_agents = any(state.process and state.link == name for state in live)
        return name == LOCAL or has_agents or bool(self[name].window.unacknowledged)

    # In the step

    def _welcomed(self, link: Link, welcome: frames.Welcome) -> None:
        if welcome.version != frames.VERSION:
            raise LinkError(
                f"its link has version {welcome.version} and ours has {frames.VERSION}. "
                "Install the same version of acpmux-actors at both ends"
            )
        link.host_pid, link.is_welcomed, reader = welcome.pid, True, link.reader

        def resume() -> None:
            if link.reader is reader:
                link.is_up = True
                link.window.acknowledge(welcome.received)
                self._ports.send(link.name, link.window.resend())

        def apply() -> None:
            if welcome.run == link.run:
                self._tell_sessions(link.name, "up")
            else:  # worktrees outlast a run, so their removal does too
                unsent = [frame for _, frame in link.window.unacknowledged]
                unsent += [send.frame for send in self.runtime.batch.sends if send.link == link.name]
                self._lose(link, welcome.run)
                self.runtime.batch.sends += [
                    Send(link.name, frame) for frame in unsent if isinstance(frame, frames.RemoveWorktree)
                ]
            self.runtime.batch.afterwards.append(resume)

        self._submit(Do(apply))

    def _lose(self, link: Link, run: str, why: str = "") -> None:
        batch = self.runtime.batch
        batch.links[link.name] = LinkChange(run, sent=0, received=0, is_new_run=True)
        batch.sends = [send for send in batch.sends if send.link != link.name]
        batch.durable = batch.is_last = True
        self._tell_sessions(link.name, "lost", why)

    def _tell_sessions(self, name: str, change: Literal["up", "down", "lost"], detail: str = "") -> None:
        runtime = self.runtime
        for state in runtime.live_sessions():
            if state.link == name and state.process:
                runtime.tell(state.id, m.LinkChanged(name, change, detail))

    def change(self, link: Link) -> LinkChange:
        changes = self.runtime.batch.links
        if link.name not in changes:
            changes[link.name] = LinkChange(
                link.run, link.window.sent, link.window.received, link.acknowledged
            )
        return changes[link.name]

    def seal(self, batch: Batch) -> None:
        for name, frame, secret in batch.sends:
            change = self.change(self[name])
            change.sent += 1
            change.outbox.append((change.sent, pack(frames.Skip() if secret else frame)))
            batch.durable = True

    def publish(self, batch: Batch) -> None:
        for name, change in batch.links.items():
            link = self[name]
            if change.is_new_run:
                link.run, link.window = change.run, Window()
            link.window.received, link.acknowledged = change.received, 0
            data = b"".join([link.window.add(send.frame) for send in batch.sends if send.link == name])
            if not link.is_up:
                if data:
                    self._ports.dial(name)
            elif data or link.owed_bytes >= ACK_BYTES:
                if change.received >= link.newest:
                    link.owed_bytes = 0
                self._ports.send(name, data or pack(frames.Ack(), change.received))
