"""A command's output as masked text, in bounded memory."""

import codecs
from collections.abc import Callable, Mapping

from acpmux_actors.core.masking import Masker
from acpmux_actors.protocol.jobs import OUTPUT_CHARS


class MaskedOutput:
    """Gives `on_text` each part as soon as no secret can reach into it from what is still to come."""

    def __init__(self, env: Mapping[str, str], on_text: Callable[[str], None] = lambda _: None) -> None:
        self._masker = Masker(env)
        self._on_text = on_text
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._text = ""  # not masked, since a secret is known only whole
        self._given = 0  # how much of that has gone out
        self._end = ""

    def write(self, data: bytes) -> None:
        self._text += self._decoder.decode(data)
        self._give(max(self._given, self._masker.unfinished(self._text)[0]))
        done = max(0, self._given - self._masker.reach)
        self._text, self._given = self._text[done:], self._given - done

    def finish(self) -> str:
        """Returns the end of it."""
        self._text += self._decoder.decode(b"", final=True)
        self._give(len(self._text))
        return self._end

    def _give(self, end: int) -> None:
        part = self._masker.text(self._text)[self._given : end]
        self._end, self._given = (self._end + part)[-OUTPUT_CHARS:], end
        self._on_text(part)
