"""The WFL slice, predictor."""

from collections.abc import Iterable

from .wfl_conventions import f32


class Regression:
    def __init__(self, n: int, energy: float, forgetting: float) -> None:
        self.w = [n * [0.0] for _ in range(n)]
        self.energy = n * [energy]
        self.forgetting = forgetting

    def learn(self, novel: list[float], target: list[float], noise: float) -> None:
        variance = f32(noise * noise)
        for i, w in enumerate(self.w[:-1]):
            ratio = f32(novel[i] / self.energy[i])
            grown = f32(variance + f32(ratio * novel[i]))
            gain = f32(ratio / grown)
            energy = f32(self.energy[i] * f32(grown / variance))
            self.energy[i] = f32(f32(energy * (1 - self.forgetting)) + self.forgetting)
            variance = grown
            for j in range(i + 1, len(w)):
                target[j] = f32(target[j] - f32(w[j] * novel[i]))
                w[j] = f32(w[j] + f32(gain * target[j]))


class Column:
    def __init__(self, miss_lags: int, guess_lags: int) -> None:
        self.level = 0.0
        self.misses, self.guesses = miss_lags * [0.0], guess_lags * [0.0]
        self.lags = miss_lags + guess_lags
        self.within = Regression(self.lags + 2, 8.0, 2**-9)
        self.novel: list[float] = []

    def refinement(self, guess: float) -> float:
        lags, w = self.lags, self.within.w
        if lags == 0:
            return 0.0
        self.novel = novel = [*self.misses, *self.guesses, 0.0, 0.0]
        for j in range(lags + 2):
            for i in range(min(j, lags)):
                novel[j] = f32(novel[j] - f32(w[i][j] * novel[i]))
        novel[lags] = f32(novel[lags] + guess)
        return f32(f32(w[lags][lags + 1] * novel[lags]) - novel[lags + 1])

    def learn(self, q: int, guess: float, miss: float) -> None:
        self.level = f32(self.level + f32(0.25 * f32(f32(f32(abs(q)) + 2**-10) - self.level)))
        if self.lags:
            self.within.learn(self.novel, [*self.misses, *self.guesses, guess, miss], f32(0.5 + self.level))
            self.misses, self.guesses = [miss, *self.misses][:-1], [guess, *self.guesses][:-1]


def predict(
    residuals: Iterable[list[int]],
    width: int,
    taps: list[list[float]],
    period: int,
    lags: tuple[int, int],
    *,
    whole: bool,
    spectral: bool,
) -> list[list]:
    """Turn rows of residuals into rows of values."""
    across = Regression(width, 4.0, 2**-7) if spectral else Regression(width, 32.0, 2**-12)
    columns = [Column(*lags) for _ in range(width)]
    values: list[list] = []
    for r, row in enumerate(residuals):
        k = min(r % period, len(taps) - 1)
        values.append([])
        misses: list[float] = []
        targets: list[float] = []
        total = 0.0
        for c, (q, column) in enumerate(zip(row, columns, strict=True)):
            base = guess = 0.0
            for i in reversed(range(k)):
                base += taps[k][i] * values[r - 1 - i][c]
            for i in range(c):
                guess = f32(guess + f32(across.w[i][c] * misses[i]))
            refinement = column.refinement(guess)
            prediction = base + f32(guess + refinement)
            if not abs(prediction) <= 2**42:
                prediction = 0.0
            if whole:
                value = round(prediction) + q
                miss = f32(f32(value - base) - guess)
            else:
                pull = f32(0.125 / f32(1 + column.level)) if spectral and q != 0 else 0.0
                steps = q - pull if q >= 0 else q + pull
                value = prediction + steps
                miss = f32(f32(steps) + refinement)
            column.learn(q, guess, miss)
            values[r].append(value)
            misses.append(miss)
            targets.append(f32(guess + miss))
            total = f32(total + f32(abs(q)))
        across.learn(misses, targets, f32(0.5 + f32(total / width)))
    return values
