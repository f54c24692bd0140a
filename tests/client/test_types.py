"""What a type checker knows of results, and that it is true of them."""

import inspect
import json
from pathlib import Path

import pytest

from acpmux_actors.client import Record, channel
from acpmux_actors.client.verbs import Verbs, verb
from acpmux_actors.protocol import wire
from acpmux_actors.view import asks

PROGRAM = """
from acpmux_actors import AsyncClient, Client

async def main(client: Client, later: AsyncClient) -> None:
    client.new("lead").session_id.upper()
    client.new("lead").sesion_id
    client.set_budget("lead").spent.turnz
    (await later.wait("lead")).failed[0].reeson
    [event.sequence for event in client.iter_events("lead")]
"""


def test_a_misspelt_field_is_a_type_error(monkeypatch):
    api = pytest.importorskip("mypy.api")
    monkeypatch.chdir(Path(__file__).parents[2])
    report, _, _ = api.run(["--strict", "--config-file=", "--no-error-summary", "-c", PROGRAM])
    assert [line.split('"')[3] for line in report.splitlines()] == [
        "sesion_id",
        "turnz",
        "reeson",
        "sequence",
    ]


def test_no_verb_has_any_in_its_signature_which_would_hide_its_types():
    names = [name for name, member in vars(Verbs).items() if isinstance(member, verb)]
    assert "new" in names
    assert [name for name in names if "Any" in str(inspect.signature(getattr(Verbs, name)).parameters)] == []


def test_the_requests_of_the_released_daemon_can_be_answered_so_that_it_can_be_replaced(
    client, logged, monkeypatch
):
    def as_released(fields):
        newer = ("command", "directory", "always", "rules") if "permissionId" in fields else ("questions",)
        return Record({key: value for key, value in fields.items() if key not in newer})

    client.new("lead", "ask")
    logged("lead", "permission_request")
    monkeypatch.setattr(channel, "_decode", json.JSONDecoder(object_hook=as_released).decode)
    assert client.asked().questions == []
    assert asks.subject(client.allow("lead")) == "Edit a file"


def test_a_field_that_the_daemon_left_out_has_the_wires_default(client):
    summary = client.new("lead")
    assert client.send("lead", "hi").duplicate is False
    older = Record({key: summary[key] for key in summary if key not in ("notes", "pauseCause")})
    assert (older.notes, older.pause_cause) == ([], None)
    assert all(hasattr(summary, name) for name in wire.Summary.__struct_fields__)
    assert not hasattr(summary, "duplicate")
