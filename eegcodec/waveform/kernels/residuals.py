"""Entropy coding of a matrix of residuals, each with a magnitude expected from the ones around it."""

from typing import NamedTuple

import numpy as np

from eegcodec.waveform.kernels.entropy import Coder, code_integer
from eegcodec.waveform.kernels.simd import LANES, kernel, lanes, load, minimum, splat, store

f32 = np.float32


class Tracking(NamedTuple):
    """How quickly expectations follow what was seen. All are exact in float32."""

    fast_rate: float  # of a channel's level within one block
    slow_rate: float  # of a channel's level over all blocks
    common_rate: float  # of a change that all channels of a row share
    inertia: float  # how many channels' worth of evidence it takes to move the expectations within a row


IN_TIME = Tracking(1 / 16, 1 / 128, 1 / 8, 16)
IN_FREQUENCY = Tracking(3 / 16, 1 / 32, 5 / 8, 2)


def code_residuals(coder: Coder, decoding: bool, residuals: np.ndarray, blocks: int, tracking: Tracking) -> None:
    """Write or read int64 rows × channels, where row `r` belongs to block `r % blocks`."""
    channels = residuals.shape[1]
    work, relative = lanes(4, channels), lanes(blocks, channels, fill=1)
    _code(coder, decoding, residuals, np.array(tracking, f32), relative, *work)


@kernel
def _code(
    coder: Coder,
    decoding: bool,
    residuals: np.ndarray,
    tracking: np.ndarray,
    relative: np.ndarray,
    slow: np.ndarray,
    expected: np.ndarray,
    weight: np.ndarray,
    seen: np.ndarray,
) -> None:
    fast_rate, slow_rate, common_rate, inertia = tracking[0], tracking[1], tracking[2], tracking[3]
    blocks, width = relative.shape
    one, fade = f32(1), f32(31 / 32)
    for c in range(width):
        slow[c] = 2
    block = visits = 0
    for row in range(len(residuals)):
        at = block * width
        for v in range(0, width, LANES):
            level = load(slow, v) * (splat(f32(0.25)) + splat(f32(0.75)) * load(relative, at + v))
            store(expected, v, level)
            store(weight, v, splat(one) / (level + splat(f32(0.75))))

        near_seen = near_expected = all_seen = all_expected = f32(0)
        for c in range(residuals.shape[1]):
            scale = expected[c] / (near_expected + inertia) * (near_seen + inertia)
            value = code_integer(coder, decoding, residuals[row, c], scale)
            residuals[row, c] = value
            seen[c] = magnitude = f32(abs(value))
            surprise, share = min(magnitude * weight[c], f32(64)), expected[c] * weight[c]
            near_seen, near_expected = near_seen * fade + surprise, near_expected * fade + share
            all_seen, all_expected = all_seen + surprise, all_expected + share

        ratio = (all_seen + f32(2)) / (all_expected + f32(2))
        early = one / f32(row + 2)
        common = splat(one + max(common_rate, early) * (ratio - one))
        fast_gain, slow_gain = splat(max(fast_rate, one / f32(visits + 2))), splat(max(slow_rate, early))
        for v in range(0, width, LANES):
            # A zero says little where little was expected.
            trust = minimum(load(expected, v) * load(weight, v) + splat(f32(0.125)), splat(one))
            own = load(seen, v) / splat(ratio) + splat(f32(2**-10))
            level = load(slow, v)
            fast = level * load(relative, at + v)
            fast = fast + fast_gain * trust * (own - fast)
            level = level + slow_gain * trust * (own - level)
            store(relative, at + v, fast / level)
            store(slow, v, minimum(level * common, splat(f32(2**48))))
        block += 1
        if block == blocks:
            block, visits = 0, visits + 1
