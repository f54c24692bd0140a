"""The entries of `hosts`."""

import os

from acpmux_actors.cli.doctor.finding import Finding
from acpmux_actors.cli.doctor.probe import probe
from acpmux_actors.client import Client, Refusal
from acpmux_actors.core.settings import HostEntry


def check(client: Client | None, name: str, entry: HostEntry) -> Finding:
    """Through the home's own daemon, since the login runs with that daemon's environment."""
    subject = f"host {name}"
    if not client:
        return Finding(subject, "note", "not checked, since that takes the daemon")
    try:
        for folder in entry.dirs or ["/"]:
            session = probe(
                client, f"doctor-{os.urandom(4).hex()}", harness="scripted", host=name, cwd=folder
            )
            if not session.tools_connected:
                raise Refusal("start.failed", "An agent starts there, but its tools never connected.")
    except Refusal as refusal:
        if refusal.reason == "permission.person_required":
            return Finding(subject, "note", "not checked, since only the person may")
        return Finding(subject, "problem", refusal.message, f"Check `hosts.{name}` in config.json.")
    return Finding(subject, "ok", "starts an agent, which connects to the tools")
