"""Descriptors and tiles made field by field: what the format allows and our encoder never writes, and faults."""

import zlib

import numpy as np

from conformance.manifest import FORMAT_ERROR
from conformance.recipes import Vector, tracks_of, waveform_file
from eidformat.varint import pack_varint
from eidformat.wfl.descriptor import read_descriptor
from eidformat.wfl.fields import Cursor, pack_array, pack_blob, pack_bytes, pack_real
from eidformat.wfl.kernels import entropy
from eidformat.wfl.tiles import temporal
from eidformat.wfl.tiles.roles import read_groups
from eidformat.wfl.tiles.tile import checksum

INT8, INT16, INT32, UINT64, FLOAT16, FLOAT32, FLOAT64 = 0, 2, 4, 7, 8, 9, 10
NO_PATCHES = NO_CORRECTIONS = b"\0"


def varints(*values):
    return b"".join(map(pack_varint, values))


def descriptor(code=INT16, shape=(1, 4), tile=None, start=b"\0\0\0\0", blobs=()):
    """Of one track, by default in one tile. `start` is the origin, mode, bound and name."""
    track = varints(code, len(shape), *shape, *(tile or (1, *shape)[-3:]))
    return start + varints(1) + track + varints(len(blobs)) + b"".join(map(pack_blob, blobs))


def reals(width, value):
    return varints(width) + pack_real(value)


def series(*lists):
    coder = entropy.encoder(sum(map(len, lists)))
    for values in lists:
        entropy.code_series(coder, False, np.array(values, np.int64))
    return pack_bytes(entropy.finish(coder))


def noise(size, seed):
    return pack_bytes(np.random.default_rng(seed).bytes(size))


def exact(width=1, kind=0, step=1.0, offset=0, matrix=b"\0\0\0\0", extras=b"\0", patches=NO_PATCHES):
    mapping = pack_blob(varints(width, kind) + reals(width, step) + reals(width, offset))
    return varints(width, 2) + mapping + matrix + extras + patches


def lossy(matrix, width=1, unit=1.0, method=0):
    return varints(width, 3) + pack_blob(reals(width, unit)) + varints(method) + matrix + NO_PATCHES


def spectral(length, kept, width=1, step=1.0, stream=b"\0", corrections=NO_CORRECTIONS):
    return lossy(varints(length, kept) + pack_real(step) + stream + corrections, width, method=1)


def levels(values, lags=(2, 1)):
    return temporal.quantise(np.array(values, float)[:, None], 1, True, lags).pack()


def predicted(residuals, reflections=(), lags=(0, 0)):
    """A temporal matrix of these residuals, rows × columns."""
    residuals = np.array(residuals, np.int64).reshape(len(residuals), -1)
    centres = np.zeros(residuals.shape[1], np.int64)
    return temporal.Temporal(lags, np.array(reflections, np.int64), centres, residuals, None).pack()


def of_zeros(size):
    """The checksum of a tile of that many zero bytes, which most faulty tiles give a decoder that misses the fault."""
    return checksum(np.zeros(size, "u1"))


def sealed(payload, version=1):
    """Follow a descriptor and the groups of its one tile with the checksum of what they decode to."""
    cursor = Cursor(payload, version)
    (track,) = read_descriptor(cursor).tracks
    trials, channels, samples = track.cube
    with np.errstate(all="ignore"):
        return payload + checksum(read_groups(cursor, (trials * samples, channels), trials, track.real_type))


def vectors():
    for name, (payload, array) in _known().items():
        yield Vector(f"uncommon/wfl_{name}.eid", waveform_file([(3, sealed(payload))]), tracks=tracks_of(array))
    for name, (payload, feature) in (_arbitrary() | _edges()).items():
        yield Vector(f"uncommon/wfl_{name}.eid", waveform_file([(3, sealed(payload))]), features={feature})
    for name, payload in _faulty_tiles().items():
        yield Vector(f"faulty/wfl_{name}.eid", waveform_file([(3, payload)]), tracks=FORMAT_ERROR)
    zeros, two_zeros = (varints(1, 1) + pack_array(np.zeros(1, "i2")) + of_zeros(size) for size in (8, 4))
    faulty = {name: [(3, payload + zeros)] for name, payload in _faulty_descriptors().items()}
    faulty["count_3_and_another_chunk"] = [(3, descriptor() + zeros), (2, descriptor())]
    faulty["metadata_in_utf16"] = [(3, descriptor(blobs=["{}".encode("utf-16")]) + zeros)]
    faulty["count_2_with_one_tile"] = [(2, descriptor()), (1, zeros)]
    faulty["descriptor_with_bytes_left_over"] = [(2, descriptor(tile=(1, 1, 2)) + b"\0"), *2 * [(1, two_zeros)]]
    faulty["more_values_than_limit"] = [(2, descriptor(shape=(0, 2**24, 2**24 + 1), tile=(1, 1, 1)))]
    for name, parts in faulty.items():
        yield Vector(f"faulty/wfl_{name}.eid", waveform_file(parts), tracks=FORMAT_ERROR, salvaged=FORMAT_ERROR)


