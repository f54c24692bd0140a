"""Start, stop or inspect the daemon."""

from typing import Any

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.root import Group, examples
from acpmux_actors.client import Client
from acpmux_actors.client.local import LocalEndpoint
from acpmux_actors.client.shutdown import stop_daemon
from acpmux_actors.core.errors import Refusal
from acpmux_actors.system.home import Home
from acpmux_actors.view.text import some


@click.group(cls=Group, epilog=examples("acpmux daemon status", "acpmux daemon restart"))
def daemon() -> None:
    """Start, stop or inspect the daemon. Other commands start it by themselves."""


def _report_status(*, start: bool) -> None:
    with Client(start=start) as client:
        state = client.status()
    output.report(state, f"daemon {state.version} is running, pid {state.pid}, on {state.socket}")


@daemon.command(epilog=examples("acpmux daemon start"))
def start() -> None:
    """Start it in the background, and return once it is ready."""
    _report_status(start=True)


@daemon.command(epilog=examples("ACPMUX_HOME=/srv/acpmux acpmux daemon run"))
def run() -> int:
    """Run it in the foreground, as under a service manager."""
    from acpmux_actors.daemon import main

    return main.run(Home(), foreground=True)


@daemon.command(epilog=examples("acpmux daemon status --json"))
def status() -> None:
    """Say whether it runs, and exit with 1 if not."""
    _report_status(start=False)


@daemon.command(epilog=examples("acpmux daemon restart"))
@click.option("--force", is_flag=True, help="Restart even if an upgrade means that running turns are cut.")
@click.option("--repair", is_flag=True, help="Write the store anew, without the damaged parts of its logs.")
def restart(force: bool, repair: bool) -> None:
    """Replace it and read config.json again. Running turns go on."""
    from acpmux_actors.daemon.config import ConfigFile

    endpoint = LocalEndpoint(home := Home())
    ConfigFile(home.config).read()  # a slip in it must not cost the daemon that works
    if not force and endpoint.has_daemon() and endpoint.has_host_of_other_version():
        _refuse_to_cut_turns()
    stop_daemon(endpoint, keep_agents=True)
    if repair:
        from acpmux_actors.store.opening import repair_store

        repair_store(home)
    _report_status(start=True)


def _refuse_to_cut_turns() -> None:
    with Client(start=False) as client:
        names = [each.name for each in client.sessions() if each.turn and not each.host]
    if names:
        raise Refusal(
            "daemon.busy",
            f"The running turns of {some(names)} belong to another version of acpmux, and this one cannot "
            "take them over. Restart when they have ended, or cut them with `acpmux daemon restart --force`.",
            sessions=names,
        )


@daemon.command(epilog=examples("acpmux daemon stop"))
def stop() -> None:
    """Cancel running turns, pause those trees, and end every process."""
    answer = stop_daemon(LocalEndpoint(Home()))
    result: dict[str, Any] = {"ok": True, "paused": [], "unreachable": {}}
    result |= {**(answer or {}), "stopped": bool(answer)}
    output.report(result, "daemon stopped" if answer else "no daemon was running")
    if paused := result["paused"]:
        output.note(f"Paused {some(paused)}. `acpmux tree` says how to go on.")
    for host, names in result["unreachable"].items():
        output.note(
            (f"warning: {host} was unreachable, so {some(names)} may still be running there. ", "yellow"),
            "Once it is back, run `acpmux daemon start`, then stop again.",
        )


@daemon.command(epilog=examples("acpmux daemon schema > acpmux-schema.json"))
def schema() -> None:
    """Print the JSON Schema of its methods and events."""
    from acpmux_actors.daemon.schema import render

    click.echo(render().removesuffix("\n"))
