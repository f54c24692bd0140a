"""Watch, review and approve in a browser."""

import os
import stat
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from acpmux_actors.cli import output
from acpmux_actors.cli.root import examples
from acpmux_actors.client import Client, Refusal
from acpmux_actors.web.admission import TICKET_SECONDS, refuse_agents

if TYPE_CHECKING:
    from acpmux_actors.web.server import Served

LOOPBACK = "127.0.0.1"
OPEN_SECONDS = 60  # for the ticket on a browser's command line, where others can read it


@click.command(epilog=examples("acpmux web --open", "acpmux web --port 7400 --listen 100.64.0.7"))
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="By default a free one.")
@click.option(
    "--listen", default=LOOPBACK, metavar="ADDRESS", help="By default only this machine's loopback."
)
@click.option("--open", "opens", is_flag=True, help="Open it in your browser.")
def web(port: int, listen: str, opens: bool) -> None:
    """Serve a web page on which to watch, review and approve, until Ctrl-C.

    It prints a link that signs one browser in. On a terminal it also prints the secret, for any other.
    """
    with Client() as client, shown(client, listen, port, opens) as served:
        served.has_ended.wait()
    raise Refusal("internal", "The web page's server has failed. Start it again.")


@contextmanager
def shown(client: Client, listen: str = LOOPBACK, port: int = 0, opens: bool = False) -> Iterator["Served"]:
    """Serves the page for that client's home, and tells the person how to get in."""
    if stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
        advice = "Agents could read the link from a file. Print it to a terminal, as in tmux, or to a pipe."
        raise Refusal("command.failed", advice)
    refuse_agents(client)  # which starts the daemon, while an error can still be printed

    from acpmux_actors.web.server import serving

    with serving(client.home, listen, port) as served:
        link = served.link()
        output.report({"url": link}, link)
        output.note((f"The link signs one browser in, within {TICKET_SECONDS // 60} minutes.", "dim"))
        if output.stderr.is_terminal:
            output.note(f"For any other, open {served.origin} and type ", (served.admission.secret, "bold"))
        if not served.is_loopback:
            output.warn("The page is not encrypted. Use it only on a private network that is.")
        output.note(("Ctrl-C stops the page.", "dim"))
        if opens:
            threading.Thread(target=_open, args=[served.link(OPEN_SECONDS)], daemon=True).start()
        yield served


def _open(link: str) -> None:
    """It may last as long as the browser does."""
    import webbrowser

    if not webbrowser.open(link):
        output.note("No browser could be started. Open the link yourself.")
