"""Each limit: at it, just past it, and at full size ten times past it, with the memory that it may cost."""

import threading

import pytest

from acpmux_actors.core.errors import Refusal
from tests.rig.processes import peak_mib
from tests.rig.waiting import PATIENCE_SECONDS, until
from tests.system.site import MIB, mail, only_full, size

LINE = 64 * MIB
MESSAGE = MIB
MAILBOX_ITEMS = 10_000
MAILBOX_BYTES = 256 * MIB
DAEMON_AT_REST_MIB, HOST_AT_REST_MIB = 55, 28


def past(limit):
    return size(limit + 1, 10 * limit)


def assert_memory(site, daemon=0, host=0):
    """Neither has ever held more than so many bytes beyond its size at rest."""
    peaks = peak_mib(site.daemon), peak_mib(site.host)
    print("peak MiB of daemon and host:", peaks)
    assert peaks[0] < DAEMON_AT_REST_MIB + daemon // MIB
    assert peaks[1] < HOST_AT_REST_MIB + host // MIB


def send_padded(wire, length):
    """A valid request that spaces pad to that length."""
    number, line = wire.line("_acpmux/status")
    whole, rest = divmod(length - len(line) + 1, MIB)
    for _ in range(whole):
        wire.socket.sendall(b" " * MIB)
    wire.socket.sendall(b" " * rest + line)
    return number


def send_many(wire, count, params, at_once):
    """Returns the verdict on each."""
    verdicts = []
    while left := min(at_once, count - len(verdicts)):
        wire.socket.sendall(b"".join(wire.line("session/prompt", **params)[1] for _ in range(left)))
        verdicts += [wire.verdict() for _ in range(left)]
    return verdicts


def test_a_clients_line_may_be_64_mib_and_a_longer_one_is_refused_by_name(site):
    wire = site.wire()
    assert wire.response(send_padded(wire, LINE)).result.pid == site.daemon.pid

    send_padded(wire, past(LINE))
    error = wire.take().error
    assert error.data.reason == "frame.too_large" and "64 MiB" in error.message
    assert wire.attempt("_acpmux/status").result.pid == site.daemon.pid
    assert_memory(site, daemon=4 * LINE)


def test_a_prompt_that_nearly_fills_a_line_reaches_the_agent_whole(site):
    site.new("listener")
    text = "x" * size(10 * MIB, LINE - 1024)
    assert site.client.ask("listener", text).text == "heard 1"
    assert site.seen("listener") == [text]
    assert_memory(site, daemon=12 * len(text), host=6 * len(text))


def test_an_agents_line_may_be_64_mib_and_a_longer_one_fails_that_turn_alone(site):
    site.new("bystander", "hang")
    site.new("long-line")
    assert site.client.ask("long-line", str(LINE)).text == "it fits"

    with pytest.raises(Refusal) as failure:
        site.client.ask("long-line", str(past(LINE)), timeout=PATIENCE_SECONDS)
    assert failure.value.reason == "frame.too_large" and "64 MiB" in failure.value.message
    assert site.client.ask("long-line", "and now?").text == "well again"
    assert site.outcomes("long-line") == ["completed", "errored", "completed"]
    assert site.client.info("bystander").status == "running"
    assert_memory(site, daemon=6 * LINE, host=5 * LINE)


def test_an_update_of_10_mb_is_logged_whole(site):
    site.new("firehose")
    assert site.client.ask("firehose", "1 10000000").text == "done"
    assert len(site.client.events("firehose", kinds=["session_update"])[0].msg.title) == 10_000_000
    assert_memory(site, daemon=100_000_000, host=60_000_000)


