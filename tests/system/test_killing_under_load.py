"""`kill -9` at random moments, judged by what agents and clients saw."""

import itertools
import os
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random
from threading import Event

import psutil

from acpmux_actors.core.errors import Refusal
from acpmux_actors.system import launch
from acpmux_actors.system.home import Home
from tests.rig.processes import kill
from tests.system.site import size

KILLS = size(5, 100)
SEED = int(os.environ.get("ACPMUX_SEED", 0))


def rounds(stop):
    return itertools.takewhile(lambda _: not stop.is_set(), itertools.count())


def queue_prompts(client, stop):
    """Returns each prompt, and the turn that its answer named."""
    turns = {}
    for batch in rounds(stop):
        texts = [f"prompt {batch}.{number}" for number in range(5)]
        for text, exchange in [(text, client.start_exchange("talker", text)) for text in texts]:
            turns[text] = client.result(exchange.answer)["_meta"].acpmux.turn_id
    return turns


def steer(client, stop, sender):
    sent = []
    for number in rounds(stop):
        client.send("listener", text := f"{sender} {number}", steer=True, from_agent=sender)
        sent.append(text)
        time.sleep(0.01)
    return sent


def order_children(client, stop):
    names = []
    for number in rounds(stop):
        client.send("foreman", f"hand{number}")
        names.append(f"foreman/hand{number}")
        assert client.wait("foreman", tree=True).state == "done"
    return names


def allow_everything(client, stop):
    while not stop.wait(0.01):
        for request in client.pending():
            try:
                client.respond(request.session_id, request.permission_id, "allow-once")
            except Refusal as refusal:  # if it was not carried out, the request is still listed
                assert refusal.reason == "daemon.lost"


def follow(client, stop):
    client.attach("talker", 0)
    return [event for _ in rounds(stop) for _, event in client.notifications(0.1)]


def kill_repeatedly(site):
    random = Random(SEED)
    for _ in range(KILLS):
        daemon = psutil.Process(site.connect().status().pid)
        time.sleep(random.uniform(0, 0.6))
        kill(daemon)
        if random.random() < 0.3:  # and the next one too, perhaps in the middle of adopting
            with launch.spawn("daemon", Home(site.home)) as starting:
                time.sleep(random.uniform(0.1, 0.4))
                starting.kill()


def test_killing_the_daemon_at_random_moments_loses_and_repeats_nothing(site):
    site.configure(loopGuard=0, permissionPolicy="ask")
    for name in ("talker", "listener", "foreman"):
        site.new(name)
    host, stop_work, stop_watching = site.host, Event(), Event()

    with ThreadPoolExecutor(6) as pool:
        work = [
            pool.submit(queue_prompts, site.connect(), stop_work),
            pool.submit(steer, site.connect(), stop_work, None),
            pool.submit(steer, site.connect(), stop_work, "outsider"),
            pool.submit(order_children, site.connect(), stop_work),
        ]
        allowing = pool.submit(allow_everything, site.connect(), stop_watching)
        following = pool.submit(follow, site.connect(), stop_watching)
        try:
            kill_repeatedly(site)
            site.client.status()
            stop_work.set()
            prompts, steers, messages, children = (each.result() for each in work)
        finally:
            stop_work.set()
            stop_watching.set()
    allowing.result()
    assert site.client.wait("listener").state == "done"
    assert site.host == host
    journal = site.journal()
    print(KILLS, "kills:", len(children), "children,", dict(Counter(entry.event for entry in journal)))

    def entries(name, event):
        return [entry for entry in journal if (entry.name, entry.event) == (name, event)]

    assert prompts and steers and messages and children
    assert not [entry for entry in journal if entry.get("possible_repeat")]
    assert site.seen("talker") == list(prompts)
    assert [result.turn_id for result in site.results("talker")] == list(prompts.values())
    assert following.result() == site.client.events("talker")[: len(following.result())] != []

    heard = entries("listener", "mail")
    assert Counter(mail.body for mail in heard if mail.kind == "person") == Counter(steers)
    assert [mail.body for mail in heard if mail.kind != "person"] == messages

    names = ["talker", "listener", "foreman", *children]
    assert [session.name for session in site.client.sessions()] == names
    assert [offer.title for offer in site.client.offers()] == children
    for name in names:
        assert len({turn.pid for turn in entries(name, "turn_started")}) == 1
        assert site.said(name) == [turn.said for turn in entries(name, "turn_ended")]
        assert set(site.outcomes(name)) == {"completed"}
        assert [call.error for call in entries(name, "result")] == [None] * len(entries(name, "call"))
    from_children = entries("foreman", "mail")
    for name in children:
        *steps, report = [mail.body for mail in from_children if mail.sender == name]
        assert steps == [f"step {step}" for step in range(5)]
        assert report.endswith(f"{name} is done")
        assert [note.value for note in entries(name, "note")] == [True] * 5
        kinds = ["permission_request", "permission_decision"]
        assert [event.kind for event in site.client.events(name, kinds=kinds)] == kinds * 5
