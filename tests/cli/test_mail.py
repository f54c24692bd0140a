import json
import signal

from tests.cli.watching import read_until
from tests.rig.processes import kill_daemon


def test_send_waits_its_turn_and_streams_only_its_own_reply(acpmux, client, logged):
    assert acpmux("new", "-n", "lead", "ask\necho earlier").stdout == "lead\n"
    logged("lead", "permission_request")
    process = acpmux.start("send", "lead", "echo mine")
    read_until(process.stderr, "queued for the next turn of lead")
    client.send("lead", "echo later")
    client.allow("lead")
    assert process.communicate()[0] == "mine\n"
    assert process.returncode == 0


def test_a_repeated_prompt_id_gets_the_first_reply(acpmux, client):
    client.new("lead")
    first = acpmux.json("send", "lead", "--prompt-id", "build-1", input="echo first")
    assert (first["stopReason"], first["text"]) == ("end_turn", "first")
    assert acpmux("send", "lead", "--prompt-id", "build-1", "echo second").stdout == "first\n"
    assert client.info("lead").turn_count == 1


def test_receipts_say_where_the_mail_went(acpmux, client, logged):
    client.new("lead")

    def delivery(*options):
        return acpmux.json("send", "lead", *options, "hang")["delivery"]

    assert acpmux.json("send", "lead", "hi", "--steer-only", code=1)["error"]["reason"] == "steer.unavailable"
    assert delivery("--no-wake") == "queued"
    assert delivery("--no-wait") == "started"
    logged("lead", "turn_started")
    assert delivery("--no-wait") == "queued"
    assert delivery("--from", "ci") == "steered"
    assert delivery("--no-wait", "--steer") == "steered"


def test_ctrl_c_and_a_timeout_only_detach(acpmux, client):
    client.new("lead")
    process = acpmux.start("send", "lead", "echo begun\nhang")
    read_until(process.stdout, "begun")
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert "acpmux wait lead" in acpmux("send", "lead", "--timeout", 0.05, "echo next", code=3).stderr
    info = client.info("lead")
    assert (info.status, info.queued) == ("running", 1)
    assert acpmux("send", "lead", "--interrupt", "echo urgent").stdout == "urgent\n"


def test_a_turn_that_fails_or_is_cancelled_fails_send_after_its_partial_text(acpmux, client):
    client.new("lead")
    failed = acpmux("send", "lead", "echo so far\nfail out of ideas", code=1)
    assert failed.stdout == "so far\n"
    assert "out of ideas" in failed.stderr
    process = acpmux.start("send", "lead", "echo begun\nhang")
    read_until(process.stdout, "begun")
    client.cancel("lead")
    assert "Cancelled" in process.communicate()[1]
    assert process.returncode == 1


def test_send_wait_and_tail_carry_on_across_a_crash_and_a_restart(acpmux, client, logged):
    client.new("lead")
    tail = acpmux.start("session", "tail", "lead", "-f", "--json")
    send = acpmux.start("send", "lead", "echo before\nask\nhang")
    logged("lead", "permission_request")
    kill_daemon(client)
    client.allow("lead")
    said = read_until(send.stdout, "allowed")
    wait = acpmux.start("wait", "lead")
    acpmux("daemon", "restart")
    client.send("lead", "echo after", interrupt=True)
    assert said + send.communicate()[0] == "before\nallowed\n"
    assert wait.communicate()[0] == "after\n"
    log = client.events("lead")
    assert [json.loads(tail.stdout.readline()) for _ in log] == log
    client.remove("lead")
    assert tail.wait() == 4


def test_waiting_mail_can_be_listed_sent_now_and_removed(acpmux, client, logged):
    client.new("lead", "hang")
    for text in "one", "two", "three", "four":
        client.send("lead", f"mail {text}", prompt_id=text)
    assert acpmux("session", "queue", "list", "lead").stdout.splitlines()[1].split()[:3] == [
        "one",
        "the",
        "person",
    ]
    assert "4 items wait" in acpmux("session", "queue", "remove", "lead", code=2).stderr
    acpmux("session", "queue", "remove", "lead", "one")
    acpmux("session", "queue", "remove", "lead", "one", code=1)
    acpmux("session", "queue", "send-now", "lead", "three")
    assert logged("lead", "user_message", nth=2).msg.text == "mail three"
    assert acpmux.json("session", "queue", "clear", "lead") == {"removed": 2}
    assert acpmux.json("session", "queue", "list", "lead")["queue"] == []


def test_rules_are_announced_listed_and_retired(acpmux):
    acpmux("forum", "announce", "--key", "freeze", "Do not push")
    assert acpmux("forum", "rules").stdout == "freeze from the person to all\n  Do not push\n"
    acpmux("forum", "retire", "freeze")
    assert acpmux.json("forum", "rules") == {"rules": []}


def test_offers_are_listed_accepted_and_dismissed(acpmux, client):
    client.new("lead")
    client.ask("lead", "offer Tidy echo tidied\noffer Rewrite echo rewritten")
    assert "lead offers: Tidy\n  > echo tidied\n" in acpmux("offers").stdout
    ids = {offer["title"]: offer["offerId"] for offer in acpmux.json("offers")["offers"]}
    acpmux("offers", "dismiss", ids["Rewrite"])
    root = acpmux("offers", "accept", ids["Tidy"]).stdout.strip()
    assert client.wait(root).text == "tidied"
    assert client.offers() == []


def test_an_agents_commands_make_children_print_receipts_and_leave_limits_alone(acpmux, client):
    client.new("lead", policy="approve-all")

    def as_lead(command):
        return client.ask("lead", f"sh acpmux {command} 2>&1").text

    assert as_lead("new -n lane").startswith("lead/lane\n")
    assert as_lead("send lead/lane hang").startswith("started a turn of lead/lane")
    assert as_lead("session capacity lead 99").endswith("exit 5")
    assert client.set_capacity("lead").capacity == 10
