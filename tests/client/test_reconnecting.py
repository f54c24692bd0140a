from collections.abc import Callable

import pytest

from acpmux_actors import Client, Refusal
from acpmux_actors.client.local import LocalEndpoint
from acpmux_actors.client.shutdown import stop_daemon
from tests.rig.processes import kill_daemon


class Cutting(LocalEndpoint):
    """Loses the connection once, in place of the first read that `at` picks."""

    at: Callable[[bytes], bool] | None = None

    def connect(self, *, again):
        transport = super().connect(again=again)
        receive = transport.receive

        def receive_or_cut(timeout):
            data = receive(timeout)
            if self.at and self.at(data):
                self.at = None
                raise ConnectionResetError
            return data

        transport.receive = receive_or_cut
        return transport


def test_mail_whose_receipt_was_lost_is_delivered_once(client):
    client.new("lead")
    endpoint = Cutting(client.home)
    endpoint.at = lambda data: b"prompt_accepted" in data
    with Client(endpoint=endpoint) as own:
        assert own.ask("lead", "echo once").text == "once"
    assert endpoint.at is None
    assert len(client.events("lead", kinds=["user_message"])) == 1


def test_a_call_that_is_unsafe_to_repeat_is_not_repeated(client):
    endpoint = Cutting(client.home)
    endpoint.at = lambda data: b"createdAt" in data
    with Client(endpoint=endpoint) as own, pytest.raises(Refusal) as raised:
        own.new(harness="scripted")
    assert raised.value.reason == "daemon.lost"
    assert len(client.sessions()) == 1


def test_events_go_on_from_the_cursor_after_a_crash(client, logged):
    client.new("lead", "stream 50\nask\nstream 50")
    client.attach("lead", 0)
    quiet = client.start_wait("lead")
    logged("lead", "permission_request")
    kill_daemon(client)
    client.allow("lead")
    seen = [event for _, event in client.notifications(None, quiet)]
    seen += [event for _, event in client.notifications(0)]
    assert client.result(quiet).state == "done"
    assert seen == client.events("lead")


def test_a_watcher_hears_what_changed_while_it_was_away(client):
    gone = client.new("gone").session_id
    with Client(client.home.path) as watcher:
        watcher.watch()
        stop_daemon(LocalEndpoint(client.home), keep_agents=True)
        client.remove("gone")
        client.new("fresh")
        heard = watcher.notifications()
        (_, changed), removed = next(heard), next(heard)
    assert changed.name == "fresh"
    assert removed == ("_acpmux/session_removed", {"sessionId": gone})


def test_a_subscriber_does_not_undo_a_stop_but_the_next_call_starts_a_daemon(client):
    client.new("lead")
    endpoint = LocalEndpoint(client.home)
    with Client(client.home.path) as subscriber:
        subscriber.attach("lead")
        stop_daemon(endpoint)
        with pytest.raises(Refusal) as raised:
            list(subscriber.notifications())
    assert raised.value.reason == "daemon.stopped"
    assert not endpoint.has_daemon()
    assert client.info("lead").status == "idle"
