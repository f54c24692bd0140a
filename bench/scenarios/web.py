"""The web page in Chromium. A first view is a whole load of its address, and each time ends with a frame."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import median
from typing import Any

import psutil

from bench.rig.checks import Failed
from bench.rig.history import Shape, lane
from bench.rig.lab import Lab, Numbers
from bench.rig.processes import cpu_ms
from bench.rig.repository import Repository
from bench.rig.subjects import ACPMUX, Acpmux
from tests.rig.waiting import PATIENCE_SECONDS
from tests.web import browsers

SESSIONS = 1000
DIFF_LINES, FILES = 20_000, 20
REST_SECONDS = 1  # between two updates, so that each is timed alone
# Sets `window.shown` to a promise of the time at which an element has the text.
WATCH = """([selector, text, patience]) => { window.shown = new Promise((done, failed) => {
    const has = (element) => element.textContent.includes(text);
    const look = () => [...document.querySelectorAll(selector)].some(has)
        && requestAnimationFrame(() => setTimeout(() => done(Date.now())));
    new MutationObserver(look).observe(document, { childList: true, subtree: true, characterData: true });
    setTimeout(failed, patience);
    look();
}); }"""


class Tab:
    def __init__(self, lab: Lab, page: Any, server: int) -> None:
        self._lab, self._page, self.server = lab, page, psutil.Process(server)
        self._origin = page.url.removesuffix("/")

    def first_view(self, address: str, selector: str, text: str, loads: int = 3) -> float:
        """The slowest, which is usually the server's first of that view."""

        def load() -> float:
            self._page.goto("about:blank")
            start = time.time()
            self._page.goto(self._origin + address, wait_until="commit")
            self._page.evaluate(WATCH, [selector, text, PATIENCE_SECONDS * 1000])
            return self._page.evaluate("window.shown") - start * 1000

        return max(load() for _ in range(loads))

    def update(self, selector: str, cause: Callable[[str], object], text: str = "news {}") -> float:
        """From when `cause` returns, by which the daemon has the news, until its text shows."""

        def one(wanted: str) -> float:
            self._page.evaluate(WATCH, [selector, wanted, PATIENCE_SECONDS * 1000])
            time.sleep(REST_SECONDS)
            cause(wanted)
            start = time.time()
            return self._page.evaluate("window.shown") - start * 1000

        return median(one(text.format(number + 1)) for number in range(self._lab.sizes.repeats))


@contextmanager
def _tab(lab: Lab, acpmux: Acpmux) -> Iterator[Tab]:
    from playwright.sync_api import Error, sync_playwright

    with subprocess.Popen([ACPMUX, "web", "--json"], env=acpmux.env, stdout=subprocess.PIPE) as server:
        try:
            with sync_playwright() as tool, tool.chromium.launch(**browsers.launch_options()) as browser:
                assert server.stdout
                page = browser.new_page(**browsers.LAPTOP)
                page.goto(json.loads(server.stdout.readline())["url"])
                page.wait_for_selector("#main")
                yield Tab(lab, page, server.pid)
        except Error as error:
            raise Failed(f"the page did not show it: {error}") from None
        finally:
            server.kill()


def _requests(lab: Lab, acpmux: Acpmux, tab: Tab) -> float:
    """Each is of another session, whose agent runs already."""
    askers = acpmux.warm([acpmux.new(f"asker-{number}") for number in range(lab.sizes.repeats)])
    return tab.update(".places .tally", lambda _: acpmux.peer.post(askers.pop(), "ask"), "{}")


def large_home(lab: Lab, _browser: str) -> Numbers:
    with lab.acpmux(Shape.retaining(SESSIONS, lab.sizes.events)) as acpmux:
        peer = acpmux.start()
        for name in lane(3), "log":
            peer.result(peer.prompt(name, "echo ready"))
        with _tab(lab, acpmux) as tab:
            numbers = {"needs": tab.first_view("/", ".trees", "task-")}
            numbers["request"] = _requests(lab, acpmux, tab)
            numbers["log"] = tab.first_view("/session/log", ".speech", "ready")
            numbers["speech"] = tab.update(".speech", lambda text: peer.post("log", f"echo {text}"))
            numbers["search"] = tab.first_view("/search?q=news", ".hits", "news 1", loads=1)
            numbers["report"] = tab.first_view("/report/lead", "#report", "lane-00003", loads=1)
            numbers["timeline"] = tab.first_view("/timeline/lead", "#picture", "Sessions", loads=1)
            numbers["tree"] = tab.first_view("/tree/lead", ".rows", "lane-00003")
            numbers["row"] = tab.update(".rows", lambda text: peer.post(lane(3), f"echo {text}"))
            return numbers | _idle(lab, tab)


def _idle(lab: Lab, tab: Tab) -> Numbers:
    def used(processes: list[psutil.Process]) -> float:
        return sum(cpu_ms(each.pid) for each in processes) / lab.sizes.idle_seconds

    time.sleep(lab.sizes.idle_seconds)
    browser = [
        each
        for each in psutil.Process().children(recursive=True)
        if "--type=renderer" in " ".join(each.cmdline())
    ]
    before = used([tab.server]), used(browser)
    time.sleep(lab.sizes.idle_seconds)
    return {"cpu": used([tab.server]) - before[0], "browser_cpu": used(browser) - before[1]}


def long_diff(lab: Lab, _browser: str) -> Numbers:
    with lab.acpmux() as acpmux:
        repository, peer = Repository(acpmux), acpmux.start()
        author = acpmux.new("author", repository.path, worktree=True)
        peer.turn(author, "echo ready")
        worktree = peer.call("_acpmux/info", sessionId=author)["cwd"]
        for file in range(FILES):
            functions = range(DIFF_LINES // FILES // 2)
            with open(f"{worktree}/part_{file:02}.py", "w") as source:
                source.writelines(
                    f'def step_{n}(x):\n    return x * {n} + len("{file}")\n' for n in functions
                )
        with _tab(lab, acpmux) as tab:
            return {
                "diff": tab.first_view("/changes/author", ".file", "step_250"),
                "request": _requests(lab, acpmux, tab),
                "edit": tab.update(".file", lambda text: peer.turn(author, f"write a.txt {text}")),
            }
