"""Newline framing with a size limit."""

from acpmux_actors.core.limits import LINE_BYTES


class LineBuffer:
    """Gives back whole lines, in time that is linear in their length. A longer line is dropped."""

    def __init__(self, limit: int = LINE_BYTES) -> None:
        self._limit = limit
        self._begun = bytearray()  # freeing many pieces would give no memory back
        self._size = 0

    @property
    def unfinished(self) -> bool:
        """Whether a line has begun and not ended."""
        return self._size > 0

    def feed(self, data: bytes) -> tuple[bytes, bool]:
        """The lines that `data` completes, and whether a line has just passed the limit.

        One read is never longer than the limit, so only a line that spans reads can pass it.
        """
        first = data.find(b"\n")
        was_over = self._size > self._limit
        self._size += len(data) if first < 0 else first
        over = self._size > self._limit
        if over:
            self._begun.clear()
        if first < 0:
            if not over:
                self._begun += data
            return b"", over and not was_over
        end = data.rfind(b"\n") + 1
        lines = b"".join([self._begun, data[first + 1 if over else 0 : end]])
        self._size = len(data) - end
        self._begun = bytearray(data[end:])
        return lines, over and not was_over
