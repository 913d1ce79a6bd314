"""Trials in arrays, torch and MATLAB files, and MNE epochs."""

import os
import pickle
import subprocess
import sys

import mne
import numpy as np
import pytest
from scipy.io import savemat

from eegcodec.readers import is_recording, read_dataset, read_trials
from eegcodec.readers.pickles import load_pickle
from eidformat.errors import InputError

DATA = np.random.default_rng(0).standard_normal((4, 3, 20)).astype(np.float32)
NAMES = ["Fz", "Cz", "Pz"]


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_bare_array_only_gains_a_leading_axis():
    array = DATA[0].astype(">f8").T
    trials = read_trials(array)
    assert (trials.data.shape, trials.data.dtype, trials.unit) == ((1, 20, 3), array.dtype, None)
    assert np.shares_memory(trials.data, array)


def test_lists_and_tensors_give_the_same_trials():
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(DATA, requires_grad=True)
    for source in (DATA.tolist(), list(DATA), tensor, list(tensor), [DATA[:1], DATA[1:]]):
        np.testing.assert_array_equal(read_trials(source).data, DATA)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.zeros(5), r"shape \(5,\)"),
        (np.zeros((0, 3, 4)), "empty axis"),
        (np.zeros((2, 2), complex), "real numbers"),
        ([[1, 2], [3]], "differ in length"),
        ({"a": DATA, "b": DATA}, "named `data`"),
        ({"data": DATA, "labels": [1, 2]}, "2 labels for 4 trials"),
        ("absent.npy", "does not exist"),
        (__file__, "Cannot tell the format"),
    ],
)
def test_what_is_not_trials_is_refused_with_its_cause(source, cause):
    with pytest.raises(InputError, match=cause):
        read_trials(source)


@pytest.mark.parametrize("suffix", ["npy", "npz", "pt", "mat", "edf", "bdf", "vhdr", "set", "fif", "cnt", "xdf", "csv"])
@pytest.mark.parametrize("content", [b"", b"not EEG at all\n" * 40])
def test_file_of_other_content_is_an_input_error_that_names_it(tmp_path, suffix, content):
    (tmp_path / f"odd.{suffix}").write_bytes(content)
    with pytest.raises(InputError, match=f"odd.{suffix}"):
        read_trials(tmp_path / f"odd.{suffix}")


def test_labels_come_from_the_archive_or_from_events(tmp_path, notes):
    np.savez(tmp_path / "a.npz", X=DATA, y=[1.0, 2.0, 1.0, 9.0], fs=100, ch_names=NAMES, unit="microvolts")
    dataset = read_dataset(tmp_path / "a.npz", events="1=house,2=face")
    assert dataset.labels == ("house", "face", "house")
    assert (dataset.trials.sfreq, dataset.trials.unit, dataset.trials.channels) == (100, "uV", tuple(NAMES))
    assert "left out 1 trials" in notes[0]
    (tmp_path / "labels.csv").write_text("label\na\nb\na\nb\n")
    assert read_dataset(DATA, events=tmp_path / "labels.csv").labels == ("a", "b", "a", "b")
    with pytest.raises(InputError, match="has no labels"):
        read_dataset(DATA)


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16", "int16"])
def test_torch_file_gives_what_torch_saved(tmp_path, zipped, dtype):
    torch = pytest.importorskip("torch")
    view = (100 * torch.tensor(DATA)).to(getattr(torch, dtype))[1:, :, ::2].transpose(1, 2)
    torch.save({"eeg": view, "labels": torch.arange(3)}, tmp_path / "a.pt", _use_new_zipfile_serialization=zipped)
    dataset = read_dataset(tmp_path / "a.pt")
    np.testing.assert_array_equal(dataset.trials.data, view.double().numpy())
    assert dataset.labels == ("0", "1", "2")


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_pickled_arrays_come_back_exactly(tmp_path, protocol):
    arrays = [DATA, np.asfortranarray(DATA), DATA.astype(">f8"), np.array(NAMES), np.array(NAMES, object), np.empty(0)]
    (tmp_path / "a").write_bytes(pickle.dumps([*arrays, np.float64(2.5)], protocol))
    assert [np.asarray(each).tolist() for each in load_pickle(tmp_path / "a")] == [a.tolist() for a in arrays] + [2.5]