def _known():
    """Payloads, with the values that they must give."""
    sharing = exact(kind=1, matrix=levels([5, 5, 65541, 5, 5, -65531]), extras=series([1, 2, 3, -4]))
    tiny = varints(1, 5) + pack_blob(reals(1, 2.0**-140) + reals(1, 0)) + exact(matrix=levels([1, -2, 0, 3])) + b"\0"
    nested = varints(1, 4) + pack_blob(reals(1, -3.0)) + tiny + NO_PATCHES
    corrected = spectral(4, 0, corrections=varints(2) + series([1, -2], [0, 6]))
    odd = descriptor(tile=(3, 5, 9), start=b"\0\0\0\x04../\xff", blobs=[b'{"later": 1}', b"attached"])
    return {
        "empty_streams": (descriptor() + exact(), np.zeros((1, 4), "i2")),
        "levels_sharing_a_slot": (
            descriptor(INT32, (1, 6)) + sharing,
            np.array([[6, 6, 65543, 8, 8, -65535]], "i4"),
        ),
        "narrowed_with_ties_to_even_and_clipping": (
            descriptor(INT8, (1, 6)) + exact(step=0.5, matrix=levels([1, 3, -1, -5, 999, -999])),
            np.array([[0, 2, 0, -2, 127, -128]], "i1"),
        ),
        "narrowed_to_53_bits": (
            descriptor(UINT64) + exact(step=2.0**52, matrix=levels([1, 2, 3, -1])),
            np.array([[2**52, 2**53, 2**53, 0]], "u8"),
        ),
        "narrowed_from_infinity": (
            descriptor(FLOAT16) + exact(step=1e308, matrix=levels([9, -9, 0, 1])),
            np.array([[65504, -65504, 0, 65504]], "f2"),
        ),
        "extras_wrapping_around": (
            descriptor(INT8) + exact(kind=1, matrix=levels([127, -128, 0, 127]), extras=series([1, -1, 257])),
            np.array([[-128, 127, 1, -128]], "i1"),
        ),
        "levelled_inside_widened": (descriptor(FLOAT64) + nested, np.array([[1, -2, 0, 3]]) * 2.0**-140 * -3),
        "spectrum_of_no_frequencies": (descriptor() + corrected, np.array([[1, 0, -7, 0]], "i2")),
        "oversized_tile_odd_name_and_unknown_metadata": (odd + exact(), np.zeros((1, 4), "i2")),
    }


def _arbitrary():
    """No stream is invalid, so these are noise. They reach escapes, clamps and overflows that signals do not."""
    longest = varints(32, 16, 16)
    return {
        "noise_at_highest_order_and_lags": (
            descriptor(FLOAT64, (2, 3, 40)) + exact(3, 2, matrix=longest + noise(300, 1), extras=noise(99, 2)),
            "tailed",
        ),
        "noise_without_lags": (descriptor(FLOAT64, (9, 30)) + lossy(varints(3, 0, 0) + noise(200, 3), 9), "temporal"),
        "noise_with_guess_lags_only": (
            descriptor(FLOAT32, (4, 30)) + lossy(varints(0, 0, 5) + noise(90, 4), 4, -0.25),
            "temporal",
        ),
        "stream_of_ones": (
            descriptor(FLOAT64, (3, 40)) + lossy(varints(0, 2, 1) + pack_bytes(900 * b"\xff"), 3),
            "temporal",
        ),
        "spectrum_in_blocks_of_1": (descriptor(FLOAT64, (2, 9)) + spectral(1, 1, 2, stream=noise(20, 5)), "spectral"),
        "spectrum_in_several_blocks_a_trial": (
            descriptor(FLOAT64, (2, 3, 50)) + spectral(21, 15, 3, 0.3, noise(200, 6)),
            "spectral",
        ),
        "spectrum_twice_as_long_as_its_tile": (
            descriptor(FLOAT64, (1, 143)) + spectral(286, 286, 1, 2.0**64, noise(200, 7)),
            "spectral",
        ),
        "spectrum_of_8192": (descriptor(FLOAT64, (1, 4096)) + spectral(8192, 60, stream=noise(60, 8)), "spectral"),
    }


