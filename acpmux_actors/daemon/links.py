"""The daemon's end of each host's link. Its numbers are stored with the effects of the frames they count."""

from collections.abc import Callable
from functools import partial

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.batch import Batch, Send
from acpmux_actors.actors.jobs import JOBS
from acpmux_actors.actors.runtime import Runtime
from acpmux_actors.core.state import LOCAL
from acpmux_actors.daemon.inputs import HostInput, Input, LinkInput
from acpmux_actors.daemon.ports import Ports
from acpmux_actors.protocol import frames
from acpmux_actors.protocol.link import ACK_BYTES, MAGIC, LinkError, Reader, Window, pack
from acpmux_actors.store.store import LinkChange
from acpmux_actors.system.installation import Installation

COMMAND_STREAM = "command/"


class Link:
    def __init__(self, name: str, run: str, window: Window) -> None:
        self.name = name
        self.run = run
        self.window = window
        self.reader: Reader | None = None  # one per connection
        self.is_welcomed = False
        self.is_up = False  # the welcome has been committed
        self.is_outdated = False  # its host is to be replaced
        self.host_pid: int | None = None
        self.acknowledged = 0  # by the host, and not yet deleted from the store
        self.owed_bytes = 0  # received since an acknowledgement last covered the `newest` frame
        self.newest = 0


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
        self.has_tried_local = False
        self._ports = ports
        self._submit = submit
        self._links: dict[str, Link] = {}

    def __getitem__(self, name: str) -> Link:
        if name not in self._links:
            self._links[name] = Link(name, *self.runtime.store.link(name))
        return self._links[name]

    # For whoever holds the connection

    def opened(self, name: str, revive: bool, installation: Installation | None = None) -> bytes:
        """A new connection is there. Returns the first bytes to send on it."""
        link, is_local = self[name], name == LOCAL
        link.reader, link.is_welcomed, link.is_up = Reader(), False, False
        env = self.runtime.secrets.daemon_env if is_local else None
        return MAGIC + pack(
            frames.Hello(
                frames.VERSION, link.run, link.window.received, revive and is_local, env, installation
            )
        )

    def receive(self, name: str, data: bytes) -> bool:
        """Returns whether a host has answered. Raises LinkError if the other end is none of this version."""
        link = self[name]
        if not link.reader:  # the last words of a host that has been dismissed
            return link.is_welcomed
        link.owed_bytes += len(data)
        for acknowledged, number, frame in link.reader.feed(data):
            if isinstance(frame, frames.Welcome):
                self._welcomed(link, frame)
            elif link.is_up and link.window.acknowledge(acknowledged):
                link.acknowledged = acknowledged
            if isinstance(frame, frames.FromHost):
                link.newest = number
                self._submit(HostInput(self.runtime, name, partial(self.count, link, number, frame), frame))
        return link.is_welcomed

    def closed(self, name: str, why: str = "", is_lost: bool = False, is_for_good: bool = False) -> None:
        """`why` explains a dial that failed. `is_lost` says that the host and its agents are gone."""
        link = self[name]
        link.reader, link.is_up = None, False
        self.has_tried_local |= name == LOCAL
        self.on_command(name, None)
        down = m.LinkChanged(name, "down", why, is_for_good=is_for_good)
        self._submit(LinkInput(self.runtime, lambda: self._begin_run(link, "", why) if is_lost else down))

    def remote_host_pids(self) -> list[int]:
        return [link.host_pid for link in self._links.values() if link.host_pid and link.name != LOCAL]

    def is_needed(self, name: str) -> bool:
        live = self.runtime.store.live()
        has_agents = any(state.needs_host and state.link == name for state in live)
        return name == LOCAL or has_agents or self.has_work_for(name)

    def has_work_for(self, name: str) -> bool:
        jobs = self.runtime.store[JOBS]
        return bool(self[name].window.unacknowledged) or any(job.link == name for job in jobs.scan())

    # In the step

    def _welcomed(self, link: Link, welcome: frames.Welcome) -> None:
        if welcome.version != frames.VERSION:
            raise LinkError(
                f"its link has version {welcome.version} and ours has {frames.VERSION}. "
                "Install the same version of acpmux-actors at both ends"
            )
        link.host_pid, link.is_welcomed, reader = welcome.pid, True, link.reader
        if link.name == LOCAL:
            self.has_tried_local, link.is_outdated = True, welcome.is_outdated
            for env, trees in welcome.environments or ():
                self.runtime.secrets.tree_env = dict.fromkeys(trees, env) | self.runtime.secrets.tree_env

        def resume() -> None:
            if link.reader is reader:
                link.is_up = True
                link.window.acknowledge(welcome.received)
                self._ports.send(link.name, link.window.resend())

        def apply() -> m.LinkChanged:
            batch = self.runtime.batch
            batch.afterwards.append(resume)
            if welcome.run == batch.links.get(link.name, link).run:
                return m.LinkChanged(link.name, "up", has_answered=True)
            unsent = [frame for _, frame in link.window.unacknowledged]
            unsent += [send.frame for send in batch.sends if send.link == link.name]
            lost = self._begin_run(link, welcome.run)
            # Worktrees outlast a run, so their removal does too.
            batch.sends += [
                Send(link.name, frame) for frame in unsent if isinstance(frame, frames.RemoveWorktree)
            ]
            return lost

        self._submit(LinkInput(self.runtime, apply))

    def replace_outdated_host(self) -> None:
        """Its sessions give it up before it is told to leave, so that none begins a turn there meanwhile."""
        link = self[LOCAL]

        def dismiss() -> None:
            link.reader, link.is_outdated = None, False
            self._ports.send(LOCAL, pack(frames.Shutdown()))

        def apply() -> m.LinkChanged:
            self.runtime.batch.afterwards.append(dismiss)
            return self._begin_run(link, "")

        if self._can_replace():
            self._submit(LinkInput(self.runtime, apply, only_if=self._can_replace))

    def _can_replace(self) -> bool:
        link, store = self[LOCAL], self.runtime.store
        if not (link.is_outdated and link.is_up) or store[JOBS].scan():
            return False
        local = (state for state in store.live() if state.link == LOCAL)
        return not any(state.admitted or state.creation or state.removal for state in local)

    def _begin_run(self, link: Link, run: str, why: str = "") -> m.LinkChanged:
        batch = self.runtime.batch
        batch.links[link.name] = LinkChange(run, sent=0, received=0, is_new_run=True)
        batch.sends = [send for send in batch.sends if send.link != link.name]
        batch.durable = True
        return m.LinkChanged(link.name, "lost", why, has_answered=bool(run))

    def count(self, link: Link, number: int, frame: frames.FromHost) -> bool:
        """Notes a frame as handled. Returns whether it is new, and for a session."""
        change, batch = self.change(link), self.runtime.batch
        if number <= change.received:
            return False
        change.received = number
        batch.durable |= link.name != LOCAL  # a remote host outlives this machine's power
        if is_command := frame.stream.startswith(COMMAND_STREAM):
            batch.afterwards.append(lambda: self.on_command(link.name, frame))
        return not is_command

    def change(self, link: Link) -> LinkChange:
        changes = self.runtime.batch.links
        if link.name not in changes:
            changes[link.name] = LinkChange(
                link.run, link.window.sent, link.window.received, link.acknowledged
            )
        return changes[link.name]

    def seal(self, batch: Batch) -> None:
        for send in batch.sends:
            change = self.change(self[send.link])
            change.sent += 1
            change.outbox.append((change.sent, pack(frames.Skip() if send.secret else send.frame)))
            batch.durable = True
        self.runtime.store.links.update(batch.links)

    def publish(self, batch: Batch) -> None:
        for name, change in batch.links.items():
            link = self[name]
            if change.is_new_run:
                link.run, link.window, link.is_up = change.run, Window(), False
            link.window.received, link.acknowledged = change.received, 0
            data = b"".join([link.window.add(send.frame) for send in batch.sends if send.link == name])
            if not link.is_up:
                if data:
                    self._ports.dial(name)
            elif data or link.owed_bytes >= ACK_BYTES:
                if change.received >= link.newest:
                    link.owed_bytes = 0
                self._ports.send(name, data or pack(frames.Ack(), change.received))
