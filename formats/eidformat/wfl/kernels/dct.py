"""The inverse DCT, with every rounding fixed: library transforms differ in their last bits between versions."""

import math
from functools import lru_cache

import numpy as np

from eidformat.wfl.kernels.simd import LANES, get, inlined, kernel, lanes, load, put, splat, store

# Frozen
PRIMES = (2, 3, 5, 7, 11, 13)
_LAST_POWER = 24  # of the cosine's series; up to π/2, later terms are below float64's precision


def radices(length: int) -> list[int] | None:
    """The prime factors of a block length, smallest first; None where one is too large for a fast transform."""
    found = []
    for prime in PRIMES:
        while length % prime == 0:
            found.append(prime)
            length //= prime
    return found if length == 1 else None


def inverse_dct(spectra: np.ndarray) -> np.ndarray:
    """Turn frequencies × columns of an orthonormal DCT-II into samples × columns."""
    length = len(spectra)
    samples = np.empty_like(spectra)
    work = lanes(2, length, 2 * LANES, dtype=np.float64)
    _inverse(spectra, samples, np.array(radices(length), np.int64), _cosines(length), work[0], work[1])
    return samples


@lru_cache(maxsize=16)
def _cosines(length: int) -> np.ndarray:
    """cos(πj / 2N) for j below 5N, from a Taylor series, as libm's cosine is not the same everywhere."""
    square = np.square(np.arange(length + 1) * (math.pi / (2 * length)))
    quarter = np.ones(length + 1)
    for term in range(_LAST_POWER, 0, -2):
        quarter = 1 - square * quarter / (term * (term - 1))
    half = np.concatenate([quarter[:-1], -quarter[:0:-1]])
    return np.concatenate([half, -half, half[:length]])


@kernel
def _inverse(
    spectra: np.ndarray, samples: np.ndarray, factors: np.ndarray, cosines: np.ndarray, a: np.ndarray, b: np.ndarray
) -> None:
    """Makhoul's reordering around a Stockham FFT, on eight columns at a time: real parts, then imaginary ones."""
    length, columns = spectra.shape
    scale, first_scale = np.sqrt(0.5 / length), np.sqrt(1 / length)
    for column in range(0, columns, LANES):
        count = min(LANES, columns - column)
        for k in range(length):
            _copy(spectra, k * columns + column, b, 2 * LANES * k, count)
        store(a, 0, load(b, 0) * splat(first_scale))
        store(a, LANES, splat(0.0))
        for k in range(1, length):
            cos, sin = splat(cosines[k] * scale), splat(cosines[length - k] * scale)
            own, mirror = load(b, 2 * LANES * k), load(b, 2 * LANES * (length - k))
            store(a, 2 * LANES * k, cos * own + sin * mirror)
            store(a, 2 * LANES * k + LANES, sin * own - cos * mirror)
        done = 1
        for radix in factors:
            _stage(a, b, cosines, done, radix)
            a, b, done = b, a, done * radix
        for t in range(length):
            source = length - 1 - (t >> 1) if t & 1 else t >> 1
            _copy(a, 2 * LANES * source, samples, t * columns + column, count)


@inlined
def _copy(source: np.ndarray, start: int, target: np.ndarray, at: int, count: int) -> None:
    if count == LANES:
        store(target, at, load(source, start))
    else:
        for lane in range(count):
            put(target, at + lane, get(source, start + lane))


@kernel
def _stage(a: np.ndarray, b: np.ndarray, cosines: np.ndarray, done: int, radix: int) -> None:
    """Merge transforms of length `done`, `radix` at a time. Entry k of transform s is at row k × transforms + s."""
    length = len(a)
    transforms = length // (done * radix)
    span = 2 * LANES * transforms
    for k in range(done if radix == 2 else done * radix):
        source, target, angle = (k if k < done else k % done) * radix * span, k * span, 0
        for j in range(1, radix):
            angle += 4 * k * transforms
            angle -= 4 * length * (angle >= 4 * length)
            cos, sin = splat(get(cosines, angle)), splat(-get(cosines, angle + length))
            sums, start = (a, source) if j == 1 else (b, target)
            s = 0
            while s < span:
                real, imaginary = load(a, source + j * span + s), load(a, source + j * span + s + LANES)
                real, imaginary = cos * real - sin * imaginary, sin * real + cos * imaginary
                real_sum, imaginary_sum = load(sums, start + s), load(sums, start + s + LANES)
                store(b, target + s, real_sum + real)
                store(b, target + s + LANES, imaginary_sum + imaginary)
                if radix == 2:
                    store(b, target + done * span + s, real_sum - real)
                    store(b, target + done * span + s + LANES, imaginary_sum - imaginary)
                s += 2 * LANES
