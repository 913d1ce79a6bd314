"""Local contrast by place, scale and orientation, which early visual cortex follows and a miniature averages away."""

import numpy as np
from PIL import Image

_SIDES = (128, 64, 32)  # pixels
_PLACES = 4  # along each side
_KINDS = 5  # four orientations of brightness, and colour
CONTRASTS = len(_SIDES) * _PLACES**2 * _KINDS


def contrasts_of(picture: Image.Image) -> np.ndarray:
    """The values that SPEC.md defines, as float32, from an RGB picture."""
    finest = np.asarray(picture.resize((_SIDES[0], _SIDES[0]), Image.Resampling.BOX), np.float32)
    red, green, blue = finest.transpose(2, 0, 1)
    planes, scales = np.stack([(red + green + blue) / 3, red - green, (red + green) / 2 - blue]), []
    for side in _SIDES:
        planes = _block_means(planes, side)
        down, across = np.gradient(planes, axis=(1, 2))
        oriented = np.abs([across[0], down[0], (across[0] + down[0]) / 2**0.5, (across[0] - down[0]) / 2**0.5])
        colour = np.hypot(across[1:], down[1:]).mean(axis=0, keepdims=True)
        scales.append(_block_means(np.concatenate([oriented, colour]), _PLACES))
    return np.sqrt(scales).ravel()


def _block_means(planes: np.ndarray, side: int) -> np.ndarray:
    block = planes.shape[1] // side
    return np.asarray(planes.reshape(len(planes), side, block, side, block).mean(axis=2).mean(axis=3))
