"""Framing, finding and numbering packets, with made-up payloads."""

import random
import zlib

import numpy as np
import pytest

from eidformat.coder import integer_weights
from eidformat.container import Kind
from eidformat.errors import FormatError
from eidformat.latents import Prior, pack_base
from eidformat.numbering import ANNOUNCE_EVERY, Framer, Tracker
from eidformat.packets import MAX_LAYER, Announcement, Packet, pack_announcement, pack_packet
from eidformat.scanner import Scanner

MODEL = "3f2a91c4"


def framed(times, payloads=None):
    """Each frame of a whole stream, with its trial and time, or None for an announcement."""
    framer = Framer(MODEL)
    frames = [(framer.announcement(), None)]
    for trial, time in enumerate(times):
        payload = payloads[trial] if payloads else trial.to_bytes(3)
        frames += [(framer.packet(time, {Kind.OCL: payload}), (trial, time)), (framer.sent(time), None)]
    return [frame for frame in [*frames, (framer.announcement(closing=True), None)] if frame[0]]


def heard(frames):
    """The places of the packets as they stand at the end, as they stood on arrival, the tracker and its lines."""
    lines, places, at_once = [], [], []
    tracker = Tracker(lines.append)
    for found in Scanner(MODEL).feed(b"".join(data for data, _ in frames)):
        if isinstance(found, Announcement):
            tracker.hear(found)
        else:
            places.append(place := tracker.place(found))
            at_once.append((place.trial, place.time) if place.known else None)
    return [(place.trial, place.time) if place.known else None for place in places], at_once, tracker, lines


def truth(frames):
    return [place for _, place in frames if place]


@pytest.mark.parametrize(
    ("frame", "body"),
    [
        (pack_packet(MODEL, Packet(5, 2500, {Kind.OCL: b"\xab\xcd"})), "20028009c4 abcd"),
        (pack_packet(MODEL, Packet(5, 2500, {Kind.OCL: b"\xab", Kind.SCL: b"\xef"}, True)), "a8028009c4 0101 ab ef"),
        (pack_packet(MODEL, Packet(4101, 2**24 + 2500, {Kind.OCL: b"\xab"})), "c8028009c4 01 0102 ab"),
        (pack_announcement(Announcement(MODEL, 16, 7500, steady=True)), "f101 3f2a91c4 00000010 0000001d4c"),
    ],
)
def test_frames_have_the_bytes_that_the_specification_gives(frame, body):
    assert frame == bytes.fromhex(body) + zlib.crc32(bytes.fromhex(MODEL + body)).to_bytes(4, "little")


def test_any_packet_comes_back_however_the_bytes_are_split():
    rng = random.Random(0)
    packets = []
    for _ in range(300):
        kinds = [Kind.OCL, *rng.sample([Kind.ICL, Kind.SCL], rng.randrange(3))]
        payloads = {kind: rng.randbytes(rng.choice([0, 1, 7, 8, 127, 128])) for kind in kinds}
        partial = rng.random() < 0.3
        bits = (12, 23) if partial else (rng.choice([12, 31]), rng.choice([23, 40]))
        packets.append(Packet(*map(rng.getrandbits, bits), payloads, partial))
    packets.append(Packet(2**32 - 2, 2**40 - 1, dict.fromkeys((Kind.OCL, Kind.ICL, Kind.SCL), bytes(MAX_LAYER))))
    scanner = Scanner(MODEL)
    for packet in packets:
        data, size = pack_packet(MODEL, packet), rng.choice([1, 3, 50])
        assert [found for at in range(0, len(data), size) for found in scanner.feed(data[at : at + size])] == [packet]


def test_no_flipped_bit_gives_a_packet_or_delays_the_next():
    damaged = pack_packet(MODEL, Packet(1, 500, {Kind.OCL: b"abc", Kind.ICL: b"defgh"}))
    following = Packet(2, 1000, {Kind.OCL: b"x"})
    for bit in range(8 * len(damaged)):
        data = (int.from_bytes(damaged) ^ 1 << bit).to_bytes(len(damaged))
        assert list(Scanner(MODEL).feed(data + pack_packet(MODEL, following))) == [following]


