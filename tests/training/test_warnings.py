"""Training says when the eyes explain a score, and refuses labels that are measurements."""

from dataclasses import replace

import numpy as np
import pytest

import eegcodec
from eegcodec.data.classes import check_classes
from eegcodec.data.folds import fold_numbers, numbered
from eegcodec.preprocessing import PRESETS
from eegcodec.readers import read_dataset
from eegcodec.training.eyes import eye_warning
from toy import toy

RANDOM = np.random.default_rng(0)


def warning(dataset, accuracy):
    return eye_warning(dataset.trials, numbered(dataset.labels)[1], fold_numbers(dataset), accuracy)


def with_glances(channels):
    """The first channel steps by an amount that tells the label."""
    dataset = toy(60)
    dataset.trials.data[:, 0, 30:] += 60 * (numbered(dataset.labels)[1][:, None] - 1)
    return replace(dataset, trials=replace(dataset.trials, channels=channels))


def test_train_warns_where_a_glance_tells_the_label(notes):
    pytest.importorskip("torch")
    model = eegcodec.train(with_glances(("F7", "Cz", "Pz", "Oz")))
    assert [note for note in notes if "by the eyes (F7)" in note] == model.manifest.scores["warnings"] != []


@pytest.mark.parametrize("name", ["Fp1.", "EEG FP2-REF", "AF8", "HEOG"])
def test_channel_by_the_eyes_is_known_however_it_is_spelled(name):
    assert name in warning(with_glances((name, "Cz", "Pz", "Oz")), 1.0)


@pytest.mark.parametrize("channels", [("C3", "Fp1", "Pz", "Oz"), ("Fp1", "Fp2", "F7", "F8"), ("F71", *"abc"), None])
def test_no_warning_where_the_eyes_do_worse_or_there_is_nothing_to_compare(channels):
    assert warning(with_glances(channels), 1.0) is None


@pytest.mark.parametrize("folder", ["oddball", "faces-houses", "imagery-limbs", "arithmetic-people"])
def test_real_responses_of_the_brain_raise_no_alarm(real_data, folder):
    assert warning(read_dataset(real_data / "trials" / folder), 0.65) is None


def test_imagery_preset_leaves_out_the_glance_at_the_cue(real_data):
    files = sorted((real_data / "continuous/imagery").glob("*.edf"))
    erp, imagery = (
        read_dataset(files, events="T1=left,T2=right", preprocessing=PRESETS[name]) for name in ("erp", "imagery")
    )
    assert "eye movements" in warning(erp, 0.91)
    assert len(imagery) == len(erp)
    assert warning(imagery, 0.5) is None


@pytest.mark.parametrize("values", [RANDOM.random(40), np.arange(40), RANDOM.normal(450, 80, 1000).round()])
def test_measurements_are_refused_as_labels(values):
    pytest.importorskip("torch")
    with pytest.raises(eegcodec.EidError, match="measurements, not classes"):
        eegcodec.train(RANDOM.normal(size=(len(values), 2, 16)), values, sfreq=100)


@pytest.mark.parametrize(
    "values", [np.repeat(np.arange(8, 16, 0.2), 3), RANDOM.integers(40, size=80), [f"w{row}" for row in range(40)]]
)
def test_frequencies_class_numbers_and_words_are_classes(values):
    assert check_classes([str(value) for value in values], "the input") is None
