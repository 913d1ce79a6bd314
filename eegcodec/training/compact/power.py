"""The band-power front end, for responses that change the strength of a few sources without locking to their phase."""

import numpy as np
from pyriemann.geometry.ajd import uwedge
from sklearn.covariance import ledoit_wolf

from eegcodec.support.notes import quiet_libraries
from eegcodec.training.compact.design import Design, FrontEnd, Linear, View, discriminant
from eegcodec.training.compact.matrices import leading_vectors, matrix_power, scatter_matrices
from eegcodec.training.compact.signals import Signals

MAX_SOURCES = 16

_LOG_FLOOR = 1e-4  # of a source's typical power
_MAX_CONTRASTS = 64


def fit(signals: Signals, rows: np.ndarray, designs: list[Design], bins: slice) -> tuple[FrontEnd, np.ndarray]:
    """The front end for one band, fitted on `rows`, and its features for every trial."""
    band = signals.band(bins)
    spatial = _filters(band[rows], designs)
    features = _log_power(spatial @ band)
    view = View(*(_scores(features[rows], design, design is designs[0]) for design in designs))
    return FrontEnd(spatial, lambda sources: _log_power(signals.fourier.band(sources, bins)), {"": view}), features


def _filters(band: np.ndarray, designs: list[Design]) -> np.ndarray:
    """Sources × channels whose power follows the designs. `band` is trials × channels × coefficients."""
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
    typical = np.median(np.square(filters @ band).sum(axis=2), axis=0)
    return np.asarray(filters / np.sqrt(np.maximum(typical, 1e-6 * typical.max()) + 1e-30)[:, None], np.float32)


def _log_power(band: np.ndarray) -> np.ndarray:
    return np.log((band * band).sum(axis=2) + _LOG_FLOOR)


def _scores(features: np.ndarray, design: Design, of_groups: bool) -> Linear:
    noise = ledoit_wolf(design.residuals(features), assume_centered=True)[0]
    return discriminant(features, design, noise + 1e-6 * np.eye(len(noise)), of_groups)
