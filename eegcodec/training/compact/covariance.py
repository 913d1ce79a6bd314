"""The covariance front end, for responses that reshape a whole band's spatial pattern, as imagery does.

Covariances lie on a curved space, which a matrix logarithm flattens. The inverse root of a covariance plus a floor
bends it much as the logarithm does, takes a few matrix products, and stays bounded on an artefact.
"""

import numpy as np

from eegcodec.training.compact.design import Design, FrontEnd, View, discriminant
from eegcodec.training.compact.matrices import inverse_root, principal_sources, relative_covariance
from eegcodec.training.compact.signals import SAMPLE_TRIALS, Signals
from eegcodec.training.sampling import evenly_spaced

MAX_SOURCES = 20

_FLOOR = 0.5  # of the trial's mean variance
_RIDGES = {"": 2.0, "mean": 50.0}  # of the noise's total variance over the trials; the larger suits new people


def fit(signals: Signals, rows: np.ndarray, designs: list[Design], bins: slice) -> tuple[FrontEnd, np.ndarray]:
    """The front end for one band, fitted on `rows`, and its features for every trial."""
    band = signals.band(bins)
    spatial = principal_sources(band[evenly_spaced(rows, SAMPLE_TRIALS)], MAX_SOURCES)
    features = _flattened(spatial @ band)
    residuals = designs[0].residuals(features[rows])
    noise = residuals.T @ residuals / len(rows)
    unit = (np.trace(noise) / len(features) + 1e-9) * np.eye(len(noise))
    views = {
        name: View(discriminant(features[rows], designs[0], noise + ridge * unit)) for name, ridge in _RIDGES.items()
    }
    return FrontEnd(spatial, lambda sources: _flattened(signals.fourier.band(sources, bins)), views), features


def _flattened(band: np.ndarray) -> np.ndarray:
    count = band.shape[1]
    roots = inverse_root(relative_covariance(band, _FLOOR)[0]).reshape(-1, count * count)
    first, second = np.triu_indices(count)
    weights = np.where(first == second, 1, np.sqrt(2)).astype(np.float32)  # each pair stands for two entries
    return np.take(roots, first * count + second, axis=1) * weights
