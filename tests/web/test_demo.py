"""`acpmux demo --web`, whose trees also fill every view for the checks of accessibility."""

import os
from pathlib import Path

from playwright.sync_api import expect

from acpmux_actors import Client
from acpmux_actors.harness.demo.scripts import LEAD, START
from tests.rig.waiting import until
from tests.web.browsers import LAPTOP, PHONE
from tests.web.steps import card, is_told, mail_of, sees

# Each address, and what it says once it has loaded.
FULL = {
    "/": "alembic upgrade head",
    "/trees": "12 of 12 tasks done",
    "/new": "Goal",
    "/search?q=float": "billing",
    "/tree/shop": "the check passes",
    "/review/shop?task=shop/label": "def show",
    "/report/shop": "Send an invoice",
    "/timeline/shop": "Where the time went",
    "/session/billing": "1 failed, 41 passed",
    "/changes/shop/cart": "add up",
    "/mailbox/billing": "No mail waits",
}
AXE = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
    .filter((each) => ["serious", "critical"].includes(each.impact))
    .map((each) => `${each.id}: ${each.nodes[0].html} ${each.nodes[0].failureSummary}`)"""


def test_the_demo_is_accessible_fits_a_phone_and_leaves_nothing(serve, visit, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    server = serve("demo", "--web", env={"TMPDIR": str(scratch)})
    page = visit(server, "/tree/shop")
    sees(page, "12 of 12", "#figures")
    with Client(next(scratch.glob("acpmux-*/config.json")).parent, start=False) as client:
        until(lambda: any(each.turn_cap_ms for each in client.sessions()) and START in mail_of(client, LEAD))
        client.wait(LEAD, tree=True)  # axe needs a page that holds still
    page.evaluate(Path(os.environ["ACPMUX_AXE"]).read_text())
    for address, words in FULL.items():
        page.evaluate(
            "(to) => { history.pushState(null, '', to); dispatchEvent(new Event('popstate')); }", address
        )
        expect(page).to_have_url(address)
        expect(
            page.locator(f"main.view-{address[1:].split('?')[0].split('/')[0] or 'needs'}")
        ).to_contain_text(words)
        for device, scheme in (PHONE, "dark"), (LAPTOP, "light"):
            page.set_viewport_size(device["viewport"])
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate(AXE) == [], (address, scheme)
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), (address, scheme)

    page.goto("/")
    allow = card(page, "alembic").get_by_role("button", name="Allow", exact=True)
    expect(allow).to_be_visible()
    for _ in range(100):
        page.keyboard.press("Tab")
        if allow.evaluate("(button) => button === document.activeElement"):
            break
    page.keyboard.press("Enter")
    is_told(page, "Allowed: alembic upgrade head")
    server.stop()
    assert list(scratch.iterdir()) == []
