"""Fits every front end to some trials, and scores others with them. A view is one front end's way of scoring."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from eegcodec.training.compact import evoked, power
from eegcodec.training.compact.design import Design, Linear
from eegcodec.training.sampling import evenly_spaced

EVOKED = "evoked"

_BLOCK = 256


@dataclass(frozen=True)
class Signals:
    """Trials, and their spectra in units of `scale`, so that volts and microvolts behave alike in float32."""

    trials: np.ndarray
    scale: float
    spectra: np.ndarray
    bands: dict[str, slice]

    @classmethod
    def of(cls, trials: np.ndarray, sfreq: float | None) -> Signals:
        count, channels, samples = trials.shape
        deviations = evenly_spaced(trials, _BLOCK).std(axis=2, dtype=np.float64)
        scale = float(np.median(deviations[deviations > 0])) if deviations.any() else 1.0
        spectra = np.empty((count, channels, samples // 2 + 1), np.complex64)
        for start in range(0, count, _BLOCK):
            block = trials[start : start + _BLOCK].astype(np.float32) / np.float32(scale)
            spectra[start : start + _BLOCK] = power.tapered_spectra(block)
        return cls(trials, scale, spectra, power.bands(samples, sfreq))

    def sample(self, rows: np.ndarray) -> np.ndarray:
        return self.trials[evenly_spaced(rows, 2 * _BLOCK)].astype(np.float32) / np.float32(self.scale)

    def levelled(self, spatial: np.ndarray) -> np.ndarray:
        blocks = (self.trials[start : start + _BLOCK] for start in range(0, len(self.trials), _BLOCK))
        scaled = spatial / np.float32(self.scale)
        return np.concatenate([evoked.level(scaled @ block.astype(np.float32, copy=False)) for block in blocks])


@dataclass(frozen=True)
class Task:
    """What the trials are regressed on: their groups, and perhaps attributes that vary within a group."""

    groups: np.ndarray
    count: int
    codes: np.ndarray | None  # groups × size; where groups are too many for a template each, templates follow these
    attributes: np.ndarray  # trials × attributes

    def designs(self, rows: np.ndarray) -> list[Design]:
        groups = self.groups[rows]
        first = Design.of_groups(groups, self.count) if self.codes is None else Design.of_values(self.codes[groups])
        return [first, Design.of_values(self.attributes[rows])] if self.attributes.shape[1] else [first]


@dataclass(frozen=True)
class View:
    front_end: str
    spatial: np.ndarray
    groups: Linear
    attributes: Linear | None


def fit_views(
    signals: Signals, task: Task, rows: np.ndarray, front_ends: Collection[str]
) -> tuple[dict[str, View], dict[str, np.ndarray]]:
    """Fit on `rows`. Returns the views, and each front end's features for every trial."""
    designs = task.designs(rows)
    views, features = {}, {}
    for name in front_ends:
        if name == EVOKED:
            spatial = evoked.spatial_filters(signals.spectra[rows], designs)
            spatial = evoked.whiten_sources(spatial, signals.sample(rows))
            features[name] = signals.levelled(spatial)
            fits = [evoked.matched_filters(features[name][rows], design) for design in designs]
        else:
            band = signals.spectra[:, :, signals.bands[name]]
            spatial = power.power_filters(band[rows], designs)
            features[name] = power.log_power(spatial, band)
            by_group = [design is designs[0] and task.codes is None for design in designs]
            fits = [
                {name: power.discriminant(features[name][rows], *pair)} for pair in zip(designs, by_group, strict=True)
            ]
        for view, groups in fits[0].items():
            views[view] = View(name, spatial, groups, fits[1][view] if len(fits) > 1 else None)
    return views, features
