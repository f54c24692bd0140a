"""One agent, from Spawn to Exited."""

import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress

from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.limits import LINE_BYTES, MIB
from acpmux_actors.core.masking import SESSION_TOKEN, Masker
from acpmux_actors.host import errand, places, relay
from acpmux_actors.host.child import Child
from acpmux_actors.host.feed import Feed
from acpmux_actors.host.machine import Machine, remove
from acpmux_actors.host.outbox import Outbox
from acpmux_actors.host.overlay import overlay
from acpmux_actors.host.reaper import GRACE_SECONDS
from acpmux_actors.protocol.frames import PYTHON, Exited, Frame, Spawn, Started


class Agent:
    def __init__(
        self, machine: Machine, outbox: Outbox, spawn: Spawn, on_exit: Callable[[Exited], None]
    ) -> None:
        self._machine = machine
        self._outbox = outbox
        self._spawn = spawn._replace(tree_env=None, env={})
        self._on_exit = on_exit
        self._preparation: Child | None = None
        self._early_writes: list[bytes] = []
        self._files: list[str] = []
        self._writes = 0
        self._stopped = False
        self._is_homeless = False
        self.stream = spawn.stream
        self.branch = spawn.branch
        self.cwd = os.path.realpath(spawn.cwd) if os.path.isdir(spawn.cwd) else spawn.cwd
        self.child: Child | None = None

    def start(self, env: dict[str, str]) -> None:
        within = self._spawn.within
        try:
            for name, ours in (self._spawn.merged or {}).items():
                env |= overlay(env, name, ours)
        except Refusal as refusal:
            self._fail("start.failed", refusal.message)
            return
        if not os.path.isdir(self.cwd):
            self._fail("cwd.missing", self._missing_cwd())
        elif self.branch is None and (
            not within or any(places.is_inside(self.cwd, os.path.realpath(folder)) for folder in within)
        ):
            self._launch(self._spawn.cwd, env)
        else:
            self._prepare(env)

    def write(self, data: bytes) -> None:
        if not self.child:
            self._early_writes.append(data)
        elif not self.child.ending and self.child.stdin.write(data):
            self._writes += 1

    def stop(self) -> None:
        self._stopped = True
        if process := self.child or self._preparation:
            process.end()

    def stop_if_homeless(self) -> None:
        if not os.path.isdir(self.cwd):
            self._is_homeless = True
            self.stop()

    def _missing_cwd(self) -> str:
        problem = "is not a directory" if os.path.exists(self.cwd) else "does not exist"
        return f"the directory {self.cwd} {problem}; create it, or choose another"

    def is_busy(self) -> bool:
        child = self.child
        return bool(child and not child.ending and child.family.runs_commands(self._machine.reaper.table()))

    def _prepare(self, env: dict[str, str]) -> None:
        def answered(answer: Frame | None) -> None:
            self._preparation = None
            if self._stopped:
                self._fail("start.failed", "it was stopped while its directory was being prepared")
            elif isinstance(answer, Started):
                self._launch(answer.cwd, env)
            elif isinstance(answer, Exited):
                self._fail(answer.cause, helper.with_stderr(answer.detail))
            else:
                self._fail("start.failed", helper.with_stderr(f"the git helper {helper.outcome()}"))

        setup_env = {name: value for name, value in env.items() if name != SESSION_TOKEN}
        try:
            helper = errand.send_to_git(
                self._machine, self._spawn._replace(env=setup_env), answered, Masker(env)
            )
        except OSError as error:
            self._fail("start.failed", f"the git helper could not be started: {error}")
        else:
            self._preparation = helper

    def _launch(self, cwd: str, env: dict[str, str]) -> None:
        def gone() -> None:
            self._machine.loop.cancel(self.stop)
            feed.finish()
            if feed.overflowed:
                detail = f"the agent wrote a line longer than the limit of {LINE_BYTES // MIB} MiB"
                self._exit("frame.too_large", detail)
            elif self._is_homeless:
                self._exit("cwd.missing", self._missing_cwd())
            else:
                self._exit("exit", child.with_stderr(f"the agent {child.outcome()}"))

        def output_ended() -> None:
            # An agent that closed its output is usually exiting, and a signal now would hide its exit code.
            self._machine.loop.after(0 if feed.overflowed else GRACE_SECONDS, self.stop)

        program = "".join(self._spawn.argv[:1])
        try:
            self.child = child = Child(
                self._machine, self._argv(), cwd, env | {"PWD": cwd}, gone, Masker(env), self._spawn.umask
            )
        except (OSError, ValueError, IndexError) as error:
            if isinstance(error, FileNotFoundError) and error.filename == program:
                remedy = "install it, or give its full path in the harness's argv in config.json"
                self._fail("program.missing", f"the program {program!r} was not found; {remedy}")
            else:
                remedy = "check the harness's argv and env in config.json"
                self._fail("start.failed", f"{program!r} could not be started ({error}); {remedy}")
            return
        self.cwd = os.path.realpath(cwd)
        if self.branch:
            with suppress(FileNotFoundError):  # while the marker stays, the agent must get no work
                os.unlink(places.unused_marker(self._machine.home, self.branch))
        server = [sys.executable, "-I", "-S", relay.__file__, self._machine.relay_socket, self.stream]
        self._outbox.send(Started(self.stream, child.pid, cwd, server))
        feed = Feed(self._outbox, self.stream, child.stdout, output_ended)
        for data in self._early_writes:
            self.write(data)
        self._early_writes.clear()

    def _argv(self) -> list[str]:
        words = {PYTHON: sys.executable}
        for word, text in self._spawn.files.items():
            # The name ends as the word does, since programs go by a file's extension.
            name = os.urandom(8).hex() + "-" + re.sub(r"[^\w.-]", "", word)
            words[word] = path = os.path.join(self._machine.files, name)
            self._files.append(path)
            with open(path, "w", encoding="utf-8", errors="surrogateescape") as file:
                file.write(text)
        return [words.get(word, word) for word in self._spawn.argv]

    def _fail(self, cause: str, detail: str) -> None:
        if self.branch and os.path.exists(places.unused_marker(self._machine.home, self.branch)):
            errand.remove_worktree(self._machine, self.branch, lambda: self._exit(cause, detail))
        else:
            self._exit(cause, detail)

    def _exit(self, cause: str, detail: str) -> None:
        for path in self._files:
            remove(path)
        self._on_exit(Exited(self.stream, cause, detail, self._writes))
