"""The fixed filter of the predictor: fitted as reflection coefficients, used as taps."""

import numpy as np

from eidformat.wfl.kernels.simd import LANES, Vector, inlined, kernel, load, splat, store

# Frozen
REFLECTION_ONE = 1 << 15  # a stable filter's coefficients lie strictly within ±1


@kernel
def fill_taps(reflections: np.ndarray, taps: np.ndarray) -> None:
    """Set `taps[k, :k]` to the filter that the first k coefficients give."""
    for order in range(len(reflections)):
        taps[order + 1, order] = reflection = reflections[order] / REFLECTION_ONE
        for k in range(order):
            taps[order + 1, k] = taps[order, k] - reflection * taps[order, order - 1 - k]


@kernel
def fit_reflections(forward: np.ndarray, backward: np.ndarray, reflections: np.ndarray) -> None:
    """Burg's method on two copies of segments × samples × 8 channels, giving coefficients in units of 2⁻¹⁵."""
    segments, samples, _ = forward.shape
    for order in range(len(reflections)):
        product = energy = splat(0.0)
        for start in range(0, segments * samples, samples):
            for t in range(start + order + 1, start + samples):
                ahead, behind = load(forward, t * LANES), load(backward, (t - order - 1) * LANES)
                product, energy = product + ahead * behind, energy + (ahead * ahead + behind * behind)
        units = np.rint(2 * REFLECTION_ONE * _sum(product, forward) / (_sum(energy, forward) + 1e-300))
        reflections[order] = min(max(units, 1 - REFLECTION_ONE), REFLECTION_ONE - 1)
        reflection = splat(reflections[order] / REFLECTION_ONE)
        for start in range(0, segments * samples, samples):
            for t in range(start + order + 1, start + samples):
                ahead, behind = load(forward, t * LANES), load(backward, (t - order - 1) * LANES)
                store(forward, t * LANES, ahead - reflection * behind)
                store(backward, (t - order - 1) * LANES, behind - reflection * ahead)


@inlined
def _sum(vector: Vector, scratch: np.ndarray) -> float:
    store(scratch, 0, vector)  # the first sample of `forward` is never read
    total = 0.0
    for lane in range(LANES):
        total += scratch[0, 0, lane]
    return total
