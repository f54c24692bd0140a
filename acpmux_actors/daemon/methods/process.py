"""Methods about the daemon itself: greeting it, its status, what it trusts, and stopping it."""

import os
import posixpath
from typing import Annotated

from msgspec import Meta

from acpmux_actors import __version__
from acpmux_actors.actors.operations import operation
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.state import LOCAL
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.daemon.calls import ClientCall
from acpmux_actors.protocol import acp, wire

CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "embeddedContext": True},
    "mcpCapabilities": {"http": True},
    "sessionCapabilities": {name: {} for name in ("list", "resume", "close", "delete", "fork")},
}


@operation("initialize", who="anyone")
def initialize(call: ClientCall, params: wire.Initialize) -> Json:
    options, connection = params.meta.acpmux if params.meta else wire.InitializeOptions(), call.connection
    if options.caller_session:
        connection.identify_by_token(call.store, options.caller_session)
    if options.env is not None:
        connection.env, connection.umask = options.env, options.umask
    return {
        "protocolVersion": acp.VERSION,
        "agentInfo": {"name": "acpmux", "version": __version__},
        "agentCapabilities": CAPABILITIES,
        "authMethods": [],
        "_meta": {
            "steering": {"supported": True},
            "acpmux": {"caller": "agent" if connection.is_agent else "person"},
        },
    }


@operation("_acpmux/status", who="anyone")
def status(call: ClientCall, params: wire.Nothing) -> wire.DaemonStatus:
    host_pid, socket = call.links[LOCAL].host_pid, call.ports.socket_path
    return wire.DaemonStatus(os.getpid(), host_pid, socket, __version__, call.notify_problem())


class Trust(wire.Strict):
    """`directory` is the top of a project, by its real path. Without it, this only reads."""

    directory: Annotated[str, Meta(pattern="^/")] | None = None
    checkout: str | None = None  # another of its checkouts, whose .acpmux.json is trusted too
    revoke: bool = False


class Trusted(wire.Open):
    directories: list[str]


@operation("_acpmux/trust")
def trust(call: ClientCall, params: Trust) -> Trusted:
    trusted = call.ports.read_trusted()
    if params.directory:
        changed, directory = dict(trusted), posixpath.normpath(params.directory)
        if not params.revoke:
            files = filter(None, map(call.ports.read_project, {directory, params.checkout or directory}))
            changed[directory] = {
                "digests": sorted({file.digest for file in files if file.project == directory})
            }
        elif changed.pop(directory, None) is None:
            raise Refusal("project.not_found", f"{directory} is not trusted. See `acpmux trust --list`.")
        call.ports.write_trusted(changed)
    call.runtime.trusted = sorted(call.ports.read_trusted())
    return Trusted(call.runtime.trusted)


@operation("_acpmux/shutdown")
def shutdown(call: ClientCall, params: wire.StopDaemon) -> wire.Stopped:
    call.runtime.batch.afterwards.append(lambda: call.stopping.begin(params.keep_agents, call.asker))
    return call.later()
