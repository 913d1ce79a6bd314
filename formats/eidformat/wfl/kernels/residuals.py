"""Entropy coding of a matrix of residuals, each with a magnitude expected from the ones around it."""

from typing import NamedTuple

import numpy as np

from eidformat.wfl.kernels.entropy import Coder, code_integer, resume, suspend
from eidformat.wfl.kernels.simd import LANES, get, inlined, kernel, lanes, load, minimum, put, splat, store

f32 = np.float32


class Tracking(NamedTuple):
    """How quickly expectations follow what was seen. All are exact in float32."""

    fast_rate: float  # of a channel's level within one block
    slow_rate: float  # of a channel's level over all blocks
    common_rate: float  # of a change that all channels of a row share
    inertia: float  # how many channels' worth of evidence it takes to move the expectations within a row


# Frozen
IN_TIME = Tracking(fast_rate=1 / 16, slow_rate=1 / 128, common_rate=1 / 8, inertia=16)
IN_FREQUENCY = Tracking(fast_rate=3 / 16, slow_rate=1 / 32, common_rate=5 / 8, inertia=2)
_FAST_SHARE = 0.75  # of an expectation; the slow level gives the rest
_WEIGHT_FLOOR = 0.75  # added to an expectation before it divides, so that silent channels do not dominate
_FADE = 31 / 32  # of a channel's evidence, with each channel after it
_MAX_SURPRISE = 64  # so that one spike does not raise a whole row's expectations
_LEAST_TRUST = 0.125
_FIRST_LEVEL = 2
_LEAST_LEVEL = 2**-10  # these two keep a level positive and finite
_MAX_LEVEL = 2**48


def code_residuals(coder: Coder, decoding: bool, residuals: np.ndarray, blocks: int, tracking: Tracking) -> None:
    """Write or read int64 rows × channels, where row `r` belongs to block `r % blocks`."""
    channels = residuals.shape[1]
    _code(coder, decoding, residuals, np.array(tracking, f32), lanes(blocks, channels) + 1, lanes(4, channels))


@inlined
def _code_row(
    coder: Coder, decoding: bool, row: np.ndarray, work: np.ndarray, inertia: np.float32
) -> tuple[np.float32, np.float32]:
    """Code one row, rescaling each expectation by how the channels just before it compared with theirs."""
    expected, weight, seen = work[1], work[2], work[3]
    state, fade = resume(coder), f32(_FADE)
    near_seen = near_expected = all_seen = all_expected = surprise = share = f32(0)
    for c in range(len(row)):
        scale = get(expected, c) / (near_expected + inertia) * (near_seen + inertia)
        # The channel just before is left out of `scale`, so that a decoder can work on two channels at once.
        near_seen, near_expected = near_seen * fade + surprise, near_expected * fade + share
        state, value = code_integer(coder, state, decoding, get(row, c), scale)
        put(row, c, value)
        magnitude = f32(abs(value))
        put(seen, c, magnitude)
        surprise, share = min(magnitude * get(weight, c), f32(_MAX_SURPRISE)), get(expected, c) * get(weight, c)
        all_seen, all_expected = all_seen + surprise, all_expected + share
    suspend(coder, state)
    return all_seen, all_expected


@kernel
def _code(
    coder: Coder, decoding: bool, residuals: np.ndarray, tracking: np.ndarray, relative: np.ndarray, work: np.ndarray
) -> None:
    fast_rate, slow_rate, common_rate, inertia = tracking[0], tracking[1], tracking[2], tracking[3]
    slow, expected, weight, seen = work[0], work[1], work[2], work[3]
    blocks, width = relative.shape
    one = f32(1)
    for c in range(width):
        slow[c] = _FIRST_LEVEL
    block = visits = 0
    for row in range(len(residuals)):
        at = block * width
        for v in range(0, width, LANES):
            level = load(slow, v) * (splat(f32(1 - _FAST_SHARE)) + splat(f32(_FAST_SHARE)) * load(relative, at + v))
            store(expected, v, level)
            store(weight, v, splat(one) / (level + splat(f32(_WEIGHT_FLOOR))))
        if decoding:  # a loop of its own for each direction
            all_seen, all_expected = _code_row(coder, True, residuals[row], work, inertia)
        else:
            all_seen, all_expected = _code_row(coder, False, residuals[row], work, inertia)
        ratio = (all_seen + f32(2)) / (all_expected + f32(2))
        early = one / f32(row + 2)
        common = splat(one + max(common_rate, early) * (ratio - one))
        fast_gain, slow_gain = splat(max(fast_rate, one / f32(visits + 2))), splat(max(slow_rate, early))
        for v in range(0, width, LANES):
            # A zero says little where little was expected.
            trust = minimum(load(expected, v) * load(weight, v) + splat(f32(_LEAST_TRUST)), splat(one))
            own = load(seen, v) / splat(ratio) + splat(f32(_LEAST_LEVEL))
            level = load(slow, v)
            fast = level * load(relative, at + v)
            fast = fast + fast_gain * trust * (own - fast)
            level = level + slow_gain * trust * (own - level)
            store(relative, at + v, fast / level)
            store(slow, v, minimum(level * common, splat(f32(_MAX_LEVEL))))
        block += 1
        if block == blocks:
            block, visits = 0, visits + 1
