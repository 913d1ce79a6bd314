"""The container, the semantic slices and event times."""

import zlib

import numpy as np

import eegcodec
from conformance.manifest import FORMAT_ERROR, MODEL_ERROR, symbols
from conformance.recipes import OCL_ONLY, SMALL, TABLES, Vector, flipped, stored_model, tracks_of
from eegcodec.data.dataset import Trials
from eegcodec.semantic.latents import Latents, pack
from eidformat.container import SEMANTIC, Header, Kind, pack_chunk, pack_slice
from eidformat.reader import parse
from eidformat.sources import Sources, pack_sources
from eidformat.times import pack_times
from eidformat.varint import pack_varint
from small_model import small_trials

OCL, ICL, SCL = SEMANTIC


def vectors():
    model = stored_model(SMALL)
    yield from _encoded(model)
    yield from _symbols(model)
    yield from _layouts(model)
    yield from _faulty_headers(model)
    yield from _faulty_chunks(model)


def random_latents(model, count, flags=None, omitted=None):
    """Any values that the tables allow. `omitted` lists, for a layer, the trials that it omits."""
    rng, values, present = np.random.default_rng(count), {}, {}
    for kind in model.needs:
        prior = model.prior(kind)
        values[kind] = (prior.low + rng.integers(prior.weights.shape[2], size=(count, prior.size))).astype(np.int32)
        present[kind] = ~np.isin(np.arange(count), (omitted or {}).get(kind, []))
    return Latents(np.array(flags or count * [0]), values, present)


def _claims(latents, kinds=SEMANTIC):
    claims = {}
    for kind in kinds:
        present = latents.present[kind].tolist()
        rows = [row if there else None for row, there in zip(latents.values[kind].tolist(), present, strict=True)]
        flags = latents.flags.tolist() if kind == OCL else [int(not there) for there in present]
        claims[kind.name.lower()] = symbols(flags, rows)
    return claims


def _chunks(model, latents, size=4096, kinds=SEMANTIC):
    """The header and a list of every chunk, for slices with `size` trials in a chunk."""
    header, chunks = Header(kinds, model.id), []
    pieces = [latents.select(slice(at, at + size)) for at in range(0, len(latents), size)]
    for kind in kinds:
        chunks += pack_slice(header, kind, [(len(piece), pack(model, piece, kind)) for piece in pieces])
    return header, chunks


def _join(header, chunks):
    return header.packed + b"".join(chunks)


def _sealed(header, body):
    return body + zlib.crc32(header + body).to_bytes(4, "little")


def _encoded(model):
    trials, names = small_trials(6), ["ocl", "icl", "scl", "wfl"]
    yield Vector("ordinary/one_label.eid", eegcodec.encode(trials[0], model, level="label"), SMALL, whole=["ocl"])
    for count, level in enumerate(("label", "caption", "image"), 1):
        data = eegcodec.encode(trials, model, level=level)
        yield Vector(f"ordinary/{'_'.join(names[:count])}.eid", data, SMALL, whole=names[:count])
    timed = eegcodec.encode(Trials(trials, onsets=np.arange(6) * 1.25 + 0.5), model)
    yield Vector("ordinary/event_times.eid", timed, SMALL, times=[500_000 + 1_250_000 * n for n in range(6)])
    rows, markers = [2, 3, 7, 8, 9, 300], ("S 1", "Bär") * 3
    traced = eegcodec.encode(Trials(trials, onsets=np.arange(6.0), rows=np.array(rows), markers=markers), model)
    yield Vector("ordinary/sources.eid", traced, SMALL, sources=list(map(list, zip(rows, markers, strict=True))))
    data, tracks = eegcodec.encode(trials, model, lossless=True), tracks_of(trials)
    yield Vector("ordinary/all_four_slices.eid", data, SMALL, whole=names, tracks=tracks)
    two = eegcodec.encode(trials, model, level="label", lossless=True)
    yield Vector("ordinary/ocl_wfl.eid", two, SMALL, whole=["ocl", "wfl"], tracks=tracks)

    starts = [found.chunks[0].offset for found in parse(data).slices.values()]
    for place, name in enumerate(names):
        yield Vector(f"faulty/cut_inside_{name}.eid", data[: starts[place] + 7], SMALL, whole=names[:place])
        whole = names[:place] + ["wfl"] * (name != "wfl")
        yield Vector(f"faulty/bad_checksum_in_{name}.eid", flipped(data, starts[place] + 7), SMALL, whole=whole)
    yield Vector("faulty/cut_after_ocl.eid", data[: starts[1]], SMALL, whole=["ocl"])
    yield Vector("faulty/damaged_model_id.eid", flipped(data, 6), SMALL, whole=[])
    yield Vector("faulty/another_model.eid", data, OCL_ONLY, ocl=MODEL_ERROR, tracks=tracks)


