import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import click
import pytest

from acpmux_actors.cli.root import acpmux as root
from tests.cli.watching import terminal


def every_command(command, path=()):
    yield path, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from every_command(command.get_command(context, name), (*path, name))


def parse(example):
    words, found = shlex.split(example), root
    while words and isinstance(found, click.Group):
        found = found.get_command(click.Context(found), words.pop(0))
    found.make_context(example, words)


def test_every_command_has_examples_and_takes_json():
    for path, command in every_command(root):
        text = command.get_help(click.Context(command))
        assert "Example" in text, path
        assert "--json" in text, path


def test_every_example_in_help_parses(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path, command in every_command(root):
        examples = re.findall(r"(?<!/)\bacpmux ([^|<>#\n)]*)", command.epilog)
        assert examples or path == ("host",), path  # the daemon runs that one
        for example in examples:
            parse(example)


def test_the_manual_has_every_command():
    manual = (Path(__file__).parents[2] / "docs/commands.md").read_text()
    for path, command in every_command(root):
        if not isinstance(command, click.Group):
            assert re.search(f"(`|acpmux ){' '.join(path)}[ `]", manual), path


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("sned lead hi", "Did you mean `acpmux send`?"),
        ("cancel lead", "Did you mean `acpmux session cancel`?"),
        ("logs lead", "Did you mean `acpmux session tail`?"),
        ("stop", "Did you mean `acpmux daemon stop`?"),
        ("stop lead", "Did you mean `acpmux session cancel`?"),
        ("run fix the tests", "Put TEXT in quotes."),
        ("new --capacity 0", "'--capacity': give 1 or more."),
        ("session", "Missing command"),
        ("session turn-cap lead --minutes 1441", "1 to 1440 minutes"),
        ("session turn-cap lead --off --clear", "only one of --off and --clear"),
        ("wait lead --timeout nan", "number of seconds"),
        ("wait lead --timeout 3w", "such as 90s"),
        ("new --max-tokens 2x", "500k or 2M"),
        ("new --max-turns 1.5", "whole number"),
        ("trust --list --revoke", "only one of"),
        ("send lead", "nothing to send"),
    ],
)
def test_a_usage_error_obeys_json_and_starts_nothing(acpmux, home, command, advice):
    done = acpmux(*command.split(), "--json", code=2)
    assert done.stdout == ""
    assert advice in json.loads(done.stderr)["error"]["message"]
    assert os.listdir(home) == ["config.json"]


def test_json_works_at_any_place_but_not_after_two_dashes(acpmux, client):
    client.new("lead")
    for place in range(4):
        command = ["session", "info", "lead"]
        command.insert(place, "--json")
        assert json.loads(acpmux(*command).stdout)["name"] == "lead"
    assert acpmux("send", "lead", "--", "--json").stdout == "You said: --json\n"
    error = acpmux.json("last", "laed", code=4)["error"]
    assert (error["code"], error["reason"]) == (-32002, "session.not_found")


def test_completion_offers_session_names_and_never_starts_a_daemon(acpmux, client, home):
    def completions(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" ")), "_ACPMUX_COMPLETE": "bash_complete"}
        return [offer.partition(",")[2] for offer in acpmux(env=words).stdout.split()]

    assert "_ACPMUX_COMPLETE=zsh_complete" in acpmux("completion", "zsh").stdout
    assert completions("acpmux session tu") == ["turn-cap"]
    assert completions("acpmux send le") == []
    assert os.listdir(home) == ["config.json"]
    client.new("lead")
    client.new("other")
    assert completions("acpmux send le") == ["lead"]


def test_colour_needs_a_terminal_and_obeys_no_color(acpmux):
    assert "\x1b" not in acpmux("sned", code=2).stderr
    with terminal(acpmux, "sned") as screen:
        assert "\x1b[31m" in screen.expect("--help")
    with terminal(acpmux, "sned", NO_COLOR="1") as screen:
        assert "\x1b" not in screen.expect("--help")


def test_undecodable_input_and_a_closed_pipe_give_no_traceback(acpmux, client):
    acpmux("new", "-n", "lead", env={"ODD": "\udcff"})
    assert "not UTF-8" in acpmux("send", "lead", "echo a\udcffb", code=1).stderr
    assert "not UTF-8" in acpmux("send", "lead", "-", input="echo c\udcffd", code=1).stderr
    client.ask("lead", "echo céd")
    assert acpmux("last", "lead", env={"PYTHONIOENCODING": "ascii"}).stdout == "c?d\n"
    reader, writer = os.pipe()
    os.close(reader)
    assert acpmux("ls", stdout=writer, code=1).stderr == ""
    os.close(writer)


@pytest.mark.parametrize("command", ["ls", "send lead hi --no-wait"])
def test_the_quick_commands_import_nothing_heavy(acpmux, client, command):
    client.new("lead")
    report = acpmux(*command.split(), env={"PYTHONPROFILEIMPORTTIME": "1"}, stdout=subprocess.DEVNULL).stderr
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "click" in imported
    assert not imported & {
        "msgspec",
        "asyncio",
        "rich",
        "psutil",
        "subprocess",
        "sqlite3",
        "pykka",
        "tempfile",
    }
