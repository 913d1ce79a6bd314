"""One pass over the trials: their noise, and the mean response to each stimulus and label with that noise whitened."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.fft import idct
from scipy.sparse import csr_array

from eegcodec.support.files import release
from eegcodec.training.forward.stimuli import Stimuli
from eegcodec.training.sampling import evenly_spaced

_CORE = 2048  # the loudest values of a trial, whose whole covariance is estimated
_CORE_CHANNELS = 32  # spatial components in the core, at least
_LABEL_VALUES = 1 << 25  # in the means of all labels together
_MOST_SAMPLES = 1024  # of a longer trial, only this many of the slowest cosines are kept
_SAMPLE_VALUES = 1 << 23  # from which the spatial and temporal covariances are estimated
_LEAST_SAMPLE = 64  # trials
_BATCH_VALUES = 1 << 22
_EMPTY = 1e-5  # of a loud component's variance; a filter or a reference leaves less than this
_LEAST_NOISE = 0.03  # of the amplitude by which any two trials differ, so that noiseless data can be whitened
_CEILING = 1.5  # times a channel's median variance; a lower one would upset the whitening of ordinary trials
_MOST_WEIGHT = 2.0  # of a quiet trial, where the median one has 1
_REPEATED = 0.3  # the share of trials that must repeat a stimulus, for the differences to measure the noise


@dataclass(frozen=True)
class Grid:
    """Whitens channels and samples apart. Components come loudest first, and the first `core` of them are modelled."""

    spatial: np.ndarray  # components × channels
    temporal: np.ndarray  # samples × components
    core: tuple[int, int]
    ceilings: np.ndarray  # channels × 1 variances

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.spatial), self.temporal.shape[1]

    @property
    def core_columns(self) -> np.ndarray:
        return np.arange(math.prod(self.shape)).reshape(self.shape)[: self.core[0], : self.core[1]].ravel()

    @property
    def deviations(self) -> np.ndarray:
        """Of the core's components before they were whitened, where the loudest has 1."""
        gains = np.outer(np.linalg.norm(self.spatial, axis=1), np.linalg.norm(self.temporal, axis=0)).ravel()
        return np.asarray(gains.min() / gains[self.core_columns])

    def __call__(self, centred: np.ndarray) -> np.ndarray:
        """Trials × components. A channel that passes its ceiling, as in a blink, is first turned down to it."""
        about_mean = centred - centred.mean(axis=2, keepdims=True)
        excess = np.maximum((about_mean * about_mean).mean(axis=2, keepdims=True) / self.ceilings, 1)
        return (self.spatial @ (centred / np.sqrt(excess)) @ self.temporal).reshape(-1, math.prod(self.shape))


@dataclass(frozen=True)
class Responses:
    """A weight counts median trials, so the noise in a mean has the variance 1 / weight. Nothing shown has weight 0."""

    grid: Grid
    centre: np.ndarray  # the mean trial
    whitening: np.ndarray  # of the core; symmetric
    means: np.ndarray  # stimuli × core, whitened
    weights: np.ndarray
    label_means: np.ndarray  # labels × the whole grid, its core whitened
    label_weights: np.ndarray
    sample: np.ndarray  # some trials on the grid

    def filters(self, directions: np.ndarray) -> np.ndarray:
        """Grid × n, for the projections on whitened core × n."""
        return self._on_grid(self.whitening @ directions)

    def patterns(self, directions: np.ndarray) -> np.ndarray:
        """Grid × n, orthonormal: where responses along those directions lie before the core is whitened."""
        return self._on_grid(np.linalg.qr(np.linalg.solve(self.whitening, directions))[0])

    def _on_grid(self, columns: np.ndarray) -> np.ndarray:
        placed = np.zeros((math.prod(self.grid.shape), columns.shape[1]), np.float32)
        placed[self.grid.core_columns] = columns
        return placed


