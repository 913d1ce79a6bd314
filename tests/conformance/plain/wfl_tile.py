"""The WFL slice, tile: its groups and their matrices.

A group is a list of columns, each a list of bit patterns. `samples` is the tile's `t`.
"""

import math
import zlib

from .conventions import reject_if
from .wfl_conventions import FLOAT32, FLOAT64, FLOATS, INT64, UINT32, Fields, Type, clip
from .wfl_lanes import laned_matrix
from .wfl_predictor import predict
from .wfl_streams import Stream
from .wfl_transform import inverse_transform, prime_factors

Columns = list[list[int]]


def read_tile(fields: Fields, type_: Type, rows: int, width: int, samples: int) -> Columns:
    by_column = fields.mark(0)
    columns = read_body(fields, type_, rows, width, samples)
    lines = columns if by_column else zip(*columns, strict=True)
    values = b"".join(bits.to_bytes(type_.size, "little") for line in lines for bits in line)
    reject_if(int.from_bytes(fields.take(4), "little") != zlib.crc32(values), "wrong checksum of the values")
    return columns


def read_body(fields: Fields, type_: Type, rows: int, width: int, samples: int) -> Columns:
    roles = fields.runs(width, fields.varint)
    groups = {}
    for role in sorted(set(roles)):
        allowed = [True, *3 * [type_.size <= 8], type_ == FLOAT64, type_.is_float]
        reject_if(role > 5 or not allowed[role], f"role {role} is not allowed")
        columns = GROUPS[role](fields, type_, rows, roles.count(role), samples)
        fields.features.add(GROUPS[role].__name__)
        if role >= 2:
            patch(fields, type_, columns)
        groups[role] = iter(columns)
    return [next(groups[role]) for role in roles]


def stored(fields: Fields, type_: Type, rows: int, width: int, _samples: int) -> Columns:
    values = fields.array(rows * width, type_)
    return [values[first : first + rows] for first in range(0, len(values), rows)]


def constant(fields: Fields, type_: Type, rows: int, width: int, _samples: int) -> Columns:
    return [rows * [value] for value in fields.array(width, type_)]


def widened(fields: Fields, type_: Type, rows: int, width: int, samples: int) -> Columns:
    gains = read_reals(fields.blob(32 * width), width)
    reject_if(0 in gains, "a gain of 0")
    inner = read_body(fields, FLOAT32, rows, width, samples)
    return [[type_.bits(FLOAT32.number(bits) * gains[c]) for bits in inner[c]] for c in range(width)]


def levelled(fields: Fields, type_: Type, rows: int, width: int, samples: int) -> Columns:
    steps, offsets = read_lattice(Fields(fields.blob(32 * width)), width)
    inner = read_body(fields, INT64, rows, width, samples)
    return [[type_.narrow(float(INT64.number(k)) * steps[c] + offsets[c]) for k in inner[c]] for c in range(width)]


def read_reals(blob: bytes, width: int) -> list[float]:
    fields = Fields(blob)
    values = fields.runs(width, fields.real)
    fields.finish()
    return values


def read_lattice(fields: Fields, width: int) -> tuple[list[float], list[float]]:
    steps, offsets = fields.runs(width, fields.real), fields.runs(width, fields.real)
    fields.finish()
    reject_if(min(steps) <= 0, "a step that is not positive")
    return steps, offsets


