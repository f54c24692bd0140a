"""What bin/pictures runs. Its argument is the folder for the pictures."""

import asyncio
import html
import re
import sys
from pathlib import Path

from acpmux_actors.cli.top.dashboard import Top
from acpmux_actors.client import Client, scratch
from acpmux_actors.harness.demo.landing.scenario import land
from acpmux_actors.harness.demo.landing.scripts import ROOT
from acpmux_actors.harness.demo.scenario import CONFIG, play
from acpmux_actors.harness.demo.scripts import LEAD
from acpmux_actors.view.text import now_ms
from acpmux_actors.view.timeline import history, picture

SIZE = 176, 38
CELL_WIDTH = 12.2  # in rich's SVG
GLANCE_SECONDS = 0.1
FONTS = "ui-monospace, Menlo, 'DejaVu Sans Mono', Consolas, monospace"


def is_worth_a_picture(app: Top) -> bool:
    """The coordinator is past its cap with mail held, while lanes still wait for a slot."""
    members = app.dashboard.swarm.trees.get(LEAD, [])
    return any(each.held for each in members) and any(each.status == "waits_for_slot" for each in members)


async def photograph_top(client: Client) -> str:
    app, svg = Top(client.home), ""
    async with app.run_test(size=SIZE):
        playing = asyncio.create_task(asyncio.to_thread(play, client))
        while not playing.done():
            await asyncio.sleep(GLANCE_SECONDS)
            if not svg and is_worth_a_picture(app):
                svg = app.export_screenshot(title="acpmux top", simplify=True)
        await playing
    if not svg:
        sys.exit(
            "The demo never had held mail and a wait for a slot at once. Try again on a quieter machine."
        )
    return self_contained(svg)


def self_contained(svg: str) -> str:
    """Without remote fonts. Each word gets its own place, because viewers differ in how they space a run."""

    def place_words(run: re.Match[str]) -> str:
        style, x, y, text = run.groups()
        return "".join(
            f'<text class="{style}" x="{float(x) + CELL_WIDTH * word.start():.1f}" y="{y}">'
            f"{html.escape(word[0])}</text>"
            for word in re.finditer(r"\S{1,8}", html.unescape(text))
        )

    svg = re.sub(r"@font-face \{.*?\}|<!--.*?-->", "", svg, flags=re.DOTALL)
    svg = re.sub(
        r'<text class="([^"]+)" x="([^"]+)" y="([^"]+)" textLength[^>]+>([^<]*)</text>', place_words, svg
    )
    svg = re.sub(r"terminal-\d+", "t", svg.replace("Fira Code, monospace", FONTS))
    return re.sub(r"\n\s+", "\n", svg)


def main(folder: Path) -> None:
    with scratch(CONFIG, keep_worktrees=False) as client:
        client.status()
        pictures = {"top.svg": asyncio.run(photograph_top(client))}
        pictures["timeline.svg"] = picture.draw(history.read(client, LEAD, now_ms()))
        land(client)
        pictures["landing.svg"] = picture.draw(history.read(client, ROOT, now_ms()))
    for name, svg in pictures.items():
        (folder / name).write_text(svg, encoding="utf-8")
        print(f"wrote {folder / name}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