def test_an_agents_message_or_offer_may_be_1_mib_by_either_route(site):
    site.new("inbox", shared=True)
    site.new("bulky-sender")
    for length in (MESSAGE, past(MESSAGE)):
        site.client.ask("bulky-sender", str(length))
    assert site.notes("bulky-sender") == ["accepted"] * 2 + ["message.too_large"] * 2

    site.client.send("inbox", "é" * (MESSAGE // 2), from_agent="outsider", wake=False)
    for text in ("x" * past(MESSAGE), "é" * (MESSAGE // 2 + 1)):
        with pytest.raises(Refusal, match="1 MiB") as refusal:
            site.client.send("inbox", text, from_agent="outsider")
        assert refusal.value.reason == "message.too_large"
    assert [each.size for each in site.client.info("inbox").queue] == [MESSAGE] * 2
    assert_memory(site, daemon=20 * past(MESSAGE), host=8 * past(MESSAGE))


def test_a_mailbox_takes_10000_items_and_then_only_reports(site):
    gate = site.folder / "gate"
    site.new("inbox")
    site.client.ask("inbox", f"spawn gated {gate}")
    site.client.cancel("inbox")
    count = past(MAILBOX_ITEMS)

    verdicts = send_many(site.wire(), count, mail("inbox", "hello", fromAgent="outsider"), at_once=1000)
    assert verdicts == ["paused"] * MAILBOX_ITEMS + ["queue.full"] * (count - MAILBOX_ITEMS)
    assert "10,000" in site.acpmux("send", "inbox", "--no-wait", "--from", "outsider", "hi", code=1).stderr
    gate.touch()
    until(lambda: site.outcomes("inbox/gated"))
    assert site.client.info("inbox").queued == MAILBOX_ITEMS + 1

    site.client.resume("inbox")
    assert site.client.wait("inbox").state == "done"
    _, *messages, report = site.seen("inbox")
    assert messages == ["hello"] * MAILBOX_ITEMS and report.endswith("before after")
    assert_memory(site, daemon=60 * MIB)


@only_full
def test_a_mailbox_takes_256_mib(site):
    site.new("inbox")
    fitting = MAILBOX_BYTES // MESSAGE
    params = mail("inbox", "x" * MESSAGE, fromAgent="outsider", wake=False)

    verdicts = send_many(site.wire(), past(fitting), params, at_once=8)
    assert verdicts == ["queued"] * fitting + ["queue.full"] * (past(fitting) - fitting)
    assert "256 MiB" in site.acpmux("send", "inbox", "--no-wait", "--from", "outsider", "x", code=1).stderr
    assert_memory(site, daemon=MAILBOX_BYTES * 3 // 2)


def test_a_name_may_have_64_characters(site):
    assert site.new("n" * 64).name == "n" * 64
    for name, reason in [("n" * 65, "name.invalid"), ("n" * 640, "name.invalid"), ("N" * 64, "name.taken")]:
        error = site.acpmux.json("new", "-n", name, code=None)["error"]
        assert error["reason"] == reason and (reason == "name.taken" or "64" in error["message"])
    assert len(site.client.sessions()) == 1


def test_a_client_that_stops_reading_holds_up_nobody_and_later_gets_every_event(site):
    updates = size(400, 6400)
    site.new("firehose")
    asleep = site.wire()
    cursor = asleep.attempt("_acpmux/attach", sessionId="firehose").result.last_seq

    site.client.send("firehose", f"{updates} 100000")
    assert site.client.wait("firehose").text == "done"
    assert_memory(site, daemon=32 * MIB, host=10 * MIB)  # a few copies of the 8 MiB that a host sends ahead

    numbers = []
    for seq in range(cursor + 1, site.client.info("firehose").last_seq + 1):
        event = asleep.take().params
        assert event.seq == seq
        numbers += [int(event.msg.tool_call_id)] if "toolCallId" in event.msg else []
    assert numbers == list(range(updates))
    assert_memory(site, daemon=32 * MIB, host=10 * MIB)


def test_a_client_that_keeps_asking_and_never_reads_costs_bounded_memory(site):
    site.new("solo")
    site.client.ask("solo", "echo " + "x" * MESSAGE)
    greedy = site.wire()
    requests = size(300, 3000)

    greedy.socket.sendall(b"".join(greedy.line("_acpmux/last", sessionId="solo")[1] for _ in range(requests)))
    assert site.client.ask("solo", "echo alive").text.startswith("alive")
    assert_memory(site, daemon=3 * LINE)


@only_full
def test_a_client_that_sends_faster_than_the_daemon_stores_does_not_fill_its_memory(site):
    site.new("inbox")
    wire, count = site.wire(), 100_000
    flood = wire.line("session/prompt", **mail("inbox", "x" * 1000, fromAgent="outsider", wake=False))[1]
    sender = threading.Thread(target=wire.socket.sendall, args=[flood * count])
    sender.start()
    verdicts = [wire.verdict() for _ in range(count)]
    sender.join()

    assert verdicts == ["queued"] * MAILBOX_ITEMS + ["queue.full"] * (count - MAILBOX_ITEMS)
    assert_memory(site, daemon=60 * MIB)