def patch(fields: Fields, type_: Type, columns: Columns) -> None:
    rows = len(columns[0])
    if n := fields.bounded(0, rows * len(columns)):
        fields.features.add("patches")
        place = -1
        for gap, value in zip(fields.array(n, UINT32), fields.array(n, type_), strict=True):
            place += 1 + gap
            reject_if(place >= rows * len(columns), "a patch outside the group")
            columns[place // rows][place % rows] = value


def exact(fields: Fields, type_: Type, rows: int, width: int, samples: int) -> Columns:
    mapping = Fields(fields.blob(32 * width))
    kinds = mapping.runs(width, mapping.varint)
    reject_if(
        max(kinds) > (2 if fields.version == 1 else 3) or (2 in kinds and not type_.is_float),
        "a kind that is not allowed",
    )
    fields.features.update(("plain", "corrected", "tailed", "adjusted")[kind] for kind in kinds)
    steps, offsets = read_lattice(mapping, width)
    levels = temporal_matrix(fields, rows, width, samples, whole=True)
    columns = [[type_.narrow(k * steps[c] + offsets[c]) for k in levels[c]] for c in range(width)]
    extras = Stream(fields.sized())
    series = extras.endless_series()
    for c in [c for c in range(width) if kinds[c] == 1]:
        slots: dict[int, tuple[int, int]] = {}
        for r, level in enumerate(levels[c]):
            if level % 65536 not in slots or slots[level % 65536][0] != level:
                slots[level % 65536] = level, next(series)
            columns[c][r] += slots[level % 65536][1]
    for r in range(rows):
        for c in range(width):
            if kinds[c] == 2 and (v := type_.number(columns[c][r])) != 0:
                m, e = FLOATS[type_.code]
                columns[c][r] += extras.raw(clip(exponent(steps[c]) - max(exponent(v), e) + m, 0, m))
    if adjusted := [c for c in range(width) if kinds[c] == 3]:
        reject_if(not fields.mark(33), "adjustments that are not laned")
        integers = Type(type_.size, {1: "b", 2: "h", 4: "i", 8: "q"}[type_.size])
        for c, column in zip(adjusted, laned_matrix(fields, rows, len(adjusted)), strict=True):
            columns[c] = [bits + integers.narrow(y) for bits, y in zip(columns[c], column, strict=True)]
    return [[bits % 256**type_.size for bits in column] for column in columns]


def exponent(x: float) -> int:
    return math.frexp(x)[1] - 1


def lossy(fields: Fields, type_: Type, rows: int, width: int, samples: int) -> Columns:
    units = read_reals(fields.blob(16 * width), width)
    if fields.bounded(0, 1) == 0:
        matrix = temporal_matrix(fields, rows, width, samples, whole=False)
    else:
        matrix = spectral_matrix(fields, rows, width, samples)
        correct(fields, matrix)
    return [[type_.narrow(y * units[c]) for y in matrix[c]] for c in range(width)]


def correct(fields: Fields, matrix: list[list[float]]) -> None:
    rows = len(matrix[0])
    if n := fields.bounded(0, rows * len(matrix)):
        fields.features.add("corrections")
        stream = Stream(fields.sized())
        place = -1
        for g, s in zip(stream.series(n), stream.series(n), strict=True):
            place += abs(g)
            reject_if(g == 0 or place >= rows * len(matrix), "a correction outside the group, or a gap of 0")
            matrix[place // rows][place % rows] += s + 1 if g > 0 else -(s + 1)


def temporal_matrix(fields: Fields, rows: int, width: int, samples: int, whole: bool) -> list[list]:
    fields.features.add("whole" if whole else "temporal")
    if fields.mark(33):
        return laned_matrix(fields, rows, width)
    order, lags = fields.bounded(0, 32), (fields.bounded(0, 16), fields.bounded(0, 16))
    stream = Stream(fields.sized())
    reflections, centres = stream.series(order), stream.series(width)
    taps: list[list[float]] = [[]]
    for k, reflection in enumerate(reflections):
        reject_if(abs(reflection) > 32767, "a reflection outside its range")
        r = reflection / 32768
        taps.append([taps[k][i] - r * taps[k][k - 1 - i] for i in range(k)] + [r])
    residuals = stream.residuals(rows, width, 1, "in time")
    values = predict(residuals, width, taps, samples if samples >= 16 else rows, lags, whole=whole, spectral=False)
    return [[row[c] + centres[c] for row in values] for c in range(width)]


def spectral_matrix(fields: Fields, rows: int, width: int, samples: int) -> list[list[float]]:
    fields.features.add("spectral")
    length = fields.bounded(1, min(8192, 2 * samples))
    reject_if(max(prime_factors(length), default=1) > 13, "a prime factor above 13")
    kept, step = fields.bounded(0, length), fields.real()
    reject_if(not 0 < step <= 2**64, "a step outside its range")
    starts = rows // samples * list(range(0, samples, length))
    blocks = len(starts)
    residuals = Stream(fields.sized()).residuals(kept * blocks, width, blocks, "in frequency")
    values = predict(residuals, width, [[]], 1, (0, 0), whole=False, spectral=True)
    matrix: list[list[float]] = [[] for _ in range(width)]
    for block, start in enumerate(starts):
        for c in range(width):
            spectrum = [row[c] * step for row in reversed(values[block::blocks])] + (length - kept) * [0.0]
            matrix[c] += inverse_transform(spectrum)[: samples - start]
    return matrix


GROUPS = [stored, constant, exact, lossy, widened, levelled]
