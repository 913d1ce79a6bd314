"""The WFL slice, streams: raw bits, tokens, integers, series and residuals."""

import itertools
import math
from collections.abc import Iterator

from .wfl_conventions import FLOAT32, clip, f32

# fast_rate, slow_rate, common_rate, inertia
RATES = {"in time": (1 / 16, 1 / 128, 1 / 8, 16), "in frequency": (3 / 16, 1 / 32, 5 / 8, 2)}


class Table:
    def __init__(self, i: int) -> None:
        mean = (9 + 2 * (i % 4)) * 2.0 ** (min(i // 4, 9) - 11)
        spread = 9 * mean * mean + math.sqrt(math.sqrt(mean))
        weights = []
        for j in range(32):
            place = j + 0.5 if i >= 40 else j
            root = spread / (spread + place * place)
            weights.append(math.floor((root * root) * (root * root) * 2**30) * (1 if place == 0 else 2))
        self.count = [weight * 32768 // sum(weights) for weight in weights]
        self.seen = 0
        self.rebuild()

    def rebuild(self) -> None:
        total = sum(self.count)
        factor = (65504 << 32) // total
        self.start = 32 * [0] + [65536]
        for j in range(31, 0, -1):
            self.start[j] = self.start[j + 1] - 1 - ((self.count[j] * factor) >> 32)
        if total > 2**21:
            self.count = [count >> 1 for count in self.count]
        self.due = self.seen + min(16 + (self.seen >> 2), 512)


class Stream:
    def __init__(self, data: bytes) -> None:
        self.front = itertools.chain(data, itertools.repeat(0))
        self.back = itertools.chain((byte >> i & 1 for byte in reversed(data) for i in range(8)), itertools.repeat(0))
        self.code = self.front_bytes(6)
        self.width = 2**48
        self.tables: dict[int, Table] = {}

    def front_bytes(self, n: int) -> int:
        return int.from_bytes(bytes(itertools.islice(self.front, n)), "big")

    def raw(self, n: int) -> int:
        return sum(next(self.back) << i for i in range(n))

    def token(self, i: int) -> int:
        if i not in self.tables:
            self.tables[i] = Table(i)
        table = self.tables[i]
        unit = self.width >> 16
        point = min(self.code // unit, 65535)
        token = max(j for j in range(32) if table.start[j] <= point)
        self.code -= unit * table.start[token]
        self.width = unit * (table.start[token + 1] - table.start[token])
        if self.width < 2**32:
            self.width <<= 16
            self.code = ((self.code << 16) | self.front_bytes(2)) % 2**48
        table.count[token] += 256
        table.seen += 1
        if table.seen == table.due:
            table.rebuild()
        return token

    def integer(self, expected: float) -> int:
        class_ = clip((FLOAT32.bits(expected) >> 21) - 476, 0, 199)
        shift = max((class_ - 36) >> 2, 0)
        high = self.token(min(class_, 40 + class_ % 4))
        if high == 31:
            n = 0
            while n < 48 - shift and self.raw(1):
                n += 1
            high += 2**n - 1 + self.raw(n)
        if shift == 0 and high == 0:
            return 0
        negative = self.raw(1)
        size = (high << shift) + self.raw(shift)
        return size if not negative else -size if shift == 0 else -size - 1

    def endless_series(self) -> Iterator[int]:
        mean = 1.0
        for i in itertools.count():
            integer = self.integer(mean)
            yield integer
            mean = f32(mean + f32(f32(f32(f32(abs(integer)) + 2**-10) - mean) / min(i + 1, 16)))

    def series(self, n: int) -> list[int]:
        return list(itertools.islice(self.endless_series(), n))

    def residuals(self, rows: int, width: int, blocks: int, domain: str) -> Iterator[list[int]]:
        fast_rate, slow_rate, common_rate, inertia = RATES[domain]
        slow = width * [2.0]
        relatives = [width * [1.0] for _ in range(blocks)]
        for r in range(rows):
            relative = relatives[r % blocks]
            near_seen = near_expected = all_seen = all_expected = surprise = share = 0.0
            row, shares = [], []
            for c in range(width):
                expected = f32(slow[c] * f32(0.25 + f32(0.75 * relative[c])))
                weight = f32(1 / f32(expected + 0.75))
                row.append(self.integer(f32(f32(expected / f32(near_expected + inertia)) * f32(near_seen + inertia))))
                near_seen = f32(f32(near_seen * (31 / 32)) + surprise)
                near_expected = f32(f32(near_expected * (31 / 32)) + share)
                surprise = min(f32(f32(abs(row[c])) * weight), 64)
                all_seen = f32(all_seen + surprise)
                share = f32(expected * weight)
                all_expected = f32(all_expected + share)
                shares.append(share)
            ratio = f32(f32(all_seen + 2) / f32(all_expected + 2))
            common = f32(1 + f32(max(common_rate, f32(1 / (r + 2))) * f32(ratio - 1)))
            fast_gain = max(fast_rate, f32(1 / (r // blocks + 2)))
            slow_gain = max(slow_rate, f32(1 / (r + 2)))
            for c in range(width):
                trust = min(f32(shares[c] + 0.125), 1)
                own = f32(f32(f32(abs(row[c])) / ratio) + 2**-10)
                fast = f32(slow[c] * relative[c])
                fast = f32(fast + f32(f32(fast_gain * trust) * f32(own - fast)))
                level = f32(slow[c] + f32(f32(slow_gain * trust) * f32(own - slow[c])))
                relative[c] = f32(fast / level)
                slow[c] = min(f32(level * common), 2.0**48)
            yield row
