"""The paper's three uncompressed baselines. Importing this package needs no torch; fitting does."""

from collections.abc import Callable

import numpy as np

from eegcodec.support.extras import require_extra
from eidbench.deep.names import NETWORKS
from eidformat.errors import InputError

__all__ = ["DEFAULT_EPOCHS", "NETWORKS", "fit_network"]

DEFAULT_EPOCHS = 100


def fit_network(
    name: str,
    trials: np.ndarray,
    classes: np.ndarray,
    validation_mask: np.ndarray,
    *,
    sfreq: float | None = None,
    epochs: int = DEFAULT_EPOCHS,
    seed: int = 0,
    device: str = "cpu",
    width: float = 1.0,
    progress: bool = False,
) -> Callable[[np.ndarray], np.ndarray]:
    """Train a network, and return a function from trials to their class probabilities, trials × (classes.max() + 1).

    trials: trials × channels × samples. classes: an integer from 0 for each.
    validation_mask: the rows that choose the best epoch and take no other part.
    width: scales the feature maps of EEGChannelNet and the transformer, for machines without a GPU.
    """
    classes, validation_mask = np.asarray(classes), np.asarray(validation_mask, bool)
    if name not in NETWORKS:
        raise InputError(f"The networks are {', '.join(NETWORKS)}; got {name!r}.")
    if not validation_mask.any() or (~validation_mask).sum() < 2:
        raise InputError(f"{NETWORKS[name]} needs at least two trials to train on and one to validate on.")
    if epochs < 1 or not 0 < width <= 1:
        raise InputError(f"Epochs must be at least 1, and the width above 0 and at most 1; got {epochs} and {width}.")
    require_extra("baselines", NETWORKS[name])
    from eidbench.deep.fitting import fit

    return fit(name, trials, classes, validation_mask, sfreq, epochs, seed, device, width, progress)
