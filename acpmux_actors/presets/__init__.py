"""The harnesses. Each agent's quirks live in its preset and nowhere else."""

import re
from functools import cache

from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.settings import Settings
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.presets.base import Preset
from acpmux_actors.presets.claude import Claude
from acpmux_actors.presets.codex import Codex
from acpmux_actors.presets.gemini import Gemini
from acpmux_actors.presets.opencode import OpenCode
from acpmux_actors.presets.scripted import Scripted
from acpmux_actors.presets.unknown import Unknown
from acpmux_actors.protocol.acp import dig

REAL: dict[str, Preset] = {"claude": Claude(), "codex": Codex(), "opencode": OpenCode(), "gemini": Gemini()}
BUILT_IN: dict[str, Preset] = {**REAL, "scripted": Scripted()}
_UNKNOWN = Unknown()

# The names that no policy approves an edit to, or below.
SETTINGS_FILES = sorted(
    {".git", ".acpmux.json", ".claude.json"}
    | {pattern.partition("/")[0] for preset in REAL.values() for pattern in preset.project_files}
)

# What may come before the program in an argv: a launcher, its subcommand, an option or a variable.
_LAUNCHING = re.compile(r"(.*/)?(env|node|npx|npm|bunx?|pnpx|pnpm|yarn)|exec|dlx|x|-.*|\w+=.*")


def preset_for(harness: str, settings: Settings, recognised: str | None = None) -> Preset:
    """`recognised` is what `recognise` made of the agent's greeting."""
    entry = settings.harnesses.get(harness)
    stated, argv = (entry.preset, entry.argv) if entry else (None, None)
    return BUILT_IN.get(stated or recognised or (argv and _started_by(tuple(argv))) or harness, _UNKNOWN)


@cache
def _started_by(argv: tuple[str, ...]) -> str | None:
    """The built-in harness whose program or package this starts."""
    word = next((word for word in argv if not _LAUNCHING.fullmatch(word)), "")
    for harness, preset in REAL.items():
        program, package = re.escape(preset.program[0]), re.escape(preset.package)
        if re.fullmatch(rf"(.*/)?{program}|{package}(@.*)?|.*/node_modules/{package}(/.*)?", word):
            return harness
    return None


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
