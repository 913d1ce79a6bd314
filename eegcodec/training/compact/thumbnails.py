"""From a belief to the thumbnail that is expected under it."""

from collections.abc import Callable

import numpy as np
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPRegressor

from eegcodec.support.notes import quiet_libraries
from eegcodec.training.compact.beliefs import draw_features
from eegcodec.training.compact.front import Validated
from eegcodec.training.compact.groups import group_means
from eegcodec.training.compact.layers import Belief
from eegcodec.training.targets import Pictures
from eidformat.latents import THUMBNAIL_SIDE

type Painter = Callable[[Belief], np.ndarray]

_COMPONENTS = 80
_EXAMPLES, _EPOCHS = 40_000, 10
_HIDDEN = (128, 128)
_EVIDENCE_SCALE = 0.5  # brings it near unit variance


def fit_painter(validated: Validated, pictures: Pictures) -> Painter:
    """The result can be traced."""
    pixels = pictures.thumbnails.reshape(len(pictures.thumbnails), -1).astype(np.float32) / 255
    with np.errstate(invalid="ignore", divide="ignore"):  # a single picture has no variance to explain
        analysis = PCA(min(_COMPONENTS, len(pixels)), random_state=0).fit(pixels)
    values = ((pixels - analysis.mean_) @ analysis.components_.T)[pictures.rows]
    means = group_means(values, validated.task.groups)
    network = _network(validated, values) if validated.evidence.size else None

    def paint(belief: Belief) -> np.ndarray:
        expected = network(belief) if network else belief.posterior @ means
        thumbnails: np.ndarray = expected @ analysis.components_ + analysis.mean_
        return thumbnails.reshape(-1, THUMBNAIL_SIDE, THUMBNAIL_SIDE, 3)

    return paint


def _network(validated: Validated, values: np.ndarray) -> Painter:
    """Regress `values` on drawn beliefs. Unlike a mean of known pictures, this can show a thing in a new place."""
    features, trials = draw_features(validated, np.random.default_rng(0), _EXAMPLES)
    scale = float(values.std()) + 1e-6
    regressor = MLPRegressor(
        hidden_layer_sizes=_HIDDEN,
        alpha=0.3,
        batch_size=256,
        learning_rate_init=5e-3,
        max_iter=_EPOCHS,
        random_state=0,
    )
    with quiet_libraries():  # it stops after _EPOCHS by design
        regressor.fit(_inputs(Belief.of(features, validated.task.count)), (values[trials] / scale).squeeze())
    *hidden, (last_weights, last_bias) = zip(regressor.coefs_, regressor.intercepts_, strict=True)

    def predict(belief: Belief) -> np.ndarray:
        signal = _inputs(belief)
        for weights, bias in hidden:
            signal = np.maximum(signal @ weights + bias, 0)
        return np.multiply(signal @ last_weights + last_bias, scale)

    return predict


def _inputs(belief: Belief) -> np.ndarray:
    assert belief.evidence is not None
    return np.concatenate([belief.posterior, belief.evidence * _EVIDENCE_SCALE], axis=1)
