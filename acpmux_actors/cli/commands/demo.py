"""See a scripted swarm work, with no agent or key."""

import shutil
import signal
import time
from collections.abc import Callable
from typing import NoReturn

import click

from acpmux_actors.cli import failure, output
from acpmux_actors.cli.demo_view import DemoView
from acpmux_actors.cli.root import examples
from acpmux_actors.client import scratch
from acpmux_actors.client.results import Event
from acpmux_actors.harness.demo.landing import evidence
from acpmux_actors.harness.demo.landing.scenario import land
from acpmux_actors.harness.demo.landing.scripts import ROOT
from acpmux_actors.harness.demo.promises import figures, promises
from acpmux_actors.harness.demo.scenario import CONFIG, play
from acpmux_actors.harness.demo.tally import DemoTally

GLANCE_SECONDS = 0.1


@click.command(epilog=examples("acpmux demo", "acpmux demo --web", "acpmux demo --json"))
@click.option("--web", is_flag=True, help="Watch it on the web page, and answer and merge there.")
def demo(web: bool) -> int:
    """Run a scripted swarm through a real daemon, then land a dozen tasks, and check both outcomes.

    It needs no agent, key or network. It uses a scratch home, and leaves no process or file. The exit
    code is 1 if git or the log contradicts a promise.
    """
    # A signal is acted on between two looks at the swarm, so that it cannot cut short starting or stopping.
    signals: list[int] = []
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, lambda number, frame: signals.append(number))

    def heed_signals() -> None:
        if signals:
            raise KeyboardInterrupt

    if web:
        _on_the_web(heed_signals)

    def watch_swarm(tally: DemoTally) -> None:
        heed_signals()
        view.show(tally)

    def watch_landing(events: list[Event]) -> None:
        heed_signals()
        view.show_landing(events, client.tasks(ROOT))

    with scratch(CONFIG, keep_worktrees=False) as client, DemoView() as view:
        tally, landing = play(client, watch_swarm), None
        view.conclude(f"the {tally.events:,} events in the run's log", verdicts := promises(tally))
        if shutil.which("git"):
            view.begin_landing()
            found = land(client, watch_landing)
            view.conclude("git and the log, after `merge` and `clean`", more := evidence.promises(found))
            landing, verdicts = evidence.figures(found), verdicts + more
        else:
            output.warn("The second half, on tasks and landing, needs git. Install it to see that.")
    kept = all(promise.kept for promise in verdicts)
    if output.as_json():
        listed = [each._asdict() for each in verdicts]
        output.print_json({"ok": kept, **figures(tally), "landing": landing, "promises": listed})
    elif kept:
        command = 'acpmux run --coordinator --check "make test" "GOAL"'
        output.stdout.line("\nNow with a real agent: ", (command, "cyan"))
    return 0 if kept else failure.FAILED


def _on_the_web(heed_signals: Callable[[], None]) -> NoReturn:
    from acpmux_actors.cli.commands.web import shown
    from acpmux_actors.web.demo import scenario

    with (
        scratch(scenario.CONFIG, keep_worktrees=False) as client,
        shown(client, opens=output.can_draw()) as served,
    ):
        output.note(("The agents start when you sign in. Their scratch home goes with the page.", "dim"))
        while not served.admission.has_admitted.wait(GLANCE_SECONDS):
            heed_signals()
        scenario.play(client, heed_signals)
        while True:
            heed_signals()
            time.sleep(GLANCE_SECONDS)
