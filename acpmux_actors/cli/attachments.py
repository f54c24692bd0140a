"""`--attach`: files that go to the agent with a message."""

import click

from acpmux_actors.client.verbs import BOM, Content
from acpmux_actors.core.limits import MIB

Block = dict[str, str]

IMAGE_BYTES, TEXT_BYTES, TOTAL_BYTES = 10 * MIB, MIB, 30 * MIB
_IMAGES = {
    "png": "image/png",
    "jpg": "image/jpeg",
    "jpeg": "image/jpeg",
    "gif": "image/gif",
    "webp": "image/webp",
}


def _block(path: str) -> tuple[Block, int]:
    from base64 import b64encode
    from pathlib import Path

    image = _IMAGES.get(Path(path).suffix[1:].lower())
    most = IMAGE_BYTES if image else TEXT_BYTES
    try:
        with open(path, "rb") as file:
            data = file.read(most + 1)
    except OSError as error:
        raise click.UsageError(f"{path} could not be read: {error.strerror}.") from None
    if len(data) > most:
        raise click.UsageError(f"{path} is over {most // MIB} MiB. Name its path in TEXT instead.")
    if image:
        return {"type": "image", "mimeType": image, "data": b64encode(data).decode()}, len(data)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise click.UsageError(
            f"{path} is neither UTF-8 text nor a PNG, JPEG, GIF or WebP image. Name its path in TEXT instead."
        ) from None
    # Not as an ACP resource, beside which Gemini drops a message's images.
    return {"type": "text", "text": f"<file path={path!r}>\n{text}\n</file>\n"}, len(data)


attach_option = click.option(
    "--attach",
    "attached",
    type=click.Path(dir_okay=False),
    multiple=True,
    metavar="FILE",
    help="Send this image or text file with TEXT. Repeatable.",
)


def with_files(text: str, paths: tuple[str, ...]) -> Content:
    """The text comes last, where every agent looks for what the person asks."""
    blocks, total = [], 0
    for block, size in map(_block, paths):
        blocks.append(block)
        if (total := total + size) > TOTAL_BYTES:
            raise click.UsageError(f"The files are over {TOTAL_BYTES // MIB} MiB together. Send fewer.")
    return [*blocks, {"type": "text", "text": text.removeprefix(BOM)}] if blocks else text
