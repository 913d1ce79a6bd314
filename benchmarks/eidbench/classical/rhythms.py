"""Decoders of the power of ongoing rhythms, as in imagined movement and mental tasks."""

from pyriemann.spatialfilters import CSP
from sklearn.pipeline import Pipeline, make_pipeline, make_union

from eidbench.classical.steps import Band, Task, band_covariances, logistic, shrinkage_lda, tangent_space

GAMMA_BAND = (55.0, 95.0)

_MOTOR_BAND = (8.0, 30.0)
_BANK = ((4.0, 8.0), (8.0, 13.0), (13.0, 20.0), (20.0, 30.0))
_LEAST_CYCLES = 4  # of a band's lower edge, for its power to be estimated
_CSP_FILTERS = 6
_CSP_CLASSES = 8


def csp_lda(task: Task) -> Pipeline | None:
    """Common spatial patterns of 8–30 Hz; Ramoser et al. 2000."""
    if not task.holds(_MOTOR_BAND, _LEAST_CYCLES) or task.classes > _CSP_CLASSES or task.channels < 2:
        return None
    patterns = CSP(min(_CSP_FILTERS, task.channels))
    return make_pipeline(band_covariances(task, _MOTOR_BAND), patterns, shrinkage_lda(task))


def motor_tangent(task: Task) -> Pipeline | None:
    return _tangent(task, _MOTOR_BAND)


def bank_tangent(task: Task) -> Pipeline | None:
    return _tangent(task, *_BANK)


def gamma_tangent(task: Task) -> Pipeline | None:
    return _tangent(task, GAMMA_BAND)


def _tangent(task: Task, *bands: Band) -> Pipeline | None:
    """Each band's covariances in their tangent space, and logistic regression; Barachant et al. 2012."""
    if not all(task.holds(band, _LEAST_CYCLES) for band in bands):
        return None
    views = (make_pipeline(band_covariances(task, band), tangent_space()) for band in bands)
    return make_pipeline(make_union(*views), logistic())
