"""Choosing a model and its effort, attaching files, and opening a conversation in the agent's own program."""

import json
import struct
import zlib

import pytest

from acpmux_actors import Refusal

MODELS = {
    "claude": "sonnet",
    "codex": "gpt-6.2-sol",
    "opencode": "scripted/second",
    "gemini": "gemini-2.5-flash-lite",
}
UNASKED = {"claude": "acceptEdits", "codex": "workspace-write", "gemini": "yolo"}
# How each one's own program takes a prompt with no terminal. Codex's has no such way.
ONE_PROMPT = {"claude": ["-p"], "opencode": ["run"], "gemini": ["--skip-trust", "-p"]}


def png():
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(b"\0\0")) + chunk(b"IEND", b"")


def test_the_chosen_model_and_effort_and_the_attached_files_reach_the_model(
    client, acpmux, model, project, harness
):
    (project / "shot.png").write_bytes(png())
    (project / "notes.txt").write_text("The word is quince.")
    acpmux("new", "-n", "a", "-m", harness, "--effort", "high")
    assert client.info("a").model and client.info("a").mode
    acpmux("session", "model", "a", MODELS[harness])
    acpmux(
        "send",
        "a",
        "--attach",
        project / "shot.png",
        "--attach",
        project / "notes.txt",
        script := model.script(),
    )

    request, shown = script.requests[0], client.info("a")
    sent = json.dumps(request.body)
    assert MODELS[harness].rpartition("/")[2] in request.model and request.model in shown.model
    assert "quince" in sent and ("image/png" in sent or harness == "opencode")  # whose model here has no eyes
    assert (shown.effort == "high" and '"effort": "high"' in sent) == (harness in ("claude", "codex"))
    if harness in UNASKED:
        with pytest.raises(Refusal, match="could not be held to the policy"):
            client.set_model("a", mode=UNASKED[harness])


def test_models_lists_what_every_installed_agent_offers(client, acpmux):
    listed = acpmux.json("models")["harnesses"]
    for harness in MODELS:
        assert len(listed[harness]["model"]["offered"]) > 1, listed[harness]
    assert "high" in listed["codex"]["effort"]["offered"]


def test_a_change_by_slash_model_is_listed_at_once(client, model):
    client.new("a", harness="claude")
    client.ask("a", model.script())
    assert client.info("a").model.startswith("claude-opus")
    client.ask("a", "/model haiku")
    assert client.info("a").model == "haiku"


@pytest.mark.parametrize("harness", ONE_PROMPT)
def test_what_is_said_in_the_agents_own_program_is_known_afterwards(client, acpmux, model, harness):
    client.new("a", harness=harness)
    client.ask("a", f"Remember quince. {model.script()}")
    there = model.script("Noted: medlar.")
    acpmux("session", "open", "a", "--", *ONE_PROMPT[harness], there)
    client.ask("a", back := model.script())

    assert "quince" in there.heard
    assert "medlar" in json.dumps(back.requests[0].body)
