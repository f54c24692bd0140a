import json
import os
import subprocess

import pytest


@pytest.mark.parametrize("command", ["run -n lead", "new -n lead", "send lead"])
def test_stdin_is_appended_without_its_bom(acpmux, client, command):
    if command.startswith("send"):
        client.new("lead")
    assert "not read" not in acpmux(*command.split(), "--stdin", "Review", input="\ufeff+ café").stderr
    assert client.wait("lead").text == "You said: Review\n\n+ café"


@pytest.mark.parametrize("source", ["pipe", "file"])
def test_unread_input_is_mentioned_and_left_for_the_next_reader(acpmux, tmp_path, source):
    if source == "pipe":
        reader, writer = os.pipe()
        os.write(writer, b"next line")
        os.close(writer)
    else:
        (tmp_path / "list").write_text("next line")
        reader = os.open(tmp_path / "list", os.O_RDONLY)
    with open(reader, "rb") as stdin:
        assert "Add --stdin" in acpmux.start("new", stdin=stdin).communicate()[1]
        stderr = acpmux.start("run", "hi", "--json", stdin=stdin).communicate()[1]
        assert "Add --stdin" in json.loads(stderr)["warnings"][0]
        assert stdin.read() == b"next line"


@pytest.mark.parametrize("stdin", [subprocess.DEVNULL, subprocess.PIPE])
def test_an_input_with_nothing_in_it_is_not_mentioned(acpmux, stdin):
    process = acpmux.start("new", "hi", stdin=stdin)
    assert (process.stderr.read(), process.wait()) == ("", 0)


def test_text_that_is_not_utf8_starts_nothing(acpmux, home):
    assert "not UTF-8" in acpmux("run", "--stdin", "Review", input="caf\udce9", code=1).stderr
    assert os.listdir(home) == ["config.json"]
