"""Covariances and their powers."""

import numpy as np

_ROOT_STEPS = 4
_OVERSHOOT = 2.5  # Newton–Schulz converges for eigenvalues below 3, and sooner for the small ones if they start high


def scatter_matrices(trials: np.ndarray) -> np.ndarray:
    """Trials × channels × channels, summed over the samples or complex frequencies of the last axis."""
    real = np.ascontiguousarray(trials).view(trials.real.dtype)
    return real @ real.mT


def typical_covariance(trials: np.ndarray) -> np.ndarray:
    """The mean over trials scaled to equal energy, so that a few loud ones do not decide it."""
    real = np.ascontiguousarray(trials).view(trials.real.dtype)
    energy = np.einsum("nct,nct->n", real, real)
    flat = (real / np.sqrt(energy + 1e-30)[:, None, None]).swapaxes(0, 1).reshape(real.shape[1], -1)
    return (flat @ flat.T).astype(np.float64) / len(real)


def principal_sources(trials: np.ndarray, most: int) -> np.ndarray:
    """Sources × channels: the strongest components, each with a mean square of about 1 in a typical trial."""
    variances, directions = np.linalg.eigh(typical_covariance(trials))
    filters = (directions / np.sqrt(np.abs(variances) + 1e-3 * variances.mean() + 1e-20)).T[::-1][:most]
    level = np.median(np.square(filters.astype(np.float32) @ trials).mean(axis=(1, 2)))
    return np.asarray(filters / np.sqrt(level or 1), np.float32)


def matrix_power(matrices: np.ndarray, power: float, floor: float = 0.0) -> np.ndarray:
    """Of Hermitian matrices, after adding `floor` times their mean eigenvalue."""
    values, vectors = np.linalg.eigh(matrices)
    values = np.maximum(values, 0) + floor * values.mean(axis=-1, keepdims=True) + 1e-20
    return (vectors * values[..., None, :] ** power) @ adjoint(vectors)


def inverse_root(covariances: np.ndarray) -> np.ndarray:
    """Newton–Schulz steps toward the inverse square root of each, as a graph has no eigendecomposition."""
    identity = np.eye(covariances.shape[1], dtype=np.float32)
    size = np.sqrt((covariances * covariances).sum(axis=2, keepdims=True).sum(axis=1, keepdims=True)) / _OVERSHOOT
    half = covariances * (0.5 / size)
    step = 1.5 * identity - half
    root = step / np.sqrt(size)
    for _ in range(_ROOT_STEPS - 1):
        half = step @ half @ step
        step = 1.5 * identity - half
        root = step @ root
    return root


def relative_covariance(sources: np.ndarray, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """Each trial's covariance over its own mean variance, plus `floor`; and that variance."""
    count, values = sources.shape[1:]
    scatter, identity = sources @ sources.mT, np.eye(count, dtype=np.float32)
    total = (scatter * identity).sum(axis=2, keepdims=True).sum(axis=1, keepdims=True) / count + 1e-6
    return scatter / total + floor * identity, total / values


def leading_vectors(matrices: np.ndarray, count: int) -> np.ndarray:
    """The eigenvectors of the largest eigenvalues, as columns."""
    return np.linalg.eigh(matrices)[1][..., ::-1][..., :count]


def adjoint(matrices: np.ndarray) -> np.ndarray:
    return matrices.conj().mT
