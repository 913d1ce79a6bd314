"""Classical decoders, as the field uses them, for comparison with our models."""

from collections.abc import Callable

import numpy as np
from pyriemann.estimation import XdawnCovariances
from pyriemann.tangentspace import TangentSpace
from scipy import signal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

GAMMA_BAND = (55.0, 95.0)
_EVOKED_FEATURES = 1500
_ERP_ROWS = 32


def evoked_lda(shape: tuple[int, int], classes: int, sfreq: float | None) -> Pipeline | None:
    """Shrinkage LDA on the evoked response, averaged in as many time bins as keep the covariance estimable."""
    bins = min(shape[1], 32, max(1, _EVOKED_FEATURES // shape[0]))
    edges = np.linspace(0, shape[1], bins + 1).astype(int)
    return make_pipeline(
        FunctionTransformer(lambda x: (np.add.reduceat(x, edges[:-1], axis=2) / np.diff(edges)).reshape(len(x), -1)),
        LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto", priors=np.full(classes, 1 / classes)),
    )


def gamma_tangent(shape: tuple[int, int], classes: int, sfreq: float | None) -> Pipeline | None:
    """55–95 Hz covariances, tangent space, logistic regression. None where the rate cannot hold that band."""
    if sfreq is None or sfreq <= 2 * GAMMA_BAND[1]:
        return None
    sections = signal.butter(4, GAMMA_BAND, "bandpass", fs=sfreq, output="sos")
    band_pass = signal.sosfiltfilt(sections, np.eye(shape[1]), padlen=min(27, shape[1] - 1)).astype(np.float32)

    def covariances(trials: np.ndarray) -> np.ndarray:
        return _regularised(np.array([(band := trial @ band_pass) @ band.T for trial in trials], dtype=np.float64))

    return make_pipeline(FunctionTransformer(covariances), *_tangent_classifier())


def erp_tangent(shape: tuple[int, int], classes: int, sfreq: float | None) -> Pipeline | None:
    """Covariances of each trial with the class means (xDAWN), tangent space, logistic regression. For few classes."""
    filters = min(shape[0], 4)
    if 2 * filters * classes > _ERP_ROWS:
        return None
    return make_pipeline(
        FunctionTransformer(np.float64),
        XdawnCovariances(filters, estimator="scm", xdawn_estimator="oas"),
        FunctionTransformer(_regularised),
        *_tangent_classifier(),
    )


DECODERS: dict[str, Callable[[tuple[int, int], int, float | None], Pipeline | None]] = {
    "shrinkage LDA": evoked_lda,
    "55–95 Hz tangent space": gamma_tangent,
    "ERP tangent space": erp_tangent,
}


def _regularised(covariances: np.ndarray) -> np.ndarray:
    size = covariances.shape[1]
    level = np.trace(covariances, axis1=1, axis2=2)[:, None, None] / size
    return covariances + (1e-2 * level + 1e-30) * np.eye(size)


def _tangent_classifier() -> tuple[TangentSpace, LogisticRegression]:
    metric = {"mean": "logeuclid", "map": "riemann"}
    return TangentSpace(metric=metric), LogisticRegression(class_weight="balanced", max_iter=300)
