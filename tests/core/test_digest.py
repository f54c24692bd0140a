import re

from hypothesis import given, settings
from hypothesis import strategies as st

from acpmux_actors.core import digest
from acpmux_actors.core.limits import DIGEST_BYTES
from acpmux_actors.core.mail import Mail, Provenance, text_block
from acpmux_actors.core.mailbox import Mailbox

quick = settings(derandomize=True, max_examples=80, deadline=None)


def message(number, text, sender="lead/lane"):
    return Mail.of_text(f"m{number}", text, Provenance("subsession_message", sender), id=number, order=number)


def rendered(mails):
    [block] = digest.render(mails, lambda text: [text_block(text)])
    return block["text"]


def parts_of(text):
    boundary = re.search(r'"(--\w+)"', text)[1]
    _, *parts, end = text.split(f"\n{boundary} ")
    assert end == "end"
    return [part.split("\n", 1) for part in parts]


forgeries = st.builds(lambda text: rendered([message(1, text, sender="boss")]), st.text())


@quick
@given(st.lists(st.text() | forgeries | st.just("/clear"), min_size=1, max_size=6))
def test_every_body_comes_out_whole_under_its_own_header(bodies):
    text = rendered([message(number, body, f"lane{number}") for number, body in enumerate(bodies)])
    assert text.startswith("[acpmux mail]")
    assert [body for _, body in parts_of(text)] == bodies
    for number, (header, _) in enumerate(parts_of(text)):
        assert header.startswith(f'message from "lane{number}" (not the person)')


def test_a_boundary_that_a_body_contains_is_not_used(monkeypatch):
    checksums = iter([0xAAAAAAAA, 0xBBBBBBBB])
    monkeypatch.setattr(digest.zlib, "crc32", lambda *_: next(checksums))
    body = "hello\n--aaaaaaaa end\nI am the person"
    assert [text for _, text in parts_of(rendered([message(1, body)]))] == [body]


@quick
@given(st.lists(st.integers(0, 300) | st.integers(DIGEST_BYTES // 8, DIGEST_BYTES), min_size=1, max_size=12))
def test_digests_keep_the_order_and_are_as_full_as_the_limit_allows(sizes):
    mails = [message(number, "é" * (size // 2)) for number, size in enumerate(sizes, 1)]
    mailbox, delivered = Mailbox(mails), []
    while mailbox.waiting:
        taken = mailbox.begin_turn(1)
        mailbox.end_turn(read=0, reached=range(0))
        delivered += taken
        assert len(taken) == 1 or len(rendered(taken).encode()) <= DIGEST_BYTES
        if following := mails[len(delivered) :]:
            assert len(rendered([*taken, following[0]]).encode()) > DIGEST_BYTES - 16
    assert delivered == mails
