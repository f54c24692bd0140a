"""The runtime leans on pykka's hooks for new kinds of actor. These tests fail if a release changes them."""

import threading
from typing import ClassVar

import pykka
import pytest

from acpmux_actors.actors.messages import Log, Message
from acpmux_actors.actors.runtime import Actor, Runtime
from acpmux_actors.actors.secrets import Secrets
from acpmux_actors.actors.session.actor import Session
from acpmux_actors.actors.timer import TimerActor
from acpmux_actors.actors.tree_capacity import TreeCapacity
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.settings import Settings
from acpmux_actors.store.store import Store


class Say(Message, frozen=True):
    word: str


class Listener(Actor, kind="listener"):
    heard: ClassVar[list] = []

    def on_start(self):
        self.heard.append("started")

    def on_stop(self):
        self.heard.append("stopped")

    def on_failure(self, kind, error, traceback):
        self.heard.append(error)

    def say(self, message):
        if message.word == "no":
            raise Refusal("params.invalid", "No.")
        if message.word == "ask another":
            self.runtime.ask("listener:other", Say("hello"))
        self.heard.append(message.word)
        return threading.get_ident()

    handlers: ClassVar = {Say: say}


@pytest.fixture
def runtime():
    Listener.heard.clear()
    runtime = Runtime(Store(":memory:"), Settings(), Secrets({}, lambda: "token"))
    yield runtime
    runtime.abort()


def test_the_actors_are_pykka_actors_and_the_hooks_are_all_that_pykka_asks_for():
    assert pykka.Actor.__abstractmethods__ == {"_create_actor_inbox", "_create_future", "_start_actor_loop"}
    assert all(issubclass(actor, pykka.Actor) for actor in (Session, TreeCapacity, TimerActor))


def test_the_first_message_starts_an_actor_and_waits_until_the_runtime_drains(runtime):
    runtime.tell("listener:a", Say("hello"))
    assert Listener.heard == ["started"]
    runtime.drain()
    assert Listener.heard == ["started", "hello"]


def test_a_last_message_waits_until_every_mailbox_is_empty(runtime):
    runtime.tell_last("listener:a", Say("last"))
    runtime.tell("listener:b", Say("first"))
    runtime.drain()
    assert [word for word in Listener.heard if word != "started"] == ["first", "last"]


def test_asking_gives_the_handlers_result_or_refusal_on_the_callers_thread(runtime):
    assert runtime.ask("listener:a", Say("hello")) == threading.get_ident()
    with pytest.raises(Refusal, match="No"):
        runtime.ask("listener:a", Say("no"))


def test_an_actor_cannot_ask_another(runtime):
    with pytest.raises(TypeError, match="use tell"):
        runtime.ask("listener:a", Say("ask another"))


def test_a_bug_reaches_on_failure_and_then_the_step(runtime):
    runtime.tell("listener:a", Log("unknown", None))
    with pytest.raises(KeyError) as raised:
        runtime.drain()
    assert Listener.heard[-1] is raised.value


def test_stop_all_stops_the_actors_and_their_addresses_load_new_ones(runtime):
    refs = [Listener.start(runtime, f"listener:{name}") for name in "ab"]
    assert all(pykka.ActorRegistry.stop_all())
    assert not any(ref.is_alive() for ref in refs) and pykka.ActorRegistry.get_all() == []
    runtime.ask("listener:a", Say("again"))
    assert Listener.heard == ["started", "started", "stopped", "stopped", "started", "again"]
