"""The predictor and the inverse transform of SPEC.md, line by line, with the standard library alone."""

import math
from ctypes import c_float


def f32(x):
    return c_float(x).value


class Regression:
    def __init__(self, size, energy, forgetting):
        self.w, self.energy, self.forgetting = [[0.0] * size for _ in range(size)], [energy] * size, forgetting

    def learn(self, novel, target, noise):
        variance = f32(noise * noise)
        for i, w in enumerate(self.w[:-1]):
            ratio = f32(novel[i] / self.energy[i])
            grown = f32(variance + f32(ratio * novel[i]))
            gain = f32(ratio / grown)
            kept = f32(f32(self.energy[i] * f32(grown / variance)) * (1 - self.forgetting))
            self.energy[i], variance = f32(kept + self.forgetting), grown
            for j in range(i + 1, len(w)):
                target[j] = f32(target[j] - f32(w[j] * novel[i]))
                w[j] = f32(w[j] + f32(gain * target[j]))


def predict(residuals, columns, reflections=(), period=1, lags=(0, 0), whole=False, spectral=False):
    taps = [[]]
    for r in (reflection / 32768 for reflection in reflections):
        taps.append([a - r * b for a, b in zip(taps[-1], taps[-1][::-1], strict=True)] + [r])
    size = sum(lags)
    across = Regression(columns, *((4, 2**-7) if spectral else (32, 2**-12)))
    withins = [Regression(size + 2, 8, 2**-9) for _ in range(columns)]
    levels, pasts, values = [0.0] * columns, [[0.0] * size for _ in range(columns)], []
    for r, row in enumerate(residuals):
        k, guesses, misses, made, total = min(r % period, len(reflections)), [], [], [], 0.0
        for c, (q, within, past) in enumerate(zip(row, withins, pasts, strict=True)):
            base = guess = refinement = 0.0
            for i in reversed(range(k)):
                base += taps[k][i] * values[r - 1 - i][c]
            for i in range(c):
                guess = f32(guess + f32(across.w[i][c] * misses[i]))
            novel = [*past, 0.0, 0.0]
            if size:
                for j in range(size + 2):
                    for i in range(min(j, size)):
                        novel[j] = f32(novel[j] - f32(within.w[i][j] * novel[i]))
                novel[size] = f32(novel[size] + guess)
                refinement = f32(f32(within.w[size][size + 1] * novel[size]) - novel[size + 1])
            prediction = base + f32(guess + refinement)
            prediction = prediction if abs(prediction) <= 2**42 else 0.0
            if whole:
                value = float(round(prediction) + q)
                miss = f32(f32(value - base) - guess)
            else:
                pull = f32(0.125 / f32(1 + levels[c])) if spectral and q else 0
                steps = q - pull if q >= 0 else q + pull
                value, miss = prediction + steps, f32(f32(steps) + refinement)
            levels[c] = f32(levels[c] + f32(0.25 * f32(f32(f32(abs(q)) + 2**-10) - levels[c])))
            if size:
                within.learn(novel, [*past, guess, miss], f32(0.5 + levels[c]))
                pasts[c] = [miss, *past][: lags[0]] + [guess, *past[lags[0] :]][: lags[1]]
            total = f32(total + f32(abs(q)))
            guesses, misses, made = [*guesses, guess], [*misses, miss], [*made, value]
        across.learn(
            misses, [f32(g + m) for g, m in zip(guesses, misses, strict=True)], f32(0.5 + f32(total / columns))
        )
        values.append(made)
    return values


def inverse_transform(spectrum):
    n, quarter = len(spectrum), []
    for x in (j * (math.pi / (2 * n)) for j in range(n + 1)):
        quarter.append(1.0)
        for term in range(24, 0, -2):
            quarter[-1] = 1 - x * x * quarter[-1] / (term * (term - 1))

    def cos(j):
        return quarter[j] if j < n else -quarter[2 * n - j] if j < 2 * n else -cos(j - 2 * n)

    a, done = [(spectrum[0] * math.sqrt(1 / n), 0.0)], 1
    for k in range(1, n):
        c, s = cos(k) * math.sqrt(0.5 / n), cos(n - k) * math.sqrt(0.5 / n)
        a.append((c * spectrum[k] + s * spectrum[n - k], s * spectrum[k] - c * spectrum[n - k]))
    while done < n:
        f = next(prime for prime in (2, 3, 5, 7, 11, 13) if n // done % prime == 0)
        m, b = n // (done * f), []
        for k, i in (divmod(at, m) for at in range(n)):
            first, sign = k % done * f * m + i, -1 if f == 2 and k >= done else 1
            real, imaginary = a[first]
            for j in range(1, f):
                angle = 4 * m * j * (k % done if f == 2 else k) % (4 * n)
                c, s, (re, im) = cos(angle), -cos(angle + n), a[first + j * m]
                real, imaginary = real + sign * (c * re - s * im), imaginary + sign * (s * re + c * im)
            b.append((real, imaginary))
        a, done = b, done * f
    return [a[n - 1 - i // 2 if i % 2 else i // 2][0] for i in range(n)]
