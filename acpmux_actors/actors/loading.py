"""Starts the actor at an address from the store, which holds all that any actor needs."""

from acpmux_actors.actors.forum import Forum
from acpmux_actors.actors.idle_agents import IdleAgents
from acpmux_actors.actors.messages import FORUM, IDLE_AGENTS, TIMER, TREE
from acpmux_actors.actors.runtime import Actor, Runtime
from acpmux_actors.actors.session.actor import Session
from acpmux_actors.actors.timer import TimerActor
from acpmux_actors.actors.tree_capacity import TreeCapacity

_SINGLETONS: dict[str, type[Actor]] = {TIMER: TimerActor, IDLE_AGENTS: IdleAgents, FORUM: Forum}


def load(runtime: Runtime, address: str) -> None:
    if address in _SINGLETONS:
        _SINGLETONS[address].start(runtime, address)
    elif address.startswith(TREE):
        root = runtime.archive.session(address.removeprefix(TREE))
        if root and (tree := runtime.archive.tree(root.id)):
            TreeCapacity.start(runtime, tree, root.name)
    elif state := runtime.archive.session(address):
        Session.start(runtime, state)
