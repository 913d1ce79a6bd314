"""Files from real amplifiers. They are not in the repository: EIDCODEC_TEST_DATA names their folder."""

import os
from collections import Counter
from pathlib import Path

import mne
import numpy as np
import pytest

from eegcodec.readers import read_dataset, read_trials
from eegcodec.readers.markers import find_breaks, find_markers
from eegcodec.readers.recording import read_recording

pytestmark = pytest.mark.skipif("EIDCODEC_TEST_DATA" not in os.environ, reason="EIDCODEC_TEST_DATA is not set")
DATA = Path(os.environ.get("EIDCODEC_TEST_DATA", ""))
EEGUANA = {"s10": 4, "s11": 4, "s12": 4}


def recording(name):
    (path,) = (DATA / "recordings").glob(name)
    return path


@pytest.mark.parametrize(
    ("name", "sfreq", "eeg", "markers"),
    [
        ("ant128-2k/*.vhdr", 2000, 127, {}),
        ("ant64-a/*.cnt", 1000, 63, {}),
        ("ant64-a/*.vhdr", 1000, 63, {}),
        ("biosemi128-edf/*.edf", 512, 136, {"type A": 3, "type B": 1, "4100": 6}),
        ("biosemi64-bdf/*.bdf", 2048, 66, {"128": 1}),
        ("eegmat-s00/*.edf", 500, 20, {}),
        ("eegmmidb-s001r01/*.edf", 160, 64, {"T0": 1}),
        ("eeguana32/*.vhdr", 512, 32, EEGUANA),
        ("eeguana32/*.edf", 512, 32, EEGUANA),
        ("eeguana32/*.set", 512, 32, EEGUANA),
        ("openbci8/*.txt", 250, 8, {}),
        ("xdf-gtec16/*.xdf", 256, 16, {"switch,3,2,2": 20, "Trial Started": 10}),
    ],
)
def test_recording_has_its_rate_channels_events_and_the_size_of_eeg(name, sfreq, eeg, markers):
    raw = read_recording(recording(name))
    assert (raw.info["sfreq"], raw.get_channel_types().count("eeg")) == (sfreq, eeg)
    found = Counter(event.name for event in find_markers(raw, None)[0].events)
    assert {marker: found[marker] for marker in markers or found} == markers
    steps = np.diff(raw.get_data("eeg")).std(1) * 1e6
    assert 0.5 < np.median(steps[steps > 0]) < 500


@pytest.mark.parametrize(
    ("first", "second", "microvolts"),
    [
        ("ant64-a/*.vhdr", "ant64-a/*.cnt", 0.01),
        ("eeguana32/*.vhdr", "eeguana32/*.set", 0.001),
        ("eeguana32/*.vhdr", "eeguana32/*.edf", None),  # two steps of each channel's 16 bits
    ],
)
def test_twins_give_the_same_samples_and_events(first, second, microvolts):
    one, other = read_recording(recording(first)), read_recording(recording(second))
    assert (one.ch_names, one.get_channel_types()) == (other.ch_names, other.get_channel_types())
    stop = one.n_times
    if microvolts is None:
        signals = pytest.importorskip("edfio").read_edf(recording(second)).signals
        microvolts = [2 * np.ptp(signal.physical_range) / np.ptp(signal.digital_range) for signal in signals]
        stop -= 1  # the EDF's padding, which repeats a sample, begins one sample early
    errors = np.abs(other.get_data(stop=stop) - one.get_data(stop=stop)).max(1) * 1e6
    assert np.all(errors <= microvolts)
    events = [
        [(round(event.onset * raw.info["sfreq"]), event.name) for event in find_markers(raw, None)[0].events]
        for raw in (one, other)
    ]
    assert events[0] == events[1]


@pytest.mark.parametrize("name", ["biosemi128-edf/*.edf", "biosemi64-bdf/*.bdf"])
def test_matlab_twin_gives_the_same_samples(name):
    microvolts = read_recording(recording(name)).get_data()[:-1] * 1e6
    matrix = read_trials(recording(name[:-3] + "mat")).data[0]
    np.testing.assert_allclose(matrix[: len(microvolts)], microvolts, rtol=1e-6, atol=0.02)


def test_trials_cut_with_defaults_classify_within_two_points_of_the_precut_ones(notes):
    pyriemann = pytest.importorskip("pyriemann")
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
    from sklearn.pipeline import make_pipeline

    def accuracy(dataset):
        covariances = pyriemann.estimation.ERPCovariances(estimator="oas")
        decoder = make_pipeline(covariances, pyriemann.tangentspace.TangentSpace(), LogisticRegression())
        data, labels = np.array(dataset.trials.data, float), np.array(dataset.labels)
        folds = LeaveOneGroupOut().split(data, groups=dataset.runs)
        return cross_val_score(decoder, data, labels, cv=folds, scoring="balanced_accuracy").mean()

    precut = read_dataset(DATA / "trials/faces-houses")
    ours = read_dataset(sorted((DATA / "continuous/faces-houses").glob("*.csv")), events="1=house,2=face")
    assert (ours.labels, ours.trials.channels) == (precut.labels, precut.trials.channels)
    assert accuracy(ours) > accuracy(precut) - 0.02


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("neuroscan/*.cnt", {"data_format": "int32"}),
        ("curry/*.cdt", {}),
        ("gdf/*.gdf", {}),
        ("mff/*.mff", {}),
        ("eeglab/*2021.set", {}),
        ("fif/*raw.fif", {}),
        ("bids/*/*/eeg/*.vhdr", {}),
    ],
)
def test_other_tools_files_give_the_samples_that_mne_reads(name, options, notes, capfd):
    (path,) = (DATA / "formats").glob(name)
    ours = read_recording(path)
    found = ours.get_data("all")
    assert capfd.readouterr() == ("", "")
    theirs = (mne.io.read_raw_cnt if options else mne.io.read_raw)(path, **options, verbose="error")
    assert (ours.ch_names, list(ours.annotations.description)) == (
        theirs.ch_names,
        list(theirs.annotations.description),
    )
    np.testing.assert_allclose(found, theirs.get_data("all"), rtol=1e-12)


def test_xdf_whose_clock_was_reset_keeps_its_markers_and_prints_nothing(notes, capfd):
    raw = read_recording(DATA / "formats/xdf/clock_resets.xdf")
    assert (len(find_markers(raw, None)[0].events), capfd.readouterr()) == (175, ("", ""))


def test_real_jitter_is_no_break():
    assert not any(find_breaks(read_recording(path)) for path in (DATA / "continuous/faces-houses").glob("*.csv"))
