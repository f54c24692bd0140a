from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acpmux_actors.protocol.frames import Ack, Exited, Hello, Lines, Write
from acpmux_actors.protocol.lines import LineBuffer
from acpmux_actors.protocol.link import MAGIC, LinkError, Packet, Reader, Window, pack, unpack

quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)

LIMIT = 8
numbers = st.integers(0, 2**40)
names = st.binary(max_size=8).map(lambda raw: raw.decode(errors="surrogateescape"))
frames = st.one_of(
    st.just(Ack()),
    st.builds(Lines, names, st.binary()),
    st.builds(Exited, names, names, names, numbers),
    st.builds(
        Hello, numbers, names, numbers, st.booleans(), st.none() | st.dictionaries(names, names), st.none()
    ),
)


def reads(data, sizes):
    """`data` in pieces of the given sizes, repeated as needed."""
    cuts = [0]
    while cuts[-1] < len(data):
        cuts.append(cuts[-1] + sizes[len(cuts) % len(sizes)])
    return [data[start:end] for start, end in pairwise(cuts)]


read_sizes = st.lists(st.integers(1, LIMIT), min_size=1)


@quick
@given(st.lists(st.integers(0, 3 * LIMIT), min_size=1), read_sizes)
def test_lines_within_the_limit_come_whole_and_each_longer_one_is_reported_once(lengths, sizes):
    *whole, last = lines = [bytes([97 + index % 26]) * length for index, length in enumerate(lengths)]
    buffer = LineBuffer(LIMIT)
    results = [buffer.feed(piece) for piece in reads(b"\n".join(lines), sizes)]
    assert b"".join(data for data, _ in results) == b"".join(x + b"\n" for x in whole if len(x) <= LIMIT)
    assert all(data.endswith(b"\n") for data, _ in results if data)
    assert sum(over for _, over in results) == sum(length > LIMIT for length in lengths)
    assert buffer.unfinished == bool(last)


@quick
@given(st.lists(st.builds(Packet, numbers, numbers, frames), max_size=5), read_sizes)
def test_packets_survive_any_cutting_of_the_stream(packets, sizes):
    stream = MAGIC + b"".join(pack(frame, acknowledged, number) for acknowledged, number, frame in packets)
    reader = Reader()
    read = [packet for piece in reads(stream, sizes) for packet in reader.feed(piece)]
    assert read == packets
    assert [type(packet.frame) for packet in read] == [type(packet.frame) for packet in packets]


@quick
@given(st.text("abc \n", min_size=1, max_size=50))
def test_a_login_banner_is_quoted(banner):
    with pytest.raises(LinkError) as raised:
        Reader().feed(banner.encode() + MAGIC + pack(Ack()))
    assert repr(banner) in str(raised.value)


@pytest.mark.parametrize("noise", [b"\xc1", b"\x01", b"\x90", b"\x94\0\0\xa1?\x90", b"\x94\0\0\xa5Lines\x90"])
def test_what_is_not_a_packet_is_a_link_error(noise):
    with pytest.raises(LinkError):
        Reader().feed(MAGIC + noise)


@quick
@given(st.lists(st.sampled_from(["send", "deliver", "acknowledge", "reconnect"]), min_size=10))
def test_every_frame_arrives_once_and_in_order_across_reconnections(steps):
    sender, receiver = Window(), Window()
    sent, arrived, in_flight = [], [], []
    for step in [*steps, "reconnect", *["deliver"] * len(steps), "acknowledge"]:
        if step == "send":
            sent.append(Write("a", b"%d" % len(sent)))
            in_flight.append(unpack(sender.add(sent[-1])))
        elif step == "deliver" and in_flight:
            packet = in_flight.pop(0)
            if receiver.accept(packet.number):
                arrived.append(packet.frame)
        elif step == "acknowledge":
            sender.acknowledge(receiver.received)
        elif step == "reconnect":
            in_flight = Reader().feed(MAGIC + sender.resend())
    assert arrived == sent
    assert not sender.unacknowledged
