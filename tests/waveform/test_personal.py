import json
from datetime import UTC, date, datetime

import edfio
import mne
import numpy as np
import pytest

from waveform.signals import eeg
from waveform.test_recordings import make_brainvision


@pytest.fixture
def personal(run):
    def personal(source):
        run("encode", source, "-o", "a.eid", "--lossless")
        return json.loads(run("info", "a.eid", "--json").stdout)["personal"]

    return personal


def test_an_array_carries_nothing_personal(run, personal, tmp_path):
    np.save(tmp_path / "Jane Doe.npy", eeg(2, 50))
    assert personal("Jane Doe.npy") == {}
    assert "Personal fields: none" in run("info", "a.eid").stdout


def test_an_edf_header_is_listed_without_its_control_codes_or_what_it_withholds(run, personal, tmp_path):
    edfio.Edf([edfio.EdfSignal(eeg(1, 100)[0], 100)], patient=edfio.Patient(name="Jane_Doe")).write(tmp_path / "a.edf")
    (tmp_path / "a.edf").write_bytes((tmp_path / "a.edf").read_bytes().replace(b"_", b"\x1b", 1))
    assert personal("a.edf") == {"patient": "X X X Jane\x1bDoe"}
    lines = run("info", "a.eid").stdout
    assert "patient: X X X Jane" in lines
    assert "\x1b" not in lines


def test_brainvision_file_names_dates_and_comments_are_listed(personal, tmp_path):
    path = make_brainvision(tmp_path, data_name="doe.eeg")
    path.write_bytes(path.read_bytes() + b"[Comment]\r\nJane was tired\r\n")
    with path.with_suffix(".vmrk").open("a") as markers:
        markers.write("Mk2=New Segment,,1,1,0,20200102030405000000\n")
    found = personal(path)
    assert found == {"file names": "in.vhdr, doe.eeg, in.vmrk", "comments": "Jane was tired", "start": "20200102030405"}


def test_the_subject_of_a_fif_file_is_listed(personal, tmp_path):
    raw = mne.io.RawArray(eeg(2, 900) * 1e-6, mne.create_info(2, 200, "eeg"), verbose="error")
    raw.info["subject_info"] = {"first_name": "Jane", "last_name": "Doe", "his_id": "7", "birthday": date(1980, 5, 6)}
    raw.set_meas_date(datetime(2020, 1, 2, tzinfo=UTC)).set_annotations(mne.Annotations([1], 0, ["mother came in"]))
    raw.save(tmp_path / "in_raw.fif", verbose="error")
    found = personal("in_raw.fif")
    assert set(found["subject's name"].split(", ")) == {"Jane", "Doe"}
    assert (found["subject's id"], found["birthday"], found["start"][:10]) == ("7", "1980-05-06", "2020-01-02")
    assert found["annotations"] == "mother came in"
