import subprocess
import sys

import numpy as np
import pytest

from eegcodec.data.dataset import Trials
from eegcodec.waveform import Fidelity, decode_signal, describe_signal, signal_file, write_signal
from eidformat.errors import InputError
from eidformat.reader import parse
from waveform.signals import eeg, parts_of, round_trip, size

LEVELS = np.rint(4 * eeg(16, 6000))


@pytest.mark.parametrize(
    "scaled",
    [
        LEVELS,
        LEVELS * 1e-6,
        LEVELS * 0.0298,
        LEVELS.astype(np.float32) * np.float32(0.195),
        (LEVELS * 0.03125 + 0.0156) * 1e-6,
        ((LEVELS - LEVELS.mean(axis=1, keepdims=True)) / LEVELS.std(axis=1, keepdims=True)).astype(np.float32),
        LEVELS.astype(np.int32) << 8,
    ],
    ids=["whole", "volts", "float64", "float32", "offset", "z-scores", "shifted"],
)
def test_scaled_integers_compress_like_the_integers(scaled):
    assert round_trip(scaled).tobytes() == scaled.tobytes()
    assert size(scaled) < 1.05 * size(LEVELS.astype(np.int16))


def test_float32_read_as_float64_volts_is_no_larger_for_it():
    narrow = eeg(8, 2000, dtype=np.float32)
    assert size(narrow.astype(float) * 1e-6) < size(narrow) + 32


def test_a_bound_finer_than_the_levels_costs_no_more_than_lossless():
    assert size(LEVELS * 0.1, max_error=0.001) < size(LEVELS * 0.1) + 32


def test_correlated_channels_cost_much_less_together_than_apart():
    assert size(LEVELS) < 0.8 * sum(size(channel) for channel in LEVELS)


def test_a_trigger_channel_costs_little():
    trigger = 65280 + 255 * (np.arange(6000) % 500 < 20)
    assert size(np.vstack([LEVELS, trigger]).astype(np.int32)) < size(LEVELS.astype(np.int32)) + 150


def test_noise_grows_by_no_more_than_the_headers():
    noise = np.random.default_rng(0).integers(0, 2**16, (8, 1000), np.uint16)
    assert size(noise) < noise.nbytes + 48


def test_one_sample_takes_few_bytes():
    assert size(np.float32(1.5)) <= 40


@pytest.mark.parametrize("samples", [440, 3000])
def test_time_may_come_before_channels(samples):
    signal = eeg(32, samples, dtype=np.float32)
    assert abs(size(signal.T.copy(), max_error=1) - size(signal, max_error=1)) <= 2
    assert np.array_equal(round_trip(signal.T), signal.T)


def test_memory_layout_does_not_change_the_file():
    signal = eeg(3, 2, 5, 80, dtype=np.float32)
    spaced = np.repeat(signal, 2, axis=1)[:, ::2]
    files = {signal_file(array, Fidelity(0.5)) for array in (signal, np.asfortranarray(signal), spaced)}
    assert len(files) == 1


@pytest.mark.parametrize(
    ("shape", "flip", "start", "stop", "part"),
    [
        ((2, 140_000), False, 46_000, 47_000, np.s_[:, 46_000:47_000]),
        ((2, 140_000), True, 139_999, None, np.s_[139_999:]),
        ((170, 300), False, None, 7, np.s_[:, :7]),
        ((700, 2, 100), False, 349, 9999, np.s_[349:]),
        ((300, 3, 2, 100), False, 149, 151, np.s_[149:151]),
    ],
)
def test_start_and_stop_give_the_same_as_slicing(shape, flip, start, stop, part, tmp_path):
    signal = eeg(*shape, dtype=np.int16).T if flip else eeg(*shape, dtype=np.int16)
    data = signal_file(signal, Fidelity())
    assert len(parts_of(data)) > 2
    write_signal(parse(data), tmp_path / "part.npy", start=start, stop=stop)
    assert np.array_equal(decode_signal(parse(data), start, stop), signal[part])
    assert np.array_equal(np.load(tmp_path / "part.npy"), signal[part])


@pytest.mark.parametrize(("start", "stop"), [(-1, 5), (5, 5), (100, None), (0.5, 9), (0, float("nan"))])
def test_a_window_that_chooses_nothing_is_refused(start, stop):
    with pytest.raises(InputError, match="start= and stop="):
        decode_signal(parse(signal_file(eeg(2, 100), Fidelity())), start, stop)


@pytest.mark.parametrize(
    "signal", [eeg(3, 50, dtype=">f4"), np.zeros((0, 4)), np.array(7)], ids=["big", "empty", "0-d"]
)
def test_an_npy_file_comes_back_byte_for_byte(signal, tmp_path):
    np.save(tmp_path / "in.npy", signal)
    file = parse(signal_file(tmp_path / "in.npy", Fidelity()))
    write_signal(file, tmp_path / "out.npy")
    assert (tmp_path / "out.npy").read_bytes() == (tmp_path / "in.npy").read_bytes()
    assert describe_signal(file)["file_name"] is None


def test_a_bound_leaves_the_labels_of_an_archive_exact(tmp_path):
    members = {"y": np.arange(20), "X": eeg(20, 4, 60), "names": np.array(["Cz", "Pz"]), "notes": np.array([{}])}
    np.savez(tmp_path / "in.npz", **members)
    write_signal(parse(signal_file(tmp_path / "in.npz", Fidelity(5))), tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz", allow_pickle=True) as found:
        assert 1 < np.abs(found["X"] - members.pop("X")).max() <= 5
        assert all(np.array_equal(found[name], kept) for name, kept in members.items())


def test_trials_keep_their_rate_names_and_unit(tmp_path):
    import mne

    trials = Trials(eeg(4, 2, 50, dtype=np.float32), 250.0, -0.1, "uV", ("Cz", "Pz"), np.arange(4.0))
    file = parse(signal_file(trials, Fidelity()))
    write_signal(file, tmp_path / "out-epo.fif")
    epochs = mne.read_epochs(tmp_path / "out-epo.fif", verbose="error")
    assert (epochs.ch_names, epochs.info["sfreq"], epochs.tmin) == (["Cz", "Pz"], 250, -0.1)
    assert np.allclose(epochs.get_data() * 1e6, trials.data)
    assert np.array_equal(decode_signal(file), trials.data)


@pytest.mark.parametrize("source", [np.array(["a"]), np.array([None]), np.ma.masked_equal([1, 2], 1), [[1], [1, 2]]])
def test_what_is_not_an_array_of_numbers_is_refused(source):
    with pytest.raises(InputError):
        signal_file(source, Fidelity())


def test_an_output_is_never_replaced_unasked_nor_written_in_a_format_that_cannot_hold_it(tmp_path):
    file = parse(signal_file(eeg(2, 50), Fidelity()))
    (tmp_path / "taken.npy").write_bytes(b"mine")
    with pytest.raises(InputError, match="already exists"):
        write_signal(file, tmp_path / "taken.npy")
    with pytest.raises(InputError, match=r"End the name in \.npy"):
        write_signal(file, tmp_path / "out.edf")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"mine"]


def test_describing_a_file_imports_neither_numba_nor_mne():
    code = (
        "import sys; from eegcodec.waveform import describe_signal; from eidformat.reader import parse;"
        "print(describe_signal(parse(sys.stdin.buffer.read()))['shape'], {'numba', 'mne'} & sys.modules.keys())"
    )
    output = subprocess.check_output([sys.executable, "-c", code], input=signal_file(eeg(2, 50), Fidelity()))
    assert output.strip() == b"[2, 50] set()"
