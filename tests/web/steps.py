"""What a person does on the page."""

import json
from pathlib import Path

from playwright.sync_api import expect


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def follow(scope, name):
    scope.get_by_role("link", name=name).first.click()


def card(page, text):
    return page.locator(".card", has_text=text)


def sees(page, text, where="#main"):
    expect(page.locator(where)).to_contain_text(text)


def is_told(page, text):
    sees(page, text, "#toast")


def set_hidden(page, is_hidden):
    """As when a phone sleeps or wakes. A headless tab is never hidden by itself."""
    page.evaluate(
        """(value) => {
            Object.defineProperty(document, "hidden", { value, configurable: true });
            document.dispatchEvent(new Event("visibilitychange"));
        }""",
        is_hidden,
    )


def mail_of(client, name):
    """The texts of the person's mail that its agent has got."""
    events = client.events(name, kinds=["user_message"])
    return [each.msg.text for each in events if "_meta" not in each.msg]


def harness_of(client, script):
    """The name of a harness whose agents follow it."""
    (path := Path(client.home.file("script.py"))).write_text(script)
    harness = {"preset": "scripted", "env": {"ACPMUX_SCRIPT": str(path)}}
    Path(client.home.config).write_text(json.dumps({"harnesses": {"own": harness}}))
    return "own"


def lose_next_answer(page):
    """The next action is done, but the network drops its answer."""
    page.evaluate("""() => {
        const real = fetch;
        window.fetch = async (path, options) => {
            const response = await real(path, options);
            if (!path.includes("/act/")) return response;
            window.fetch = real;
            throw new TypeError();
        };
    }""")
