"""`--attach`: files that go to the agent with a message."""

import click

from acpmux_actors.client.verbs import BOM, Content
from acpmux_actors.core.limits import MIB
from acpmux_actors.core.vocabulary import Json

IMAGE_BYTES, TEXT_BYTES, TOTAL_BYTES = 10 * MIB, MIB, 30 * MIB
_IMAGES = {
    "png": "image/png",
    "jpg": "image/jpeg",
    "jpeg": "image/jpeg",
    "gif": "image/gif",
    "webp": "image/webp",
}


def _block(path: str) -> tuple[Json, int]:
    from base64 import b64encode
    from pathlib import Path

    image = _IMAGES.get(Path(path).suffix[1:].lower())
    most = IMAGE_BYTES if image else TEXT_BYTES
    with open(path, "rb") as file:
        data = file.read(most + 1)
    if len(data) > most:
        raise click.BadParameter(f"{path} is over {most // MIB} MiB. Name its path in TEXT instead.")
    if image:
        return {"type": "image", "mimeType": image, "data": b64encode(data).decode()}, len(data)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise click.BadParameter(
            f"{path} is neither UTF-8 text nor a PNG, JPEG, GIF or WebP image. Name its path in TEXT instead."
        ) from None
    # Not as an ACP resource, beside which Gemini drops a message's images.
    return {"type": "text", "text": f"<file path={path!r}>\n{text}\n</file>\n"}, len(data)


def _read(ctx: click.Context, _: object, paths: tuple[str, ...]) -> list[Json]:
    blocks, total = [], 0
    for block, size in map(_block, () if ctx.resilient_parsing else paths):
        blocks.append(block)
        if (total := total + size) > TOTAL_BYTES:
            raise click.BadParameter(f"the files are over {TOTAL_BYTES // MIB} MiB together. Send fewer.")
    return blocks


attach_option = click.option(
    "--attach",
    "attached",
    type=click.Path(exists=True, dir_okay=False),
    multiple=True,
    metavar="FILE",
    callback=_read,
    help="Send this image or text file with TEXT. Repeatable.",
)


def with_files(text: str, attached: list[Json]) -> Content:
    """The text comes last, where every agent looks for what the person asks."""
    return [*attached, {"type": "text", "text": text.removeprefix(BOM)}] if attached else text
