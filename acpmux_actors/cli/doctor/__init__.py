"""The checks of `acpmux doctor`. None depends on the success of another."""

from collections.abc import Callable

from acpmux_actors.cli.doctor import daemon, files, probe
from acpmux_actors.cli.doctor.finding import Finding
from acpmux_actors.system.home import Home


def examine(home: Home, report: Callable[[Finding], None]) -> None:
    settings, config = files.check_config(home)
    report(config)
    report(files.check_home(home))
    store, unfinished = files.check_store(home)
    report(store)
    with daemon.reach(home, unfinished) as (client, finding):
        report(finding)
        if client and settings.notify_command:
            report(daemon.check_notify_command(client))
        if client:
            for finding in daemon.check_sessions(client):
                report(finding)
        for name, entry in settings.hosts.items():
            report(probe.check_host(client, name, entry))
    probe.check_harnesses(settings, report)