def test_code_in_a_file_is_never_run(tmp_path):
    torch = pytest.importorskip("torch")
    trap = MakesFolder(tmp_path / "ran")
    torch.save(trap, tmp_path / "new.pt")
    torch.save(trap, tmp_path / "old.pt", _use_new_zipfile_serialization=False)
    np.save(tmp_path / "a.npy", np.array([trap]))
    np.savez(tmp_path / "a.npz", data=np.array([trap]))
    for name in ("new.pt", "old.pt", "a.npy", "a.npz"):
        with pytest.raises(InputError, match=r"would run code|never loaded"):
            read_trials(tmp_path / name)
    with pytest.raises(InputError, match="mkdir, and loading that would run code"):
        load_pickle(tmp_path / "a.npy")
    assert not (tmp_path / "ran").exists()


def test_matlab_trials_come_first_in_each_toolbox_layout(tmp_path):
    def cell(items):
        cells = np.empty(len(items), object)
        for at, item in enumerate(items):
            cells[at] = item
        return cells

    codes, last = [1, 2, 1, 2], np.moveaxis(DATA, 0, 2)
    events = np.array([(str(code), 20 * at + 6) for at, code in enumerate(codes)], [("type", "O"), ("latency", "O")])
    places = np.array([(name,) for name in NAMES], [("labels", "O")])
    layouts = {
        "plain": {"eeg": last, "labels": codes, "Fs": 100, "channels": cell(NAMES), "tmin": -0.05},
        "eeglab": {"EEG": {"data": last, "srate": 100, "xmin": -0.05, "chanlocs": places, "event": events}},
        "fieldtrip": {
            "data": {
                "trial": cell(DATA),
                "time": cell([np.arange(-5, 15) / 100] * 4),
                "label": cell(NAMES),
                "trialinfo": np.array([codes, [7] * 4]).T,
            }
        },
    }
    for name, variables in layouts.items():
        savemat(tmp_path / f"{name}.mat", variables)
        dataset = read_dataset(tmp_path / f"{name}.mat")
        np.testing.assert_array_equal(dataset.trials.data, DATA)
        assert (dataset.labels, dataset.trials.channels) == (("1", "2", "1", "2"), tuple(NAMES))
        assert (dataset.trials.sfreq, dataset.trials.tmin) == pytest.approx((100, -0.05))


@pytest.mark.parametrize("form", ["object", "a-epo.fif", "a.set"])
def test_epochs_give_microvolts_labels_and_only_eeg(tmp_path, form, notes):
    info = mne.create_info([*NAMES[:2], "EOG"], 100, ["eeg", "eeg", "eog"])
    events = np.array([[200 * at + 50, 0, at % 2 + 1] for at in range(4)])
    source = mne.EpochsArray(DATA * 1e-6, info, events, -0.05, {"house": 1, "face": 2}, verbose="error")
    if form != "object":
        if form == "a.set":
            pytest.importorskip("eeglabio")
        (source.export if form == "a.set" else source.save)(tmp_path / form, verbose="error")
        source = tmp_path / form
    trials = read_trials(source)
    assert not is_recording(source)
    np.testing.assert_allclose(trials.data, DATA[:, :2], atol=1e-5)
    assert (trials.unit, trials.channels, trials.tmin) == ("uV", ("Fz", "Cz"), pytest.approx(-0.05))
    assert read_dataset(source).labels == ("house", "face", "house", "face")


def test_reading_a_plain_array_does_not_import_masked_arrays(tmp_path):
    np.save(tmp_path / "a.npy", DATA)
    script = (
        "import sys; from eegcodec.readers import read_trials; before = 'numpy.ma' in sys.modules; "
        "read_trials(sys.argv[1]); assert ('numpy.ma' in sys.modules) == before"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.npy"], check=True)
