"""search, models, session model, session open, --attach, export and import."""

import json
import sys
from base64 import b64decode
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def test_search_prints_where_each_match_is_and_agents_text_stays_text(acpmux, client):
    client.new("a")
    client.ask("a", "echo a quince\x1b[2J here")
    lines = acpmux("search", "QUINCE").stdout.splitlines()
    assert [(line.split()[0], line.split()[-4]) for line in lines] == [("a", "reply"), ("a", "echo")]
    assert lines[0].endswith(r"a quince\x1b[2J here")
    assert acpmux.json("search", "quince", "a", "-n", 1)["hasMore"]
    assert acpmux.json("search", "absent")["matches"] == []


def test_models_are_listed_and_chosen(acpmux):
    assert "model   small  (or large)" in acpmux("models", "scripted").stdout
    assert list(acpmux.json("models", "scripted", "absent", code=1)["failed"]) == ["absent"]
    acpmux("new", "-n", "a", "--mode", "plan")
    assert (
        acpmux("session", "model", "a", "large").stdout
        == "model   large  (or small)\nmode    plan  (or default)\n"
    )


def test_attached_files_go_with_the_message_and_a_bad_one_starts_nothing(acpmux, client, tmp_path):
    for name, data in {"a.png": b"\x89PNG", "b.md": "é".encode(), "c.bin": b"\xff\xfe"}.items():
        (tmp_path / name).write_bytes(data)
    assert "neither UTF-8" in acpmux("new", "--attach", tmp_path / "c.bin", "hi", code=2).stderr
    assert client.sessions() == []
    acpmux("run", "-n", "a", "--attach", tmp_path / "a.png", "echo one")
    acpmux("send", "a", "--attach", tmp_path / "b.md", "echo two")
    first, second = (
        each.msg.get("blocks", each.msg["text"]) for each in client.events("a", kinds=["user_message"])
    )
    assert (b64decode(first[0]["data"]), second.splitlines()[1]) == (b"\x89PNG", "é")


def test_open_runs_the_agents_own_program_in_its_directory_and_then_lets_it_go_on(acpmux, client, tmp_path):
    script = (
        '[ "$1" = --cli ] || exec "$0" -P -m acpmux_actors.harness.agent; echo "$PWD $KIND $2 $4"; exit 3'
    )
    harness = {"argv": ["sh", "-c", script, sys.executable], "preset": "claude", "env": {"KIND": "own"}}
    Path(client.home.config).write_text(json.dumps({"harnesses": {"like": harness}}))
    client.new("a", harness="like", cwd=tmp_path)
    client.ask("a", "echo hi")
    assert acpmux("session", "open", "a", "--", "-x", code=1).stdout == f"{tmp_path} own --resume -x\n"
    assert client.info("a").paused is None


def test_a_tree_is_exported_and_imported_under_another_name(acpmux, client, tmp_path):
    client.new("a")
    client.ask("a", "echo hi")
    assert acpmux.json("export", "a", "-o", file := tmp_path / "a.gz")["sessions"] == 1
    assert "-n NAME" in acpmux("import", file, code=1).stderr
    assert acpmux("import", file, "-n", "b").stdout == "b\n"
    assert (acpmux("last", "b").stdout, file.stat().st_mode & 0o777) == ("hi\n", 0o600)
    assert "give it a unit" in acpmux("prune", "--older-than", "14", code=2).stderr
