"""One agent, from Spawn to Exited."""

import os
import re
import subprocess
from collections.abc import Callable
from contextlib import suppress

from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.limits import LINE_BYTES, MIB
from acpmux_actors.core.masking import SESSION_TOKEN, Masker
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.host import paths, trust
from acpmux_actors.host.child import ChildProcess, umask_for
from acpmux_actors.host.environment import overlay
from acpmux_actors.host.helpers import HelperRequest, Helpers
from acpmux_actors.host.lines import LineSender
from acpmux_actors.host.machine import HostMachine, remove
from acpmux_actors.host.masking import MaskedStream
from acpmux_actors.host.outbox import Outbox
from acpmux_actors.host.process_tree import RELAY
from acpmux_actors.host.reaper import GRACE_SECONDS
from acpmux_actors.host.sandbox import confining
from acpmux_actors.host.sandbox.grants import Grants
from acpmux_actors.protocol.frames import PYTHON, Exited, Spawn, Started
from acpmux_actors.protocol.sandbox import UNAVAILABLE
from acpmux_actors.system.clones import clone_around
from acpmux_actors.system.git import GitError
from acpmux_actors.system.projects import is_inside, is_within
from acpmux_actors.system.spelling import with_home


class AgentProcess:
    def __init__(
        self,
        machine: HostMachine,
        helpers: Helpers,
        outbox: Outbox,
        spawn: Spawn,
        env: dict[str, str],
        on_exit: Callable[[Exited], None],
    ) -> None:
        self._machine = machine
        self._helpers = helpers
        self._outbox = outbox
        argv = [with_home(word, env) for word in spawn.argv]
        setup = spawn.setup and [with_home(word, env) for word in spawn.setup]
        self._spawn = spawn._replace(tree_env=None, env={}, argv=argv, setup=setup)
        self._on_exit = on_exit
        self._preparation: HelperRequest | None = None
        self._early_writes: list[bytes] = []
        self._files: list[str] = []
        self._writes = 0
        self._stopped = False
        self._is_cwd_missing = False
        self._worktrees = paths.worktree_path(machine.home, "")
        self.stream = spawn.stream
        self.tree = spawn.tree
        self.branch = spawn.branch
        self.home = env.get("HOME")
        self.masker = Masker(env)
        self.cwd = os.path.realpath(spawn.cwd) if os.path.isdir(spawn.cwd) else spawn.cwd
        self.child: ChildProcess | None = None
        self.grants: Grants | None = None

    @property
    def is_ending(self) -> bool:
        return self._stopped or bool(self.child and self.child.ending)

    def works_in(self, worktree: str) -> bool:
        return self.branch == worktree or is_inside(
            self.cwd, paths.worktree_path(self._machine.home, worktree)
        )

    def start(self, env: dict[str, str]) -> None:
        spawn = self._spawn
        try:
            for name, ours in (spawn.merged or {}).items():
                env |= overlay(env, name, ours)
            if spawn.sandbox is not None:
                self.grants = self._machine.grant(spawn, env)
                env |= self.grants.env
        except (Refusal, GitError, OSError) as error:
            self._fail("start.failed", str(error))
            return
        if not self._has_cwd():
            self._fail("cwd.missing", self._missing_cwd())
        elif spawn.within and not any(is_within(self.cwd, folder) for folder in spawn.within):
            remedy = "choose a directory in it or in a worktree of it"
            self._fail("cwd.outside", f"{spawn.cwd} is outside {spawn.within[0]}; {remedy}")
        elif not self.grants and (clone := clone_around(spawn.cwd)):
            cause = f"{clone} is a sandboxed session's, and its files could run commands as an agent starts"
            self._fail("start.failed", f"{cause}; use the policy sandboxed there, or your own checkout")
        elif untrusted := trust.refusal(spawn, spawn.cwd, env):
            self._refuse(untrusted)
        elif spawn.branch is None and not is_inside(self.cwd, self._worktrees):
            self._launch(spawn.cwd, env)
        else:
            self._prepare(env)

    def write(self, data: bytes) -> None:
        if not self.child:
            self._early_writes.append(data)
        elif not self.child.ending and self.child.stdin.write(data):
            self._writes += 1

    def stop(self) -> None:
        self._stopped = True
        if self.child:
            self.child.end()
        elif self._preparation:
            self._helpers.cancel(self._preparation)

    def stop_if_cwd_missing(self) -> None:
        if not self._has_cwd():
            self._is_cwd_missing = True
            self.stop()

    def _has_cwd(self) -> bool:
        """A worktree's folder may outlast the worktree."""
        if not is_inside(os.path.dirname(self.cwd), self._worktrees):
            return os.path.isdir(self.cwd)
        name = self.cwd.removeprefix(self._worktrees).partition("/")[0]
        return os.path.isdir(self.cwd) and os.path.lexists(f"{self._worktrees}{name}/.git")

    def _missing_cwd(self) -> str:
        if os.path.isdir(self.cwd):
            return f"the directory {self.cwd} was in a worktree that has been deleted; choose another"
        problem = "is not a directory" if os.path.exists(self.cwd) else "does not exist"
        if is_inside(self.cwd, self._worktrees):  # an empty folder would not do
            return f"the directory {self.cwd} {problem}, and was in a worktree; choose another"
        return f"the directory {self.cwd} {problem}; create it, or choose another"

    def make_folders(self, files: list[str]) -> None:
        """By a command, since only a process has a umask. If it fails, the agent's edit says why."""
        folders = {os.path.dirname(os.path.join(self.cwd, file)) for file in files}
        missing = [folder for folder in folders if not os.path.isdir(folder)]
        if missing and not self.grants:  # nothing writes for a sandboxed agent from outside
            umask = umask_for(self._machine, self._spawn.umask)
            with suppress(OSError):
                subprocess.run(["mkdir", "-p", *missing], umask=umask, capture_output=True, check=False)

    def is_busy(self) -> bool:
        child = self.child
        return bool(
            child and not child.ending and child.process_tree.runs_commands(self._machine.reaper.table())
        )

    def _prepare(self, env: dict[str, str]) -> None:
        def answered(answer: Json, error: str) -> None:
            self._preparation = None
            if self._stopped:
                self._fail("start.failed", "it was stopped while its directory was being prepared")
            elif not self.branch:  # its worktree exists. If git is broken there, the agent may mend it.
                self._launch(self._spawn.cwd, env if error else env | answer["env"])
            elif error:
                self._fail("start.failed", error)
            elif "refused" in answer:
                self._refuse(Exited(self.stream, *answer["refused"][1:]))
            elif untrusted := trust.refusal(self._spawn, answer["cwd"], env):
                self._refuse(untrusted)
            else:
                made = answer["left_out"], answer["commit"], answer.get("source", "")
                self._launch(answer["cwd"], env | answer["env"], *made)

        # A sandboxed agent could change where a link leads, now that the directory has been judged.
        frame = self._spawn._replace(cwd=self.cwd) if self.grants else self._spawn
        making = {"type": "Spawn", "frame": frame, "writable": self.grants and self.grants.paths}
        self._preparation = HelperRequest(
            making if self.branch else {"type": "FindVariables", "cwd": self.cwd},
            {self.branch} if self.branch else set(),
            answered,
            {name: env[name] for name in env.keys() - {SESSION_TOKEN}},
            self._spawn.umask,
        )
        self._helpers.submit(self._preparation)

    def _launch(
        self,
        cwd: str,
        env: dict[str, str],
        left_out: list[str] | None = None,
        commit: str = "",
        source: str = "",
    ) -> None:
        def gone() -> None:
            self._machine.loop.cancel(self.stop)
            sender.finish()
            if sender.overflowed:
                detail = f"the agent wrote a line longer than the limit of {LINE_BYTES // MIB} MiB"
                self._exit("frame.too_large", detail)
            elif self._is_cwd_missing:
                self._exit("cwd.missing", self._missing_cwd())
            elif self.grants and (refusal := confining.refusal(child.code, child.with_stderr(""))):
                self._exit(UNAVAILABLE, str(refusal))
            elif self.grants and confining.lacks_program(child.code, child.with_stderr("")):
                self._exit("program.missing", missing)
            else:
                self._exit("exit", child.with_stderr(f"the agent {child.outcome()}"))

        def output_ended() -> None:
            # An agent that closed its output is usually exiting, and a signal now would hide its exit code.
            self._machine.loop.after(0 if sender.overflowed else GRACE_SECONDS, self.stop)

        program = "".join(self._spawn.argv[:1])
        missing = (
            f"the program {program!r} was not found; "
            "install it, or give its full path in the harness's argv in config.json"
        )
        try:
            how = self._command(cwd, env | {"PWD": cwd})
            self.child = child = ChildProcess(self._machine, *how, gone, self.masker, self._spawn.umask)
        except (OSError, ValueError, IndexError) as error:
            if isinstance(error, FileNotFoundError) and error.filename == program:
                self._fail("program.missing", missing)
            else:
                remedy = "check the harness's argv and env in config.json"
                self._fail("start.failed", f"{program!r} could not be started ({error}); {remedy}")
            return
        self.cwd = os.path.realpath(cwd)
        if self.branch:
            with suppress(FileNotFoundError):  # while the marker stays, the agent must get no work
                os.unlink(paths.unused_marker(self._machine.home, self.branch))
        python, _, package, _ = self._machine.installation
        server = [python, "-I", "-S", os.path.join(package, RELAY), self._machine.relay_socket, self.stream]
        made = left_out, commit, source, self._recovered()
        self._outbox.send(Started(self.stream, child.pid, cwd, server, *made))
        masked = MaskedStream(self.masker)
        sender = LineSender(self._machine.loop, self._outbox, self.stream, child.stdout, masked, output_ended)
        for data in self._early_writes:
            self.write(data)
        self._early_writes.clear()

    def _recovered(self) -> str:
        folder = paths.recovered_folder(self._machine.home, self.branch or "")
        return folder if self._spawn.replaces and os.path.isdir(folder) else ""

    def _command(self, cwd: str, env: dict[str, str]) -> tuple[list[str], str, dict[str, str]]:
        """The argv, directory and variables of its first process."""
        if not self.grants or not self._spawn.sandbox:
            return self._argv(), cwd, env
        home, clone = self._machine.home, clone_around(cwd)
        is_own = clone == paths.worktree_path(home, self._spawn.sandbox["worktree"])
        writable = [*self.grants.paths, *([os.path.realpath(clone)] if clone and is_own else [])]
        argv, env = confining.confined(home, writable, self._argv(), env, cwd, self._machine.installation)
        return argv, "/", env

    def _argv(self) -> list[str]:
        words = {PYTHON: self._machine.installation.python}
        for word, text in self._spawn.files.items():
            # The name ends as the word does, since programs go by a file's extension.
            name = os.urandom(8).hex() + "-" + re.sub(r"[^\w.-]", "", word)
            words[word] = path = os.path.join(self._machine.files, name)
            self._files.append(path)
            with open(path, "w", encoding="utf-8", errors="surrogateescape") as file:
                file.write(text)
        return [words.get(word, word) for word in self._spawn.argv]

    def _fail(self, cause: str, detail: str) -> None:
        self._refuse(Exited(self.stream, cause, detail, 0))

    def _refuse(self, frame: Exited) -> None:
        self._stopped = True
        if self.branch and os.path.exists(paths.unused_marker(self._machine.home, self.branch)):
            self._helpers.remove_worktree(self.branch, lambda _: self._report(frame), if_unused=True)
        else:
            self._report(frame)

    def _exit(self, cause: str, detail: str) -> None:
        self._report(Exited(self.stream, cause, detail, self._writes))

    def _report(self, frame: Exited) -> None:
        for path in self._files:
            remove(path)
        self._on_exit(frame)
