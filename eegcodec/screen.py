"""Flags trials that are grossly unlike a model's training data, from a few statistics of a few channels."""

from dataclasses import dataclass, replace

import numpy as np

from eidformat.errors import ModelError
from eidformat.latents import Flag
from eidformat.modelfile import ModelFile

REASONS = {
    Flag.FLAT: "flat signal",
    Flag.SATURATED: "saturated signal",
    Flag.SPECTRUM: "spectrum unlike the training data",
    Flag.MONTAGE: "spatial pattern unlike the training data",
    Flag.SCALE: "amplitude unlike the training data",
}

_PROBES = 16
_LAGS = (1, 4, 16)
_FLAT_BELOW = 1e-6  # of the typical variance in the trial
_TINY = np.float32(1e-30)
_FIT_TRIALS = 2000

# For each statistic: the flag that it raises, and the least slack below and above its range in training.
_STATISTICS = (
    (Flag.FLAT, 1.0, 0.3),
    (Flag.SATURATED, 1.0, 0.05),
    *[(Flag.SPECTRUM, 0.5, 0.4)] * len(_LAGS),
    (Flag.MONTAGE, 1.5, 0.4),
    (Flag.SCALE, np.log(5), np.log(5)),
)
_FLAG_OF = np.array([*(flag for flag, _, _ in _STATISTICS), Flag.OK])


@dataclass(frozen=True)
class Screen:
    probes: np.ndarray  # channel indices
    gains: np.ndarray  # for each probe, 1 / its usual deviation
    precision: np.ndarray  # probes × probes, the inverse of their usual correlation
    bounds: np.ndarray  # 2 × statistics, lowest and highest

    @classmethod
    def fit(cls, trials: np.ndarray) -> "Screen":
        """`trials` is trials × channels × samples."""
        sample = np.asarray(trials[:: -(-len(trials) // _FIT_TRIALS)], np.float32)
        deviation = np.median([trial.std(axis=1, dtype=np.float64) for trial in sample], axis=0)
        live = np.flatnonzero(deviation > 1e-6 * deviation.max())
        probes = live[np.linspace(0, len(live) - 1, min(len(live), _PROBES)).round().astype(int)].astype(np.int32)
        screen = cls(probes, (1 / deviation[probes]).astype(np.float32), np.eye(len(probes)), np.empty(0))
        centred = screen._centred(sample)
        correlation = _correlation(centred @ centred.swapaxes(1, 2)).mean(axis=0)
        screen = replace(screen, precision=np.linalg.inv(correlation + 0.02 * np.eye(len(probes))).astype(np.float32))
        low, middle, high = np.quantile(screen.statistics(sample), (0.002, 0.5, 0.998), axis=0)
        _, below, above = np.array(_STATISTICS).T
        bounds = [low - np.maximum(below, (middle - low) / 2), high + np.maximum(above, (high - middle) / 4)]
        return replace(screen, bounds=np.array(bounds, np.float32))

    @classmethod
    def load(cls, file: ModelFile) -> "Screen":
        probes = file.array("screen/probes", np.int32, None)
        if len(probes) > _PROBES or probes.min() < 0 or probes.max() >= file.manifest.channels:
            raise ModelError(f"{file.name} is malformed: its screen names channels that it does not have.")
        return cls(
            probes,
            file.array("screen/gains", np.float32, len(probes)),
            file.array("screen/precision", np.float32, len(probes), len(probes)),
            file.array("screen/bounds", np.float32, 2, len(_STATISTICS)),
        )

    def members(self) -> dict[str, np.ndarray]:
        return {f"screen/{name}": array for name, array in vars(self).items()}

    def flags(self, trials: np.ndarray) -> np.ndarray:
        """The Flag of each trial: that of the first statistic out of bounds."""
        statistics = self.statistics(trials)
        inside = np.zeros((len(trials), len(_FLAG_OF)), bool)
        inside[:, :-1] = (statistics >= self.bounds[0]) & (statistics <= self.bounds[1])
        return _FLAG_OF[inside.argmin(axis=1)]

    def scale(self, trials: np.ndarray) -> float:
        """The trials' usual amplitude as a multiple of the training data's; 1 where they are flat."""
        deviation = (trials[:, self.probes].std(axis=2, dtype=np.float64) * self.gains).ravel()
        deviation = deviation[np.isfinite(deviation) & (deviation > 0)]
        return float(np.median(deviation)) if len(deviation) else 1.0

    def statistics(self, trials: np.ndarray) -> np.ndarray:
        """Trials × statistics, in the order of _STATISTICS."""
        count, probes, samples = len(trials), len(self.probes), trials.shape[2]
        result = np.empty((count, len(_STATISTICS)), np.float32)
        with np.errstate(all="ignore"):
            signal = self._centred(trials)
            scatter = signal @ signal.swapaxes(1, 2)
            energy = scatter.diagonal(axis1=1, axis2=2) + _TINY
            live = energy > np.maximum(_FLAT_BELOW * np.minimum(energy.max(axis=1, keepdims=True), samples), 2 * _TINY)
            result[:, 0] = 1 - live.sum(axis=1) / probes
            at_rail = (signal == signal.max(axis=2, keepdims=True)) | (signal == signal.min(axis=2, keepdims=True))
            alive = np.maximum(live.sum(axis=1), 1)
            result[:, 1] = (at_rail.sum(axis=2, dtype=np.int32) * live).sum(axis=1) / (alive * samples)
            for column, lag in enumerate(_LAGS, 2):
                step = signal[:, :, lag:] - signal[:, :, :-lag]
                result[:, column] = np.log((np.einsum("nct,nct->nc", step, step) / energy).sum(axis=1) / alive + 1e-6)
            result[:, -2] = np.log((_correlation(scatter) * self.precision).sum(axis=(1, 2)) / probes + 1e-6)
            result[:, -1] = (np.log(energy / samples) * live).sum(axis=1) / (2 * alive)
        return result

    def _centred(self, trials: np.ndarray) -> np.ndarray:
        signal = trials.take(self.probes, axis=1)
        signal -= signal[:, :, :1].copy()  # first, so that a constant channel becomes exactly zero
        signal -= signal.sum(axis=2, keepdims=True) / signal.shape[2]
        signal *= self.gains[:, None]
        return signal


def _correlation(scatter: np.ndarray) -> np.ndarray:
    root = np.sqrt(scatter.diagonal(axis1=1, axis2=2) + _TINY)
    return scatter / root[:, :, None] / root[:, None, :]
