"""Tiles of version 2 made field by field: laned matrices that our encoder never writes, and faults."""

import numpy as np

from conformance.manifest import FORMAT_ERROR
from conformance.recipes import Vector, waveform_file
from conformance.recipes.tiles import FLOAT64, INT16, descriptor, exact, lossy, noise, of_zeros, sealed, varints
from eidformat.wfl.fields import pack_bytes
from eidformat.wfl.kernels.bitstream import write_list

PLAIN_COLUMN = [0, 0, 0, 0], [], [], [0, 0, 0], 16 * [0]


def laned(columns=(PLAIN_COLUMN,), usual=0, fraction=0, escapes=(), stream=b"\0", centre=0):
    """A column's settings are five lists: counts and exponents, gaps, weights, taps and starts."""
    lists = [len(columns) * [centre], [usual] + (len(columns) - 1) * [0], escapes]
    plain, at = np.zeros(1 << 16, np.uint8), 0
    for values in lists + [each for column in columns for each in column]:
        at = write_list(plain, at, np.array(values, np.int64), 0, len(values))
    return varints(33, fraction, len(escapes)) + pack_bytes(plain[: (at + 7) // 8].tobytes()) + stream


def _random_columns(count, largest, exponent):
    rng = np.random.default_rng(count)
    for column in range(count):
        sources = min(column, 16)
        weights, taps = (rng.integers(-largest, largest + 1, n).tolist() for n in (sources, 20))
        yield (
            [sources, 17, exponent, exponent],
            sources * [0],
            weights,
            taps,
            rng.integers(-(2**40), 2**40, 16).tolist(),
        )


def _arbitrary():
    escapes = np.random.default_rng(0).integers(-(2**40), 2**40, 9).tolist()
    wrapping = laned(list(_random_columns(3, 2**24, 0)), 75, 6, escapes, noise(4001, 1), 2**46)
    return {
        "laned_with_empty_streams": ((1, 4), laned()),
        "laned_noise_with_most_sources_and_lags": (
            (18, 130),
            laned(list(_random_columns(18, 99, 10)), 12, 3, (), noise(999, 0)),
        ),
        "laned_values_wrapping_around": ((3, 300), wrapping),
        **{
            f"laned_noise_of_usual_size_{n}": ((1, 2100), laned(usual=n, stream=noise(1500, n))) for n in (0, 6, 15, 34)
        },
    }


def _faults():
    def column(first, gaps=(), weights=(), taps=(0, 0, 0)):
        return first, gaps, weights, taps, 16 * [0]

    return {
        "laned_fraction_7": laned(fraction=7),
        "laned_usual_size_76": laned(usual=76),
        "laned_usual_size_below_0": laned(usual=-1),
        "laned_129_escapes": laned(escapes=129 * [0]),
        "laned_18_lags": laned([column([0, 18, 0, 0], taps=21 * [0])]),
        "laned_exponent_32": laned([column([0, 0, 0, 32])]),
        "laned_source_before_first_column": laned([column([1, 0, 0, 0], [0], [0])]),
        "laned_source_after_its_column": laned([column([1, 0, 0, 0], [-1], [0])]),
        "laned_tap_past_limit": laned([column([0, 0, 0, 0], taps=[2**24 + 1, 0, 0])]),
    }


def vectors():
    for name, (shape, matrix) in _arbitrary().items():
        payload = sealed(descriptor(FLOAT64, shape) + lossy(matrix, shape[0]), version=2)
        yield Vector(f"uncommon/wfl_{name}.eid", waveform_file([(3, payload)], 2), features={"laned"})
    faulty = {name: (2, exact(matrix=matrix)) for name, matrix in _faults().items()}
    faulty["laned_in_version_1"] = 1, exact(matrix=laned())
    faulty["tile_by_column_in_version_1"] = 1, b"\0" + exact()
    faulty["adjusted_in_version_1"] = 1, exact(kind=3, extras=b"\0" + laned())
    faulty["adjustments_not_laned"] = 2, exact(kind=3, extras=b"\0" + b"\0\0\0\0")
    faulty["kind_4"] = 2, exact(kind=4)
    for name, (version, body) in faulty.items():
        payload = descriptor(INT16) + body + of_zeros(8)
        yield Vector(f"faulty/wfl_{name}.eid", waveform_file([(3, payload)], version), tracks=FORMAT_ERROR)
    newer = waveform_file([(3, descriptor() + exact() + of_zeros(8))], 3)
    yield Vector("faulty/version_3.eid", newer, error="format")
