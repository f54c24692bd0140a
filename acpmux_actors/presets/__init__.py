"""The harnesses. Each agent's quirks live in its preset and nowhere else."""

from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.settings import Settings
from acpmux_actors.presets.base import Preset
from acpmux_actors.presets.claude import Claude
from acpmux_actors.presets.codex import Codex
from acpmux_actors.presets.gemini import Gemini
from acpmux_actors.presets.opencode import OpenCode
from acpmux_actors.presets.scripted import Scripted

REAL: dict[str, Preset] = {"claude": Claude(), "codex": Codex(), "opencode": OpenCode(), "gemini": Gemini()}
BUILT_IN: dict[str, Preset] = {**REAL, "scripted": Scripted()}
_PLAIN = Preset()


def preset_for(harness: str, settings: Settings) -> Preset:
    entry = settings.harnesses.get(harness)
    return BUILT_IN.get((entry and entry.preset) or harness, _PLAIN)


def program_for(harness: str, settings: Settings) -> list[str]:
    entry = settings.harnesses.get(harness)
    if program := (entry and entry.argv) or preset_for(harness, settings).program:
        return program
    known = ", ".join({**BUILT_IN, **settings.harnesses})
    raise Refusal(
        "harness.unknown",
        f"No harness is named {harness[:80]!r}. Use one of {known}, or add it to `harnesses` in config.json.",
    )
