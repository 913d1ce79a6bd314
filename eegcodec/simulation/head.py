"""The one simulated person: where their sources lie, and how strongly each picture property drives them."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from eegcodec.simulation.stimuli import CLASSES, PROPERTIES

CHANNELS, SAMPLES, SFREQ, TMIN = 128, 440, 1000.0, 0.02
EVOKED_SOURCES, INDUCED_SOURCES = 14, 16
COMPONENTS = ((0.10, 0.018), (0.17, 0.024), (0.24, 0.032), (0.33, 0.045))  # latency and width in seconds

_PERSON_SEED = 20240720
_BACKGROUND_SOURCES = 400
_CLASS_WEIGHT = np.array([0.3, 1.0, 1.0, 0.8])  # early components follow the picture, later ones the object
_PROPERTY_WEIGHT = np.array([1.0, 0.6, 0.3, 0.1])


@dataclass(frozen=True)
class Head:
    """Lead fields are channels × sources. Tunings have one row for each class, then one for each property."""

    evoked_field: np.ndarray
    induced_field: np.ndarray
    background_field: np.ndarray  # channels × channels, with the covariance of all background sources
    common_response: np.ndarray  # sources × components, whatever the picture
    evoked_tuning: np.ndarray  # rows × sources × components
    induced_tuning: np.ndarray  # rows × sources, in log amplitude


@cache
def person() -> Head:
    rng = np.random.default_rng(_PERSON_SEED)
    background = _lead_field(rng, _BACKGROUND_SOURCES, posterior=False) / np.sqrt(_BACKGROUND_SOURCES)
    weights = np.vstack([np.tile(_CLASS_WEIGHT, (len(CLASSES), 1)), np.tile(_PROPERTY_WEIGHT, (PROPERTIES, 1))])
    return Head(
        evoked_field=_lead_field(rng, EVOKED_SOURCES, posterior=True),
        induced_field=_lead_field(rng, INDUCED_SOURCES, posterior=True),
        background_field=np.linalg.cholesky(background @ background.T + 1e-6 * np.eye(CHANNELS)),
        common_response=rng.normal(size=(EVOKED_SOURCES, len(COMPONENTS))),
        evoked_tuning=rng.normal(size=(len(weights), EVOKED_SOURCES, len(COMPONENTS))) * weights[:, None, :],
        induced_tuning=rng.normal(size=(len(weights), INDUCED_SOURCES)) * weights[:, 1:2],
    )


def _electrodes() -> np.ndarray:
    """Points spread evenly over the upper part of the unit sphere; y points to the nose."""
    height = 1 - 1.2 * (np.arange(CHANNELS) + 0.5) / CHANNELS
    angle = np.arange(CHANNELS) * np.pi * (3 - np.sqrt(5))
    radius = np.sqrt(1 - height**2)
    return np.stack([radius * np.cos(angle), radius * np.sin(angle), height], axis=1)


def _lead_field(rng: np.random.Generator, count: int, posterior: bool) -> np.ndarray:
    """Potentials of random cortical dipoles in a uniform conductor, average-referenced, with unit mean square."""
    direction = rng.normal(size=(count, 3))
    direction[:, 2] = np.abs(direction[:, 2])
    if posterior:
        direction[:, 1] = -np.abs(direction[:, 1]) - 0.5
    position = direction / np.linalg.norm(direction, axis=1, keepdims=True) * rng.uniform(0.5, 0.75, (count, 1))
    offset = _electrodes()[:, None] - position
    field = (offset * rng.normal(size=(count, 3))).sum(axis=2) / np.linalg.norm(offset, axis=2) ** 3
    field -= field.mean(axis=0)
    return field / np.sqrt((field**2).mean(axis=0))