def _symbols(model):
    def vector(name, latents, size=4096, kinds=SEMANTIC, model_name=SMALL):
        data = _join(*_chunks(stored_model(model_name), latents, size, kinds))
        return Vector(f"{name}.eid", data, model_name, **_claims(latents, kinds))

    yield vector("ordinary/unknown_trials", random_latents(model, 7, flags=[0, 1, 2, 3, 4, 5, 0]))
    yield vector("uncommon/omitted_trials", random_latents(model, 6, omitted={ICL: [1, 4], SCL: [0, 1, 4]}))
    yield vector("uncommon/every_trial_omitted", random_latents(model, 2, omitted={ICL: [0, 1], SCL: [0, 1]}))
    yield vector("uncommon/several_chunks", random_latents(model, 8, omitted={SCL: [3]}), size=3)
    yield vector("uncommon/chunk_of_4096_trials", random_latents(model, 4097), kinds=(OCL,))
    lowest = random_latents(model, 2)
    for values in lowest.values.values():
        values[:] = -3
    yield vector("uncommon/empty_payloads", lowest)
    extreme = random_latents(stored_model(TABLES), 12, omitted={ICL: [2]})
    extreme.values[OCL][:3] = [[-32768, 32767], [-31745, 31744], [-32000, 32000]]
    yield vector("uncommon/extreme_tables_and_tied_gates", extreme, model_name=TABLES)
    yield vector("uncommon/scl_without_icl", extreme, kinds=(OCL, SCL), model_name=TABLES)


def _layouts(model):
    latents = random_latents(model, 4)
    (header, chunks), claims = _chunks(model, latents, 2), _claims(latents)

    def times(index, *seconds, count=2):
        return pack_chunk(header, Kind.TIMES, index, count, pack_times(np.array(seconds)), False)

    def vector(name, pieces, **more):
        return Vector(f"{name}.eid", _join(header, pieces), SMALL, **claims, **more)

    others = [pack_chunk(header, kind, 7, 0, bytes(kind - 9), kind % 2) for kind in range(9, 16)]
    mixed = [piece for pair in zip(others, [*chunks, b""], strict=True) for piece in pair]
    yield vector("uncommon/skippable_chunks_everywhere", mixed)
    yield vector("uncommon/trailing_bytes", [*chunks, b"\x1a\x1a\x1a padding"])
    yield vector("uncommon/second_file_appended", [*chunks, header.packed, *chunks])
    backwards = [times(0, -0.5, 86400.000001), times(1, 3, 2), *chunks]
    yield vector("uncommon/event_times_negative_and_unordered", backwards, times=[-500000, 86400000001, 3e6, 2e6])
    replaced = [times(1, 1, 2), *chunks, times(1, 5, 6, count=9), times(2, 7)]
    yield vector("uncommon/event_times_partial_and_replaced", replaced, times=[None, None, 5e6, 6e6])
    yield vector("faulty/event_times_too_few", [times(0, 1), *chunks], times=FORMAT_ERROR)
    yield vector("faulty/event_times_too_many", [times(0, 1, 2, 3), *chunks], times=FORMAT_ERROR)
    for name, rows, found in (
        ("uncommon/sources_partial_and_unordered", [9, 4], [[None, None], [None, None], [9, None], [4, None]]),
        ("faulty/sources_too_many", [1, 2, 3], FORMAT_ERROR),
        ("faulty/sources_negative_row", [0, -1], FORMAT_ERROR),
    ):
        yield vector(
            name, [pack_chunk(header, Kind.SOURCES, 1, 2, pack_sources(Sources(rows)), True), *chunks], sources=found
        )
    yield vector("faulty/bad_checksum_in_skippable_chunk", [*chunks[:2], flipped(others[3], -1), *chunks[2:]])
    spoiled = [flipped(times(0, 1, 2), 5), times(1, 5, 6), *chunks]
    yield vector("faulty/bad_checksum_in_event_times", spoiled, times=[None, None, 5e6, 6e6])
    damaged = _join(header, [*chunks[:2], flipped(others[3], 3), *chunks[2:]])
    yield Vector("faulty/damaged_length_of_skippable_chunk.eid", damaged, SMALL, whole=["ocl"])

    header, payload, claims = Header((OCL,), model.id), pack(model, latents, OCL), _claims(latents, [OCL])
    fields = b"\x80" + 9 * b"\x80" + b"\x00" + b"\x84\x00" + pack_varint(len(payload))
    yield vector("uncommon/varints_longer_than_needed", [_sealed(header.packed, fields + payload)])
    yield vector("uncommon/payload_with_unused_bytes", pack_slice(header, OCL, [(4, payload + bytes(16) + b"spare")]))
    eleven = _join(header, [_sealed(header.packed, b"\x80" + fields + payload)])
    yield Vector("faulty/varint_of_11_bytes.eid", eleven, SMALL, whole=[])


