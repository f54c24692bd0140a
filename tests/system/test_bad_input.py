"""Whatever comes in, the answer names the cause and the remedy, and the daemon carries on."""

import copy
from random import Random

import pytest

from acpmux_actors.daemon.schema import METHODS
from tests.rig.processes import kill
from tests.rig.waiting import until
from tests.system.examples import EXAMPLES
from tests.system.site import mail, size

OF_EACH_TYPE = ["text", 7, 1.5, True, [[]], {"a": {}}]
ODD = [None, "", " ", "\0", "a\0b", "a=b", "\ud83d", "a/b", "../..", "%", "\x1b[2J", "é" * 300, "x" * 70_000]
ODD += [0, -1, 2**31, 2**53, 2**63 - 1, 2**63, 2**64, 10**30, 1e308, [], [None], [{}], {}, {"type": "text"}]
ODD += [{"": ""}, {"A=B": "\0"}, [{"type": "image"}], [{"type": 7}], *OF_EACH_TYPE]

MALFORMED = {
    b"hello": -32700,
    b"{": -32700,
    b'{"jsonrpc": "2.0", "id": 1, "method": "_acpmux/status",}': -32700,
    b"{}{}": -32700,
    b"\xff\xfe\x00": -32700,
    b"GET / HTTP/1.1\r": -32700,
    b'{"id": 1, "method": "_acpmux/status", "params": ' + b"[" * 100_000: -32700,
    b"7": -32600,
    b"null": -32600,
    b"[]": -32600,
    b"{}": -32600,
    b'{"jsonrpc": "2.0", "id": 1, "method": 7}': -32600,
    b'{"jsonrpc": "2.0", "id": 1, "method": "_acpmux/stats"}': -32601,
    b'{"jsonrpc": "2.0", "id": 1, "method": "_acpmux/info"}': -32602,
    b'{"jsonrpc": "2.0", "id": 1, "method": "_acpmux/info", "params": ["target"]}': -32602,
}


def places(value, path=()):
    """The path of every value inside, with that value."""
    inside = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, each in inside:
        yield (*path, key), each
        yield from places(each, (*path, key))


def replaced(params, path, value):
    parent = params = copy.deepcopy(params)
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    return params


@pytest.fixture
def undisturbed(site):
    """Afterwards it is the same daemon, and a turn and the mail behind it have come to no harm."""
    gate = site.folder / "gate"
    site.configure(harnesses={"absent": {"argv": ["no-such-agent-program"]}})
    site.new("target")
    site.new("gated", str(gate))
    site.client.send("gated", "waiting mail")
    daemon = site.daemon
    yield
    gate.touch()
    assert site.client.wait("gated").state == "done"
    assert [each.body for each in site.journal("gated", "mail") if each.kind == "person"] == [
        str(gate),
        "waiting mail",
    ]
    assert site.daemon == daemon


def test_every_method_has_an_example():
    assert EXAMPLES.keys() == METHODS.keys()


def test_each_malformed_line_gets_its_error_and_the_connection_goes_on(site, undisturbed):
    wire = site.wire()
    codes = {}
    for line in MALFORMED:
        wire.socket.sendall(line + b"\n")
        wire.request("_acpmux/status")
        while "result" not in (message := wire.take()):
            codes[line] = message.error.code
            assert message.error.data.reason != "internal"
    assert {line[:60]: code for line, code in codes.items()} == {
        line[:60]: code for line, code in MALFORMED.items()
    }

    wire.socket.sendall(wire.line("session/prompt", **mail("gated", "half a line"))[1][:-20])
    wire.close()


def test_a_value_of_the_wrong_type_is_refused_by_its_name_in_every_method(site, undisturbed):
    wire, wrong = site.wire(), []
    for method, example in EXAMPLES.items():
        for path, right in places(example):
            name = "env" if "env" in path else next(key for key in reversed(path) if isinstance(key, str))
            for value in OF_EACH_TYPE:
                is_whole_dollars = (type(right), type(value)) == (float, int)
                is_a_switch = (name, value) == ("value", True)  # as an option may be
                if type(value) is type(right) or is_whole_dollars or is_a_switch:
                    continue
                error = wire.attempt(method, **replaced(example, path, value)).get("error")
                if not (error and error.code == -32602 and name in error.message):
                    wrong.append((method, path, value, error))
    assert wrong == []


def test_an_unknown_session_is_answered_with_near_names_by_every_method(site, undisturbed):
    wire = site.wire()
    for method, example in EXAMPLES.items():
        if "sessionId" in example:
            error = wire.attempt(method, **example | {"sessionId": "tagret"}).error
            assert (error.code, error.data.reason) == (-32002, "session.not_found"), method
            assert "target" in error.message
    assert "target" in site.acpmux("send", "tagret", "hello", code=4).stderr
    assert [session.name for session in site.client.sessions()] == ["target", "gated"]


