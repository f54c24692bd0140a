"""The harnesses. Each agent's quirks live in its preset and nowhere else."""

from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.settings import Settings
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.presets.base import Preset
from acpmux_actors.presets.claude import Claude
from acpmux_actors.presets.codex import Codex
from acpmux_actors.presets.gemini import Gemini
from acpmux_actors.presets.opencode import OpenCode
from acpmux_actors.presets.scripted import Scripted
from acpmux_actors.protocol.acp import dig

REAL: dict[str, Preset] = {"claude": Claude(), "codex": Codex(), "opencode": OpenCode(), "gemini": Gemini()}
BUILT_IN: dict[str, Preset] = {**REAL, "scripted": Scripted()}
_PLAIN = Preset()


SETTINGS_FILES = [".git", ".acpmux.json"]  # the names that no policy approves an edit to, or below


def preset_for(harness: str, settings: Settings, recognised: str | None = None) -> Preset:
    """`recognised` is what `recognise` made of the agent's greeting."""
    entry = settings.harnesses.get(harness)
    return BUILT_IN.get((entry and entry.preset) or recognised or harness, _PLAIN)


def recognise(greeting: Json) -> str | None:
    """The built-in harness whose agent answers `initialize` like this."""
    name = dig(greeting, "agentInfo", "name")
    return next((harness for harness, preset in REAL.items() if preset.agent_name == name), None)


def program_for(harness: str, settings: Settings) -> list[str]:
    entry = settings.harnesses.get(harness)
    if program := (entry and entry.argv) or preset_for(harness, settings).program:
        return program
    known = ", ".join({**BUILT_IN, **settings.harnesses})
    raise Refusal(
        "harness.unknown",
        f"No harness is named {harness[:80]!r}. Use one of {known}, or add it to `harnesses` in config.json.",
    )
