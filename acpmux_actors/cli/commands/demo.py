"""See a scripted swarm work, with no agent or key."""

import signal

import click

from acpmux_actors.cli import failure, output
from acpmux_actors.cli.demo_view import DemoView
from acpmux_actors.cli.root import examples
from acpmux_actors.client import scratch
from acpmux_actors.harness.demo.promises import figures, promises
from acpmux_actors.harness.demo.scenario import CONFIG, play
from acpmux_actors.harness.demo.tally import Tally


@click.command(epilog=examples("acpmux demo", "acpmux demo --json"))
def demo() -> int:
    """Run a scripted swarm through a real daemon, show it live, and check the outcome against its log.

    It needs no agent, key or network. It uses a scratch home, and leaves no process or file. The exit
    code is 1 if the log contradicts a promise.
    """
    # A signal is acted on between two looks at the swarm, so that it cannot cut short starting or stopping.
    signals: list[int] = []
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, lambda number, frame: signals.append(number))

    def watch(tally: Tally) -> None:
        if signals:
            raise KeyboardInterrupt
        view.show(tally)

    with scratch(CONFIG) as client, DemoView() as view:
        tally = play(client, watch)
    verdicts = promises(tally)
    kept = all(promise.kept for promise in verdicts)
    if output.as_json():
        output.print_json({"ok": kept, **figures(tally), "promises": [each._asdict() for each in verdicts]})
    else:
        view.conclude(tally, verdicts)
    return 0 if kept else failure.FAILED
