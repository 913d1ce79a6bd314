"""Arrays as the encoder writes them, and damage to their chunks."""

from unittest.mock import patch

import numpy as np

from conformance.manifest import FORMAT_ERROR
from conformance.recipes import Vector, flipped, tracks_of, waveform_file
from eegcodec.waveform import Fidelity, signal_file
from eidformat.container import Header, Kind, pack_chunk, pack_slice
from eidformat.wfl.descriptor import HAS_X87
from waveform.signals import EXAMPLES, eeg, parts_of, tiled

_NAMES = {
    "integers": "ordinary/wfl_int16",
    "trials at best effort": "ordinary/wfl_int32_trials_best_effort",
    "float32": "ordinary/wfl_float32_tailed_with_nan",
    "float64": "ordinary/wfl_float64_tailed",
    "float16": "uncommon/wfl_float16_tailed",
    "z-scores": "ordinary/wfl_float64_corrected",
    "volts": "ordinary/wfl_float64_widened",
    "flat and huge": "uncommon/wfl_int64_constant_exact_and_stored",
    "fine bound": "ordinary/wfl_max_error_temporal",
    "narrow band": "ordinary/wfl_max_error_spectral_with_corrections",
    "long blocks": "ordinary/wfl_rms_error_long_blocks",
    "lossy integers": "ordinary/wfl_rms_error_int16",
    "coarse levels": "uncommon/wfl_max_error_levelled",
    "fast integers": "ordinary/wfl_fast_int16",
    "fast bound": "ordinary/wfl_fast_max_error_with_spikes",
    "fast RMS": "ordinary/wfl_fast_rms_error_trials",
    "fast float32": "ordinary/wfl_fast_float32_tailed_with_nan",
    "fast z-scores": "ordinary/wfl_fast_float64_adjusted",
}


def _lossless(name, array, tile=None):
    data = tiled(array, tile) if tile else signal_file(array, Fidelity())
    return Vector(f"uncommon/wfl_{name}.eid", data, tracks=tracks_of(array))


def vectors():
    for example, name in _NAMES.items():
        signal, fidelity, features = EXAMPLES[example]
        exact = {"tracks": tracks_of(signal)} if Fidelity(**fidelity).mode == "lossless" else {}
        yield Vector(f"{name}.eid", signal_file(signal, Fidelity(**fidelity)), features=features, **exact)
    yield from _types()
    yield from _shapes()
    yield from _chunks()


def _types():
    for name in ("int8", "uint8", "uint16", "uint32", "int64", "uint64"):
        info = np.iinfo(name)
        array = np.clip(eeg(3, 90) + 100 * (info.min == 0), max(info.min, -999), min(info.max, 999)).astype(name)
        array[2, :2] = info.min, info.max
        yield _lossless(name, array)
    yield _lossless("bool", eeg(2, 70) > 0)
    pairs = eeg(2, 60) + 1j * eeg(2, 60, seed=1)
    yield _lossless("complex64", pairs.astype("c8"))
    yield _lossless("complex128_big_endian", pairs.astype(">c16"))
    yield _lossless("int16_big_endian", eeg(3, 80).astype(">i2"))
    wide = np.zeros((2, 4, 16), np.uint8)  # 1.5 to 192 in x86's format, padded with zeros
    wide[..., 7], wide[..., 8], wide[..., 9] = 0xC0, np.arange(8).reshape(2, 4), 0x40
    if HAS_X87:
        yield _lossless("float128", wide.view("f16")[..., 0])
        yield _lossless("complex256", wide.reshape(2, 2, 32).view("c32")[..., 0])
    for name in ("float16", "float32", "float64"):
        array, info = eeg(3, 150).astype(name), np.finfo(name)
        array[1, 10:17] = -0.0, np.inf, -np.inf, info.max, -info.max, info.smallest_subnormal, 0
        patterns = array.view(f"u{array.itemsize}")
        patterns[1, 20:23] = patterns[1, 11] + 1, patterns[1, 12] + 5, np.iinfo(patterns.dtype).max
        yield _lossless(f"{name}_nan_payloads_negative_zero_and_extremes", array)
    holes = eeg(3, 100, dtype=np.float32)
    holes[0, 3:6] = np.nan, np.inf, -np.inf
    yield Vector("uncommon/wfl_max_error_with_nan.eid", signal_file(holes, Fidelity(1)), features={"lossy", "patches"})


