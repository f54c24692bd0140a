"""Where the secret is and is not, in a browser that keeps a profile on disk."""

import base64
import os
import pty
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
from playwright.sync_api import expect

from tests.rig.waiting import PATIENCE_SECONDS, until
from tests.web.browsers import launch_options
from tests.web.steps import follow, press, sees

DRAFT = "a-draft-that-is-stored"


def holding(texts, word):
    """The names of those that have it, as any of the browser's stores would spell it."""
    spellings = word.encode(), word.encode("utf-16-le"), base64.b64encode(f"acpmux:{word}".encode())[:32]
    return [name for name, text in texts.items() if any(each in text for each in spellings)]


def files_and_commands(*folders):
    texts = {}
    for path in (path for folder in folders for path in folder.rglob("*")):
        with suppress(OSError):
            texts[path] = path.read_bytes() if path.is_file() else b""
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            texts[process.pid] = str((process.cmdline(), process.environ())).encode()
    return texts


def test_it_outlasts_a_reload_and_serves_new_tabs_though_no_file_has_it(
    chromium, client, acpmux, home, tmp_path
):
    @contextmanager
    def browser():
        with chromium.launch_persistent_context(tmp_path / "profile", **launch_options()) as context:
            context.set_default_timeout(PATIENCE_SECONDS * 1000)
            yield context

    client.new("lead", "echo the first words")
    (opener := tmp_path / "opener").write_text('#!/bin/sh\necho "$1" > new; mv new opened\n')
    opener.chmod(0o755)
    screen, terminal = pty.openpty()
    acpmux.start(
        "web", "--open", stdout=terminal, stderr=terminal, env={"BROWSER": str(opener), "NO_COLOR": "1"}
    )
    os.close(terminal)
    shown = ""
    while "Ctrl-C" not in shown:
        shown += os.read(screen, 4096).decode()
    origin, secret = re.search(r"open (\S+) and type (\S+)", shown).groups()
    until((tmp_path / "opened").exists)
    link = (tmp_path / "opened").read_text().strip()

    with browser() as context:
        (page := context.new_page()).goto(link)
        follow(page, "lead")
        page.reload()
        sees(page, "Slots in use")
        page.go_back()
        sees(page, "Nothing needs you")
        assert page.url == f"{origin}/"
        (tab := context.new_page()).goto(f"{origin}/session/lead")
        sees(tab, "the first words")
        tab.get_by_label("Message to lead").fill(DRAFT)
        tab.goto(link)
        sees(tab, "Nothing needs you")
        assert context.cookies() == []
        assert holding(files_and_commands(tmp_path, home), secret) == []

    with browser() as context:
        (page := context.new_page()).goto(link.replace("/#", "/session/lead#"))
        page.get_by_label("Type the secret").fill("wrong")
        press(page, "Sign in")
        expect(page.get_by_text("That is not the secret")).to_be_visible()
        page.get_by_label("Type the secret").fill(f"{secret.upper()} ")
        press(page, "Sign in")
        sees(page, "the first words")
        page.reload()
        sees(page, "the first words")

    texts = files_and_commands(tmp_path / "profile", home)
    assert holding(texts, "/session/lead"), "the browser wrote no history, so this would find nothing"
    assert holding(texts, secret) == []
    os.close(screen)


def test_a_page_on_another_port_gets_neither_the_secret_nor_its_use(client, server, browser):
    heard = []

    class Other(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append((self.headers["Authorization"], self.headers["Cookie"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"<!doctype html><title>Other</title>")

    client.new("lead")
    with ThreadingHTTPServer(("127.0.0.1", 0), Other) as other, browser.new_context() as context:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        (page := context.new_page()).goto(server.link)
        sees(page, "lead")
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        send = """(url) => fetch(url, {
            method: "POST", mode: "no-cors", credentials: "include",
            body: JSON.stringify({ session: "lead", message: "echo forged" }),
        }).then(() => {}, () => {})"""
        page.evaluate(send, f"{server.origin}/api/act/send")
        assert client.events("lead", kinds=["queued", "user_message"]) == []
        page.goto(f"{server.origin}/trees")
        sees(page, "lead")
        other.shutdown()
    assert set(heard) == {(None, None)}
