"""The synchronous client that the CLI and users' scripts share."""

from acpmux_actors.client.channel import Notification, Request
from acpmux_actors.client.record import Record
from acpmux_actors.client.scratch_home import scratch
from acpmux_actors.client.transport import Endpoint, Transport
from acpmux_actors.client.verbs import Client
from acpmux_actors.core.errors import Refusal

__all__ = ["Client", "Endpoint", "Notification", "Record", "Refusal", "Request", "Transport", "scratch"]
