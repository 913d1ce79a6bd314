import numpy as np
import pytest

import eegcodec
from eegcodec.data.dataset import Trials
from eegcodec.waveform import EFFORTS, Fidelity, decode_signal, describe_signal, encode_signal, encoder, signal_file
from eegcodec.waveform.triggers import find_triggers
from eidformat.errors import InputError
from eidformat.reader import parse
from waveform.signals import eeg, file_of, round_trip, size, tiled

SAMPLES = np.arange(3000)
RANDOM = np.random.default_rng(0)
CODES = RANDOM.integers(1, 255, 3000)
TRIGGERS = {
    "pulses": (SAMPLES % 250 < 5) * (1 + SAMPLES // 250 % 3),
    "a new code for each pulse of one sample": (SAMPLES % 10 == 0) * CODES,
    "pulses on a high resting level": 65280 + (SAMPLES % 20 < 10) * CODES[SAMPLES // 20],
    "lines that rise apart": (SAMPLES % 30 < 4) * CODES[SAMPLES // 30] + (SAMPLES % 30 == 0),
    "states that are held": CODES[SAMPLES // 25],
    "a count of trials": SAMPLES // 100,
    "a dozen states of four samples": CODES[SAMPLES // 4] % 12,
    "a bit for each sample": CODES % 2,
    "in volts": (SAMPLES % 250 < 5) * 3.3e-3,
    "blank between events": np.where(SAMPLES % 40 == 0, CODES, np.nan),
}
MEASURED = {
    "coarse": np.rint(eeg(8, 3000) / 4),
    "coarse and smooth": np.rint(eeg(8, 3000, band=(0.005, 0.04)) / 10),
    "mostly flat": eeg(8, 3000) * (SAMPLES > 2800),
    "mostly missing": np.where(SAMPLES > 2800, eeg(8, 3000), np.nan),
    "clipped": eeg(8, 3000).clip(5, None),
    "each sample repeated": eeg(8, 750).repeat(4, axis=1),
}


def rms(errors):
    return np.sqrt(np.nanmean(np.square(errors), axis=-1))


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("samples", [100, 3000])
def test_an_rms_bound_holds_for_each_channel_however_unlike_they_are(samples, effort):
    noise, flat = 20 * RANDOM.normal(size=(1, samples)), np.zeros((6, samples))
    signal = np.vstack([eeg(8, samples, band=(0.02, 0.05)), noise, eeg(2, samples) / 100, flat, eeg(2, samples)])
    signal[-1, samples // 10 :] = np.nan
    assert 0.8 < rms(round_trip(signal, rms_error=1, effort=effort) - signal).max() <= 1


def test_one_noisy_channel_does_not_force_its_step_on_the_smooth_ones():
    smooth, noise = eeg(16, 3000, band=(0.02, 0.1)), 20 * RANDOM.normal(size=(1, 3000))
    together = size(np.vstack([smooth, noise]), rms_error=1)
    assert together < 1.2 * (size(smooth, rms_error=1) + size(noise, rms_error=1))


def test_a_coder_that_overshoots_an_rms_bound_is_asked_again():
    values = eeg(3, 100).T
    _, errors = encoder._within_bounds(
        lambda bounds: (b"", values + bounds * [1, 2, 0.5]), values, np.full(3, 0.25), "rms-error"
    )
    assert errors.shares.max() <= 1
    assert errors.shares[1] > 0.9


@pytest.mark.parametrize("mode", ["max_error", "rms_error"])
@pytest.mark.parametrize("name", TRIGGERS)
def test_a_channel_of_codes_stays_exact_in_an_array(name, mode):
    signal = np.vstack([eeg(3, 3000), TRIGGERS[name]])
    decoded = round_trip(signal, **{mode: 2})
    assert decoded[3].tobytes() == signal[3].tobytes()
    assert np.all(np.abs(decoded - signal)[:3].max(axis=1) > 1)


@pytest.mark.parametrize("name", MEASURED)
def test_coarse_flat_or_clipped_eeg_is_not_taken_for_codes(name):
    assert not find_triggers(np.ascontiguousarray(MEASURED[name].T)).any()


@pytest.mark.parametrize("mode", ["max_error", "rms_error"])
@pytest.mark.parametrize(("scale", "unit"), [(1e-6, "V"), (1e-3, "mV")])
def test_a_bound_that_would_erase_the_signal_is_refused_with_the_likely_unit(scale, unit, mode):
    with pytest.raises(InputError, match=f"would erase the signal.*unit='{unit}'"):
        eegcodec.encode(eeg(4, 500) * scale + 0.02, **{mode: 1})


def test_triggers_and_auxiliary_channels_do_not_hide_that_the_eeg_would_be_erased():
    signal = np.vstack([eeg(3, 3000) * 1e-6, TRIGGERS["pulses"] * 50, SAMPLES, eeg(4, 3000), np.zeros((9, 3000))])
    signal[0, 7] = np.nan
    with pytest.raises(InputError, match="likely in volts"):
        eegcodec.encode(signal, max_error=1)


def test_volts_that_drift_are_not_taken_for_millivolts():
    with pytest.raises(InputError, match="likely in volts"):
        eegcodec.encode(eeg(4, 30_000) * 1e-6 + np.linspace(0, 0.05, 30_000), max_error=1)


def test_a_bound_in_volts_beside_a_known_unit_is_met_and_noted(notes):
    volts = eeg(2, 300) * 1e-6
    assert np.abs(eegcodec.decode(eegcodec.encode(volts, max_error=1e-6, unit="V")) - volts).max() <= 1e-12
    assert "bound is in µV" in notes[0]


def test_a_bound_above_a_signal_of_known_unit_is_refused():
    with pytest.raises(InputError, match=r"would erase the signal.* µV"):
        eegcodec.encode(eeg(4, 500), max_error=1000, unit="uV")


def test_dead_channels_and_a_quiet_start_are_no_reason_to_refuse():
    signal = np.vstack([eeg(2, 140_000), eeg(3, 140_000) * 1e-14]).astype(np.float32)
    signal[:, :70_000] *= 1e-4
    assert np.abs(eegcodec.decode(eegcodec.encode(signal, max_error=1)) - signal).max() <= 1
    assert not eegcodec.decode(eegcodec.encode(np.zeros((2, 50)), max_error=1)).any()


@pytest.mark.parametrize("stated", [False, True])
def test_a_bound_is_in_microvolts_wherever_the_unit_is_known(stated):
    volts = eeg(2, 4, 500) * 1e-6
    data = eegcodec.encode(Trials(volts, unit="V") if stated else volts, max_error=1, unit=None if stated else "V")
    assert 0.9 < np.abs(eegcodec.decode(data) - volts).max() * 1e6 <= 1
    assert {"unit": "V", "bound": 1e-6}.items() <= describe_signal(parse(data)).items()


@pytest.mark.parametrize("mode", ["max_error", "rms_error"])
def test_the_error_that_is_reported_is_the_one_reached(mode):
    signal = eeg(2, 140_000, dtype=np.int16)
    coded = encode_signal(signal, Fidelity(**{mode: 2.7}))
    errors = decode_signal(file_of(coded)) - signal.astype(float)
    assert coded.reached.error == pytest.approx(np.abs(errors).max() if mode == "max_error" else rms(errors).max())


def test_the_name_of_the_input_is_not_stored(tmp_path):
    np.save(tmp_path / "Jane Doe.npy", eeg(2, 50))
    assert eegcodec.encode(tmp_path / "Jane Doe.npy", lossless=True) == eegcodec.encode(eeg(2, 50), lossless=True)


@pytest.mark.parametrize("signal", [eeg(128, 100), eeg(100, 128).T], ids=["smooth along rows", "along columns"])
def test_which_axis_a_window_counts_depends_on_the_shape_alone(signal, monkeypatch):
    files = [signal_file(signal, Fidelity())]
    # The first release transposed an array's track if its values looked smoother that way.
    monkeypatch.setattr("eegcodec.waveform.formats.arrays.time_comes_first", lambda shape: True)
    files.append(tiled(signal, (1, 30, 50)))
    for file in map(parse, files):
        assert np.array_equal(decode_signal(file, 10, 40), signal[:, 10:40])
        assert np.array_equal(decode_signal(file), signal)
        assert describe_signal(file)["time_axis"] == -1
