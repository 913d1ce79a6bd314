import json
import os

import edfio
import numpy as np
import pytest

from eidbench import peers
from eidbench.waveform import bench_recording, figure, grid, table
from eidbench.waveform.signals import Signal
from waveform.signals import eeg


class Crash:
    """Ends the process that unpickles it, as a crash inside a peer does."""

    def __reduce__(self):
        return os._exit, (1,)


def test_a_crash_in_a_peer_costs_one_point():
    trials = eeg(3, 4, 100, dtype=np.float32)
    assert peers.round_trip(peers.Setting("sz3"), Crash(), 0.5) is None
    together, apart = (peers.smallest("sz3", trials, 0.5, each) for each in (False, True))
    assert together.size < apart.size
    assert 0.4 < np.abs(apart.decoded - trials).max() <= 0.5


def test_a_report_holds_measured_points_and_marks_what_is_not_installed(tmp_path, monkeypatch):
    signals = [
        edfio.EdfSignal(row, 200, label=f"C{at}", physical_dimension="uV") for at, row in enumerate(eeg(6, 1000))
    ]
    edfio.Edf(signals).write(tmp_path / "a$_$.edf")
    monkeypatch.setitem(peers.PACKAGES, "pcodec", "not_a_package")
    result = json.loads(json.dumps(bench_recording(tmp_path / "a$_$.edf", quick=True)))
    bounded = [point for point in result["lossy"] if point["setting"] != "rms-error"]
    assert [point["codec"] for point in bounded] == ["eidcodec", "eidcodec", "sz3", "zfp", "sperr"] * 3
    assert all(0 < point["max_error"] <= point["bound"] * 1.0001 for point in bounded)
    errors = [effect["error"]["8–13 Hz"] for effect in result["bands"] if effect["setting"] == "max-error"]
    assert 0 < errors[0] < errors[1] < errors[2] < 1
    assert "pcodec: not computed, as not_a_package is not installed." in table(result)
    assert [len(axes.lines) for axes in figure(result).axes] == [4, 4]
    figure(result).draw_without_rendering()  # a file's name is not a formula


@pytest.mark.parametrize(("sfreq", "forms"), [(200, 2), (500, 4)])
def test_the_grid_band_passes_only_fast_recordings_and_we_are_smaller_in_all_of_it(sfreq, forms):
    cases = list(grid.cases("simulated", Signal(eeg(6, 900, dtype=np.float32), sfreq, False)))
    assert len(cases) == 3 * forms
    assert min(min(case.ratios[:4]) for case in cases) > 1
    assert f"all {3 * forms}" in grid.summary(cases)
