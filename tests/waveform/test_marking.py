import zipfile

import mne
import numpy as np
import pytest
import pyxdf
from scipy.io import loadmat, savemat

from conformance.manifest import VECTORS
from eegcodec.readers.recording import read_recording
from eegcodec.support.notes import held_notes
from eegcodec.waveform.marking import mark_file
from waveform.signals import eeg
from waveform.test_recordings import MAKERS

MARK = b"Lossy eidcodec copy, max error 2 uV"


@pytest.mark.parametrize("maker", ["edf", "bdf", "brainvision"])
def test_a_file_restored_from_a_lossy_one_says_so_and_reads_as_before(run, tmp_path, maker):
    source = MAKERS[maker](tmp_path)
    (tmp_path / "out").mkdir()
    assert "µV (bound 2 µV)" in run("encode", source, "-o", "a.eid", "--max-error", 2).stderr
    for name in (source.name, "raw.fif", "other.edf"):
        assert "not the original" in run("decode", "a.eid", "-o", f"out/{name}").stderr
        assert MARK in (tmp_path / "out" / name).read_bytes()
    with held_notes():
        before, after = read_recording(source), read_recording(tmp_path / "out" / source.name)
    assert (after.ch_names, after.info["lowpass"]) == (before.ch_names, before.info["lowpass"])
    assert np.abs(after.get_data() - before.get_data()).max() <= 2.0001e-6
    assert mne.io.read_info(tmp_path / "out" / "raw.fif", verbose="error")["description"] == MARK.decode()


def test_an_array_gets_the_note_and_an_archive_a_comment(run, tmp_path):
    np.savez(tmp_path / "in.npz", x=eeg(2, 300))
    assert "RMS error 0.9" in run("encode", "in.npz", "-o", "a.eid", "--rms-error", 1).stderr
    for output in ("out.npy", "-", "out.npz"):
        assert "not the original" in run("decode", "a.eid", "-o", output).stderr
    with zipfile.ZipFile(tmp_path / "out.npz") as archive:
        assert archive.comment == b"Lossy eidcodec copy, RMS error 1"


def test_a_lossless_copy_is_not_marked(run, tmp_path):
    source = MAKERS["edf"](tmp_path)
    run("encode", source, "-o", "a.eid", "--lossless")
    assert "lossy" not in run("decode", "a.eid", "-o", "out.edf").stderr
    assert (tmp_path / "out.edf").read_bytes() == source.read_bytes()


def test_a_file_of_the_first_release_gets_the_note_and_the_bytes_that_it_always_gave(run, tmp_path):
    assert "not the original" in run("decode", VECTORS / "ordinary/wfl_edf_max_error.eid", "-o", "out.edf").stderr
    assert b"Lossy" not in (tmp_path / "out.edf").read_bytes()


def test_a_restored_fif_keeps_its_description_beside_the_mark(run, tmp_path):
    for description in (None, "Session 2."):
        raw = mne.io.RawArray(eeg(2, 900) * 1e-6, mne.create_info(2, 200, "eeg"), verbose="error")
        raw.info["description"] = description
        raw.save(tmp_path / "in_raw.fif", overwrite=True, verbose="error")
        run("encode", "in_raw.fif", "-o", "a.eid", "--max-error", 2, "--force")
        assert "header says so" in run("decode", "a.eid", "-o", "out_raw.fif", "--force").stderr
        found = mne.io.read_raw(tmp_path / "out_raw.fif", preload=True, verbose="error")
        assert found.info["description"] == " ".join(filter(None, [description, MARK.decode()]))
        assert 1e-6 < np.abs(found.get_data() - raw.get_data()).max() <= 2e-6


def test_a_marked_matlab_file_still_loads(tmp_path):
    savemat(tmp_path / "a.set", {"data": eeg(2, 9)}, appendmat=False)
    assert mark_file(tmp_path / "a.set", MARK.decode())
    found = loadmat(tmp_path / "a.set")
    assert MARK in found["__header__"]
    assert np.array_equal(found["data"], eeg(2, 9))


@pytest.mark.parametrize("recording", [b"run 1", b"x" * 50])
def test_a_gdf_header_is_marked_only_where_it_has_room(tmp_path, recording):
    (tmp_path / "a.gdf").write_bytes(header := b"G" * 88 + recording.ljust(64, b"\0") + b"F" * 104)
    assert mark_file(tmp_path / "a.gdf", MARK.decode()) == (recording == b"run 1")
    assert (tmp_path / "a.gdf").read_bytes().replace(b" " + MARK, bytes(len(MARK) + 1)) == header


def test_a_marked_xdf_file_still_loads(tmp_path):
    chunk = b"\x01\0<?xml version='1.0'?><info><version>1.0</version></info>"
    (tmp_path / "a.xdf").write_bytes(b"XDF:\x01" + bytes([len(chunk)]) + chunk)
    assert mark_file(tmp_path / "a.xdf", MARK.decode())
    assert MARK in (tmp_path / "a.xdf").read_bytes()
    assert pyxdf.load_xdf(tmp_path / "a.xdf")[1]["info"]["version"] == ["1.0"]
