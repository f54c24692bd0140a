"""The client that the CLI and users' scripts share.

`verbs` says each call once, `channel` turns calls into bytes and back, and `blocking` and `asynchronous` move
those. `asynchronous` is not imported here, since asyncio is slow to load.
"""

from acpmux_actors.client.blocking import Client
from acpmux_actors.client.connection import DaemonEndpoint, Transport
from acpmux_actors.client.record import Record, as_dict
from acpmux_actors.client.request import ClientRequest
from acpmux_actors.client.shutdown import scratch
from acpmux_actors.core.errors import Refusal

__all__ = [
    "Client",
    "ClientRequest",
    "DaemonEndpoint",
    "Record",
    "Refusal",
    "Transport",
    "as_dict",
    "scratch",
]