def _shapes():
    yield _lossless("no_axes", np.array(2.5))
    yield _lossless("one_axis", eeg(1, 100, dtype=np.int16)[0])
    yield _lossless("no_values", np.zeros((3, 0, 5), np.float32))
    yield _lossless("five_axes", eeg(2, 1, 3, 2, 20, dtype=np.int16), (4, 2, 20))
    yield _lossless("transposed", eeg(2, 3, 90, dtype=np.int16).swapaxes(1, 2), (1, 2, 50))
    yield _lossless("trials_shorter_than_16_samples", eeg(3, 240, dtype=np.int16).reshape(3, 20, 12).swapaxes(0, 1))
    yield _widest()
    yield _lossless("tiles_along_every_axis", eeg(3, 5, 70, dtype=np.int16), (2, 3, 40))
    lossy = tiled(eeg(3, 4, 120, band=(0.1, 0.2)), (2, 3, 64), rms_error=1)
    yield Vector("uncommon/wfl_rms_error_in_several_tiles.eid", lossy, features={"spectral"})


def _widest():
    array = eeg(256, 8, dtype=np.int16)
    with patch("eegcodec.waveform.formats.arrays.time_comes_first", return_value=False):
        return Vector("uncommon/wfl_256_columns.eid", tiled(array, (1, 256, 8)), tracks=tracks_of(array))


def _chunks():
    def lost(array, span):
        array = array.copy()
        array[:, span] = np.nan if array.dtype.kind in "fc" else 0
        return tracks_of(array)

    def faulty(name, pieces, salvaged):
        return Vector(
            f"faulty/wfl_{name}.eid", header.packed + b"".join(pieces), tracks=FORMAT_ERROR, salvaged=salvaged
        )

    def chunks_of(parts):
        return list(pack_slice(header, Kind.WFL, parts))

    header, array = Header((Kind.WFL,)), eeg(2, 90, dtype=np.float32)
    whole, middle = tracks_of(array), lost(array, slice(30, 60))
    parts = parts_of(tiled(array, (1, 2, 30)))[:4]
    plain, spare = chunks_of(parts), chunks_of([*parts, parts[0]])
    yield Vector("ordinary/wfl_tiles_and_second_descriptor.eid", header.packed + b"".join(spare), tracks=whole)
    between = [pack_chunk(header, 12, 0, 0, b"\x03WF", True), b"\x83WF noise", plain[1], b""]
    mixed = header.packed + b"".join(piece for pair in zip(plain, between, strict=True) for piece in pair) + b"tail"
    yield Vector("uncommon/wfl_with_other_bytes_between_chunks.eid", mixed, whole=["wfl"], tracks=whole)
    unknown_first = waveform_file([(0, b""), *parts[1:], parts[0]])
    yield Vector("uncommon/wfl_described_only_by_second_descriptor.eid", unknown_first, tracks=whole)
    reserved_first = waveform_file([(6, b""), *parts[1:], parts[0]])
    yield Vector("uncommon/wfl_first_chunk_of_count_6.eid", reserved_first, tracks=whole)

    yield faulty("bad_checksum_in_tile", [*plain[:2], flipped(plain[2], 40), plain[3]], middle)
    yield faulty("damaged_length_of_tile", [*plain[:2], flipped(plain[2], 5), plain[3]], middle)
    yield faulty("tile_missing", [*plain[:2], plain[3]], middle)
    yield faulty("tile_of_unknown_count", chunks_of([*parts[:2], (5, parts[2][1]), parts[3]]), middle)
    yield faulty("cut_inside_last_tile", [*plain[:3], plain[3][:50]], lost(array, slice(60, 90)))
    yield faulty("cut_inside_second_descriptor", [*spare[:4], spare[4][:9]], whole)
    yield faulty("first_descriptor_damaged", [flipped(spare[0], 8), *spare[1:]], whole)
    yield faulty("only_descriptor_damaged", [flipped(plain[0], 8), *plain[1:]], FORMAT_ERROR)
    yield faulty("too_many_chunks", chunks_of([*parts, parts[0], parts[0]]), FORMAT_ERROR)
    yield faulty("count_3_with_several_tiles", chunks_of([(3, parts[0][1] + parts[1][1])]), FORMAT_ERROR)
    for name, other in {"int16": array.astype("i2"), "complex64": (array * (1 + 2j)).astype("c8")}.items():
        chunks = chunks_of(parts_of(tiled(other, (1, 2, 30))))
        yield faulty(f"{name}_tile_missing", chunks[:2] + chunks[3:], lost(other, slice(30, 60)))
