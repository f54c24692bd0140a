"""Whether a caller is the person or an agent. Nothing that a caller says can make it the person."""

from acpmux_actors.core.state import LOCAL
from acpmux_actors.core.tokens import fingerprint
from acpmux_actors.daemon.connection import Connection
from acpmux_actors.protocol.wire import CallerSession
from acpmux_actors.store.archive import Archive


def by_lineage(connection: Connection, archive: Archive, lineage: list[int], host_pid: int | None) -> None:
    """Every agent descends from the host, which also inherits their orphans. An empty lineage is a process
    that has gone, and so could have been anyone's."""
    connection.is_agent = not lineage or host_pid in lineage
    if connection.is_agent:
        local = (state for state in archive.live() if state.link == LOCAL)
        connection.agent_id = next(
            (each.id for each in local if each.process and each.process.pid in lineage), None
        )


def by_token(connection: Connection, archive: Archive, caller: CallerSession) -> None:
    connection.is_agent = True
    state = archive.session(caller.session_id)
    if state and state.process and state.process.token_hash == fingerprint(caller.token):
        connection.agent_id = connection.agent_id or state.id
