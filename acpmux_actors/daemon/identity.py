"""Whether a caller is the person or an agent. Nothing that a caller says can make it the person."""

from acpmux_actors.actors.caller import Caller
from acpmux_actors.core.state import LOCAL
from acpmux_actors.core.tokens import fingerprint
from acpmux_actors.daemon.connection import Connection
from acpmux_actors.protocol.wire import CallerSession
from acpmux_actors.store.archive import Archive


def by_lineage(connection: Connection, archive: Archive, lineage: list[int], host_pid: int | None) -> None:
    """Every agent descends from the host, which also inherits their orphans. An empty lineage is a process
    that has gone, and so could have been anyone's."""
    if not lineage or host_pid in lineage:
        local = (each for each in archive.live() if each.link == LOCAL and each.process)
        found = (each for each in local if each.process and each.process.pid in lineage)
        connection.caller = Caller.agent(next(found, None))


def by_token(connection: Connection, archive: Archive, caller: CallerSession) -> None:
    if not connection.caller.id:
        state = archive.session(caller.session_id)
        is_proven = state and state.process and state.process.token_hash == fingerprint(caller.token)
        connection.caller = Caller.agent(state if is_proven else None)
