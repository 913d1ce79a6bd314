"""A one-tile WFL payload of real numbers, decoded from SPEC.md with the standard library alone. Valid input only.

A matrix is a list of columns. A value of the track's type is its little-endian bytes, so that NaN keeps its bits.
"""

import io
import math
import struct
import sys
import zlib
from itertools import accumulate, islice

from waveform.plain_predictor import inverse_transform, predict
from waveform.plain_stream import IN_FREQUENCY, IN_TIME, Stream

FLOATS = {"e": (10, -14, 65504.0), "f": (23, -126, (2 - 2**-23) * 2.0**127), "d": (52, -1022, sys.float_info.max)}


class Fields(io.BytesIO):
    def varint(self):
        byte = self.read(1)[0]
        return byte if byte < 128 else byte - 128 + 128 * self.varint()

    def sized(self):
        return self.read(self.varint())

    def real(self):
        return struct.unpack(">d", self.sized().ljust(8, b"\0"))[0]

    def blob(self):
        v = self.varint()
        return zlib.decompress(self.read(v >> 1), -15) if v % 2 else self.read(v >> 1)

    def runs(self, n, field):
        values = []
        while len(values) < n:
            length = self.varint()
            values += [field()] * length
        return values

    def lattice(self, n):
        return list(zip(self.runs(n, self.real), self.runs(n, self.real), strict=True))

    def array(self, n):
        data = self.blob()
        return [data[i::n] for i in range(n)]


def narrow(x, code):
    if code in FLOATS:
        return struct.pack("<" + code, min(max(x, -FLOATS[code][2]), FLOATS[code][2]))
    span = 256 ** struct.calcsize(code)
    low = -span // 2 * code.islower()
    return struct.pack("<" + code, round(min(max(x, low, -(2**53)), low + span - 1, 2**53)))


def number(value, code):
    return struct.unpack("<" + code, value)[0]


def add_to_bits(value, extra):
    return ((int.from_bytes(value, "little") + extra) % 256 ** len(value)).to_bytes(len(value), "little")


class Decoder:
    """`samples` is the array's bytes, and `used` names the parts of the format that the payload holds."""

    def __init__(self, payload):
        self.fields = fields = Fields(payload)
        self.used = set()
        fields.varint(), fields.varint(), fields.real(), fields.sized(), fields.varint()
        code = "bBhHiIqQefd"[fields.varint()]
        self.shape = [fields.varint() for _ in range(fields.varint())]
        self.trials, channels, self.t, _ = (fields.varint() for _ in range(4))
        self.rows = self.trials * self.t
        columns = self.tile(channels, code)
        starts = range(0, self.rows, self.t)
        self.samples = b"".join(b"".join(column[at : at + self.t]) for at in starts for column in columns)

    def tile(self, count, code):
        roles = self.fields.runs(count, self.fields.varint)
        readers = self.stored, self.constant, self.exact, self.lossy, self.widened, self.levelled
        self.used |= {readers[role].__name__ for role in roles}
        groups = {role: iter(readers[role](roles.count(role), code)) for role in sorted(set(roles))}
        return [next(groups[role]) for role in roles]

    def stored(self, count, code):
        values = self.fields.array(self.rows * count)
        return [values[c * self.rows : (c + 1) * self.rows] for c in range(count)]

    def constant(self, count, code):
        return [[value] * self.rows for value in self.fields.array(count)]

    def widened(self, count, code):
        mapping = Fields(self.fields.blob())
        pairs = zip(mapping.runs(count, mapping.real), self.tile(count, "f"), strict=True)
        return self.patched([[struct.pack("<d", number(v, "f") * gain) for v in column] for gain, column in pairs])

    def levelled(self, count, code):
        pairs = zip(Fields(self.fields.blob()).lattice(count), self.tile(count, "q"), strict=True)
        return self.patched([[narrow(number(k, "q") * a + b, code) for k in column] for (a, b), column in pairs])

    def exact(self, count, code):
        mapping = Fields(self.fields.blob())
        kinds, lattice, levels = mapping.runs(count, mapping.varint), mapping.lattice(count), self.temporal(count, True)
        self.used |= {("plain", "corrected", "tailed")[kind] for kind in kinds}
        columns = [[narrow(k * a + b, code) for k in column] for (a, b), column in zip(lattice, levels, strict=True)]
        stream = Stream(self.fields.sized())
        corrections = stream.series()
        for c in (c for c in range(count) if kinds[c] == 1):
            slots = {}
            for r, level in enumerate(levels[c]):
                if slots.get(level % 65536, [None])[0] != level:
                    slots[level % 65536] = level, next(corrections)
                columns[c][r] = add_to_bits(columns[c][r], slots[level % 65536][1])
        for r, c in ((r, c) for r in range(self.rows) for c in range(count) if kinds[c] == 2):
            if v := number(columns[c][r], code):
                m, e, _ = FLOATS[code]
                width = math.frexp(lattice[c][0])[1] - 1 - max(math.frexp(v)[1] - 1, e) + m
                columns[c][r] = add_to_bits(columns[c][r], stream.bits(min(max(width, 0), m)))
        return self.patched(columns)

    def lossy(self, count, code):
        mapping = Fields(self.fields.blob())
        units = mapping.runs(count, mapping.real)
        matrix = self.spectral(count) if self.fields.varint() else self.temporal(count, False)
        return self.patched([[narrow(y * unit, code) for y in ys] for unit, ys in zip(units, matrix, strict=True)])

    def patched(self, columns):
        if n := self.fields.varint():
            self.used.add("patches")
            places = accumulate(number(gap, "I") + 1 for gap in self.fields.array(n))
            for place, value in zip(places, self.fields.array(n), strict=True):
                columns[(place - 1) // self.rows][(place - 1) % self.rows] = value
        return columns

    def temporal(self, count, whole):
        self.used.add("whole" if whole else "temporal")
        order, *lags = (self.fields.varint() for _ in range(3))
        stream = Stream(self.fields.sized())
        reflections, centres = list(islice(stream.series(), order)), list(islice(stream.series(), count))
        period = self.t if self.t >= 16 else self.rows
        rows = predict(stream.residuals(self.rows, count, 1, IN_TIME), count, reflections, period, lags, whole)
        return [[row[c] + centre for row in rows] for c, centre in enumerate(centres)]

    def spectral(self, count):
        self.used.add("spectral")
        length, kept, step = self.fields.varint(), self.fields.varint(), self.fields.real()
        pieces = -(-self.t // length)
        blocks, columns = self.trials * pieces, [[] for _ in range(count)]
        residuals = Stream(self.fields.sized()).residuals(kept * blocks, count, blocks, IN_FREQUENCY)
        rows = predict(residuals, count, spectral=True)
        for block in range(blocks):
            for c, column in enumerate(columns):
                spectrum = [row[c] * step for row in rows[block::blocks]][::-1] + [0.0] * (length - kept)
                column += inverse_transform(spectrum)[: self.t - block % pieces * length]
        if n := self.fields.varint():
            self.used.add("corrections")
            stream, place = Stream(self.fields.sized()), -1
            for gap, size in zip(list(islice(stream.series(), n)), stream.series(), strict=False):
                place += abs(gap)
                columns[place // self.rows][place % self.rows] += size + 1 if gap > 0 else -size - 1
        return columns
