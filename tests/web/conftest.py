"""A real `acpmux web`, and Chromium on it. Any error of either fails the test."""

import json
import os
import signal
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from acpmux_actors.harness.demo.landing.project import DemoProject
from tests.rig.waiting import PATIENCE_SECONDS
from tests.web.browsers import LAPTOP, launch_options

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


class Server:
    def __init__(self, process):
        self.process = process
        line = process.stdout.readline()
        assert line, process.stderr.read()
        self.link = json.loads(line)["url"]
        self.origin, self.ticket = self.link.split("/#ticket=")
        self.port = urlsplit(self.link).port

    def stop(self):
        if self.process.returncode is None:
            self.process.send_signal(signal.SIGINT)
            assert ("".join(self.process.communicate()).strip(), self.process.returncode) == ("", 130)


@pytest.fixture
def serve(acpmux):
    started = []

    def start(*args, **options):
        started.append(Server(acpmux.start("--json", *(args or ["web"]), **options)))
        return started[-1]

    yield start
    for each in started:
        each.stop()


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture(scope="session")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium


@pytest.fixture(scope="session")
def browser(chromium):
    with chromium.launch(**launch_options()) as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """`visit(server, address)` signs a new browser in. Its page takes addresses without the origin."""
    contexts, problems = [], []

    def note(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            problems.append(message.text)

    def open_page(server, address="/", device=LAPTOP):
        contexts.append(context := browser.new_context(base_url=server.origin, **device))
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        context.on("console", note)
        context.on("weberror", lambda error: problems.append(error.error))
        context.on(
            "request", lambda each: urlsplit(each.url).port == server.port or problems.append(each.url)
        )
        page = context.new_page()
        page.goto(f"{address}#ticket={server.ticket}")
        expect(page.locator("#main")).to_be_visible()
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture
def page(visit, server):
    return visit(server)


@pytest.fixture
def project(tmp_path):
    os.mkdir(tmp_path / "project")
    return DemoProject(str(tmp_path / "project"))
