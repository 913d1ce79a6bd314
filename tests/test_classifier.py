"""`eegcodec.Classifier` behaves as scikit-learn expects, and answers from bytes."""

import pickle
import subprocess
import sys

import mne
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import eegcodec
from toy import CHANNELS, LABELS, toy

pytest.importorskip("torch")


def examples(count, seed, classes=(9, 11, 13)):
    """As text, 9 sorts last."""
    dataset = toy(count, seed)
    return dataset.trials.data, np.array(classes)[[LABELS.index(label) for label in dataset.labels]]


@pytest.fixture(scope="module")
def fitted():
    return eegcodec.Classifier(sfreq=100, channels=CHANNELS, unit="uV").fit(*examples(90, 0))


def test_answers_are_those_of_the_decoded_file_in_the_callers_own_type(fitted):
    trials, truth = examples(30, 1)
    answers, probabilities = fitted.predict(trials), fitted.predict_proba(trials)
    decoded = eegcodec.decode(eegcodec.encode(trials, fitted.model_), model=fitted.model_)
    assert (answers.dtype, fitted.classes_.tolist()) == (truth.dtype, [9, 11, 13])
    assert answers.tolist() == [int(result.label) for result in decoded]
    assert (answers == truth).mean() > 0.9
    own = probabilities[np.arange(30), np.searchsorted(fitted.classes_, answers)]
    assert own == pytest.approx([result.confidence for result in decoded], abs=1e-3)
    assert probabilities.sum(axis=1) == pytest.approx(1)


def test_it_survives_pickling_and_a_clone_is_unfitted(fitted):
    trials, _ = examples(12, 1)
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).predict_proba(trials), fitted.predict_proba(trials))
    assert clone(fitted).get_params() == fitted.get_params()
    with pytest.raises(NotFittedError):
        clone(fitted).predict(trials)


def test_epochs_are_matched_by_channel_name_and_unit(fitted):
    trials, _ = examples(12, 1)
    epochs = mne.EpochsArray(trials[:, ::-1] * 1e-6, mne.create_info(CHANNELS[::-1], 100, "eeg"), verbose="error")
    assert np.array_equal(fitted.predict(epochs), fitted.predict(trials))
    with pytest.raises(eegcodec.EidError, match=r"states sfreq=100\.0, but the classifier was given 250"):
        eegcodec.Classifier(sfreq=250).fit(epochs, np.arange(12) % 2)


def test_unknown_trial_gets_no_confidence_and_a_note(fitted):
    trials, _ = examples(12, 1)
    trials[3] = 0
    with pytest.warns(eegcodec.Note, match="1 of 12 trials are unlike the training data"):
        assert fitted.predict_proba(trials)[3] == pytest.approx([1 / 3] * 3, abs=1e-3)


def test_cross_validation_runs_a_pipeline_in_several_jobs():
    pipeline = make_pipeline(FunctionTransformer(np.negative), eegcodec.Classifier(sfreq=100))
    trials, truth = examples(120, 0, LABELS)
    scores = cross_val_score(pipeline, trials, truth, cv=2, n_jobs=2, error_score="raise")
    assert scores.min() > 0.85


@pytest.mark.parametrize(
    ("shape", "targets", "cause"),
    [
        ((20, 2, 16), np.linspace(0.3, 0.9, 20), "measurements, not classes"),
        ((20, 2, 16), [1.0, np.nan] * 10, "no class for trial 1"),
        ((20, 2, 16), ["left", "left "] * 10, "differ only in spaces"),
        ((20, 2, 16), [0, 1] * 9, "18 labels for 20 trials"),
        ((20, 32), [0, 1] * 10, "trials × channels × samples"),
    ],
)
def test_fit_names_what_is_wrong(shape, targets, cause):
    with pytest.raises(eegcodec.EidError, match=cause):
        eegcodec.Classifier(sfreq=100).fit(np.random.default_rng(0).normal(size=shape), targets)


def test_importing_eegcodec_does_not_import_scikit_learn():
    subprocess.run([sys.executable, "-c", "import sys, eegcodec; assert 'sklearn' not in sys.modules"], check=True)
