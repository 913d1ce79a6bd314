"""The band-power front end, for responses that change a rhythm's strength without locking to its phase."""

from itertools import pairwise

import numpy as np
from pyriemann.geometry.ajd import uwedge
from scipy import fft
from scipy.signal.windows import tukey
from sklearn.covariance import ledoit_wolf

from eegcodec.support.notes import quiet_libraries
from eegcodec.training.compact.design import Design, Linear, leading_vectors, matrix_power, scatter_matrices

MAX_SOURCES = 16
LOG_FLOOR = 1e-4  # of a source's typical power

_EDGES = (1, 4, 8, 13, 30, 55, 95, 200)  # Hz
_ASSUMED_SFREQ = 400.0  # where the data states none, this spreads the bands over all its frequencies
_MAX_CONTRASTS = 64


def tapered_spectra(trials: np.ndarray) -> np.ndarray:
    """Spectra along the last axis, without the mean and with softened edges."""
    window = tukey(trials.shape[-1], 0.25, sym=False).astype(np.float32)
    return np.asarray(fft.rfft((trials - trials.mean(axis=-1, keepdims=True)) * window))


def bands(samples: int, sfreq: float | None) -> dict[str, slice]:
    """The bins of each band that has at least two."""
    edges = np.searchsorted(fft.rfftfreq(samples, 1 / (sfreq or _ASSUMED_SFREQ)), _EDGES)
    names = (f"{low}–{high} Hz power" if sfreq else f"band {low}–{high} power" for low, high in pairwise(_EDGES))
    return {name: slice(low, high) for name, (low, high) in zip(names, pairwise(edges), strict=True) if high - low >= 2}


def band_basis(samples: int, bins: slice) -> np.ndarray:
    """Samples × twice the bins: the real matrix that does `tapered_spectra` for one band."""
    return np.ascontiguousarray(tapered_spectra(np.eye(samples, dtype=np.float32))[:, bins]).view(np.float32)


def power_filters(band: np.ndarray, designs: list[Design]) -> np.ndarray:
    """Sources × channels whose power follows the designs. `band` is trials × channels × bins."""
    scatters = scatter_matrices(band)
    energy = np.trace(scatters, axis1=1, axis2=2) + 1e-30
    scatters *= np.minimum(1, 2 * np.median(energy) / energy)[:, None, None]  # artefacts count as loud trials, no more
    whitener = matrix_power(scatters.mean(axis=0, dtype=np.float64), -0.5, 1e-3)
    contrasts = whitener @ np.concatenate([design.standard_templates(scatters) for design in designs]) @ whitener
    contrasts = contrasts[np.argsort(-np.linalg.norm(contrasts, axis=(1, 2)))[:_MAX_CONTRASTS]]
    filters = leading_vectors((contrasts @ contrasts).sum(axis=0), MAX_SOURCES).T
    identity = np.eye(len(filters))
    reduced = filters @ contrasts @ filters.T
    with quiet_libraries():  # a band that holds only noise has nothing to converge to, and is not chosen
        rotation = uwedge(np.concatenate([identity[None], reduced / (np.abs(reduced).max() + 1e-30)]), init=identity)[0]
    filters = ((rotation if np.isfinite(rotation).all() else identity) @ filters @ whitener).astype(np.float32)
    typical = np.median(_power(filters, band), axis=0)
    return np.asarray(filters / np.sqrt(np.maximum(typical, 1e-6 * typical.max()) + 1e-30)[:, None], np.float32)


def log_power(filters: np.ndarray, band: np.ndarray) -> np.ndarray:
    return np.log(_power(filters, band) + LOG_FLOOR)


def discriminant(features: np.ndarray, design: Design, groups: bool) -> Linear:
    """A shrinkage discriminant on log power. For groups, scores are log likelihoods up to a constant."""
    templates = design.templates(features)
    noise = ledoit_wolf(design.residuals(features), assume_centered=True)[0]
    filters = templates @ np.linalg.inv(noise + 1e-6 * np.eye(len(noise)))
    return Linear(filters, -filters @ design.mean(features) - groups * 0.5 * (filters * templates).sum(axis=1))


def _power(filters: np.ndarray, band: np.ndarray) -> np.ndarray:
    return np.asarray(np.square(filters @ np.ascontiguousarray(band).view(np.float32)).sum(axis=2))