def measure(trials: np.ndarray, rows: np.ndarray, stimuli: Stimuli, advance: Callable[[int], object]) -> Responses:
    """From `rows` of the trials. Each counts by the inverse of its energy, so that an artefact counts for little."""
    shown = stimuli.rows[rows]
    labels = stimuli.labels[shown]
    alike = next((kind for kind in (shown, labels) if len(set(kind)) <= (1 - _REPEATED) * len(rows)), 0 * labels)
    most = max(_LEAST_SAMPLE, _SAMPLE_VALUES // math.prod(trials.shape[1:]))
    sample = np.asarray(trials[evenly_spaced(rows, most)], np.float32)
    rough_centre = np.median(sample, axis=0)
    variances = np.median((sample - rough_centre)[_varies(sample)].var(axis=2, keepdims=True), axis=0)
    ceilings = _CEILING * np.maximum(variances, _EMPTY * variances.max() + np.finfo(np.float32).tiny)
    grid = _fit_grid(_differences(trials, rows, alike, most), ceilings, _LABEL_VALUES // stimuli.label_count)
    usual = np.median(_energy(grid(sample - rough_centre))[_varies(sample)])

    core = grid.core_columns
    sums, weights = np.zeros((len(stimuli), len(core)), np.float32), np.zeros(len(rows), np.float32)
    label_sums = np.zeros((stimuli.label_count, math.prod(grid.shape)), np.float32)
    total, scatter = np.zeros(trials.shape[1:]), np.zeros((len(core), len(core)))
    for part, batch in batches(trials, rows):
        centred = batch - rough_centre
        values = grid(centred)
        weight = weights[part] = _varies(batch) / np.maximum(_energy(values) / usual, 1 / _MOST_WEIGHT)
        total += np.tensordot(weight, centred, 1)
        add_rows(label_sums, labels[part], values, weight)
        add_rows(sums, shown[part], values[:, core], weight)
        weighted = values[:, core] * np.sqrt(weight)[:, None]
        scatter += weighted.T @ weighted
        advance(len(batch))

    offset = (total / weights.sum()).astype(np.float32)
    mean = grid(offset[None])[0]
    stimulus_weights = np.bincount(shown, weights, len(stimuli)).astype(np.float32)
    label_weights = np.bincount(labels, weights, stimuli.label_count).astype(np.float32)
    alike_sums = np.zeros((alike.max() + 1, len(core)), np.float32)
    alike_of_stimulus = np.zeros(len(stimuli), np.intp)
    alike_of_stimulus[shown] = alike
    add_rows(alike_sums, alike_of_stimulus, sums, np.ones(len(sums), np.float32))
    alike_sums /= np.sqrt(np.maximum(np.bincount(alike, weights), 1e-9))[:, None]
    freedom = max(1, int(np.count_nonzero(weights)) - len(set(alike)))
    whitening = _whitening((scatter - alike_sums.T @ alike_sums) / freedom, freedom)

    means = _centred_means(sums, stimulus_weights, mean[core]) @ whitening
    label_means = _centred_means(label_sums, label_weights, mean)
    label_means[:, core] = label_means[:, core] @ whitening
    centre = rough_centre + offset
    on_grid = grid(sample[_varies(sample)] - centre)
    return Responses(grid, centre, whitening, means, stimulus_weights, label_means, label_weights, on_grid)


def batches(trials: np.ndarray, rows: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Parts of `rows` and their trials as float32, so that a mapped file is never held whole."""
    step = max(1, _BATCH_VALUES // math.prod(trials.shape[1:]))
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        yield part, np.asarray(trials[rows[part]], np.float32)
        release(trials)


def add_rows(sums: np.ndarray, rows: np.ndarray, values: np.ndarray, weights: np.ndarray) -> None:
    """Add `weights[i] * values[i]` to `sums[rows[i]]`."""
    touched, places = np.unique(rows, return_inverse=True)
    sums[touched] += csr_array((weights, (places, np.arange(len(rows))))) @ values


def _centred_means(sums: np.ndarray, weights: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """In place."""
    sums /= np.maximum(weights, 1e-9)[:, None]
    np.subtract(sums, mean, out=sums, where=weights[:, None] > 0)
    return sums


def _differences(trials: np.ndarray, rows: np.ndarray, alike: np.ndarray, most: int) -> np.ndarray:
    """Samples of the noise: the differences within up to `most` pairs of trials that are alike."""
    order = np.argsort(alike, kind="stable")
    pairs = evenly_spaced(np.flatnonzero(alike[order][1:] == alike[order][:-1]), most)
    first, second = (np.asarray(trials[rows[order[pairs + step]]], np.float64) for step in (0, 1))
    unlike = np.asarray(trials[np.random.default_rng(0).choice(rows, len(pairs))], np.float64)
    return (first - second + _LEAST_NOISE * (first - unlike)) / math.sqrt(2)


def _fit_grid(noise: np.ndarray, ceilings: np.ndarray, most_values: int) -> Grid:
    channels, samples = noise.shape[1:]
    deviations = np.median(noise.std(axis=2), axis=0)
    live = deviations > 1e-9 * deviations.max()
    gains = np.divide(1, deviations, out=np.zeros(channels), where=live) if live.any() else np.ones(channels)
    cosines = idct(np.eye(samples, min(samples, _MOST_SAMPLES)), axis=0, norm="ortho")
    noise = gains[:, None] * noise @ cosines
    spatial = np.eye(channels)
    for _ in range(2):  # each side is estimated with the other one whitened
        temporal = _whitening_of_rows(spatial.T @ noise)
        spatial = _whitening_of_rows((noise @ temporal).mT)
    rows, columns = _rectangle(spatial.shape[1], temporal.shape[1], most_values)
    spatial, temporal = spatial[:, :rows], temporal[:, :columns]
    level = math.sqrt(np.median(_energy((spatial.T @ noise @ temporal).reshape(len(noise), -1)))) or 1.0
    spatial, temporal = (spatial.T * gains / level).astype(np.float32), (cosines @ temporal).astype(np.float32)
    return Grid(spatial, temporal, _rectangle(rows, columns, _CORE), ceilings)


def _rectangle(rows: int, columns: int, most: int) -> tuple[int, int]:
    rows = min(rows, max(_CORE_CHANNELS, most // columns))
    return rows, min(columns, most // rows)


def _whitening_of_rows(blocks: np.ndarray) -> np.ndarray:
    """Columns × components, loudest first, from trials × rows × columns. Every trial counts alike, however loud."""
    sizes = np.sqrt(np.square(blocks).mean(axis=(1, 2), keepdims=True))
    rows = (blocks / np.maximum(sizes, 1e-300)).reshape(-1, blocks.shape[2])
    variances, components = np.linalg.eigh(rows.T @ rows / len(rows))
    variances, components = variances[::-1], components[:, ::-1]
    kept = variances > _EMPTY * variances[min(4, len(variances) // 4)] + 1e-13 * variances[0]
    shrinkage = _shrinkage(variances, len(rows))
    return components[:, kept] / np.sqrt((1 - shrinkage) * variances[kept] + shrinkage * variances.mean())


def _whitening(covariance: np.ndarray, freedom: int) -> np.ndarray:
    """Gives the noise of a new trial unit variance, on average over directions."""
    variances, components = np.linalg.eigh(covariance)
    variances = np.maximum(variances, _LEAST_NOISE**2)
    shrinkage = _shrinkage(variances, freedom) ** 2  # an inverse wants less than the covariance itself does
    shrunk = (1 - shrinkage) * variances + shrinkage * variances.mean()
    distance = (variances / shrunk).sum()
    left_out = distance / max(1 - (1 - shrinkage) * distance / freedom, 0.1)  # of a trial that took no part in the fit
    return ((components / np.sqrt(shrunk * left_out / len(variances))) @ components.T).astype(np.float32)


def _shrinkage(variances: np.ndarray, samples: int) -> float:
    """Ledoit and Wolf's share of the identity, for Gaussian samples whose covariance has these eigenvalues."""
    error = (variances.sum() ** 2 + np.square(variances).sum()) / samples
    return float(error / max(np.square(variances - variances.mean()).sum(), error))


def _energy(values: np.ndarray) -> np.ndarray:
    return np.square(values).mean(axis=1)


def _varies(trials: np.ndarray) -> np.ndarray:
    return (trials != trials[:, :, :1]).any(axis=(1, 2))
