"""The three deep baselines, on small simulated trials."""

import numpy as np
import pytest

from eegcodec.support.extras import has_extra
from eidbench.deep import NETWORKS, fit_network
from eidformat.errors import InputError
from importers.layouts import evoked

pytestmark = pytest.mark.skipif(not has_extra("baselines"), reason="needs the paper extra")


def make_trials(counts, seed, channels=4, samples=48):
    rng = np.random.default_rng(seed)
    classes = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    trials = np.array([evoked(2 * kind, channels, samples, rng) for kind in classes])
    return 2e-5 * trials + 3e-3, classes, np.arange(len(classes)) % 5 == 0  # volts, on a large offset


@pytest.mark.parametrize("name", NETWORKS)
def test_network_learns_a_rare_class_from_trials_in_volts(name):
    predict = fit_network(name, *make_trials((90, 30, 15), 0), sfreq=64, epochs=12, width=0.2)
    trials, classes, _ = make_trials((20, 20, 20), 1)
    probabilities = predict(trials)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    assert min((probabilities.argmax(axis=1)[classes == kind] == kind).mean() for kind in range(3)) > 0.8


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("shape", [(1, 8), (4, 205), (8, 275), (17, 100), (128, 440)])
def test_network_takes_any_montage(name, shape):
    trials, classes, validation = make_trials((2, 2), 0, *shape)
    probabilities = fit_network(name, trials, classes, validation, sfreq=1000, epochs=1, width=0.1)(trials[:1])
    assert probabilities.shape == (1, 2) and np.isfinite(probabilities).all()


def test_seed_repeats_a_fit_and_validation_trials_teach_nothing():
    trials, classes, validation = make_trials((12, 12), 0)
    altered = np.where(validation[:, None, None], -50 * trials, trials)
    first, again, other = (
        fit_network("grugate", data, classes, validation, epochs=1, seed=seed, width=0.1)(trials)
        for data, seed in ((trials, 1), (altered, 1), (trials, 2))
    )
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": "lstm"}, "The networks are"),
        ({"validation_mask": np.zeros(8, bool)}, "one to validate on"),
        ({"trials": np.full((8, 4, 48), np.nan)}, "NaN"),
        ({"device": "cuda:99"}, "no device cuda:99"),
    ],
)
def test_bad_input_is_named(change, cause):
    given = dict(zip(("trials", "classes", "validation_mask"), make_trials((4, 4), 0), strict=True), name="grugate")
    with pytest.raises(InputError, match=cause):
        fit_network(**given | change)
