"""The streams of SPEC.md, line by line, with the standard library alone."""

import math
import struct

from waveform.plain_predictor import f32

IN_TIME, IN_FREQUENCY = (1 / 16, 1 / 128, 1 / 8, 16), (3 / 16, 1 / 32, 5 / 8, 2)


class Table:
    def __init__(self, i):
        mean = (9 + 2 * (i % 4)) * 2.0 ** (min(i // 4, 9) - 11)
        spread, weights = 9 * mean * mean + math.sqrt(math.sqrt(mean)), []
        for place in (j + 0.5 * (i >= 40) for j in range(32)):
            root = spread / (spread + place * place)
            weights.append(int((root * root) * (root * root) * 2**30) * (2 if place else 1))
        self.count, self.seen = [weight * 32768 // sum(weights) for weight in weights], 0
        self.rebuild()

    def rebuild(self):
        total, self.start = sum(self.count), [0] * 32 + [65536]
        for j in range(31, 0, -1):
            self.start[j] = self.start[j + 1] - 1 - (self.count[j] * ((65504 << 32) // total) >> 32)
        self.count = [count >> (total > 2**21) for count in self.count]
        self.due = self.seen + min(16 + (self.seen >> 2), 512)


class Stream:
    def __init__(self, data):
        self.data, self.raw, self.front = data, int.from_bytes(data, "big"), 0
        self.code, self.width, self.tables = self.take(6), 2**48, [Table(i) for i in range(44)]

    def take(self, count):
        self.front += count
        return int.from_bytes(self.data[self.front - count : self.front].ljust(count, b"\0"), "big")

    def bits(self, count):
        self.raw, bits = self.raw >> count, self.raw & 2**count - 1
        return bits

    def token(self, table):
        unit = self.width >> 16
        token = max(j for j in range(32) if table.start[j] <= min(self.code // unit, 65535))
        self.code -= unit * table.start[token]
        self.width = unit * (table.start[token + 1] - table.start[token])
        if self.width < 2**32:
            self.width, self.code = self.width << 16, (self.code << 16 | self.take(2)) % 2**48
        table.count[token] += 256
        table.seen += 1
        if table.seen == table.due:
            table.rebuild()
        return token

    def integer(self, expected):
        size_class = min(max((int.from_bytes(struct.pack(">f", expected), "big") >> 21) - 476, 0), 199)
        shift = max((size_class - 36) >> 2, 0)
        high = self.token(self.tables[min(size_class, 40 + size_class % 4)])
        if high == 31:
            n = 0
            while n < 48 - shift and self.bits(1):
                n += 1
            high += 2**n - 1 + self.bits(n)
        if shift == high == 0:
            return 0
        negative, size = self.bits(1), (high << shift) + self.bits(shift)
        return -size - (shift > 0) if negative else size

    def series(self):
        mean, i = 1.0, 0
        while True:
            value, i = self.integer(mean), i + 1
            yield value
            mean = f32(mean + f32(f32(f32(f32(abs(value)) + 2**-10) - mean) / min(i, 16)))

    def residuals(self, rows, columns, blocks, tracking):
        fast_rate, slow_rate, common_rate, inertia = tracking
        slow, relatives = [2.0] * columns, [[1.0] * columns for _ in range(blocks)]
        for r in range(rows):
            relative, row, shares = relatives[r % blocks], [], []
            near_seen = near_expected = all_seen = all_expected = surprise = share = 0.0
            for c in range(columns):
                expected = f32(slow[c] * f32(0.25 + f32(0.75 * relative[c])))
                weight = f32(1 / f32(expected + 0.75))
                row.append(self.integer(f32(f32(expected / f32(near_expected + inertia)) * f32(near_seen + inertia))))
                near_seen = f32(f32(near_seen * (31 / 32)) + surprise)
                near_expected = f32(f32(near_expected * (31 / 32)) + share)
                surprise, share = min(f32(f32(abs(row[c])) * weight), 64), f32(expected * weight)
                all_seen, all_expected, shares = f32(all_seen + surprise), f32(all_expected + share), [*shares, share]
            ratio, early = f32(f32(all_seen + 2) / f32(all_expected + 2)), f32(1 / (r + 2))
            common = f32(1 + f32(max(common_rate, early) * f32(ratio - 1)))
            fast_gain, slow_gain = max(fast_rate, f32(1 / (r // blocks + 2))), max(slow_rate, early)
            for c in range(columns):
                trust, own = min(f32(shares[c] + 0.125), 1), f32(f32(f32(abs(row[c])) / ratio) + 2**-10)
                fast = f32(slow[c] * relative[c])
                fast = f32(fast + f32(f32(fast_gain * trust) * f32(own - fast)))
                level = f32(slow[c] + f32(f32(slow_gain * trust) * f32(own - slow[c])))
                relative[c], slow[c] = f32(fast / level), min(f32(level * common), 2**48)
            yield row