def test_packet_of_another_model_is_never_intact():
    data = b"".join(data for data, place in framed(range(500)) if place)
    assert list(Scanner("3f2a91c5").feed(data)) == []


def test_newer_version_is_refused_by_name():
    body = bytes.fromhex("f002" + MODEL) + bytes(9)
    with pytest.raises(FormatError, match="packet version 2"):
        list(Scanner(None).feed(body + zlib.crc32(bytes.fromhex(MODEL) + body).to_bytes(4, "little")))


def test_layer_past_the_limit_is_refused():
    with pytest.raises(FormatError, match="limit"):
        pack_packet(MODEL, Packet(0, 0, {Kind.OCL: bytes(MAX_LAYER + 1)}))


@pytest.mark.parametrize(("count", "seconds"), [(100, 0.5), (5000, 0.5), (100, 60), (500, 900)])
def test_label_of_24_bits_costs_at_most_14_bytes(count, seconds):
    shares = np.exp(-0.5 * (np.arange(-15, 16) / 1.94) ** 2)
    shares /= shares.sum()
    assert -8 * shares @ np.log2(shares) == pytest.approx(24, abs=0.05)
    prior = Prior(integer_weights(np.tile(shares, (1, 8, 1))), np.zeros(8, np.int32), np.zeros((1, 1), np.int32))
    latents = np.random.default_rng(0).choice(len(shares), (count, 1, 8), p=shares)
    payloads = [pack_base(prior, np.zeros(1), latent) for latent in latents]
    frames = framed([round(1000 * seconds * trial) for trial in range(count)], payloads)
    assert sum(len(data) for data, _ in frames) <= 14 * count


@pytest.mark.parametrize("steps", [(500,), (1, 60_000, -900), (900_000,), (500, 500, 500, 4_000_000, 10**8)])
def test_with_a_tenth_lost_or_damaged_every_intact_packet_has_its_number_and_time(steps):
    rng = random.Random(1)
    frames = []
    for data, place in framed((np.cumsum(rng.choices(steps, k=9000)) + 9000).tolist()):
        if rng.random() < 0.1:
            at = rng.randrange(len(data))
            flipped = data[:at] + bytes([data[at] ^ rng.randrange(1, 256)]) + data[at + 1 :]
            data, place = rng.choice([b"", data[: at // 2], flipped, rng.randbytes(40)]), None
        frames.append((data, place))
    _, at_once, tracker, _ = heard(frames)
    assert at_once == truth(frames)
    assert tracker.lost == 9000 - len(at_once) > 800


def test_receiver_that_joins_early_needs_no_announcement():
    frames = [frame for frame in framed(range(0, 50_000, 500))[40:] if frame[1]]
    _, at_once, tracker, lines = heard(frames)
    assert (at_once, tracker.lost, lines) == (truth(frames), 0, ["Joined the stream at trial 37."])


@pytest.mark.parametrize("before", [0, 4200], ids=["late", "outage"])
def test_after_the_numbers_wrap_the_next_announcement_places_what_came_before_it(before):
    whole = framed(range(0, 2000 * 9000, 2000))
    frames = whole[:before] + whole[9013:9016] + whole[9018:]
    final, at_once, tracker, _ = heard(frames)
    assert final == truth(frames)
    assert 0 < at_once.count(None) <= ANNOUNCE_EVERY
    assert all(early in (None, late) for early, late in zip(at_once, final, strict=True))
    assert tracker.lost == 9000 - len(final) - final[0][0]


def test_restart_is_followed_even_if_its_announcement_is_lost():
    frames = framed(range(0, 500 * 4200, 500))[:-1] + framed(range(0, 5000, 500))[2:]
    _, at_once, _, lines = heard(frames)
    assert at_once == truth(frames)
    assert "started again" in lines[0]
    assert lines[1:] == ["Lost trial 0."]


def test_restart_does_not_lend_its_numbers_to_unplaced_packets_of_the_stream_before():
    old = [frame for frame in framed(range(0, 500 * 4100, 500)) if frame[1]][-3:]
    assert heard([*old, *framed(range(0, 2500, 500))[-1:]])[0] == [None] * 3


def test_loss_of_the_last_packets_is_reported():
    frames = framed(range(10))
    assert heard(frames[:-3] + frames[-1:])[3] == ["Lost trials 8 to 9."]
