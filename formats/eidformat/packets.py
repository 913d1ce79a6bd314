"""The two things that a live link carries, packets and announcements, to bytes and back."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass

from eidformat.container import Kind
from eidformat.errors import FormatError
from eidformat.varint import pack_varint, read_varint

VERSION = 1
TRIAL_BITS = 12  # the low bits of the trial number, which every packet holds
TIME_BITS = 23  # and of the milliseconds
MAX_TRIAL = (1 << 32) - 1
MAX_TIME = (1 << 40) - 1
MAX_LAYER = (1 << 14) - 1  # bytes
ANNOUNCEMENT_BYTES = 19

_HEAD_BYTES = 5
_CRC_BYTES = 4
_LENGTH_BYTES = 2  # at most, in the varint of a payload's length
_HIGH_BYTES = 3  # and in that of a trial number's or a time's high bits
_MAX_FIELDS = 3 * _LENGTH_BYTES + 2 * _HIGH_BYTES
MAX_PACKET = _HEAD_BYTES + _MAX_FIELDS + 3 * MAX_LAYER + _CRC_BYTES

# Bits of a packet's first byte. Without _LONG, the next three are the length of a lone OCL payload.
_LONG = 0x80
_FULL = 0x40
_WRAPPED = 0x08
_LAYER_BITS = {Kind.ICL: 0x10, Kind.SCL: 0x20}
_MAX_SHORT = 7
_ANNOUNCEMENT = 0xF0
_STEADY = 0x01
_CLOSING = 0x02


@dataclass(frozen=True)
class Packet:
    """One trial. Where `partial`, `trial` and `time` are only the low bits; its neighbours give the rest."""

    trial: int
    time: int  # of the event, in milliseconds from the start of the stream
    payloads: Mapping[Kind, bytes]
    partial: bool = False


@dataclass(frozen=True)
class Announcement:
    """The model, how many trials have been sent, and the time of the last."""

    model_id: str
    count: int = 0
    time: int = 0
    steady: bool = False  # the trials before the last are near enough in time to be placed from it
    closing: bool = False


def low_bits(trial: int, time: int) -> tuple[int, int]:
    return trial % (1 << TRIAL_BITS), time % (1 << TIME_BITS)


def pack_packet(model_id: str, packet: Packet) -> bytes:
    if not (0 <= packet.trial < MAX_TRIAL and 0 <= packet.time <= MAX_TIME):
        raise FormatError(f"Trial {packet.trial:,} at {packet.time:,} ms is past the limits of a stream.")
    payloads = [packet.payloads[kind] for kind in sorted(packet.payloads)]
    fields = [len(payload) for payload in payloads]
    if max(fields) > MAX_LAYER:
        raise FormatError(f"A layer of {max(fields):,} bytes is past a packet's limit of {MAX_LAYER:,}.")
    trial, time = low_bits(packet.trial, packet.time)
    first = _LONG | sum(_LAYER_BITS.get(kind, 0) for kind in packet.payloads)
    if not packet.partial and (trial, time) != (packet.trial, packet.time):
        first |= _FULL | _WRAPPED
        fields += [packet.trial >> TRIAL_BITS, packet.time >> TIME_BITS]
    elif len(fields) == 1 and fields[0] <= _MAX_SHORT:
        first = fields.pop() << 4
    head = (first | _WRAPPED * packet.partial) << 32 | trial << TIME_BITS | time
    return _sealed(b"".join((head.to_bytes(_HEAD_BYTES), *map(pack_varint, fields), *payloads)), model_id)


def pack_announcement(announcement: Announcement) -> bytes:
    first = _ANNOUNCEMENT | _STEADY * announcement.steady | _CLOSING * announcement.closing
    clock = announcement.count.to_bytes(4) + announcement.time.to_bytes(5)
    return _sealed(bytes([first, VERSION]) + bytes.fromhex(announcement.model_id) + clock, announcement.model_id)


def read_frame(data: bytes, start: int, model_id: str | None) -> tuple[Packet | Announcement | None, int]:
    """What begins at `start`, if it is intact, and where it ends. Without a model, only announcements are intact.

    An end past the data means that more bytes are needed to tell; it may grow once they are there.
    """
    first = data[start]
    if first & ~(_STEADY | _CLOSING) == _ANNOUNCEMENT:
        end = start + ANNOUNCEMENT_BYTES
        return (_announcement(data[start:end]) if end <= len(data) else None), end
    full = first & (_LONG | _FULL) == _LONG | _FULL
    if model_id is None or (full and not first & _WRAPPED):
        return None, start
    position = start + _HEAD_BYTES
    kinds, fields = [Kind.OCL], [first >> 4]
    if first & _LONG:
        kinds += [kind for kind, bit in _LAYER_BITS.items() if first & bit]
        fields = []
        for most in [_LENGTH_BYTES] * len(kinds) + ([_HIGH_BYTES, _HIGH_BYTES] if full else []):
            if position + most > len(data):
                return None, position + most
            if min(data[position : position + most]) >= 0x80:
                return None, start
            value, position = read_varint(data, position)
            fields.append(value)
    end = position + sum(fields[: len(kinds)]) + _CRC_BYTES
    if end > len(data) or not _intact(memoryview(data)[start:end], model_id):
        return None, end
    payloads = {}
    for kind, length in zip(kinds, fields, strict=False):
        payloads[kind] = data[position : position + length]
        position += length
    head = int.from_bytes(data[start : start + _HEAD_BYTES])
    trial, time = low_bits(head >> TIME_BITS, head)
    if full:
        trial, time = trial | fields[-2] << TRIAL_BITS, time | fields[-1] << TIME_BITS
    return Packet(trial, time, payloads, partial=bool(first & _WRAPPED) and not full), end


def _announcement(frame: bytes) -> Announcement | None:
    model_id = frame[2:6].hex()
    if not _intact(frame, model_id):
        return None
    if frame[1] != VERSION:
        raise FormatError(
            f"The stream has packet version {frame[1]}; this eidcodec reads version {VERSION}. Upgrade it."
        )
    count, time = int.from_bytes(frame[6:10]), int.from_bytes(frame[10:15])
    return Announcement(model_id, count, time, bool(frame[0] & _STEADY), bool(frame[0] & _CLOSING))


def _checksum(body: bytes | memoryview, model_id: str) -> bytes:
    return zlib.crc32(body, zlib.crc32(bytes.fromhex(model_id))).to_bytes(_CRC_BYTES, "little")


def _sealed(body: bytes, model_id: str) -> bytes:
    return body + _checksum(body, model_id)


def _intact(frame: bytes | memoryview, model_id: str) -> bool:
    return frame[-_CRC_BYTES:] == _checksum(frame[:-_CRC_BYTES], model_id)
