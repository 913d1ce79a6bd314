"""Each classical decoder reads the kind of response that it was made for."""

from dataclasses import replace

import numpy as np
import pytest

from eegcodec import EidError
from eegcodec.data.dataset import Dataset, Trials
from eegcodec.readers import read_dataset
from eidbench.classical import DECODERS
from eidbench.references import check_frequencies, classical_decoders
from eidbench.settings import Settings
from eidbench.study import Study
from eidbench.turns import make_turns

SFREQ, COUNT, CHANNELS = 200.0, 96, 6
TIME = np.arange(200) / SFREQ
FIELDS = np.random.default_rng(0).normal(size=(2, CHANNELS, 1))


def wave(label, rng):
    return FIELDS[label] * np.exp(-(((TIME - 0.3) / 0.05) ** 2))


def rhythm(label, rng, frequency=11):
    return FIELDS[label] * np.sin(2 * np.pi * (frequency * TIME + rng.random()))


def gamma(label, rng):
    return rhythm(label, rng, 70)


def locked_flicker(label, rng):
    return 0.4 * FIELDS[0] * np.sin(2 * np.pi * 15 * TIME + np.pi * label)


def free_flicker(label, rng):
    return 0.5 * rhythm(0, rng, (13, 17)[label])


def dataset_of(response, **columns):
    """With an average reference, so that one direction holds nothing."""
    rng = np.random.default_rng(1)
    labels = np.arange(COUNT) % 2
    data = rng.normal(size=(COUNT, CHANNELS, len(TIME))) + [response(label, rng) for label in labels]
    trials = Trials(data - data.mean(axis=1, keepdims=True), SFREQ)
    return Dataset(trials, tuple(map(str, labels)), **{"runs": parts(2)} | columns)


def parts(count):
    return tuple(f"part {row * count // COUNT}" for row in range(COUNT))


def study_of(dataset, **settings):
    return Study(dataset, make_turns(dataset, Settings(**settings), None)[0], Settings(**settings), print)


def accuracy(study, name):
    (decoder,) = (decoder for decoder in classical_decoders(study) if decoder.name == name)
    data = study.dataset.trials.data
    return study.accuracy(study.classify(decoder.fit(data), data))


MADE_FOR = {
    "shrinkage LDA": [wave],
    "xDAWN and LDA": [wave],
    "xDAWN tangent space": [wave],
    "CSP and LDA": [rhythm],
    "8–30 Hz tangent space": [rhythm],
    "filter-bank tangent space": [rhythm],
    "55–95 Hz tangent space": [gamma],
    "evoked and gamma features": [wave, gamma],
    "ensemble TRCA": [locked_flicker],
    "filter-bank ensemble TRCA": [locked_flicker],
    "filter-bank TDCA": [locked_flicker],
    "filter-bank CCA and LDA": [free_flicker],
}


@pytest.mark.parametrize("name", DECODERS)
def test_decoder_reads_its_own_kind_of_response_and_nothing_in_noise(name):
    for response in MADE_FOR[name]:
        assert accuracy(study_of(dataset_of(response), frequencies=(13, 17)), name) > 0.9
    assert accuracy(study_of(dataset_of(lambda label, rng: 0 * FIELDS[0] * TIME), frequencies=(13, 17)), name) < 0.66


@pytest.mark.parametrize(
    ("folder", "name", "least"),
    [
        ("flicker32", "filter-bank TDCA", 0.6),
        ("code-vep", "filter-bank ensemble TRCA", 0.93),
        ("ssvep-free", "filter-bank CCA and LDA", 0.73),
        ("imagery-limbs", "CSP and LDA", 0.93),
        ("faces-houses", "xDAWN tangent space", 0.62),
    ],
)
def test_decoder_is_strong_on_real_eeg_of_its_field(real_data, folder, name, least):
    assert accuracy(study_of(read_dataset(real_data / "trials" / folder), frequencies=(13, 17, 21)), name) > least


def test_decoders_that_need_a_rate_or_frequencies_stay_out_without_them():
    dataset = dataset_of(wave)
    assert "filter-bank CCA and LDA" not in [decoder.name for decoder in classical_decoders(study_of(dataset))]
    unrated = replace(dataset, trials=replace(dataset.trials, sfreq=None))
    assert not any("Hz" in decoder.name or "bank" in decoder.name for decoder in classical_decoders(study_of(unrated)))


@pytest.mark.parametrize("frequencies", [(13, 100), (0,), (None,), (float("nan"),)])
def test_frequency_that_the_trials_cannot_hold_is_refused(frequencies):
    with pytest.raises(EidError, match="below 100 Hz"):
        check_frequencies(study_of(dataset_of(wave), frequencies=frequencies))


@pytest.mark.parametrize(("column", "split_by"), [("runs", "run"), ("subjects", "subject")])
def test_six_runs_or_subjects_take_turns_and_more_share_three(column, split_by):
    for count, expected in ((6, [[0], [1], [2], [3], [4], [5]]), (8, [[0, 3, 6], [1, 4, 7], [2, 5]])):
        turns = study_of(dataset_of(wave, **{column: parts(count)}), split_by=split_by).turns
        assert [np.unique(turn.test * count // COUNT).tolist() for turn in turns] == expected
        assert all(sorted([*turn.train, *turn.test]) == list(range(COUNT)) for turn in turns)


def test_split_by_subject_keeps_a_test_split_out_of_training():
    splits = tuple("test" if row % 4 == 0 else "train" for row in range(COUNT))
    first, _ = study_of(dataset_of(wave, subjects=parts(2), splits=splits), split_by="subject").turns
    assert first.test.tolist() == list(range(0, 48, 4))
    assert first.train.tolist() == [row for row in range(48, COUNT) if row % 4]


def test_split_by_subject_needs_two_subjects():
    with pytest.raises(EidError, match="at least two subjects"):
        study_of(dataset_of(wave), split_by="subject")
