"""Packets: the frames of a stream, and each packet's trial number, time and symbols."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass

from .conventions import Reader, RejectError, reject_if
from .model_file import Model
from .semantic import Symbols, decode_payload

TRIALS, TIMES, BEHIND = 2**12, 2**23, 2**16


@dataclass
class Packet:
    """`trial` and `time` are None while it is unplaced."""

    trial_low: int
    time_low: int
    payloads: dict[str, bytes]
    trial: int | None = None
    time: int | None = None
    symbols: dict[str, Symbols] | None = None


@dataclass(frozen=True)
class Announcement:
    steady: bool
    closing: bool
    version: int
    model_id: bytes
    count: int
    clock: int


def read_packet(reader: Reader) -> Packet:
    head = int.from_bytes(reader.take(5), "big")
    long_form, three_bits, wrapped = head >> 39, head >> 36 & 7, head >> 35 & 1
    full = long_form and three_bits >> 2
    reject_if(full and not wrapped, "not a packet")
    packet = Packet(head >> 23 & TRIALS - 1, head & TIMES - 1, {})
    lengths = {"ocl": three_bits}
    if long_form:
        held = {"ocl": True, "icl": three_bits & 1, "scl": three_bits & 2}
        lengths = {layer: reader.varint(2) for layer in held if held[layer]}
    if full:
        packet.trial = reader.varint(3) * TRIALS + packet.trial_low
        packet.time = reader.varint(3) * TIMES + packet.time_low
    elif not wrapped:
        packet.trial, packet.time = packet.trial_low, packet.time_low
    packet.payloads = {layer: reader.take(length) for layer, length in lengths.items()}
    return packet


def read_announcement(reader: Reader) -> Announcement:
    tag, version, model_id = reader.byte(), reader.byte(), reader.take(4)
    count, clock = int.from_bytes(reader.take(4), "big"), int.from_bytes(reader.take(5), "big")
    return Announcement(bool(tag & 1), bool(tag & 2), version, model_id, count, clock)


def find_frames(stream: bytes, model_id: bytes) -> Iterator[Packet | Announcement]:
    """Give the frames in the order in which a receiver that gets one byte at a time accepts them."""
    intact = []
    for start, first in enumerate(stream):
        reader = Reader(stream, start)
        try:
            frame = read_announcement(reader) if 0xF0 <= first <= 0xF3 else read_packet(reader)
            seed = frame.model_id if isinstance(frame, Announcement) else model_id
            checksum = zlib.crc32(seed + stream[start : reader.at])
            if int.from_bytes(reader.take(4), "little") == checksum:
                intact.append((reader.at, start, frame))
        except RejectError:
            continue
    accepted_to = 0
    for end, start, frame in sorted(intact, key=lambda candidate: candidate[:2]):
        if start >= accepted_to:
            accepted_to = end
            yield frame


def complete_forwards(packet: Packet, n: int, s: int) -> None:
    d = (packet.trial_low - n) % TRIALS
    if 1 <= d <= 8:
        packet.trial = n + d
        packet.time = s - BEHIND + (packet.time_low - s + BEHIND) % TIMES


def complete_backwards(unplaced: list[Packet], announcement: Announcement) -> None:
    n, t, steady = announcement.count - 1, announcement.clock, announcement.steady
    for packet in reversed(unplaced):
        d = (n - packet.trial_low) % TRIALS
        time = t + BEHIND - (t + BEHIND - packet.time_low) % TIMES
        if not ((d == 0 and time == t) or (1 <= d <= 8 and steady)):
            return
        n, t, steady = n - d, time, True
        if n < 0 or t < 0 or (n < TRIALS and t < TIMES):
            return
        packet.trial, packet.time = n, t


def decode_payloads(packet: Packet, model: Model) -> dict[str, Symbols] | None:
    symbols: dict[str, Symbols] = {}
    try:
        for layer, payload in packet.payloads.items():
            reject_if(not set(model.needs(layer)) <= set(symbols), "a needed layer is absent")
            needed = [symbols[name].latents for name in model.needs(layer)]
            symbols[layer] = decode_payload(payload, model, layer, 1, needed)
    except RejectError:
        return None
    return symbols


def receive(stream: bytes, model: Model) -> list[Packet]:
    packets: list[Packet] = []
    unplaced: list[Packet] = []
    known = None
    for frame in find_frames(stream, bytes.fromhex(model.id)):
        if isinstance(frame, Announcement):
            reject_if(frame.version != 1, "another version")
            reject_if(frame.model_id.hex() != model.id, "another model")
            complete_backwards(unplaced, frame)
            known, unplaced = (frame.count - 1, frame.clock) if frame.count else None, []
            continue
        frame.symbols = decode_payloads(frame, model)
        if frame.symbols is None:
            continue
        if frame.trial is None and known and not unplaced:
            complete_forwards(frame, *known)
        if frame.trial is None:
            unplaced.append(frame)
        else:
            known, unplaced = (frame.trial, frame.time), []
        packets.append(frame)
    return packets
