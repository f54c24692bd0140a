"""Whether each harness and each entry of `hosts` starts an agent, which connects to the tools."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from acpmux_actors.cli.doctor.finding import Finding
from acpmux_actors.client import Client, Refusal, scratch
from acpmux_actors.client.results import Info
from acpmux_actors.core.settings import HostEntry, Settings
from acpmux_actors.presets import BUILT_IN, preset_for, program_for
from acpmux_actors.protocol.frames import PYTHON
from acpmux_actors.system.spelling import laid_over, with_home
from acpmux_actors.view.swarm import SwarmState

TOOLS_SECONDS = 15  # some agents start their MCP servers only after they have opened the session


def probe(client: Client, name: str, **options: Any) -> Info:
    """The session's `info`, once its tools have connected or the time for that is up."""
    try:
        session = client.new(name, **options)
    except Refusal as refusal:
        refusal.message = refusal.message.removeprefix(f"{name} could not be started: ")
        raise
    try:
        swarm = SwarmState(client.watch(session.session_id))
        for notification in [] if swarm.listed()[0].tools_connected else client.notifications(TOOLS_SECONDS):
            swarm.take(notification)  # which may still be about an earlier probe
            if swarm.summaries.get(session.session_id, session).tools_connected:
                break
        return client.summary(session.session_id)
    finally:
        with suppress(Refusal):
            client.remove(session.session_id)


def check_host(client: Client | None, name: str, entry: HostEntry) -> Finding:
    """Through the home's own daemon, since the login runs with that daemon's environment."""
    subject = f"host {name}"
    if not client:
        return Finding(subject, "note", "not checked, since that takes the daemon")
    try:
        for folder in entry.dirs or ["/"]:
            session = probe(
                client,
                f"doctor-{os.urandom(4).hex()}",
                harness="scripted",
                host=name,
                cwd=folder,
                policy="ask",
            )
            if not session.tools_connected:
                raise Refusal("start.failed", "An agent starts there, but its tools never connected.")
    except Refusal as refusal:
        if refusal.reason == "permission.person_required":
            return Finding(subject, "note", "not checked, since only the person may")
        return Finding(subject, "problem", refusal.message, f"Check `hosts.{name}` in config.json.")
    return Finding(subject, "ok", "starts an agent, which connects to the tools")


SCRIPTED = "scripted"
EMPTY = "empty"  # the folder for probes: in a project, an agent would run what its settings name


def check_harnesses(settings: Settings, report: Callable[[Finding], None]) -> None:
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
        report(_try_sandbox(client, settings))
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


def _try_sandbox(client: Client, settings: Settings) -> Finding:
    """A machine without one has a problem only if that is the default policy."""
    try:
        probe(
            client,
            "doctor",
            harness=SCRIPTED,
            cwd=client.home.file(EMPTY),
            policy="sandboxed",
            worktree=False,
        )
    except Refusal as refusal:
        is_needed = settings.permission_policy == "sandboxed"
        return Finding("sandbox", "problem" if is_needed else "note", refusal.message)
    return Finding("sandbox", "ok", "starts an agent, and refuses a write outside it")


def _is_installed(name: str, settings: Settings) -> bool:
    program, entry = program_for(name, settings)[0], settings.harnesses.get(name)
    env = laid_over(os.environ, entry.env if entry else {})
    return program == PYTHON or shutil.which(with_home(program, env), path=env.get("PATH")) is not None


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
