"""A command's output goes out as it comes, with its secrets masked wherever reads divide them."""

from random import Random

import pytest

from acpmux_actors.core.masking import Masker
from acpmux_actors.host.worktrees.output import MaskedOutput

SECRET = "sk-abcabcabd-0123456789"
ENV = {"API_KEY": SECRET}
WORDS = (SECRET, SECRET[:9], "postgres://me:hunter2hunter2@db/x", "https://", "é", "\n", " ", "@", "x" * 3000)


def test_a_line_goes_out_at_once():
    parts = []
    MaskedOutput(ENV, parts.append).write(b"1 passed\n")
    assert parts == ["1 passed\n"]


@pytest.mark.parametrize("seed", range(60))
def test_it_is_masked_as_the_whole_would_be(seed):
    random, parts = Random(seed), []
    text = " ".join(random.choices(WORDS, k=30))
    output, data = MaskedOutput(ENV, parts.append), text.encode()
    while data:
        size = random.choice((1, 1, 2, 7, 40, 2000))
        output.write(data[:size])
        data = data[size:]
    output.finish()
    assert "".join(parts) == Masker(ENV).text(text)
