import pickle
from unittest.mock import patch

import mne
import numpy as np
import pytest

import eegcodec
from eegcodec.readers.recording import read_recording
from eidformat.wfl.tiles import tile
from readers import lab_files
from waveform.signals import eeg, tiled


def fif(path):
    raw = mne.io.RawArray(lab_files.eeg() * 1e-6, mne.create_info(lab_files.NAMES, 250, "eeg"), 17, verbose="error")
    raw.set_montage("biosemi16").set_channel_types({"C4": "eog"}).info["bads"] = ["Cz"]
    raw.set_annotations(mne.Annotations([1.5], [0.5], ["cue"])).save(path, verbose="error")
    return path


WRITERS = {
    "a.edf": lambda path: lab_files.edf(path, annotations=[(1.5, b"cue")]),
    "a.vhdr": lab_files.brainvision,
    "a.cnt": lambda path: lab_files.neuroscan(path, 2),
    "a_raw.fif": fif,
}


@pytest.fixture
def stored(tmp_path):
    (path := tmp_path / "a.eid").write_bytes(tiled(WRITERS["a.edf"](tmp_path / "a.edf"), (1, 3, 500)))
    return path


@pytest.mark.parametrize("effort", ["fast", "default"])
@pytest.mark.parametrize("name", WRITERS)
def test_raw_is_what_the_reader_gives_for_the_original(name, effort, tmp_path, notes):
    expected = read_recording(source := WRITERS[name](tmp_path / name))
    raw = eegcodec.read_raw(eegcodec.encode(source, lossless=True, effort=effort))
    assert not raw.preload
    assert (raw.ch_names, raw.get_channel_types()) == (expected.ch_names, expected.get_channel_types())
    assert (raw.info["sfreq"], raw.info["bads"]) == (expected.info["sfreq"], expected.info["bads"])
    assert raw.annotations.description.tolist() == expected.annotations.description.tolist()
    np.testing.assert_allclose(raw.annotations.onset, expected.annotations.onset)
    np.testing.assert_array_equal(*([each["loc"] for each in one.info["chs"]] for one in (raw, expected)))
    np.testing.assert_array_equal(raw.get_data([2, 0], 490, 2510), expected.get_data([2, 0], 490, 2510))
    np.testing.assert_array_equal(raw.crop(2, 9).load_data(verbose="error")[:][0], expected.crop(2, 9)[:][0])


def test_window_decodes_only_its_own_tiles(stored):
    raw = eegcodec.read_raw(stored)
    with patch.object(tile, "read_tile", wraps=tile.read_tile) as decoded:
        raw.get_data(start=990, stop=1010)
        raw.get_data(start=1100, stop=1200)
    assert decoded.call_count == 2


def test_raw_plots(stored):
    pytest.importorskip("matplotlib").use("agg")
    with mne.viz.use_browser_backend("matplotlib"):
        figure = eegcodec.read_raw(stored).plot(show=False, verbose="error")
    assert all(np.ptp(trace.get_ydata()) > 0 for trace in figure.mne.traces)


class Windows:
    def __init__(self, raw):
        self.raw = raw

    def __len__(self):
        return 8

    def __getitem__(self, number):
        return self.raw.get_data(start=600 * number, stop=600 * (number + 1))


@pytest.mark.filterwarnings("ignore")
def test_raw_feeds_a_loader_with_workers(stored):
    loader = pytest.importorskip("torch.utils.data").DataLoader
    raw = eegcodec.read_raw(stored)
    expected = raw.get_data(stop=4800)
    batches = loader(Windows(raw), batch_size=None, num_workers=2, multiprocessing_context="fork")
    np.testing.assert_array_equal(np.hstack(list(batches)), expected)


def test_pickle_holds_the_name_and_refuses_a_file_that_has_changed(stored):
    raw = eegcodec.read_raw(stored)
    expected, sent = raw.get_data(), pickle.dumps(raw)
    assert len(sent) < stored.stat().st_size
    np.testing.assert_array_equal(pickle.loads(sent).get_data(), expected)
    stored.unlink()
    stored.write_bytes(eegcodec.encode(stored.with_suffix(".edf"), max_error=2))
    with pytest.raises(eegcodec.EidError, match="has changed since it was opened"):
        pickle.loads(sent).get_data()


def test_bare_array_is_refused_as_no_recording():
    with pytest.raises(eegcodec.EidError, match="not a continuous recording"):
        eegcodec.read_raw(eegcodec.encode(eeg(3, 500), lossless=True))
