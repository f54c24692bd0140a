"""Asking Ray for room. Every call here blocks.

A carrier runs in a placement group of its own, since that is how Ray tells "no room" from "slow to start".
Both have the host's name, and are detached so that they outlive the daemon.
"""

from contextlib import suppress
from typing import Any

import ray
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from acpmux_actors.core.limits import MIB
from acpmux_actors.pool.carrier import Carrier
from acpmux_actors.protocol.pool import Order

ROOM_S = 5.0
PATIENT_ROOM_S = 30.0  # the next dial follows at once, so an autoscaler keeps seeing the demand

_Carrier = ray.remote(Carrier)


class NoPlace(Exception):
    """The cause and the remedy."""


class NodeLeft(NoPlace):
    pass


class NoCarrier(Exception):
    pass


def find(order: Order) -> Any:
    try:
        return ray.get_actor(order.name)
    except ValueError:
        raise NoCarrier from None


def place(order: Order) -> Any:
    pool, node = order.pool, order.node
    release(order.name)  # what an earlier dial may have left
    if node and not any(each["Alive"] and each["NodeManagerAddress"] == node for each in ray.nodes()):
        raise NodeLeft(
            f"the session's node {node} has left the cluster. Bring it back, or start a new session."
        )
    wanted = {"CPU": pool.cpus, "memory": pool.memory_mb * MIB, **pool.resources}
    bundle = {name: amount for name, amount in wanted.items() if amount}
    try:
        pin = {f"node:{node}": 0.001} if node else {}
        group = ray.util.placement_group([bundle | pin], name=order.name, lifetime="detached")
        if not group.wait(PATIENT_ROOM_S if order.is_patient else ROOM_S):
            raise NoPlace(_no_room(order))
        return _Carrier.options(
            name=order.name,
            lifetime="detached",
            num_cpus=bundle.get("CPU", 0),  # from these two, Ray sets the threads and the visible GPUs
            num_gpus=bundle.get("GPU", 0),
            scheduling_strategy=PlacementGroupSchedulingStrategy(group, 0),
        ).remote(order.name)
    except ValueError as error:
        raise NoPlace(f"Ray refused the request ({error}). Correct `ray` in config.json.") from None


def release(name: str) -> None:
    """Ends the carrier too."""
    with suppress(ValueError):
        ray.kill(ray.get_actor(name))
    with suppress(ValueError):
        ray.util.remove_placement_group(ray.util.get_placement_group(name))


def _no_room(order: Order) -> str:
    pool = order.pool
    amounts = {"CPU": pool.cpus, "MB of memory": pool.memory_mb, **pool.resources}
    wanted = ", ".join(f"{amount:g} {name}" for name, amount in amounts.items() if amount)
    where = f"the session's node {order.node}" if order.node else "the pool"
    return (
        f"{where} has no room for {wanted}. Try again when an agent there has ended, add a node, "
        "or ask for less in config.json. Idle agents keep their room until `idleAgentMs` has passed."
    )
