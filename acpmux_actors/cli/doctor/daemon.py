"""The home's daemon, and its sessions."""

from collections.abc import Iterator
from contextlib import contextmanager

from acpmux_actors import __version__
from acpmux_actors.cli.doctor.finding import Finding
from acpmux_actors.client import Client, Refusal
from acpmux_actors.client.local import LocalEndpoint
from acpmux_actors.client.shutdown import stop_daemon
from acpmux_actors.system.home import Home
from acpmux_actors.view.text import count


@contextmanager
def reach(home: Home, unfinished: int) -> Iterator[tuple[Client | None, Finding]]:
    """A client, if there is a daemon to be had. One that was started for the check is stopped again."""
    endpoint = LocalEndpoint(home)
    with Client(endpoint=endpoint) as client:
        try:
            was_running = endpoint.has_daemon()
            finding = None if was_running else _why_not_start(endpoint, unfinished)
            if not finding:
                status = client.status()
        except Refusal as refusal:
            finding = Finding("daemon", "problem", refusal.message, f"Its log is {home.log}.")
        if finding:
            yield None, finding
        elif not was_running:
            try:
                yield client, Finding("daemon", "ok", "not running, and starts on demand")
            finally:
                if all(each.status == "idle" for each in client.sessions()):  # or someone has begun to use it
                    stop_daemon(endpoint)
        elif status.version != __version__:
            detail = f"version {status.version} is running, and this command is version {__version__}"
            yield client, Finding("daemon", "problem", detail, "Run `acpmux daemon restart`.")
        else:
            detail = f"version {status.version} is running, pid {status.pid}"
            yield client, Finding("daemon", "ok", detail, facts={"pid": status.pid})


def _why_not_start(endpoint: LocalEndpoint, unfinished: int) -> Finding | None:
    """A daemon would set those sessions to work, which costs tokens, and stopping it would pause them."""
    if unfinished or endpoint.has_host():
        waiting = count(unfinished, "session") if unfinished else "its host"
        detail = f"not running, with {waiting} waiting for it"
        return Finding("daemon", "problem", detail, "Run `acpmux daemon start`.")
    return None


def check_notify_command(client: Client) -> Finding:
    """It is not run for the check, since that would tell the person something untrue."""
    if problem := client.status().notify_problem:
        return Finding("notifications", "problem", problem, "Correct `notifyCommand` in config.json.")
    return Finding("notifications", "ok", "notifyCommand is found, and has not failed")


def check_sessions(client: Client) -> Iterator[Finding]:
    for summary in client.sessions():
        if summary.tools_connected is False and client.summary(summary.session_id).pid:
            yield Finding(
                f"session {summary.name}",
                "problem",
                "its tools never connected, so it cannot start agents or send mail",
                f"Check that the {summary.harness} agent starts the `mcpServers` that it is given.",
            )
