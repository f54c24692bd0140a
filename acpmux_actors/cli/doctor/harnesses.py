"""Each harness: whether it is installed, starts, steers and connects to the tools."""

import os
import shutil
from collections.abc import Callable

import msgspec

from acpmux_actors.cli.doctor.finding import Finding
from acpmux_actors.cli.doctor.probe import probe
from acpmux_actors.client import Client, Refusal, scratch
from acpmux_actors.core.settings import Settings
from acpmux_actors.presets import BUILT_IN, preset_for, program_for
from acpmux_actors.protocol.frames import PYTHON

SCRIPTED = "scripted"
EMPTY = "empty"  # the folder for probes: in a project, an agent would run what its settings name


def check_all(settings: Settings, report: Callable[[Finding], None]) -> None:
    """In a scratch home, which works whatever is wrong with the person's. One at a time, to spare memory."""
    names = list(BUILT_IN | settings.harnesses)
    installed = [name for name in names if _is_installed(name, settings)]
    default = (settings.default_harness or "").partition("/")[0]
    config = {
        "harnesses": msgspec.to_builtins(settings.harnesses),
        "agentStartTimeoutMs": settings.agent_start_timeout_ms,
    }
    with scratch(config) as client:
        os.mkdir(client.home.file(EMPTY))
        for name in names:
            if name in installed:
                report(_try(client, name, settings))
            else:
                detail = f"not installed: there is no program {program_for(name, settings)[0]}"
                install, facts = preset_for(name, settings).install, {"installed": False}
                report(
                    Finding(
                        f"harness {name}", "problem" if name == default else "note", detail, install, facts
                    )
                )
    if installed == [SCRIPTED]:
        report(Finding("agents", "problem", "no real agent is installed", "Install one of those above."))


def _is_installed(name: str, settings: Settings) -> bool:
    program, entry = program_for(name, settings)[0], settings.harnesses.get(name)
    path = (dict(os.environ) | (entry.env if entry else {})).get("PATH")
    return program == PYTHON or shutil.which(program, path=path) is not None


def _try(client: Client, name: str, settings: Settings) -> Finding:
    subject, preset = f"harness {name}", preset_for(name, settings)
    harness = settings.default_harness if (settings.default_harness or "").startswith(f"{name}/") else name
    try:
        session = probe(client, "doctor", harness=harness, cwd=client.home.file(EMPTY))
    except Refusal as refusal:
        cause = refusal.message.replace(preset.login, "").strip()
        remedy = preset.login if preset.login in refusal.message else preset.install
        return Finding(
            subject, "problem", f"does not start: {cause}", remedy, {"installed": True, "starts": False}
        )
    facts = {
        "installed": True,
        "starts": True,
        "steers": session.steers,
        "tools": bool(session.tools_connected),
    }
    steering = "steers" if session.steers else "does not steer (mail reaches a turn on tool results)"
    if session.tools_connected:
        return Finding(subject, "ok", f"starts, {steering}, connects to the tools", facts=facts)
    remedy = (
        "Without them it cannot start agents or send mail. Check that it starts the `mcpServers` it is given."
    )
    return Finding(subject, "problem", f"starts, {steering}, but its tools never connected", remedy, facts)
