"""The bad-input table: what is matched to the model, and what is an error."""

from dataclasses import replace

import mne
import numpy as np
import pytest
from scipy.signal import resample_poly

import eegcodec
from eegcodec.data.dataset import Trials
from eegcodec.readers import read_trials
from eidformat.errors import InputError


def labels(source, **options):
    return [result.label for result in eegcodec.decode(eegcodec.encode(source, "demo", **options))]


@pytest.fixture(scope="module")
def named(simulated):
    return read_trials(simulated).select(np.arange(12))


@pytest.mark.parametrize(
    "disguise",
    [
        np.transpose,
        np.asfortranarray,
        lambda trial: np.repeat(trial, 2, axis=1)[:, ::2],
        lambda trial: trial.astype(">f8"),
        lambda trial: trial.astype(np.int16),
        lambda trial: trial.astype(np.float16),
        lambda trial: trial[None],
        lambda trial: trial[None, None],
        lambda trial: trial.tolist(),
    ],
)
def test_layout_and_type_do_not_change_the_file(fresh, disguise):
    trial = fresh[0].round()
    assert eegcodec.encode(disguise(trial), "demo") == eegcodec.encode(trial, "demo")


@pytest.mark.parametrize("order", [(0, 2, 1), (1, 2, 0), (2, 1, 0)])
def test_a_stack_may_have_its_axes_in_other_orders(fresh, sample, order):
    assert eegcodec.encode(fresh[:3].transpose(order), "demo") == sample


def test_named_channels_are_matched_in_any_order_and_case_among_extra_ones(named):
    data = np.concatenate([named.data[:, ::-1], named.data[:, :1] * np.nan], axis=1)
    mixed = replace(named, data=data, channels=(*(name.lower() for name in named.channels[::-1]), "EOG"))
    assert eegcodec.encode(mixed, "demo") == eegcodec.encode(named, "demo")


def test_mne_epochs_in_volts_at_another_rate_with_a_baseline_give_the_same_labels(named):
    data = np.pad(resample_poly(named.data, 2, 1, axis=2), ((0, 0), (0, 0), (240, 40)), "reflect") * 1e-6
    epochs = mne.EpochsArray(data, mne.create_info(list(named.channels), 2000, "eeg"), tmin=-0.1, verbose="error")
    assert labels(epochs) == labels(named)


def test_a_bare_array_in_volts_is_an_error_that_names_the_unit(fresh):
    with pytest.raises(InputError, match="probably in V; if so, pass unit='V'"):
        labels(fresh[:3] * 1e-6)
    assert labels(fresh[:3] * 1e-6, unit="V") == labels(fresh[:3])


def test_a_wrong_shape_says_what_was_found_what_is_needed_and_the_ways_on():
    with pytest.raises(InputError, match=r"(?s)64 channels × 500 samples.*128 × 440.*eidcodec train.*lossless=True"):
        labels(np.zeros((64, 500)))


def test_missing_channels_are_named(named):
    with pytest.raises(InputError, match="SIM128"):
        labels(replace(named, data=named.data[:, :-1], channels=named.channels[:-1]))


def test_a_window_that_does_not_cover_the_models_is_an_error(named):
    with pytest.raises(InputError, match="do not cover"):
        labels(replace(named, tmin=0.2))


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_value_that_is_not_finite_is_named_by_trial_and_channel_but_stored_in_the_waveform(fresh, value):
    trials = fresh[:3].copy()
    trials[2, 17, 5] = value
    with pytest.raises(InputError, match="trial 2, channel 17"):
        eegcodec.encode(trials)
    assert eegcodec.decode(eegcodec.encode(trials, lossless=True), "signal").tobytes() == trials.tobytes()


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (np.zeros_like, "flat"),
        (lambda trials: np.full_like(trials, 33.3), "flat"),
        (lambda trials: trials.clip(-5, 5), "saturated"),
        (lambda trials: np.random.default_rng(0).normal(0, trials.std(), trials.shape), "spectrum"),
        (lambda trials: trials[:, np.random.default_rng(0).permutation(128)], "spatial pattern"),
        (lambda trials: trials * 20, "amplitude"),
    ],
)
def test_trials_grossly_unlike_the_training_data_are_unknown_with_the_reason(fresh, spoil, reason):
    data = eegcodec.encode(spoil(fresh[:20]), "demo")
    assert all(result.label is None and reason in result.unknown for result in eegcodec.decode(data, "image"))
    assert all(result.label and result.caption and result.unknown for result in eegcodec.decode(data, guess=True))


@pytest.mark.parametrize("unit", ["V", "uV", "z"])
@pytest.mark.filterwarnings("ignore:The demo model does not know")
def test_real_eeg_is_unknown_to_the_demo_model_and_kept_losslessly(real_data, unit):
    raw = mne.io.read_raw_edf(real_data / "recordings/biosemi128-edf/test.edf", verbose="error")
    cuts = raw.get_data()[:128, : 6 * 440].reshape(128, 6, 440).swapaxes(0, 1) * (1 if unit == "V" else 1e6)
    if unit == "z":
        cuts = (cuts - cuts.mean(axis=2, keepdims=True)) / cuts.std(axis=2, keepdims=True)
    data = eegcodec.encode(cuts)
    assert all(result.unknown and result.label is None for result in eegcodec.decode(data))
    assert np.array_equal(eegcodec.decode(data, "signal"), cuts)
    assert labels(Trials(cuts, unit="V" if unit == "V" else "uV")) == [None] * 6


@pytest.mark.parametrize("shape", [(64, 500), (1000,), (2, 3, 4, 5)])
def test_a_first_encode_of_another_shape_stores_the_signal(shape):
    array = np.random.default_rng(0).normal(size=shape)
    with pytest.warns(eegcodec.Note, match="losslessly.*eidcodec train"):
        data = eegcodec.encode(array)
    assert np.array_equal(eegcodec.decode(data), array)
