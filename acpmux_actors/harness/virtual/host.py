"""One host process, in memory. The numbering, acknowledgements and bound are the real host's own code."""

import itertools
import posixpath
from collections.abc import Callable
from typing import Any, cast

import msgspec

from acpmux_actors.core.limits import LINE_BYTES, MIB
from acpmux_actors.core.state import LOCAL
from acpmux_actors.core.vocabulary import Place
from acpmux_actors.harness.virtual import jobs
from acpmux_actors.harness.virtual.pipe import Pipe
from acpmux_actors.harness.virtual.process import VirtualProcess
from acpmux_actors.harness.virtual.repository import VirtualWorktree
from acpmux_actors.harness.virtual.surroundings import HOME, Surroundings
from acpmux_actors.host.environment import Environments
from acpmux_actors.host.outbox import Outbox
from acpmux_actors.protocol import frames
from acpmux_actors.protocol.acp import join_chunks
from acpmux_actors.protocol.jobs import AnyJob, Check
from acpmux_actors.protocol.lines import LineBuffer
from acpmux_actors.protocol.link import MAGIC, Packet, Reader, pack
from acpmux_actors.protocol.sandbox import UNAVAILABLE
from acpmux_actors.system.projects import is_inside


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
        self._jobs: dict[str, frames.RunJob | None] = {}  # None once stopped
        self._run = self.world.new_token()
        self._environments = Environments(HOME, f"{HOME}/bin")
        self._numbers = itertools.count(int(self._run[:8], 16))
        # All that it asks of a loop is `on_readable`.
        self._outbox = Outbox(cast(Any, self), answers_all=self.link != LOCAL)

    def die(self) -> None:
        self.is_alive = False
        self.hang_up()
        self._begin_run()

    def freeze(self) -> None:
        """It reads no more from its link, which stays open."""
        if self._pipes:
            self._pipes[0].pause()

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
                if unless_busy and process.is_alive and process.busy_until > self.world.clock.now:
                    self._outbox.send(frames.Busy(stream))
                else:
                    process.end("was ended by SIGTERM")
            case frames.Stop(stream) if stream in self._connections:
                self._close(stream)
            case frames.Spawn() if frame.stream not in self.processes:
                self._spawn(frame)
            case frames.RemoveWorktree(branch, stream):
                worktree = self.world.repository.worktrees.get(branch)
                because = "".join(each.reason for each in jobs.remove(self.world.repository, [branch]).kept)
                if stream:
                    self._outbox.send(
                        frames.WorktreeRemoved(stream, worktree.path if worktree else "", because)
                    )
            case frames.RunJob() if frame.stream not in self._jobs:
                self._environments.of(frame)
                self._jobs[frame.stream] = frame
                self._in_job(frame, frame.delay_ms + self._job_ms(), lambda: self._begin_job(frame))
            case frames.Stop(stream) if stream in self._jobs:
                self._jobs[stream] = None
            case frames.Locate():
                self._outbox.send(
                    frames.Located(frame.stream, [self._place(frame, each) for each in frame.paths])
                )
            case frames.ForgetTree(tree):
                self._environments.forget(tree)

    def _place(self, locate: frames.Locate, path: str) -> Place:
        """There are no links here, and only one repository."""
        path = posixpath.normpath(posixpath.join(locate.cwd, path))
        if is_inside(path, locate.cwd):
            return (
                "settings" if set(path.removeprefix(locate.cwd).split("/")) & set(locate.settings) else "own"
            )
        checkouts = [self.world.cwd, *(each.path for each in self.world.repository.worktrees.values())]
        if locate.cwd in checkouts[1:] and any(is_inside(path, each) for each in checkouts):
            return "other_checkout"
        return "readable" if any(is_inside(path, each) for each in locate.tree_dirs) else "outside"

    # Jobs

    def _job_ms(self) -> int:
        return self.world.job_ms and self.world.random.randint(0, self.world.job_ms)

    def _in_job(self, frame: frames.RunJob, ms: int, action: Callable[[], object]) -> None:
        self.world.clock.after(ms, lambda: self._jobs.get(frame.stream) is frame and action())

    def _begin_job(self, frame: frames.RunJob) -> None:
        repository, job = self.world.repository, msgspec.convert(frame.job, AnyJob)
        for process in filter(None, map(self.processes.get, frame.after or ())):
            process.busy_until = 0

        def answer(result: object) -> None:
            self._outbox.send(frames.JobDone(frame.stream, msgspec.to_builtins(result)))

        if isinstance(job, Check):
            ran = jobs.start_check(repository, job)
            ms = min(round(ran.seconds * 1000), job.timeout_ms)
            self._in_job(frame, ms, lambda: answer(jobs.end_check(repository, job, ran)))
        else:
            result = jobs.run(repository, job)
            self._in_job(frame, self._job_ms(), lambda: answer(result))  # so the host may die between the two

    # Streams

    def _spawn(self, spawn: frames.Spawn) -> None:
        world, env = self.world, self._environments.of(spawn)
        cwd, program = posixpath.normpath(spawn.cwd), spawn.argv[0]
        is_known = world.repository.worktree_at(cwd)[0] != "main"
        if cwd in world.missing_dirs:
            failure = "cwd.missing", f"the directory {cwd} does not exist; create it, or choose another"
        elif spawn.within and not is_known and not any(is_inside(cwd, each) for each in spawn.within):
            failure = "cwd.outside", f"the directory {cwd} is outside {', '.join(spawn.within)}"
        elif spawn.sandbox and not world.has_sandbox:
            failure = UNAVAILABLE, "the sandbox does not work on this machine"
        elif program not in world.programs:
            failure = "program.missing", f"the program {program!r} was not found"
        elif (
            spawn.branch and spawn.with_changes is None and not spawn.start and self._would_lose_edits(spawn)
        ):
            failure = "worktree.dirty", "the checkout has uncommitted edits; say whether to take them along"
        elif spawn.needs_identity and spawn.with_changes and not spawn.start and self._has_conflicts(cwd):
            failure = "start.failed", f"{cwd} has conflicts that are not resolved"
        else:
            cwd, commit = self._worktree(spawn) if spawn.branch else (cwd, "")
            process = VirtualProcess(world, spawn.stream, env, self.feed(spawn.stream), self.open)
            self.processes[spawn.stream] = process
            relay = ["relay", spawn.stream]
            return self._outbox.send(frames.Started(spawn.stream, process.pid, cwd, relay, commit=commit))
        return self._outbox.send(frames.Exited(spawn.stream, *failure, 0))

    def _has_conflicts(self, cwd: str) -> bool:
        return bool(self.world.repository.worktree_at(cwd)[1].conflicts)

    def _would_lose_edits(self, spawn: frames.Spawn) -> bool:
        repository = self.world.repository
        branch, source = repository.worktree_at(spawn.cwd)
        return spawn.branch not in repository.branches and source.files != repository[branch].files

    def _worktree(self, spawn: frames.Spawn) -> tuple[str, str]:
        """Its directory, and the commit that it is at."""
        repository, branch = self.world.repository, spawn.branch or ""
        if branch not in repository.branches:
            repository.move(
                branch, spawn.start or jobs.start_of(repository, spawn.cwd, bool(spawn.with_changes))
            )
        new = VirtualWorktree(f"{HOME}/worktrees/{branch}", repository.files(branch))
        return repository.worktrees.setdefault(branch, new).path, repository[branch].id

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
                self._outbox.send(frames.Lines(stream, join_chunks(whole)))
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
