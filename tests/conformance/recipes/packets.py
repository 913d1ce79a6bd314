"""Live streams."""

import zlib

from conformance.recipes import OCL_ONLY, SMALL, Vector, flipped, stored_model
from conformance.recipes.semantic import ICL, OCL, SCL, random_latents
from eegcodec.semantic.latents import pack
from eidformat.numbering import Framer
from eidformat.packets import Announcement, Packet, pack_announcement, pack_packet

HOURS = 3 * 3_600_000  # in milliseconds; past the low bits of a time


class Sent:
    """A sender's frames. `frames[n]` is trial `first + n` and any announcement due after it."""

    def __init__(self, model, times, layers=(1,), first=0):
        framer, latents = Framer(model.id), random_latents(model, len(times), [int(n == 2) for n in range(len(times))])
        self.start, self.frames, self.payloads, self.records = framer.announcement(), [], [], []
        framer.count = first
        for n, time in enumerate(times):
            trial, kinds = latents.select(slice(n, n + 1)), (OCL, ICL, SCL)[: layers[n % len(layers)]]
            self.payloads.append({kind: pack(model, trial, kind) for kind in kinds})
            self.frames.append(framer.packet(time, self.payloads[n]) + framer.sent(time))
            values = {kind.name.lower(): trial.values[kind][0].tolist() for kind in kinds}
            self.records.append({"trial": first + n, "time": time, "flag": int(trial.flags[0]), **values})
        self.end = framer.announcement(closing=True)
        self.whole = b"".join([self.start, *self.frames, self.end])

    def only(self, places):
        return b"".join(self.frames[n] for n in places), [self.records[n] for n in places]


def _vector(name, data, records):
    return Vector(f"{name}.packets", data, SMALL, packets=records)


def _unplaced(records):
    return [record | {"trial": None, "time": None} for record in records]


def vectors():
    model = stored_model(SMALL)
    labels, layered = Sent(model, range(500, 9500, 500)), Sent(model, range(0, 6000, 1000), (3, 2, 1))
    yield _vector("ordinary/stream_of_labels", labels.whole, labels.records)
    yield _vector("ordinary/stream_of_all_layers", layered.whole, layered.records)
    data, records = labels.only(range(13, 18))
    yield _vector("ordinary/stream_joined_late", labels.frames[12][3:] + data + labels.end, records)
    yield _vector("uncommon/stream_restarted", layered.whole[:-19] + layered.whole, 2 * layered.records)
    yield from _wrapped(model)
    yield from _faulty(model, layered)


def _wrapped(model):
    sent = Sent(model, range(2**23 - 2500, 2**23 + 3500, 1000), (1, 2), first=4094)
    yield _vector("uncommon/stream_past_its_low_bits", *sent.only(range(6)))
    sent = Sent(model, [HOURS, HOURS - 2**16, HOURS + 5, 2 * HOURS, 2**40 - 1], first=2**32 - 6)
    yield _vector("uncommon/stream_with_time_jumps_up_to_its_limits", sent.whole[19:], sent.records)

    sent = Sent(model, range(HOURS, HOURS + 20_000, 1000), first=8192)
    yield _vector("uncommon/stream_placed_backwards", *sent.only([4, 12, 13, 15, 16]))
    yield _vector("uncommon/stream_losing_7_packets", *sent.only([0, 1, 9, 10]))
    data, records = sent.only([0, 1, 10, 11])
    yield _vector("uncommon/stream_losing_8_packets", data, records[:2] + _unplaced(records[2:]))
    data, records = sent.only([0, 14, 2])
    yield _vector("uncommon/stream_not_placed_forwards_past_unplaced", data, records[:1] + _unplaced(records[1:]))
    early = pack_packet(model.id, Packet(0, 5, sent.payloads[0], partial=True))
    early += pack_announcement(Announcement(model.id, 1, 5))
    yield _vector("uncommon/stream_with_partial_packet_that_would_have_fitted", early, _unplaced(sent.records[:1]))
    data, records = sent.only([3, 12, 15])
    yield _vector("uncommon/stream_too_far_to_place_backwards", data, _unplaced(records[:1]) + records[1:])
    data, records = sent.only([3, 4])
    unsteady = pack_announcement(Announcement(model.id, 8192 + 6, 3 * HOURS))
    yield _vector("uncommon/stream_with_unsteady_announcement", data + unsteady, _unplaced(records))
    data = sent.frames[0] + sent.start + sent.frames[1]
    yield _vector("uncommon/stream_forgotten_at_count_of_0", data, sent.records[:1] + _unplaced(sent.records[1:2]))


def _faulty(model, sent):
    frames, records = sent.frames, sent.records
    damaged = [flipped(frames[0], 9), frames[1], b"\xf0\xff\0noise", frames[2], frames[3][:-2], *frames[4:]]
    yield _vector("faulty/stream_with_damage", sent.start + b"".join(damaged), records[1:3] + records[4:])
    long = frames[0][:5] + b"\xff\x7f" + frames[0][6:]
    yield _vector("faulty/stream_with_damaged_length", long + frames[1], records[1:2])
    for name, payloads in {"bad_payload": {OCL: 8 * b"\xff"}, "scl_without_needed_icl": {OCL: b"", SCL: b""}}.items():
        data = frames[0] + pack_packet(model.id, Packet(1, 1000, payloads)) + frames[2]
        yield _vector(f"faulty/stream_with_{name}", data, [records[0], records[2]])
    yield Vector("faulty/stream_of_another_model.packets", sent.whole, OCL_ONLY, error="model")
    yield Vector("faulty/stream_of_another_model_unannounced.packets", b"".join(frames), OCL_ONLY, packets=[])
    newer = b"\xf0\x02" + sent.start[2:15]
    newer += zlib.crc32(bytes.fromhex(model.id) + newer).to_bytes(4, "little")
    yield Vector("faulty/stream_of_newer_version.packets", newer + frames[0], SMALL, error="format")