def _faulty_headers(model):
    payload, model_id = pack(model, random_latents(model, 1), OCL), bytes.fromhex(model.id)
    headers = {
        "wrong_magic": b"EIE\x01\x01",
        "newer_version": b"EID\x02\x01",
        "version_0": b"EID\x00\x01",
        "reserved_bit_in_header": b"EID\x01\x11",
        "header_lists_no_slice": b"EID\x01\x00",
        "header_lists_icl_without_ocl": b"EID\x01\x0a",
    }
    for name, start in headers.items():
        chunk = _sealed(start + model_id, bytes([0x80, 0, 1, len(payload)]) + payload)
        yield Vector(f"faulty/{name}.eid", start + model_id + chunk, SMALL, error="format")
    yield Vector("faulty/empty.eid", b"", SMALL, error="format")
    yield Vector("faulty/cut_inside_header.eid", b"EID\x01\x01" + model_id[:3], SMALL, error="format")


def _faulty_chunks(model):
    def vector(name, header, pieces, model_name=SMALL, **claims):
        return Vector(f"faulty/{name}.eid", _join(header, pieces), model_name, **claims)

    latents = random_latents(model, 4)
    header, chunks = _chunks(model, latents, 2)
    tags = {"reserved_kind": 4, "reserved_bit_in_tag": 0x10, "reserved_bit_in_skippable_tag": 0x49}
    for name, tag in tags.items():
        yield vector(name, header, [pack_chunk(header, tag, 0, 1, b"", False), *chunks], error="format")
    after = [*chunks, pack_chunk(header, 7, 0, 1, b"", True)]
    yield vector("reserved_kind_after_last_slice", header, after, error="format")
    yield vector("chunks_out_of_order", header, [*chunks[:2], chunks[3], chunks[2], *chunks[4:]], whole=["ocl"])
    yield vector("icl_counts_unlike_ocl", header, chunks[:2] + _chunks(model, latents, 3)[1][2:], whole=["ocl"])
    orphan = random_latents(model, 3, omitted={ICL: [1]})
    yield vector("scl_holds_trial_that_icl_omits", *_chunks(model, orphan), scl=FORMAT_ERROR)
    yield vector("scl_without_needed_icl", *_chunks(model, latents, kinds=(OCL, SCL)), scl=FORMAT_ERROR)

    header = Header((OCL,), model.id)
    for count in (0, 4097):
        yield vector(f"chunk_of_{count}_trials", header, pack_slice(header, OCL, [(count, b"")]), error="format")
    yield vector("more_trials_than_limit", header, pack_slice(header, OCL, 4097 * [(4096, b"")]), error="format")
    yield vector("payload_outside_table", header, pack_slice(header, OCL, [(1, 8 * b"\xff")]), ocl=FORMAT_ERROR)
    header = Header((OCL, ICL), stored_model(OCL_ONLY).id)
    both = [pack_chunk(header, kind, 0, 4, pack(model, latents, kind), True) for kind in header.slices]
    yield vector("layer_that_model_lacks", header, both, OCL_ONLY, icl=MODEL_ERROR)
