import subprocess
import sys

import pytest

from acpmux_actors import Client, Refusal


def test_importing_the_package_loads_nothing_until_the_client_is_named():
    program = """
import sys, acpmux_actors
print(sum(name.startswith("acpmux_actors.") for name in sys.modules), acpmux_actors.Client.__name__)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "0 Client\n"


def test_results_are_the_wires_objects_with_attributes(client):
    summary = client.new("lead", capacity=3)
    assert summary.session_id == summary["sessionId"] == client.info("LEAD").session_id
    assert summary.tree.capacity == 3
    assert client.call("_acpmux/set_capacity", sessionId="lead").capacity == 3
    with pytest.raises(AttributeError, match="sessionId"):
        _ = summary.no_such_field


def test_a_refusal_keeps_its_reason_code_and_data(client):
    client.new("engineer")
    with pytest.raises(Refusal) as raised:
        client.send("enginer", "hello")
    refusal = raised.value
    assert (refusal.reason, refusal.code) == ("session.not_found", -32002)
    assert refusal.data == {"suggestions": ["engineer"]}


def test_ask_returns_only_the_turn_that_took_its_mail(client):
    client.new("lead", "echo first\nsleep 0.2")
    client.send("lead", "echo second")
    assert client.ask("lead", "echo third", prompt_id="once").text == "third"
    client.send("lead", "echo fourth")
    assert client.ask("lead", "echo again", prompt_id="once").text == "third"
    assert client.wait("lead").text == "fourth"


def test_a_failed_turn_and_a_timeout_are_refusals(client):
    client.new("lead")
    with pytest.raises(Refusal, match="out of ideas") as failed:
        client.ask("lead", "fail out of ideas")
    with pytest.raises(Refusal) as late:
        client.ask("lead", "hang", timeout=0.05)
    assert (failed.value.reason, late.value.reason) == ("turn.failed", "timeout")
    assert client.wait("lead", timeout=0).state == "timeout"


def test_a_root_gets_the_callers_directory_and_environment(client, tmp_path, monkeypatch):
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FLAVOUR", "plum")
    with Client(client.home.path) as own:
        client.status()
        monkeypatch.setenv("FLAVOUR", "quince")
        own.new("lead", policy="approve-all")
        monkeypatch.chdir(tmp_path / "inner")
        own.new("child", parent="lead")
        said = own.ask("lead/child", "sh echo $FLAVOUR; pwd -P").text
    assert said.split("\n")[:2] == ["quince", str(tmp_path.resolve())]


def test_events_are_read_across_pages(client):
    client.new("lead")
    client.ask("lead", "work 0\n" * 510)
    events = client.events("lead")
    assert [event.seq for event in events] == list(range(1, len(events) + 1))
    assert len(client.events("lead", kinds=["session_update"])) > 1000
    assert len(client.events("lead", last=2)) == 2


def test_a_queue_is_cleared_in_several_rounds(client, monkeypatch):
    monkeypatch.setattr("acpmux_actors.client.verbs.REMOVALS_AT_ONCE", 2)
    client.new("lead")
    for number in range(5):
        client.send("lead", f"note {number}", wake=False)
    summary = client.summary("lead")
    assert (summary.queued, summary.queue) == (5, [])
    assert client.clear_queue("lead") == 5
    assert client.info("lead").queue == []


@pytest.mark.parametrize("method", ["_acpmux/sessions", "_acpmux/from_a_later_version"])
def test_what_the_daemon_does_not_know_suggests_a_restart(client, method):
    with pytest.raises(Refusal, match="acpmux daemon restart"):
        client.call(method, fromALaterVersion=True)


def test_text_that_is_not_utf8_is_refused_and_a_bom_is_no_part_of_it(client):
    client.new("lead")
    with pytest.raises(Refusal, match="caf") as raised:
        client.send("lead", "caf\udce9")
    assert raised.value.reason == "text.not_utf8"
    assert client.ask("lead", "\ufeffecho plain").text == "plain"
    assert client.summary("lead").turn_count == 1