def _edges():
    """Each has results that change if one threshold or rounding of the specification is moved."""
    draw = np.random.default_rng(0).integers
    steady = [*(22 * draw(0, 2, 9000) - 11), *draw(-14, 15, 600)]
    huge = [*(15 * 2**45 * (2 * draw(0, 2, 40) - 1)), *draw(-(2**30), 2**30, 500)]
    drifting = predicted([2**42, *draw(-9, 9, 3), 2**41, *draw(-9, 9, 3)], [32767])
    deep = predicted(draw(-(2**30), 2**30, (70, 2)), draw(-9000, 9000, 32), (3, 2))
    tails = {"kind": 2, "matrix": levels([0, 1, -3, 700]), "extras": noise(16, 9)}
    cases = {
        "table_counts_halved": (descriptor(INT16, (1, 9600)) + exact(matrix=predicted(steady)), "whole"),
        "residuals_of_49_bits": (descriptor(FLOAT64, (1, 540)) + exact(matrix=predicted(huge)), "whole"),
        "prediction_past_42_bits": (descriptor(FLOAT64, (1, 8)) + exact(matrix=drifting), "whole"),
        "filter_of_order_32": (descriptor(FLOAT64, (2, 70)) + lossy(deep, 2), "temporal"),
        "tails_of_subnormals": (descriptor(FLOAT32) + exact(step=2.0**-140, **tails), "tailed"),
        "tails_of_values_below_their_step": (descriptor(FLOAT32) + exact(offset=2.0**-10, **tails), "tailed"),
    }
    for samples in (15, 16):
        matrix = predicted(draw(-99, 99, 2 * samples), [30000, -9000])
        cases[f"trials_of_{samples}_samples"] = descriptor(INT16, (2, 1, samples)) + exact(matrix=matrix), "whole"
    return cases


def _faulty_tiles():
    def deflated(data):
        return varints(1, 0, 2 * len(data) + 1) + data

    def widened(gain):
        return varints(1, 4) + pack_blob(reals(1, gain)) + exact() + NO_PATCHES

    stream = zlib.compress(bytes(8), wbits=-15)
    outside = varints(1) + pack_array(np.array([4], "u4")) + pack_array(np.array([7], "i2"))
    tiles = {
        "role_6": varints(1, 6),
        "integers_levelled": varints(1, 5) + pack_blob(reals(1, 1) + reals(1, 0)) + exact() + NO_PATCHES,
        "integers_tailed": exact(kind=2),
        "run_of_length_0": varints(0, 2) + exact(),
        "run_past_its_end": exact(2),
        "array_too_short": varints(1, 0) + pack_blob(bytes(6)),
        "deflate_invalid": deflated(b"\x07\0"),
        "deflate_past_its_limit": deflated(zlib.compress(bytes(9999), wbits=-15)),
        "deflate_with_bytes_left_over": deflated(stream + b"\0"),
        "step_of_0": exact(step=0),
        "step_not_finite": exact(step=np.inf),
        "patch_outside_group": exact(patches=outside),
        "order_33": exact(matrix=varints(33, 0, 0, 0)),
        "17_lags": exact(matrix=varints(0, 17, 0, 0)),
        "reflection_past_limit": exact(matrix=varints(1, 0, 0) + series([32768])),
        "method_2": lossy(bytes(4), method=2),
        "block_longer_than_twice_its_tile": spectral(9, 0),
        "more_frequencies_than_block": spectral(4, 5),
        "spectral_step_past_limit": spectral(4, 4, step=2.0**65),
        "correction_with_gap_of_0": spectral(4, 0, corrections=varints(2) + series([1, 0], [0, 0])),
        "correction_outside_group": spectral(4, 0, corrections=varints(1) + series([5], [0])),
    }
    whole = sealed(descriptor() + exact())
    return {name: descriptor() + tile + of_zeros(8) for name, tile in tiles.items()} | {
        "tile_cut_short": whole[:-1],
        "tile_with_bytes_left_over": whole + b"\0",
        "values_unlike_their_checksum": descriptor() + exact(offset=1) + of_zeros(8),
        "block_with_prime_factor_17": descriptor(shape=(1, 17)) + spectral(17, 0) + of_zeros(34),
        "gain_of_0": descriptor(FLOAT64) + widened(0) + of_zeros(32),
        "float32_widened": descriptor(FLOAT32) + widened(1) + of_zeros(16),
    }


def _faulty_descriptors():
    return {
        "origin_7": descriptor(start=b"\7\0\0\0"),
        "mode_3": descriptor(start=b"\0\3\0\0"),
        "real_of_9_bytes": descriptor(start=b"\0\0" + pack_bytes(bytes(9)) + b"\0"),
        "name_past_limit": descriptor(start=b"\0\0\0" + pack_bytes(1025 * b"a")),
        "type_64": descriptor(64 + INT16),
        "33_axes": descriptor(shape=33 * (1,)),
        "transposed_with_one_axis": descriptor(32 + INT16, (4,), (1, 4, 4)),
        "tile_size_of_0": descriptor(tile=(0, 1, 4)),
        "tile_of_257_columns": descriptor(tile=(1, 257, 4)),
        "tile_of_too_many_rows": descriptor(tile=(2, 1, 32769)),
        "tile_of_too_many_values": descriptor(tile=(1, 33, 65536)),
        "metadata_not_an_object": descriptor(blobs=[b"[]"]),
    }
