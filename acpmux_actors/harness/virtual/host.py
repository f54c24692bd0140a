"""One host process, in memory. The numbering, acknowledgements and bound are the real host's own code."""

import itertools
import posixpath
from typing import Any, cast

from acpmux_actors.core.limits import LINE_BYTES, MIB
from acpmux_actors.core.state import LOCAL
from acpmux_actors.core.vocabulary import Place
from acpmux_actors.harness.virtual.pipe import Pipe
from acpmux_actors.harness.virtual.process import VirtualProcess
from acpmux_actors.harness.virtual.surroundings import HOME, Surroundings
from acpmux_actors.host.environment import Environments
from acpmux_actors.host.outbox import Outbox
from acpmux_actors.protocol import frames
from acpmux_actors.protocol.lines import LineBuffer
from acpmux_actors.protocol.link import MAGIC, Packet, Reader, pack


class VirtualHost:
    def __init__(self, world: Surroundings, link: str) -> None:
        self.world = world
        self.link = link
        self.pid = world.new_pid()
        self.is_alive = True
        self.processes: dict[str, VirtualProcess] = {}
        self._connections: dict[str, tuple[Pipe, Pipe]] = {}  # from the relay or command, and to it
        self._sources: dict[int, Pipe] = {}
        self._pipes: tuple[Pipe, Pipe] | None = None  # from the daemon, and to it
        self._begin_run()

    def _begin_run(self) -> None:
        for process in self.processes.values():
            process.end("was killed with its host")
        for source in self._sources.values():
            source.abandon()
        for _, replies in self._connections.values():
            replies.close()
        self.processes, self._connections, self._sources = {}, {}, {}
        self._run = self.world.new_token()
        self._environments = Environments(HOME, f"{HOME}/bin")
        self._numbers = itertools.count(int(self._run[:8], 16))
        # All that it asks of a loop is `on_readable`.
        self._outbox = Outbox(cast(Any, self), answers_all=self.link != LOCAL)

    def die(self) -> None:
        self.is_alive = False
        self.hang_up()
        self._begin_run()

    # The link

    def accept(self, to_daemon: Pipe) -> Pipe:
        """Returns the other direction."""
        reader = Reader()

        def read(data: bytes) -> None:
            for packet in reader.feed(data):
                if isinstance(packet.frame, frames.Hello):
                    self._greet(packet.frame, pipes)
                elif self._pipes is pipes:
                    self._receive(packet)
            if self._pipes is pipes and data:
                self._outbox.owe(len(data))
            elif self._pipes is pipes:
                self.hang_up()
            elif not data:
                to_daemon.close()

        pipes = Pipe(self.world.clock, read), to_daemon
        return pipes[0]

    def hang_up(self) -> None:
        if self._pipes:
            self._pipes[0].abandon()
            self._pipes[1].cut()
            self._pipes = None
            self._outbox.attach(None)
            self._close_below("command")

    def _greet(self, hello: frames.Hello, pipes: tuple[Pipe, Pipe]) -> None:
        if not self.is_alive or pipes[1].is_closed:
            pipes[1].close()
            return
        self.hang_up()
        self._pipes, window = pipes, self._outbox.window
        if hello.run == self._run:
            self._outbox.acknowledge(hello.received)
        elif window.sent or window.received:
            self._begin_run()
        self._environments.default = hello.env or {"PATH": "/bin"}
        self._outbox.attach(cast(Any, pipes[1]))
        window = self._outbox.window
        known = self._environments.known() if self.link == LOCAL else None
        welcome = frames.Welcome(frames.VERSION, self._run, window.received, self.pid, known)
        pipes[1].write(MAGIC + pack(welcome, window.received) + window.resend())

    def _receive(self, packet: Packet) -> None:
        self._outbox.acknowledge(packet.acknowledged)
        if isinstance(packet.frame, frames.Shutdown):
            self.die()
        elif packet.number and self._outbox.window.accept(packet.number):
            self._handle(packet.frame)

    def _handle(self, frame: frames.Frame) -> None:
        match frame:
            case frames.Write(stream, data) if process := self.processes.get(stream):
                process.writes += process.is_alive
                process.stdin.write(data)
            case frames.Write(stream, data) if stream in self._connections:
                self._connections[stream][1].write(data)
            case frames.Stop(stream, unless_busy) if process := self.processes.get(stream):
                if unless_busy and process.is_alive and process.busy_until > process.now():
                    self._outbox.send(frames.Busy(stream))
                else:
                    process.end("was ended by SIGTERM")
            case frames.Stop(stream) if stream in self._connections:
                self._close(stream)
            case frames.Spawn() if frame.stream not in self.processes:
                self._spawn(frame)
            case frames.RemoveWorktree(branch, stream):
                path = self.world.worktrees.pop(branch, "")
                if stream:
                    self._outbox.send(frames.WorktreeRemoved(stream, path))
            case frames.Locate():
                self._outbox.send(
                    frames.Located(frame.stream, [self._place(frame, each) for each in frame.paths])
                )
            case frames.ForgetTree(tree):
                self._environments.forget(tree)

    def _place(self, locate: frames.Locate, path: str) -> Place:
        """There are no links here, and only one repository."""
        path = posixpath.normpath(posixpath.join(locate.cwd, path))
        if _is_inside(path, locate.cwd):
            return (
                "settings" if set(path.removeprefix(locate.cwd).split("/")) & set(locate.settings) else "own"
            )
        checkouts = [self.world.cwd, *self.world.worktrees.values()]
        if locate.cwd in checkouts[1:] and any(_is_inside(path, each) for each in checkouts):
            return "other_checkout"
        return "readable" if any(_is_inside(path, each) for each in locate.tree_dirs) else "outside"

    # Streams

    def _spawn(self, spawn: frames.Spawn) -> None:
        world, env = self.world, self._environments.of(spawn)
        cwd, program = posixpath.normpath(spawn.cwd), spawn.argv[0]
        is_known = cwd in world.worktrees.values()
        if cwd in world.missing_dirs:
            failure = "cwd.missing", f"the directory {cwd} does not exist; create it, or choose another"
        elif spawn.within and not is_known and not any(_is_inside(cwd, each) for each in spawn.within):
            failure = "cwd.outside", f"the directory {cwd} is outside {', '.join(spawn.within)}"
        elif program not in world.programs:
            failure = "program.missing", f"the program {program!r} was not found"
        else:
            if spawn.branch:
                cwd = world.worktrees.setdefault(spawn.branch, f"{HOME}/worktrees/{spawn.branch}")
            process = VirtualProcess(world, spawn.stream, env, self.feed(spawn.stream), self.open)
            self.processes[spawn.stream] = process
            return self._outbox.send(frames.Started(spawn.stream, process.pid, cwd, ["relay", spawn.stream]))
        return self._outbox.send(frames.Exited(spawn.stream, *failure, 0))

    def open(self, prefix: str, agent: str | None, replies: Pipe) -> Pipe:
        """A relay's or a command's connection. Returns the other direction."""
        stream = f"{prefix}/{next(self._numbers)}"
        self._outbox.send(frames.Opened(stream, agent))
        self._connections[stream] = self.feed(stream), replies
        return self._connections[stream][0]

    def feed(self, stream: str) -> Pipe:
        """A pipe whose lines go to the daemon."""
        lines, key = LineBuffer(), next(self._numbers)

        def read(data: bytes) -> None:
            whole, too_long = lines.feed(data or b"\n" * lines.unfinished)
            if whole:
                self._outbox.send(frames.Lines(stream, whole))
            if too_long or not data:
                if stream in self.processes:
                    self._exited(self.processes[stream], too_long)
                else:
                    self._close(stream)

        pipe = self._sources[key] = Pipe(self.world.clock, read)
        self._outbox.add_source(key, pipe.close)
        return pipe

    def on_readable(self, key: int, read: object) -> None:
        self._sources[key].pause(read is None)

    def _stop_reading(self, pipe: Pipe) -> None:
        key = next(key for key, source in self._sources.items() if source is pipe)
        self._outbox.remove_source(key)
        self._sources.pop(key).abandon()

    def _close(self, stream: str) -> None:
        requests, replies = self._connections.pop(stream)
        self._stop_reading(requests)
        replies.close()
        self._outbox.send(frames.Closed(stream))

    def _close_below(self, prefix: str) -> None:
        for stream in [each for each in self._connections if each.rpartition("/")[0] == prefix]:
            self._close(stream)

    def _exited(self, process: VirtualProcess, too_long: bool) -> None:
        cause, detail = "exit", f"the agent {process.outcome}"
        if too_long:
            process.end("was ended for an oversized line")
            cause = "frame.too_large"
            detail = f"the agent wrote a line longer than the limit of {LINE_BYTES // MIB} MiB"
        self._stop_reading(process.stdout)
        self._close_below(process.stream)
        del self.processes[process.stream]
        self._outbox.send(frames.Exited(process.stream, cause, detail, process.writes))


def _is_inside(path: str, folder: str) -> bool:
    return f"{path}/".startswith(folder.rstrip("/") + "/")
