"""The regression that both front ends share: what is expected of a trial, given its row of a design matrix."""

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
        return features.reshape(len(features), -1) @ self.filters.T + self.offsets

    def then(self, matrix: np.ndarray) -> Linear:
        """The scores times `matrix`."""
        return Linear(matrix.T @ self.filters, self.offsets @ matrix)


def scatter_matrices(trials: np.ndarray) -> np.ndarray:
    """Trials × channels × channels, summed over the samples or complex frequencies of the last axis."""
    real = np.ascontiguousarray(trials).view(trials.real.dtype)
    return real @ real.swapaxes(1, 2)


def matrix_power(matrices: np.ndarray, power: float, floor: float = 0.0) -> np.ndarray:
    """Of Hermitian matrices, after adding `floor` times their mean eigenvalue."""
    values, vectors = np.linalg.eigh(matrices)
    values = np.maximum(values, 0) + floor * values.mean(axis=-1, keepdims=True) + 1e-20
    return (vectors * values[..., None, :] ** power) @ adjoint(vectors)


def leading_vectors(matrices: np.ndarray, count: int) -> np.ndarray:
    """The eigenvectors of the largest eigenvalues, as columns."""
    return np.linalg.eigh(matrices)[1][..., ::-1][..., :count]


def adjoint(matrices: np.ndarray) -> np.ndarray:
    return matrices.conj().swapaxes(-1, -2)


def _apply(matrix: np.ndarray, data: np.ndarray) -> np.ndarray:
    flat = np.ascontiguousarray(data).reshape(len(data), -1)
    real = flat.view(flat.real.dtype)
    return (matrix.astype(real.dtype) @ real).view(flat.dtype).reshape(len(matrix), *data.shape[1:])
