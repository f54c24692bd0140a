"""Who gets an answer from the server, and who can start it."""

import base64
import http.client
import json
import shlex
import socket

import psutil
import pytest

from acpmux_actors.web.actions import ACTIONS
from acpmux_actors.web.admission import TICKET_SECONDS, Admission
from acpmux_actors.web.guard import MOST_BODY_BYTES
from acpmux_actors.web.views import VIEWS
from tests.rig.waiting import PATIENCE_SECONDS, until

MAIL = json.dumps({"session": "lead", "message": "echo sent"})


def ask(server, path, body=None, method="POST", **headers):
    """The status, the headers, and the first line of the body."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE_SECONDS)
    try:
        connection.request(
            method, path, body, {key.replace("_", "-"): value for key, value in headers.items()}
        )
        response = connection.getresponse()
        return response.status, response.headers, response.readline().decode()
    finally:
        connection.close()


def basic(secret):
    return f"Basic {base64.b64encode(f'acpmux:{secret}'.encode()).decode()}"


def sign_in(server):
    return json.loads(ask(server, "/api/ticket", Authorization=f"Ticket {server.ticket}")[2])["secret"]


def test_data_and_actions_need_the_secret(client, server):
    client.new("lead")
    secret = sign_in(server)
    paths = [f"/api/view/{each}/lead" for each in VIEWS] + [f"/api/act/{each}" for each in ACTIONS]
    wrong = [
        "",
        "Basic",
        "Basic é!",
        basic(""),
        basic(secret[:-1]),
        basic(server.ticket),
        f"Ticket {server.ticket}",
    ]
    for path in [*paths, "/api/ticket", "/api/keep", "/api/check"]:
        for given in wrong:
            assert ask(server, path, MAIL, Authorization=given)[0] == (401 if "keep" in path else 403), (
                path,
                given,
            )
        # Any page can make a browser send a GET, with the secret and with no Origin.
        assert ask(server, path, method="GET", Authorization=basic(secret))[2] == "<!doctype html>\n"
    assert ask(server, f"/api/act/send?secret={secret}", MAIL, Cookie=f"secret={secret}")[0] == 403
    assert client.summary("lead").turn_count == 0

    assert "lead" in ask(server, "/api/view/trees", Authorization=basic(secret))[2]
    assert ask(server, "/api/act/send", MAIL, Authorization=basic(secret))[0] == 200
    assert client.wait("lead").text == "sent"


def test_a_foreign_host_or_origin_is_refused_even_with_the_secret(client, server):
    client.new("lead")
    assert ask(server, "/api/ticket", Authorization=f"Ticket {server.ticket}", Host="other.example")[0] == 403
    key, port = basic(sign_in(server)), server.port
    hosts = [
        f"other.example:{port}",
        "localhost.other.example",
        "127.0.0.1.other.example",
        "192.0.2.1",
        "[",
        "",
    ]
    origins = ["http://other.example", "null", f"http://127.0.0.1:{port + 1}", "http://127.0.0.1", ""]
    for headers in [{"Host": each} for each in hosts] + [{"Origin": each} for each in origins]:
        for method, path in ("POST", "/api/act/send"), ("OPTIONS", "/api/act/send"), ("GET", "/"):
            assert ask(server, path, MAIL, method, Authorization=key, **headers)[0] == 403, headers
    assert client.events("lead", kinds=["queued", "user_message"]) == []
    tunnel = {"Host": "localhost:7400", "Origin": "http://localhost:7400"}
    assert ask(server, "/api/check", Authorization=key, **tunnel)[0] == 204


def test_every_answer_has_the_policy_and_bad_input_gets_its_cause(server):
    key = basic(sign_in(server))
    for method, path in (
        ("GET", "/"),
        ("GET", "/static/main.js"),
        ("GET", "/static/none"),
        ("POST", "/api/view/"),
    ):
        headers = ask(server, path, method=method)[1]
        assert headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
        assert "unsafe" not in headers["Content-Security-Policy"]
        assert (headers["Cache-Control"], headers["Set-Cookie"]) == ("no-store", None)
    assert ask(server, "/static/../guard.py", method="GET")[0] == 404
    assert ask(server, "/api/act/send", Authorization=key, Content_Length=str(MOST_BODY_BYTES + 1))[0] == 413
    for name, body, cause in [
        ("send", b'{"message": "\xff"}', "UTF-8"),
        ("send", "[]", "Expected `object`"),
        ("send", '{"session": "lead"}', "The message is empty"),
        ("send", MAIL, "No session is named 'lead'"),
        ("new", '{"goal": "x", "directory": "/", "capacity": "many"}', "The capacity will not do"),
        ("new", '{"goal": "x", "directory": "/", "budget": "nan"}', "JSON"),
        ("remove", "{}", "no such action"),
    ]:
        status, _, said = ask(server, f"/api/act/{name}", body, Authorization=key)
        assert (status, cause in said) == (400, True), said
    assert "no page at this address" in ask(server, "/api/view/else", Authorization=key)[2]
    assert "No session is named" in ask(server, "/api/view/session/%3Cb%3E?from=x", Authorization=key)[2]


def test_a_ticket_works_once_and_runs_out():
    now = [0]
    admission = Admission(lambda: now[0])
    first, second = admission.new_ticket(), admission.new_ticket()
    assert [admission.redeem(first), admission.redeem(first)] == [admission.secret, None]
    now[0] = TICKET_SECONDS
    assert admission.redeem(second) is None
    assert Admission().secret != admission.secret


def test_it_listens_only_on_loopback_unless_told_otherwise(acpmux, serve):
    def listening(server):
        sockets = psutil.Process(server.process.pid).net_connections("inet")
        return [each.laddr.ip for each in sockets if each.status == "LISTEN"]

    assert listening(server := serve()) == ["127.0.0.1"]
    assert "Address already in use" in acpmux("web", "--port", server.port, code=1).stderr
    assert "Give another --listen" in acpmux("web", "--listen", "a..b", code=1).stderr
    named = serve("web", "--listen", "localhost")
    assert named.origin == f"http://localhost:{named.port}"
    assert listening(named) == [socket.getaddrinfo("localhost", 0)[0][4][0]]


def test_the_link_is_not_printed_to_a_file(acpmux, tmp_path):
    with open(tmp_path / "nohup.out", "w") as file:
        assert "from a file" in acpmux("web", stdout=file, code=1).stderr
    assert (tmp_path / "nohup.out").read_text() == ""


@pytest.mark.parametrize(
    "command",
    [
        "{acpmux} web",
        "env -i HOME={empty} ACPMUX_HOME={home} {acpmux} web",
        "env -i HOME={empty} {acpmux} web",
        "env -i HOME={empty} {acpmux} demo --web",
    ],
)
def test_an_agent_cannot_start_it_even_as_an_orphan(client, acpmux, home, tmp_path, command):
    (empty := tmp_path / "empty").mkdir()
    line = command.format(acpmux=acpmux.program, home=home, empty=empty)
    script = (
        f"until test -e gate; do sleep 0.05; done; ({line} 2>&1; echo exit $?) | cat > new; mv new printed"
    )
    client.new("lead", cwd=tmp_path, policy="approve-all")
    client.ask("lead", f"sh (setsid sh -c {shlex.quote(script)} > /dev/null 2>&1 &)")
    (tmp_path / "gate").touch()
    until((tmp_path / "printed").exists)
    printed = (tmp_path / "printed").read_text()
    assert "an agent cannot start it" in printed and printed.endswith("exit 5\n")
    assert list(empty.iterdir()) == []