def test_no_odd_value_or_damaged_line_trips_the_daemon(site, undisturbed):
    random, failures = Random(0), []
    examples = {method: each for method, each in EXAMPLES.items() if method != "_acpmux/shutdown"}
    cases = [
        (method, replaced(example, path, value))
        for method, example in examples.items()
        for path, _ in places(example)
        if path[-1] != "harness"  # so that no agent starts
        for value in ODD
    ]
    random.shuffle(cases)
    for method, params in cases[: size(600, None)]:
        wire = site.wire()  # a new one, since `initialize` may make a connection an agent's
        damaged = bytearray(wire.line(method, **examples[method])[1])
        damaged[random.randrange(len(damaged) - 1)] = random.randrange(256)
        wire.request(method, **params)
        wire.socket.sendall(damaged)
        last = wire.request("_acpmux/pending")
        while not ((message := wire.take()).get("id") == last and "pending" in message.get("result", {})):
            if "error" in message and message.error.data.reason == "internal":
                failures.append((method, str(params)[:300], bytes(damaged), message))
        wire.close()
    assert failures == []
    site.client.resume("target")
    site.client.set_budget("target", turns=None, tokens=None)
    assert site.client.ask("target", "echo alive").text.startswith("alive")


@pytest.mark.parametrize(
    "options",
    [{"env": {"A=B": "c"}}, {"env": {"A": "b\0"}}, {"env": {"": ""}}, {"model": "\0"}, {"cwd": "/a\0b"}],
    ids=str,
)
def test_what_no_process_can_be_started_with_is_refused_and_harms_no_host(site, options):
    host, options = site.host, dict(options)
    params = {"cwd": options.pop("cwd", "/"), "_meta": {"acpmux": options}}
    assert site.wire().attempt("session/new", **params).error.data.reason != "internal"
    assert site.host == host


def test_a_bad_config_stops_the_start_with_the_file_the_key_and_what_is_allowed(site):
    site.configure(permissionPolicy="yolo")
    complaint = site.acpmux("new", code=1).stderr
    assert all(
        word in complaint for word in (str(site.home / "config.json"), "permissionPolicy", "approve-all")
    )

    site.configure(permissionPolicy="ask")
    assert site.acpmux.json("new")["policy"] == "ask"


def test_a_config_that_goes_bad_refuses_new_sessions_and_harms_no_other(site, undisturbed):
    wire = site.wire()
    for text, expected in [
        ('{"defaultCapacity": 0}', "defaultCapacity"),
        ('{"defaultCapactiy": 3}', "defaultCapacity"),
        ('{"loopGuard": }', "line 1"),
        ("", "JSON"),
    ]:
        (site.home / "config.json").write_text(text)
        error = wire.attempt("session/new", cwd="/").error
        assert str(site.home / "config.json") in error.message and expected in error.message
        assert site.client.ask("target", "echo alive").text == "alive"
    site.configure(defaultCapacity=3)
    assert site.new("fresh").tree.capacity == 3


def test_a_config_that_went_bad_does_not_keep_a_revived_daemon_from_its_turns(site):
    site.new("solo", "hang")
    turn = until(lambda: site.client.info("solo").turn)
    (site.home / "config.json").write_text('{"loopGuard": }')
    kill(site.daemon)
    try:
        assert site.acpmux.json("session", "info", "solo")["turn"] == turn
        site.acpmux("daemon", "stop")
    finally:
        site.configure()


def test_what_is_missing_is_named_with_the_remedy_and_leaves_no_session(site, undisturbed):
    (site.folder / "file").touch()
    site.configure(harnesses={"plain-file": {"argv": [str(site.folder / "file")]}})
    wire = site.wire()
    for cwd, options, expected in [
        ("/", {"harness": "absent"}, ["no-such-agent-program", "nstall"]),
        ("/", {"harness": "plain-file"}, [str(site.folder / "file"), "ermission"]),
        ("/", {"harness": "scirpted"}, ["scirpted", "scripted"]),
        ("/", {"model": "huge"}, ["huge", "small", "large"]),
        ("/", {"host": "box"}, ["box", "config.json"]),
        ("/", {"parent": "tagret"}, ["tagret", "target"]),
        (str(site.folder / "gone"), {}, [str(site.folder / "gone")]),
        (str(site.folder / "file"), {}, [str(site.folder / "file"), "directory"]),
        ("relative", {}, ["absolute"]),
        (str(site.project), {"worktree": True}, ["git init"]),
    ]:
        error = wire.attempt("session/new", cwd=cwd, _meta={"acpmux": {"name": "new", **options}}).error
        print(error.message)
        assert error.data.reason != "internal" and all(word in error.message for word in expected), error
    assert [session.name for session in site.client.sessions()] == ["target", "gated"]
