"""`python -m acpmux_actors.host.jobs HOME` answers each request on stdin, with a result or an error."""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress

import msgpack
import msgspec

from acpmux_actors.core.masking import Masker
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.host.helpers import IN_USE, decoder, encode
from acpmux_actors.host.jobs import cleaning, clones, transfers
from acpmux_actors.host.jobs.dispatch import perform
from acpmux_actors.host.process_tree import MARK
from acpmux_actors.host.sandbox.confining import Unavailable
from acpmux_actors.host.worktrees import commands, imports, making
from acpmux_actors.host.worktrees.worktree import Worktree
from acpmux_actors.protocol.frames import Exited, Spawn
from acpmux_actors.protocol.jobs import AnyJob
from acpmux_actors.protocol.sandbox import UNAVAILABLE
from acpmux_actors.system.git import GitError
from acpmux_actors.system.home import Home


def _answer(home: Home, body: Json, env: Mapping[str, str]) -> object:
    if body["type"] == "Spawn" and (writable := body.get("writable")) is not None:
        try:
            return clones.prepare(home, spawn := Spawn(*body["frame"]), env, writable)
        except Unavailable as error:
            return {"refused": Exited(spawn.stream, UNAVAILABLE, str(error), 0)}
    if body["type"] == "Spawn":
        made = making.prepare(home, Spawn(*body["frame"]), env)
        return {"refused": made} if isinstance(made, Exited) else made._asdict()
    if body["type"] == "FindVariables":
        if clone := clones.SandboxedClone.holding(home, body["cwd"], env):
            return clone.ask(body, [])[0]
        worktree = Worktree.around(home, body["cwd"], env)
        return {"env": imports.variables(worktree, body["cwd"]) if worktree else {}}
    if body["type"] == "RemoveWorktree":
        worktree = Worktree(home, body["worktree"], env)
        is_spared = body["if_unused"] and not worktree.is_unused()
        reason = IN_USE if is_spared else cleaning.remove(worktree, by_content=False)
        result: object = {"kept_because": reason}
    else:
        result = perform(home, msgspec.convert(body, AnyJob), env, body["in_use"], body.get("writable"))
    # A file's name may hold any bytes, and the daemon takes only text.
    return msgpack.unpackb(msgpack.packb(msgspec.to_builtins(result), unicode_errors="backslashreplace"))


def serve(home: Home) -> None:
    commands.adopt_orphans()
    transfers.discard_abandoned(home)
    os.umask(usual_umask := os.umask(0))
    requests = decoder()
    while data := os.read(0, 1 << 16):
        requests.feed(data)
        for body, given, umask in requests:
            os.umask(usual_umask if umask is None else umask)
            env = (given or dict(os.environ)) | {MARK: os.environ[MARK]}
            try:
                answer = _answer(home, body, env), ""
            except (GitError, OSError, msgspec.ValidationError) as error:
                answer = None, Masker(env).text(str(error)).encode(errors="backslashreplace").decode()
            sys.stdout.buffer.write(encode(answer))
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    with suppress(BrokenPipeError):  # the host has died
        serve(Home(sys.argv[1]))
