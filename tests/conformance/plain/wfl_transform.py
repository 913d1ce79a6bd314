"""The WFL slice, inverse transform."""

import functools
import math


def prime_factors(n: int) -> list[int]:
    factors = []
    for f in range(2, n + 1):
        while n % f == 0:
            factors.append(f)
            n //= f
    return factors


@functools.cache
def cosines(length: int) -> list[float]:
    """Give cos(pi j / 2N) for j below 5N."""
    quarter = []
    for j in range(length + 1):
        x, value = j * (math.pi / (2 * length)), 1.0
        for n in range(24, 0, -2):
            value = 1 - x * x * value / (n * (n - 1))
        quarter.append(value)
    cos = [quarter[j] if j < length else -quarter[2 * length - j] for j in range(2 * length)]
    for j in range(2 * length, 5 * length):
        cos.append(-cos[j - 2 * length])
    return cos


def inverse_transform(x: list[float]) -> list[float]:
    length = len(x)
    cos = cosines(length)
    a = [(x[0] * math.sqrt(1 / length), 0.0)]
    for k in range(1, length):
        c, s = cos[k] * math.sqrt(0.5 / length), cos[length - k] * math.sqrt(0.5 / length)
        a.append((c * x[k] + s * x[length - k], s * x[k] - c * x[length - k]))
    done = 1
    for f in prime_factors(length):
        m = length // (done * f)
        b = []
        for k in range(done * f):
            for i in range(m):
                first = k % done * f * m + i
                sum_re, sum_im = a[first]
                for j in range(1, f):
                    angle = 4 * m * j * (k % done if f == 2 else k) % (4 * length)
                    c, s = cos[angle], -cos[angle + length]
                    re, im = a[first + j * m]
                    term_re, term_im = c * re - s * im, s * re + c * im
                    if f == 2 and k >= done:
                        sum_re, sum_im = sum_re - term_re, sum_im - term_im
                    else:
                        sum_re, sum_im = sum_re + term_re, sum_im + term_im
                b.append((sum_re, sum_im))
        a, done = b, done * f
    return [a[length - 1 - i // 2 if i % 2 else i // 2][0] for i in range(length)]
