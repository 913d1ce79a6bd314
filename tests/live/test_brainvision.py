"""A BrainVision recording whose copy was interrupted."""

import numpy as np
import pytest

from eegcodec.readers.recording import read_recording
from eidformat.errors import InputError

DATA = 2e-5 * np.random.default_rng(0).standard_normal((3, 1000))


def written(folder, keep, header=""):
    pybv = pytest.importorskip("pybv")
    events = np.array([[100, 1], [600, 2]])
    pybv.write_brainvision(
        data=DATA, sfreq=100, ch_names=["Cz", "Pz", "Oz"], fname_base="a", folder_out=folder, events=events
    )
    (folder / "a.eeg").write_bytes((folder / "a.eeg").read_bytes()[:keep])
    path = folder / "a.vhdr"
    if header:
        path.write_text(path.read_text("utf-8").replace("DataOrientation=MULTIPLEXED", header), "utf-8")
    return path


def test_whole_file_has_no_note(tmp_path, notes):
    read_recording(written(tmp_path, None))
    assert notes == []


@pytest.mark.parametrize(
    ("keep", "header", "sign"),
    [
        (12 * 800 + 5, "", "ends inside a sample"),
        (12 * 500, "", "1 marker lies past its end"),
        (12 * 800, "DataOrientation=MULTIPLEXED\nDataPoints=1000", "states 1,000 samples"),
    ],
)
def test_file_cut_short_gives_its_samples_and_says_so(tmp_path, keep, header, sign, notes):
    raw = read_recording(written(tmp_path, keep, header))
    np.testing.assert_allclose(raw.get_data(), DATA[:, : keep // 12], atol=1e-9)
    (note,) = notes
    assert "cut short" in note
    assert sign in note


def test_vectorized_file_cut_short_is_refused_because_its_channels_would_shift(tmp_path):
    with pytest.raises(InputError, match="one channel after another"):
        read_recording(written(tmp_path, 12 * 800, "DataOrientation=VECTORIZED\nDataPoints=1000"))
