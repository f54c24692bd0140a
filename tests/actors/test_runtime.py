"""The runtime leans on pykka's hooks for new kinds of actor. These tests fail if a release changes them."""

import threading
from typing import ClassVar

import pykka
import pytest

from acpmux_actors.actors.runtime import Actor, Runtime, Secrets
from acpmux_actors.actors.session.actor import Session
from acpmux_actors.actors.timer import TimerActor
from acpmux_actors.actors.tree_capacity import TreeCapacity
from acpmux_actors.core.settings import Settings
from acpmux_actors.store.store import Store


class Listener(Actor):
    heard: ClassVar[list] = []

    def on_receive(self, message):
        self.heard.append((self.address, message, threading.get_ident()))


@pytest.fixture
def runtime():
    Listener.heard.clear()
    runtime = Runtime(Store(":memory:"), Settings(), Secrets({}, lambda: "token"), Listener.start)
    yield runtime
    runtime.abort()


def test_the_actors_are_pykka_actors_and_the_hooks_are_all_that_pykka_asks_for():
    assert pykka.Actor.__abstractmethods__ == {"_create_actor_inbox", "_create_future", "_start_actor_loop"}
    assert all(issubclass(actor, pykka.Actor) for actor in (Session, TreeCapacity, TimerActor))


def test_a_message_waits_in_the_mailbox_and_is_handled_on_the_thread_that_drains(runtime):
    Listener.start(runtime, "a").tell("hello")
    assert Listener.heard == []
    runtime.drain()
    assert Listener.heard == [("a", "hello", threading.get_ident())]


def test_a_last_message_waits_until_every_mailbox_is_empty(runtime):
    runtime.tell_last("a", "last")
    runtime.tell("b", "first")
    runtime.drain()
    assert [message for _, message, _ in Listener.heard] == ["first", "last"]


def test_asking_is_refused_because_it_would_block_the_loop(runtime):
    with pytest.raises(TypeError, match="use tell"):
        Listener.start(runtime, "a").ask("hello")


def test_a_stopped_actor_leaves_the_registry_and_its_address_loads_a_new_one(runtime):
    ref = Listener.start(runtime, "a")
    runtime.stop("a")
    assert not ref.is_alive()
    assert pykka.ActorRegistry.get_by_class(Listener) == []
    runtime.tell("a", "again")
    runtime.drain()
    assert [message for _, message, _ in Listener.heard] == ["again"]
