import numpy as np
import pytest

from eegcodec.waveform import Fidelity, signal_file, write_signal
from eidbench.waveform import measure
from eidbench.waveform.signals import scalp_signal, stored_samples
from eidformat.reader import parse
from waveform.signals import real_recording, round_trip, size

ALL = 1 << 22


@pytest.mark.parametrize(
    "name",
    [
        "biosemi128-edf/test.edf",
        "biosemi64-bdf/test.bdf",
        "eegmmidb-s001r01/S001R01.edf",
        "eeguana32/bv_export_edf+.edf",
        "eeguana32/asalab_export_bv.vhdr",
        "ant128-2k/Andy_101-raw.vhdr",
    ],
)
def test_real_files_come_back_byte_for_byte(name, tmp_path, notes):
    path = real_recording(name)
    write_signal(parse(signal_file(path, Fidelity())), tmp_path / path.name)
    assert len(list(tmp_path.iterdir())) == (3 if path.suffix == ".vhdr" else 1)
    assert all(file.read_bytes() == path.with_name(file.name).read_bytes() for file in tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "channels"),
    [
        ("biosemi128-edf/test.edf", 128),
        ("biosemi64-bdf/test.bdf", 72),
        ("eegmmidb-s001r01/S001R01.edf", 64),
        ("eegmat-s00/Subject00_2.edf", 20),
    ],
)
def test_lossless_beats_flac_and_pcodec_and_default_effort_is_near_the_best(name, channels):
    values = stored_samples(real_recording(name), ALL, channels)
    default = size(values)
    for peer in ("flac", "pcodec"):
        assert default < measure.theirs(peer, values)[0].bytes
    assert default <= 1.05 * size(values, effort="best")


@pytest.mark.parametrize(
    "name", ["biosemi128-edf/test.edf", "eeguana32/asalab_export_bv.vhdr", "eegmat-s00/Subject00_2.edf"]
)
@pytest.mark.parametrize("share", [0.02, 0.3])
def test_files_are_smaller_than_the_smallest_of_sz3_at_equal_error(name, share):
    signal = scalp_signal(real_recording(name), ALL)
    bound = share * signal.deviation
    sz3 = measure.theirs("sz3", signal.values, bound)[0]
    assert size(signal.values, max_error=bound) < sz3.bytes / 1.2
    assert size(signal.values, rms_error=sz3.rms_error) < sz3.bytes / 1.2


def test_a_real_trial_is_exact_and_small_in_volts_microvolts_and_z_scores():
    microvolts = scalp_signal(real_recording("biosemi128-edf/test.edf"), ALL, 128).values[:, :440]
    scores = (microvolts - microvolts.mean(axis=1, keepdims=True)) / microvolts.std(axis=1, keepdims=True)
    for trial in (microvolts, microvolts * np.float32(1e-6), microvolts.astype(float) * 1e-6, scores):
        assert round_trip(trial).tobytes() == trial.tobytes()
        assert 8 * size(trial) / trial.size < 5
