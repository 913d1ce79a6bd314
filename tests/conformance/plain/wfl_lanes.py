"""The WFL slice, lanes: a matrix whose rows are cut into sixteen stretches."""

import math
from functools import cache

from .conventions import reject_if
from .wfl_conventions import Fields, clip, f32

LANES = range(16)
LARGEST_SUMS = [3, 3, 3, 3, 3, 4, 4, 4, 4, 5, 6, 7, 8, 10, 12, 14, 14, 12, 14]


class Lists:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def bits(self, n: int) -> int:
        start, self.at = self.at, self.at + n
        return int.from_bytes(self.data[start // 8 : self.at // 8 + 1], "little") >> start % 8 & 2**n - 1

    def golomb(self) -> int:
        n = 0
        while self.bits(1) and n < 48:
            n += 1
        return 2**n - 1 + self.bits(n)

    def list(self, n: int) -> list[int]:
        shift = min(self.golomb(), 48) if n else 0
        return [unfold(((self.golomb() << shift) + self.bits(shift)) % 2**48) for _ in range(n)]


def unfold(u: int) -> int:
    return u // 2 if u % 2 == 0 else -(u + 1) // 2


def wrap(x: int) -> int:
    return (x + 2**31) % 2**32 - 2**31


class Settings:
    def __init__(self, lists: Lists, column: int) -> None:
        sources, lags, weight_exponent, tap_exponent = first = lists.list(4)
        reject_if(min(first) < 0 or sources > 16 or lags > 17 or max(first[2:]) > 31, "a setting outside its range")
        gaps, weights, taps = lists.list(sources), lists.list(sources), lists.list(3 + lags)
        self.sources = [column - (i + 1) - sum(gaps[: i + 1]) for i in range(sources)]
        reject_if(min(gaps + self.sources, default=0) < 0, "a source that is not an earlier column")
        reject_if(max(map(abs, weights + taps)) > 2**24, "a coefficient outside its range")
        self.weights = [weight / 2**weight_exponent for weight in weights]
        self.taps = [tap / 2**tap_exponent for tap in taps] + (17 - lags) * [0.0]
        self.starts = lists.list(16)


def laned_matrix(fields: Fields, rows: int, width: int) -> list[list[float]]:
    fields.features.add("laned")
    steps = 8 * math.ceil(rows / 128)
    fraction, count = fields.bounded(0, 6), fields.bounded(0, 16 * steps * width)
    lists = Lists(fields.sized())
    centres, changes, escapes = lists.list(width), lists.list(width), lists.list(count)
    usuals = [sum(changes[: c + 1]) for c in range(width)]
    reject_if(min(usuals) < 0 or max(usuals) > 75, "a usual size outside its range")
    settings = [Settings(lists, c) for c in range(width)]
    reader, values = Residuals(fields.sized(), escapes), []
    for c in range(width):
        residuals = reader.column(usuals[c], rows, steps)
        values.append([predict(settings[c], values, lane, residuals[lane], fraction) for lane in LANES])
    fields.features.update({"escapes"} if escapes else ())
    return [[values[c][r // steps][r % steps] / 2**fraction + centres[c] for r in range(rows)] for c in range(width)]


@cache
def slots(i: int) -> list[tuple[int, int, int]]:
    """For each slot of a table: its token, the token's count, and the slot's place among the token's."""
    if i == 19:
        return [(0, 2048, place) for place in range(2048)]
    middle = (5 + 2 * (i % 2)) * 2.0 ** (i // 2 - (10 if i >= 17 else 9))
    mean = middle if i >= 17 else middle / 2 + min(middle / 8, 0.125)
    spread = 9 * mean * mean + math.sqrt(math.sqrt(mean))
    places = [j + 0.5 if i >= 17 else (j + 1) // 2 for j in range(16)]
    roots = [spread / (spread + place * place) for place in places]
    single = [math.floor((root * root) * (root * root) * 2**20) for root in roots]
    listed = [k // 16 + k % 16 <= LARGEST_SUMS[i] for k in range(256)]
    weights = [single[k // 16] * single[k % 16] if listed[k] else 0 for k in range(256)]
    weights[255] = sum(single) ** 2 - sum(weights) + (sum(single) ** 2 >> 10)
    counts = [max(weights[k] * (2048 - sum(listed) // 4) // sum(weights), listed[k]) for k in range(256)]
    counts[0] += 2048 - sum(counts)
    return [(k, counts[k], place) for k in range(256) for place in range(counts[k])]


class Residuals:
    def __init__(self, stream: bytes, escapes: list[int]) -> None:
        self.words = iter([int.from_bytes(stream[at : at + 2], "little") for at in range(0, len(stream) - 1, 2)])
        self.escapes = iter(escapes)
        self.states = []
        for _ in range(2):
            high, low = ([next(self.words, 0) for _ in LANES] for _ in range(2))
            self.states.append([(high[lane] * 65536 + low[lane]) % 2**31 for lane in LANES])

    def refill(self, x: list[int]) -> None:
        for lane in LANES:
            if x[lane] < 32768:
                x[lane] = x[lane] * 65536 + next(self.words, 0)

    def pair(self, x: list[int], tables: list[int], shifts: list[int]) -> list[list[int]]:
        tokens = []
        for lane in LANES:
            token, count, place = slots(tables[lane])[x[lane] % 2048]
            x[lane] = count * (x[lane] // 2048) + place
            tokens.append(token)
        self.refill(x)
        a = [next(self.escapes, 0) if token == 255 else token // 16 for token in tokens]
        b = [next(self.escapes, 0) if token == 255 else token % 16 for token in tokens]
        left = list(shifts)
        while any(left):
            for lane in LANES:
                n = min(left[lane], 7)
                for parts in (a, b):
                    parts[lane] = (parts[lane] << n) + x[lane] % 2**n
                    x[lane] >>= n
                left[lane] -= n
            self.refill(x)
        return [[a[lane] % 2**31, b[lane] % 2**31] for lane in LANES]

    def column(self, usual: int, rows: int, steps: int) -> list[list[int]]:
        size = (2 + usual % 2) * 2.0 ** (usual // 2 - 8)
        levels, folded = 16 * [size], [[] for _ in LANES]
        for s in range(0, steps, 8):
            expected = [f32(size * 0.25 + f32(level * 0.75)) for level in levels]
            classes = [max(half_octaves(each) + 14, 0) for each in expected]
            idle = [lane * steps + s >= rows for lane in LANES]
            tables = [19 if idle[lane] else min(k, 17 + (k - 17) % 2) for lane, k in enumerate(classes)]
            shifts = [0 if idle[lane] else max((k - 15) // 2, 0) for lane, k in enumerate(classes)]
            totals = 16 * [0.0]
            for j in range(4):
                for lane, (a, b) in enumerate(self.pair(self.states[j % 2], tables, shifts)):
                    folded[lane] += a, b
                    totals[lane] = f32(totals[lane] + f32(f32(a) + f32(b)))
            for lane in LANES:
                mean = min(totals[lane] / 8, f32(expected[lane] * 8 + 2))
                levels[lane] = f32(levels[lane] + f32(f32(mean + 2**-12) - levels[lane]) * 0.25)
        return [list(map(unfold, each)) for each in folded]


def half_octaves(x: float) -> int:
    mantissa, exponent = math.frexp(x)
    return 2 * (exponent - 1) + (mantissa >= 0.75)


def predict(settings: Settings, earlier: list, lane: int, residuals: list[int], fraction: int) -> list[int]:
    def whole(x: float) -> int:
        return round(clip(x, -(2**29), 2**29))

    def term(k: int) -> float:
        return f32(taps[2 + k] * changes[-k])

    guides, taps = len(residuals) * [0.0], settings.taps
    for source, weight in zip(settings.sources, settings.weights, strict=True):
        guides = [f32(guide + f32(weight * f32(x))) for guide, x in zip(guides, earlier[source][lane], strict=True)]
    value = wrap(whole(guides[0]) + (settings.starts[lane] << fraction))
    distance, last_move, changes, values = f32(f32(value) - guides[0]), 0.0, 17 * [0.0], []
    for s, q in enumerate(residuals):
        move = f32(guides[s] - guides[max(s - 1, 0)])
        total = f32(f32(move + f32(taps[1] * move)) + f32(taps[2] * last_move))
        for k in (14, 10, 6, 2):
            total = f32(total + f32(f32(term(k + 3) + term(k + 2)) + f32(term(k + 1) + term(k))))
        total = f32(f32(total + f32(taps[0] / 16 * distance)) + term(1))
        value = wrap(value + (q << fraction) + whole(total))
        reached = f32(f32(value) - guides[s])
        changes.append(f32(reached - distance))
        distance, last_move = reached, move
        values.append(value)
    return values
