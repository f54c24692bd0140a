"""What only the real process of the scripted agent does."""

import json

import pytest

from acpmux_actors import Refusal


def test_it_runs_an_allowed_shell_command_in_its_directory_and_restores_from_disk(client, tmp_path):
    client.new("solo", cwd=tmp_path, policy="approve-all")
    assert client.ask("solo", "sh echo hi > made; echo oops >&2; exit 3").text == "oops\nexit 3"
    assert (tmp_path / "made").read_text() == "hi\n"
    with pytest.raises(Refusal, match=r"(?s)code 7.*the script said exit"):
        client.ask("solo", "exit 7")
    assert "\nexit 7" in client.ask("solo", "recall").text


def test_a_bad_script_file_fails_the_start_with_the_remedy(client, home, tmp_path):
    script = tmp_path / "script.py"
    config = {"harnesses": {"scripted": {"env": {"ACPMUX_SCRIPT": str(script)}}}}
    (home / "config.json").write_text(json.dumps(config))
    with pytest.raises(Refusal, match="Set ACPMUX_SCRIPT to a script's full path"):
        client.new("solo", harness="scripted")
    script.write_text("print('noise')")
    with pytest.raises(Refusal, match="has no SCRIPTS"):
        client.new("solo", harness="scripted")
