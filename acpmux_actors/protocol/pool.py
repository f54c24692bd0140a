"""What the daemon and a pool's bridge say, one JSON line each, before a connection becomes the link."""

from msgspec import Struct

from acpmux_actors.core.settings import RayPool


class Order(Struct):
    name: str  # of the host
    pool: RayPool
    node: str | None = None  # the address of the only node that will do
    is_running: bool = False  # find the host, and place none
    is_patient: bool = False  # nobody waits to hear that there is no room


class PlacementResult(Struct):
    node: str = ""
    error: str = ""
    is_gone: bool = False  # the host
    has_node_left: bool = False
