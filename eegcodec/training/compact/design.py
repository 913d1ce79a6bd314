"""The regression that all front ends share: what is expected of a trial, given its row of a design matrix."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Design:
    """`weights @ data` estimates one template for each column; `noise` is its variance for unit noise in a trial.

    Templates of groups are contrasts against the mean of all groups. `centre @ data` is that mean.
    """

    columns: np.ndarray  # trials × templates
    weights: np.ndarray  # templates × trials
    centre: np.ndarray
    noise: np.ndarray

    @classmethod
    def of_groups(cls, groups: np.ndarray, count: int) -> Design:
        columns = np.eye(count, dtype=np.float32)[groups]
        sizes = columns.sum(axis=0)
        means = columns.T / np.maximum(sizes, 1)[:, None]
        centre = means.sum(axis=0) / (sizes > 0).sum()
        return cls._finish(columns, (means - centre) * (sizes > 0)[:, None], centre)

    @classmethod
    def of_values(cls, values: np.ndarray) -> Design:
        columns = values - values.mean(axis=0)
        gram = columns.T @ columns
        ridge = 1e-3 * np.trace(gram) / len(gram) + 1e-9
        weights = np.linalg.solve(gram + ridge * np.eye(len(gram)), columns.T)
        return cls._finish(columns, weights, np.full(len(values), 1 / len(values)))

    @classmethod
    def _finish(cls, columns: np.ndarray, weights: np.ndarray, centre: np.ndarray) -> Design:
        noise = np.maximum((weights**2).sum(axis=1), 1e-12)
        return cls(*(array.astype(np.float32) for array in (columns, weights, centre, noise)))

    def templates(self, data: np.ndarray) -> np.ndarray:
        return _apply(self.weights, data)

    def standard_templates(self, data: np.ndarray) -> np.ndarray:
        """Templates scaled so that their estimation noise equals the noise of one trial."""
        return _apply(self.weights / np.sqrt(self.noise)[:, None], data)

    def contrasts(self, features: np.ndarray) -> np.ndarray:
        """The templates, in standard errors."""
        return np.divide(self.standard_templates(features), self.residuals(features).std(axis=0) + 1e-6)

    def mean(self, data: np.ndarray) -> np.ndarray:
        return _apply(self.centre[None], data)[0]

    def residuals(self, data: np.ndarray) -> np.ndarray:
        """What the templates leave unexplained, scaled up for the degrees of freedom that they used."""
        rest = data - self.mean(data) - _apply(self.columns, self.templates(data))
        return rest * np.float32(np.sqrt(len(data) / max(len(data) - len(self.weights), 1)))


@dataclass(frozen=True)
class Linear:
    """A score for each template, from a front end's features."""

    filters: np.ndarray  # templates × features
    offsets: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return features.reshape(-1, self.filters.shape[1]) @ self.filters.T + self.offsets

    def widened(self, columns: np.ndarray, count: int) -> Linear:
        """The same scores from `count` features, of which these filters take `columns`."""
        filters = np.zeros((len(self.filters), count), np.float32)
        filters[:, columns] = self.filters
        return Linear(filters, self.offsets)

    @classmethod
    def joined(cls, parts: list[Linear]) -> Linear:
        return cls(np.vstack([part.filters for part in parts]), np.concatenate([part.offsets for part in parts]))


@dataclass(frozen=True)
class View:
    """One way to score a front end's features: against the groups, and perhaps against the attributes."""

    groups: Linear
    attributes: Linear | None = None


@dataclass(frozen=True)
class FrontEnd:
    """Spatial filters, a function from their sources to features, and views of those. All of it can be traced."""

    spatial: np.ndarray  # sources × channels
    features: Callable[[np.ndarray], np.ndarray]
    views: dict[str, View]


def discriminant(features: np.ndarray, design: Design, noise: np.ndarray, of_groups: bool = True) -> Linear:
    """For features whose noise has this covariance. Scores of groups are log likelihoods, up to a constant."""
    templates = design.templates(features)
    filters = np.linalg.solve(noise, templates.T).T.astype(np.float32)
    return Linear(filters, -filters @ design.mean(features) - of_groups * 0.5 * (filters * templates).sum(axis=1))


def _apply(matrix: np.ndarray, data: np.ndarray) -> np.ndarray:
    flat = np.ascontiguousarray(data).reshape(len(data), -1)
    real = flat.view(flat.real.dtype)
    return (matrix.astype(real.dtype) @ real).view(flat.dtype).reshape(len(matrix), *data.shape[1:])
