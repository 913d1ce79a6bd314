"""What Windows forbids, checked elsewhere. Every test that uses `run` keeps to its rules for open files too."""

import os
import subprocess
import sys

import numpy as np
import pytest

import eegcodec
from eegcodec.support.files import atomic_path
from small_model import small_model, small_trials


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_moving_a_mapped_file_is_caught(windows_rules, tmp_path):
    with pytest.raises(pytest.fail.Exception, match="open or mapped"), atomic_path(tmp_path / "a.npy") as scratch:
        _held = np.lib.format.open_memmap(scratch, "w+", shape=(3,))


def test_simulate_holds_no_file_when_it_moves_its_folder(run):
    run("simulate", "trials", "--trials", 3)
    assert np.load("trials/trials.npy").shape == (3, 128, 440)


def test_window_of_an_edf_holds_no_file_when_it_is_moved(run):
    edfio = pytest.importorskip("edfio")
    edfio.Edf([edfio.EdfSignal(np.sin(np.arange(1000.0)), 100, label="Cz")]).write("in.edf")
    run("encode", "in.edf", "-o", "in.eid", "--lossless")
    run("decode", "in.eid", "-o", "part.edf", "--start", 2, "--stop", 5)
    assert edfio.read_edf("part.edf").duration == 3


def test_output_does_not_fail_on_a_cp1252_console(tmp_path):
    model, path = small_model(), tmp_path / "σ.eid"
    path.write_bytes(eegcodec.encode(small_trials(2), model))
    command = [sys.executable, "-m", "eidcli", "verify", path]
    result = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert result.returncode == 0 and "σ.eid: OK" in result.stdout.decode()
